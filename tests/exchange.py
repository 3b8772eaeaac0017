"""Saves models on one system, and checks their predictions on another: see .ci/platforms."""

import pickle
import sys
from pathlib import Path

import numpy as np

import fastmil
from samples import times_for

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 12, 20)).astype(np.float16)
LEVEL = X[:, :, 0].max(axis=1).astype(float)
TASKS = {
    "classes": (
        fastmil.AutoMIL(),
        np.array(["bénin", "low", "high"])[np.digitize(LEVEL, [1.3, 1.9])],
    ),
    "numbers": (fastmil.AutoMILRegressor(), LEVEL),
    "survival": (fastmil.AutoMILSurvival(), times_for(2 * LEVEL)),
    "soft_bag": (fastmil.SoftBagSVM(), LEVEL > 1.6),
    "ismil": (fastmil.ISMIL(), LEVEL > 1.6),
}


def answers(model):
    scores = getattr(model, "decision_function", model.predict)(X)
    return np.r_[scores.ravel(), np.concatenate(model.instance_scores(X)).ravel()]


def save(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (model, y) in TASKS.items():
        fastmil.save(model.fit(X, y), folder / f"{name}.fastmil")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        np.savez(folder / f"{name}.npz", answers=answers(model), predictions=model.predict(X))


def check(folder):
    worst = 0
    for name in TASKS:
        right = np.load(folder / f"{name}.npz")
        pickled = pickle.loads((folder / f"{name}.pickle").read_bytes())
        for model in (fastmil.load(folder / f"{name}.fastmil"), pickled):
            worst = max(worst, np.abs(answers(model) - right["answers"]).max())
            if hasattr(model, "classes_"):
                np.testing.assert_array_equal(model.predict(X), right["predictions"])
    print(f"{sys.platform} reads {folder.name}'s models; scores differ by at most {worst:.1e}")
    assert worst < 1e-3


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        {"save": save, "check": check}[sys.argv[1]](Path(argument))

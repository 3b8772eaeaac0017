"""Synthetic slides of a real size in .h5 files, with 1% witnesses and a quarter of labels wrong."""

import warnings
from functools import partial
from typing import Any

import h5py
import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import fastmil
from common import header, main, row, timed
from fastmil import AutoMIL, BagPooler, Bags, evaluate
from large import fit_files, in_fresh_process, slide_files
from slides import make_cohort


def _cohort() -> tuple[Bags, np.ndarray, Bags, np.ndarray]:
    """200 slides of 4,000 × 1,024 with noisy labels, and 40 more with each tile's truth."""
    paths = slide_files(range(240), tiles=4000)
    y = np.arange(200) % 2 ^ (np.random.default_rng(0).permutation(200) < 50)
    truth = np.array([h5py.File(path)["witness"] for path in paths[200:]])
    return Bags.from_files(paths[:200]), y, Bags.from_files(paths[200:]), truth


def _aucs(model: Any, test: Bags, truth: np.ndarray) -> list[str]:
    """For the first label."""
    decisions = model.decision_function(test).reshape(len(test), -1)[:, 0]
    scores = np.concatenate(model.instance_scores(test)).reshape(truth.size, -1)[:, 0]
    pairs = (truth.any(axis=1), decisions), (truth.ravel(), scores)
    return [f"{roc_auc_score(*pair):.3f}" for pair in pairs]


def times() -> None:
    """On two threads. A plain read takes each slide's mean. Of the 20 labels, 19 are noise"""
    header("", "Seconds", "In plain reads", "Bag AUC", "Instance AUC")
    bags, y, test, truth = _cohort()
    Y = np.column_stack([y, np.random.default_rng(1).integers(2, size=(200, 19))])
    read = timed(partial(BagPooler("mean").fit_transform, bags))[0]
    works = {
        "`fit`": partial(fastmil.fit, bags, y),
        '`effort="quick"`': partial(fastmil.fit, bags, y, effort="quick"),
        "20 labels": partial(fastmil.fit, bags, Y),
        "Five folds": partial(evaluate, AutoMIL(), bags, y, cv=5),
    }
    for name, work in works.items():
        seconds, result = timed(work, runs=2, limit=20)
        aucs = _aucs(result, test, truth) if isinstance(result, AutoMIL) else ["", ""]
        row(name, seconds, f"{seconds / read:.0f}", *aucs)


def network() -> None:
    """Beside the attention network, which has the slides in memory; one thread each"""
    from attention import Attention  # torch takes seconds to load

    header("", "Seconds", "Bag AUC")
    bags, y, test, truth = _cohort()
    for name, model in {"`fit`": AutoMIL(n_jobs=1), "Attention network": Attention()}.items():
        seconds = timed(partial(model.fit, bags, y), runs=1)[0]
        row(name, seconds, f"{roc_auc_score(truth.any(axis=1), model.decision_function(test)):.3f}")


def many() -> None:
    """Slides of 1,000 × 512 with clean labels, under the default limit of 1 GB"""
    header("Slides", "Seconds", "Full reads", "Peak GB", "Bag AUC", "Instance AUC")
    paths = slide_files(range(5040), tiles=1000, d=512)
    for n in (500, 5000):
        row(f"{n:,}", *in_fresh_process(fit_files, AutoMIL(), paths[:n], paths[5000:]))


def sharing() -> None:
    """Mean AUC of five folds over four cohorts of 100 × 1,500 × 1,024, with faint witnesses"""
    header("Labels", "The folds share a survey", "Each has its own")
    found = []
    for seed in range(4):
        X, y, _ = make_cohort(100, 1500, 1024, first=100 * seed, shift=4.6)
        bags, shuffled = Bags(X.astype("f2")), np.random.default_rng(seed).permutation(y)
        models = AutoMIL(), make_pipeline(AutoMIL())  # nothing is shared with a pipeline's step
        with warnings.catch_warnings(action="ignore"):
            found.append(
                [[evaluate(m, bags, own, cv=5).auc for m in models] for own in (y, shuffled)]
            )
    for name, own in zip(("True", "Shuffled"), np.swapaxes(found, 0, 1), strict=True):
        errors = own.std(axis=0, ddof=1) / np.sqrt(len(own))
        row(name, *(f"{a:.3f} ± {b:.3f}" for a, b in zip(own.mean(axis=0), errors, strict=True)))


if __name__ == "__main__":
    main(__doc__, times, network, many, sharing)

"""Synthetic slides of a real size in .h5 files, with 1% witnesses and a quarter of labels wrong."""

from functools import partial
from typing import Any

import h5py
import numpy as np
from sklearn.metrics import roc_auc_score

import fastmil
from common import header, main, row, timed
from fastmil import AutoMIL, BagPooler, Bags, evaluate
from large import fit_files, in_fresh_process, slide_files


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
        row(name, seconds, f"{seconds / read:.1f}", *aucs)


def many() -> None:
    """Slides of 1,000 × 512 with clean labels, under the default limit of 1 GB"""
    header("Slides", "Seconds", "Full reads", "Peak GB", "Bag AUC", "Instance AUC")
    paths = slide_files(range(5040), tiles=1000, d=512)
    for n in (500, 5000):
        row(f"{n:,}", *in_fresh_process(fit_files, AutoMIL(), paths[:n], paths[5000:]))


if __name__ == "__main__":
    main(__doc__, times, many)

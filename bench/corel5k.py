"""Corel5k as in section 6.3 of the soft-bag paper: an image is a bag of 384 patches."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from common import header, main, percent, row
from fastmil import Bags, SoftBagSVM
from images import corel5k

# C for each k. Means of more patches lie closer together, and need a larger one.
COSTS = {1: 256, 10: 256, 50: 1024, 150: 1024, "all": 1024}
KEYWORDS = slice(0, 43, 5)  # nine, from common to rare
Data = tuple[Bags, np.ndarray]


def _names() -> pd.Index:
    return corel5k()[1].sum().sort_values(ascending=False, kind="stable").index[KEYWORDS]


def _halves() -> list[Data]:
    patches, keywords = corel5k()
    halves = np.array_split(np.random.default_rng(0).permutation(len(patches)), 2)
    bags, Y = Bags(patches), keywords[_names()].to_numpy()
    return [(bags[half], Y[half]) for half in halves]


def _mean_ap(k: int | str, train: Data, test: Data, **options: Any) -> float:
    model = SoftBagSVM(
        k, C=COSTS[k], kernel="rbf", standardize="pareto", n_components=256, tol=2e-2, n_jobs=1
    )
    model.set_params(pos_label=1 if train[1].ndim == 1 else None, keep_instances=True)
    with warnings.catch_warnings(action="ignore"):  # a keyword that stays at w = 0 counts as it is
        scores = model.set_params(**options).fit(*train).decision_function(test[0])
    return average_precision_score(test[1], scores)


def _with_all_bags(k: int | str, weighting: str) -> float:
    return _mean_ap(k, *_halves(), weighting=weighting)


def table() -> None:
    """Test mAP against k"""
    cases = [(k, "uniform") for k in COSTS] + [(50, "gmm"), ("all", "gmm")]
    header(*(f"k = {k}" if own == "uniform" else f"{k}, GMM weights" for k, own in cases))
    corel5k()  # cached once, not by each process
    row(*(100 * ap for ap in Parallel(-1)(delayed(_with_all_bags)(*case) for case in cases)))


def _with_negatives(count: int, column: int) -> float:
    (bags, Y), (tests, truths) = _halves()
    y = Y[:, column]
    used = (y == 1) | (np.cumsum(y == 0) <= count)
    return _mean_ap(50, (bags[used], y[used]), (tests, truths[:, column]))


def negatives() -> None:
    """Mean test AP of the first three keywords at k = 50, by the negative training bags"""
    counts = [25, 100, 400, 1600]
    header(*map(str, counts))
    corel5k()
    aps = Parallel(-1)(delayed(_with_negatives)(n, column) for n in counts for column in range(3))
    row(*map(percent, np.reshape(aps, (len(counts), -1))))


if __name__ == "__main__":
    main(__doc__, table, negatives)

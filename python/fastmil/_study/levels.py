"""Keeps the levels of the folds' models out of the metrics that rank bags.

A model's scores follow the labels of its training bags. A fold that tests on many positives has
trained on few, and so scores all its bags low. Pooled with the other folds' scores, that looks like
a model that is wrong (Parker and others, 2007).
"""

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from .._targets.folds import Fold
from .._util.types import Floats, Indices
from .tasks import Task

SIGNIFICANCE, SPREAD_SIGNIFICANCE = 0.01, 1e-6  # only spreads that differ grossly do harm
BAGS_PER_RANGE = 8  # at least, in each range of a number whose share is kept
MAX_DROPPED = 0.2  # of a fold's training bags


def folds_differ(target: Task, scores: Floats, folds: list[Indices]) -> bool:
    """Whether scores should be ranked within each fold's rows alone.

    They are if that is possible, and an F test finds the folds unlike in their labels, or in the
    level or the spread of their scores: a fold's model may be shrunk far more than the others.
    """
    if len(folds) == 1 or not _can_rank_within(target, folds):
        return False
    ranks = rankdata(scores, axis=0)
    levels = _p_values(np.hstack([target.values, ranks]), folds)
    spreads = _p_values(np.abs(ranks - (len(ranks) + 1) / 2), folds)
    return bool(levels.min() < SIGNIFICANCE / len(levels) or spreads.min() < SPREAD_SIGNIFICANCE)


def _p_values(table: Floats, folds: list[Indices]) -> Floats:
    """For each column, of the F test that its folds have one mean."""
    n, k = len(table), len(folds)
    within = sum(len(rows) * table[rows].var(axis=0) for rows in folds)
    between = np.maximum(n * table.var(axis=0) - within, 0)
    return np.asarray(fdtrc(k - 1, n - k, between / (k - 1) / np.maximum(within / (n - k), 1e-12)))


def rebalanced(folds: list[Fold], target: Task, state: np.random.RandomState) -> list[Fold]:
    """The folds, made to train on the same mix of labels if they test on one label each.

    That leaves their models at one level (Austin and others, 2025). When one bag is left out at a
    time, it costs a few more. Where it would cost many, the folds are refused.
    """
    if len(folds) == 1 or _can_rank_within(target, [test for _, test in folds]):
        return folds
    strata, _ = target.stratify(BAGS_PER_RANGE)
    strata = np.unique(strata, return_inverse=True)[1]
    counts = np.array([np.bincount(strata[a], minlength=strata.max() + 1) for a, _ in folds])
    least = counts.min(axis=0)
    if not least.all() or least.sum() < (1 - MAX_DROPPED) * counts.sum(axis=1).max():
        raise ValueError(
            "Most folds test on a single label, so the metrics that rank bags would compare the "
            "scores of different models, and come out too low. Use fewer, mixed folds."
        )

    def thinned(train: Indices) -> Indices:
        kept = [state.permutation(train[strata[train] == c])[:n] for c, n in enumerate(least)]
        return np.sort(np.concatenate(kept))

    return [(thinned(train), test) for train, test in folds]


def _can_rank_within(target: Task, folds: list[Indices]) -> bool:
    """Whether most bags are tested beside one of another label."""
    mixed = sum(len(rows) for rows in folds if np.ptp(target.values[rows], axis=0).any())
    return 2 * mixed > sum(map(len, folds))

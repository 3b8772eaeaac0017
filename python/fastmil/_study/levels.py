"""Keeps the levels of the folds' models out of the metrics that rank bags.

A model's scores follow the labels of its training bags. A fold that tests on many positives has
trained on few, and so scores all its bags low. Pooled with the other folds' scores, that looks like
a model that is wrong (Parker and others, 2007).
"""

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from .._targets.folds import Fold
from .._util.types import Floats, Indices, Mask
from .tasks import Task

SIGNIFICANCE = 0.01  # of the test that the folds' labels are alike
LARGE_FOLD = 30  # bags
BAGS_PER_RANGE = 8  # at least, in each range of a number whose share is kept
MAX_DROPPED = 0.2  # of a fold's training bags


def is_ranked_within(target: Task, folds: list[Indices]) -> bool:
    """Tell whether scores should be compared within each fold's rows alone.

    The labels and the folds decide, and never the scores, so that any two models get one rule.
    Numbers and times in small, like folds are pooled: a few of them correlate badly.
    """
    if len(folds) == 1 or not can_rank_within(target, folds):
        return False
    if target.task == "classification" or not are_small(folds):
        return True
    return bool(p_values_of_folds(target.values, folds).min() < SIGNIFICANCE / target.n_columns)


def are_small(folds: list[Indices]) -> bool:
    return sum(map(len, folds)) < LARGE_FOLD * len(folds)


def pooled_ranks(member: Mask, scores: Floats, folds: list[Indices]) -> Floats:
    """Return each score's rank in its own fold, as a share, for bags × classes of both tables.

    In folds of one mix, they are moved so that a model without errors has one border in all.
    """
    ranks, counts = np.empty(scores.shape), np.array([member[rows].sum(axis=0) for rows in folds])
    expected = np.outer(list(map(len, folds)), member.mean(axis=0))
    one_mix = (np.abs(counts - expected) < 1).all(axis=0)
    for rows, count in zip(folds, counts, strict=True):
        ranks[rows] = (rankdata(scores[rows], axis=0) - 0.5 + one_mix * count) / len(rows)
    return ranks


def p_values_of_folds(table: Floats, folds: list[Indices]) -> Floats:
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
    if len(folds) == 1 or can_rank_within(target, [test for _, test in folds]):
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


def can_rank_within(target: Task, folds: list[Indices]) -> bool:
    """Whether most bags are tested beside one of another label."""
    mixed = sum(len(rows) for rows in folds if np.ptp(target.values[rows], axis=0).any())
    return 2 * mixed > sum(map(len, folds))

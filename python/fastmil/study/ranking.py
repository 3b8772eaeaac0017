"""Keeps the levels of the folds' models out of whatever ranks bags.

A model's scores follow the labels of its training bags. A fold that tests on many positives has
trained on few, and so scores all its bags low. Pooled with the other folds' scores, that looks like
a model that is wrong (Parker and others, 2007).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from .._util.messages import ignoring
from .._util.types import Floats, Indices
from .predictions import Predictions

SIGNIFICANCE = 0.01  # of the test that the folds' labels are alike
LARGE_FOLD = 30  # bags

# From a table and how often each row counts, as resamples × rows: named values for each resample.
Statistic = Callable[[Predictions, Floats], dict[Any, Floats]]


def mixed_folds(table: Predictions) -> list[Indices]:
    """Return the rows of each fold that has unlike labels."""
    return [rows for rows in table.fold_rows if np.ptp(table.outcome[rows], axis=0).any()]


def is_ranked_within(table: Predictions) -> bool:
    """Tell whether scores are compared within each fold alone.

    The labels and the folds decide, and never the scores, so that any two models get one rule.
    Numbers and times in small, like folds are pooled: a few of them correlate badly.
    """
    mixed = mixed_folds(table)
    if table.within_folds is not None:
        return table.within_folds and bool(mixed)
    if len(table.fold_rows) == 1 or 2 * sum(map(len, mixed)) <= len(table):
        return False
    if table.task in ("classes", "labels") or not _has_small_folds(table):
        return True
    with ignoring():  # a column may be constant
        tests = stats.f_oneway(*(table.outcome[rows] for rows in table.fold_rows))
    return bool((tests.pvalue < SIGNIFICANCE / len(table.names)).any())


def strata(table: Predictions) -> list[Indices]:
    """Return the sets of rows within which scores can be compared."""
    return mixed_folds(table) if is_ranked_within(table) else [np.arange(len(table))]


def within_strata(statistic: Statistic, table: Predictions, counts: Floats) -> dict[Any, Floats]:
    """Average over the strata, each by the spread of its labels (van Elteren's weight)."""
    each, weights = [], []
    for rows in strata(table):
        drawn = counts.take(rows, axis=1)
        each.append(statistic(table[rows], drawn))
        weights.append(drawn.sum(axis=1) * (table.outcome[rows].var(axis=0).sum() or 1))
    means = {}
    for name in each[0]:
        values = np.ma.masked_invalid([of_stratum[name] for of_stratum in each])
        means[name] = np.ma.filled(np.ma.average(values, axis=0, weights=weights), np.nan)
    return means


def for_curves(table: Predictions) -> Predictions:
    """Return the table for a curve, whose start would be too high within small folds.

    There, each score becomes its rank within its fold, and those are pooled. In folds of one mix,
    the ranks are moved so that a model without errors has one border in all.
    """
    if not (table.pools_ranks and is_ranked_within(table) and _has_small_folds(table)):
        return table
    folds, member, ranks = table.fold_rows, table.truth == 1, np.empty(table.scores.shape)
    counts = np.array([member[rows].sum(axis=0) for rows in folds])
    expected = np.outer(list(map(len, folds)), member.mean(axis=0))
    one_mix = (np.abs(counts - expected) < 1).all(axis=0)
    for rows, count in zip(folds, counts, strict=True):
        places = stats.rankdata(table.scores[rows], axis=0) - 0.5
        ranks[rows] = (places + one_mix * count) / len(rows)
    return replace(table, scores=ranks, within_folds=False)


def each_label(table: Predictions) -> dict[Any, Predictions]:
    """Return each class, label or output as a table of its own, ranked by the same rule."""
    within = is_ranked_within(table)
    tables = {name: table.of_column(column) for column, name in enumerate(table.names)}
    return {
        name: replace(alone, within_folds=within) for name, alone in tables.items() if len(alone)
    }


def _has_small_folds(table: Predictions) -> bool:
    return len(table) < LARGE_FOLD * len(table.fold_rows)

"""scikit-learn's metrics, for many resamples at once.

`counts` is resamples × bags: how often each bag was drawn. Each metric has a value for each
resample, which is NaN where it is undefined.
"""

from collections.abc import Iterable

import numpy as np

from .. import _core
from .._runtime.threads import workers
from .._runtime.types import Array, Floats, Indices, Mask

ROUNDING = 1e-12  # of a variance

RANKINGS = ("auc", "average_precision", "spearman", "c_index")  # these compare bags with each other


def shares(member: Mask) -> Floats:
    """Each bag's weight in the mean, over the columns, of the mean over their members."""
    return np.asarray(np.mean(member / np.maximum(member.sum(axis=0), 1), axis=1))


def effective_count(values: Floats, units: Indices) -> float:
    """How many independent values would give a mean as precise as that of these.

    It is their number over Kish's design effect, which grows as the values of a unit agree.
    """
    centred = values - values.mean()
    design_effect = np.sum(np.bincount(units, centred) ** 2) / (np.sum(centred**2) or 1)
    return float(len(values) / max(1, design_effect))


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0))


def mean(values: Array, counts: Floats) -> Floats:
    return ratio(counts @ values, counts.sum(axis=1))


def macro(columns: Iterable[Floats]) -> Floats:
    """The mean over those classes or columns for which a metric is defined."""
    table = np.array(list(columns))
    return ratio(np.nansum(table, axis=0), np.sum(~np.isnan(table), axis=0))


def of_rankings(member: Mask, scores: Floats, counts: Floats) -> dict[str, Floats]:
    """AUC and average precision, as means over the columns."""
    aucs, precisions = [], []
    for own, column in zip(member.T, scores.T, strict=True):
        order, starts, _ = _ties(-column)
        drawn = counts.take(order, axis=1)
        both, hits = (_add_ties(table, starts) for table in (drawn, drawn * own[order]))
        all_so_far, hits_so_far = both.cumsum(axis=1), hits.cumsum(axis=1)
        n_all, n_hits = all_so_far[:, -1], hits_so_far[:, -1]
        aucs.append(ratio(_dot(both - hits, hits_so_far - hits / 2), n_hits * (n_all - n_hits)))
        precisions.append(ratio(_dot(hits, hits_so_far / np.maximum(all_so_far, 1)), n_hits))
    return {"auc": macro(aucs), "average_precision": macro(precisions)}


def r2(truth: Floats, predicted: Floats, counts: Floats) -> Floats:
    centred = truth - truth.mean()
    variance = mean(centred**2, counts) - mean(centred, counts) ** 2
    variance[variance < ROUNDING * np.mean(centred**2)] = 0
    return 1 - ratio(mean((truth - predicted) ** 2, counts), variance)


def spearman(truth: Floats, predicted: Floats, counts: Floats) -> Floats:
    a, b = (_centred_ranks(values, counts) for values in (truth, predicted))
    return ratio(_dot(counts * a, b), np.sqrt(_dot(counts * a, a) * _dot(counts * b, b)))


def c_index(event: Mask, time: Floats, risk: Floats, counts: Floats) -> Floats:
    """Harrell's, as scikit-survival counts it: see cpp/solvers/concordance.hpp."""
    return _core.concordance(event, _ties(time)[2], _ties(risk)[2], counts, workers())


def _centred_ranks(values: Floats, counts: Floats) -> Floats:
    order, starts, places = _ties(values)
    tied = _add_ties(counts.take(order, axis=1), starts)
    ranks = tied.cumsum(axis=1) - tied / 2 - tied.sum(axis=1, keepdims=True) / 2
    return np.asarray(ranks.take(places, axis=1))


def _ties(values: Floats) -> tuple[Indices, Indices, Indices]:
    """The ascending order, where each distinct value starts in it, and each value's rank."""
    _, ranks, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.argsort(ranks, kind="stable"), np.cumsum(sizes) - sizes, ranks


def _add_ties(table: Floats, starts: Indices) -> Floats:
    return table if len(starts) == table.shape[1] else np.add.reduceat(table, starts, axis=1)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("rb,rb->r", a, b))

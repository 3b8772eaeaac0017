"""scikit-learn's metrics, for many resamples at once.

`counts` is resamples × bags: how often each bag was drawn. Each metric has a value for each
resample, which is NaN where it is undefined.
"""

from collections.abc import Iterable

import numpy as np

from .. import _core
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask

ROUNDING = 1e-12  # of a variance

AUC_AT = "auc_at_"  # and a time
RANKINGS = ("auc", "average_precision", "spearman", "c_index")  # so start those that compare bags


def shares(member: Mask) -> Floats:
    """Each bag's weight in the mean, over the columns, of the mean over their members."""
    return np.asarray(np.mean(member / np.maximum(member.sum(axis=0), 1), axis=1))


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0))


def mean(values: Array, counts: Floats) -> Floats:
    return ratio(counts @ values, counts.sum(axis=1))


def mean_among(bags: Mask, values: Array, counts: Floats) -> Floats:
    return ratio(counts @ (values * bags), counts @ bags)


def macro(columns: Iterable[Floats]) -> Floats:
    """The mean over those classes or columns for which a metric is defined."""
    table = np.array(list(columns))
    return ratio(np.nansum(table, axis=0), np.sum(~np.isnan(table), axis=0))


def of_rankings(member: Mask, scores: Floats, counts: Floats) -> dict[str, Floats]:
    """AUC and average precision, as means over the columns."""
    pairs = zip(member.T, scores.T, strict=True)
    areas = (_core.ranking_areas(own, _ranks(column), counts, workers()) for own, column in pairs)
    aucs, precisions = zip(*areas, strict=True)
    return {"auc": macro(aucs), "average_precision": macro(precisions)}


def r2(truth: Floats, predicted: Floats, counts: Floats) -> Floats:
    centred = truth - truth.mean()
    variance = mean(centred**2, counts) - mean(centred, counts) ** 2
    variance[variance < ROUNDING * np.mean(centred**2)] = 0
    return 1 - ratio(mean((truth - predicted) ** 2, counts), variance)


def spearman(truth: Floats, predicted: Floats, counts: Floats) -> Floats:
    return _core.rank_correlation(_ranks(truth), _ranks(predicted), counts, workers())


def _ranks(values: Floats) -> Indices:
    return np.unique(values, return_inverse=True)[1]

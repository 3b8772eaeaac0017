"""The metrics of a table of predictions, for many resamples at once.

`counts` is resamples × rows: how often each row was drawn. Each metric has a value for each
resample, which is NaN where it is undefined. With several columns, it is the mean over those.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from .. import _core
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask
from .censoring import Censoring, grid_to
from .predictions import Predictions
from .ranking import for_curves, within_strata

AUC_AT = "auc_at_"  # and a time
ROUNDING = 1e-12  # of a variance

# From one column's truth, scores and calls, and the counts.
OfColumn = Callable[[Floats, Floats, Mask, Floats], dict[str, Floats]]


def metrics(table: Predictions, counts: Floats) -> dict[str, Floats]:
    """Return every metric that the table allows."""
    if table.task == "survival":
        return within_strata(_risk_rankings, table, counts) | _curve_errors(table, counts)
    if table.task == "numbers":
        return _by_column(_errors, table, counts) | _ranked(_spearman, table, counts)
    values = _by_column(_rates, table, counts)
    if table.positive is None:
        recall = values["sensitivity"]
        values = {name: values[name] for name in ("accuracy", "balanced_accuracy")}
        if table.task == "classes":
            right = (table.called * table.truth).sum(axis=1)
            values = {"accuracy": mean(right, counts), "balanced_accuracy": recall}
    if table.kind:
        values |= _ranked(_areas, table, counts)
        if (pooled := for_curves(table)) is not table:
            values["average_precision"] = _ranked(_areas, pooled, counts)["average_precision"]
    if table.kind == "probability":
        summed = len(table.rated) if table.task == "classes" else 1
        values["brier"] = summed * _by_column(_brier, table, counts)["brier"]
    return values


def shares(table: Predictions, name: str) -> Floats:
    """Return each row's share in a metric, in which the rows of a rare class count for more."""
    truth, even = table.truth[:, table.rated], np.ones((len(table), 1), bool)
    if table.event is not None and name.startswith(AUC_AT):
        early = truth <= float(name.removeprefix(AUC_AT))
        sets = [table.event[:, None] & early, ~early]
    elif table.event is not None:  # every pair that is compared holds an event
        sets = [table.event[:, None], even]
    elif name in ("ppv", "npv"):
        sets = [table.called[:, table.rated] == (name == "ppv")]
    else:
        members, others = truth == 1, truth == 0
        one_of_many = table.task == "classes" and table.positive is None
        sets = {
            "sensitivity": [members],
            "specificity": [others],
            "average_precision": [members],
            "auc": [members, others],
            "balanced_accuracy": [members] if one_of_many else [members, others],
        }.get(name, [even])
    each = [np.mean(rows / np.maximum(rows.sum(axis=0), 1), axis=1) for rows in sets]
    return np.asarray(np.mean(each, axis=0))


def mean(values: Array, counts: Floats, among: Mask | bool = True) -> Floats:
    return ratio(counts @ (values * among), counts @ (np.ones(len(values)) * among))


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0))


def _macro(columns: Iterable[Floats]) -> Floats:
    """Average over those columns for which a metric is defined."""
    values = np.array(list(columns))
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


def _by_column(of_column: OfColumn, table: Predictions, counts: Floats) -> dict[str, Floats]:
    """Average over the columns. A row whose truth is not known counts for nothing."""
    called = table.scores > 0 if table.task == "numbers" else table.called
    each = []
    for column in table.rated:
        truth, scores = table.truth[:, column], table.scores[:, column]
        drawn = counts * ~np.isnan(truth) if np.isnan(truth).any() else counts
        each.append(of_column(np.nan_to_num(truth), scores, called[:, column], drawn))
    return {name: _macro(values[name] for values in each) for name in each[0]}


def _ranked(of_column: OfColumn, table: Predictions, counts: Floats) -> dict[str, Floats]:
    return within_strata(partial(_by_column, of_column), table, counts)


def _rates(truth: Floats, scores: Floats, called: Mask, counts: Floats) -> dict[str, Floats]:
    right = called == truth
    sensitivity, specificity = mean(right, counts, truth == 1), mean(right, counts, truth == 0)
    return {
        "accuracy": mean(right, counts),
        "balanced_accuracy": _macro([sensitivity, specificity]),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": mean(right, counts, called),
        "npv": mean(right, counts, ~called),
    }


def _areas(truth: Floats, scores: Floats, called: Mask, counts: Floats) -> dict[str, Floats]:
    auc, precision = _core.ranking_areas(truth == 1, _ranks(scores), counts, workers())
    return {"auc": auc, "average_precision": precision}


def _brier(truth: Floats, scores: Floats, called: Mask, counts: Floats) -> dict[str, Floats]:
    return {"brier": mean((scores - truth) ** 2, counts)}


def _errors(truth: Floats, scores: Floats, called: Mask, counts: Floats) -> dict[str, Floats]:
    centred = truth - np.average(truth, weights=counts.sum(axis=0) + ROUNDING)
    squared = mean((truth - scores) ** 2, counts)
    variance = mean(centred**2, counts) - mean(centred, counts) ** 2
    variance[variance < ROUNDING * mean(centred**2, counts)] = 0
    absolute = mean(np.abs(truth - scores), counts)
    return {"r2": 1 - ratio(squared, variance), "rmse": squared**0.5, "mae": absolute}


def _spearman(truth: Floats, scores: Floats, called: Mask, counts: Floats) -> dict[str, Floats]:
    return {"spearman": _core.rank_correlation(_ranks(truth), _ranks(scores), counts, workers())}


def _risk_rankings(table: Predictions, counts: Floats) -> dict[str, Floats]:
    event, time, risks = np.asarray(table.event), table.truth[:, 0], _ranks(table.scores[:, 0])
    values = {"c_index": _core.concordance(event, _ranks(time), risks, counts, workers())}
    weights = Censoring(event, time).weights(np.array(table.horizons))
    for horizon, weight in zip(table.horizons, weights.T, strict=True):
        areas = _core.ranking_areas(time <= horizon, risks, counts * weight, workers())
        values[f"{AUC_AT}{horizon:g}"] = areas[0]
    return values


def _curve_errors(table: Predictions, counts: Floats) -> dict[str, Floats]:
    if table.curves is None:
        return {}
    censoring = Censoring(np.asarray(table.event), table.truth[:, 0])
    errors = censoring.integrated_errors(table.curves, grid_to(table.horizons[-1]))
    return {"integrated_brier": mean(errors, counts)}


def _ranks(values: Floats) -> Indices:
    return np.unique(values, return_inverse=True)[1]

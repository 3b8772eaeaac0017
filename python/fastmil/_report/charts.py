"""The report's charts, as lines and dots that its template draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import precision_recall_curve, roc_curve

from .._passes.sampling import evenly_spaced
from .._runtime.types import Floats, Mask
from .._study.held_out import HeldOut
from .._targets.binary import Binary
from .._targets.classes import Classes
from .._targets.survival import Survival

MOST_CURVES, MOST_POINTS, MOST_DOTS = 8, 400, 2000
CALIBRATION_BINS, BAGS_A_BIN = 10, 15
LEAST_STEPS, MOST_STEPS = 3, 6  # between the ticks of an axis
MARGIN = 0.04  # of the range of some dots, on each side
RISK_GROUPS = ("low", "middle", "high")

Curve = Callable[[Mask, Floats], tuple[Floats, Floats]]  # from the truth and the scores


class Series(NamedTuple):
    label: str
    x: Floats
    y: Floats
    style: str = "line"  # or "steps", "dots", "both", "guide"


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    x_range: tuple[float, float] = (0, 1)
    y_range: tuple[float, float] = (0, 1)

    def points(self, series: Series) -> list[list[float]]:
        """From 0 to 100, with y downwards."""
        x = np.interp(series.x, self.x_range, (0, 100))
        y = np.interp(series.y, self.y_range, (100, 0))
        most = MOST_DOTS if series.style == "dots" else MOST_POINTS
        points = np.column_stack([x, y])[evenly_spaced(len(x), most)]
        if series.style == "steps":  # level up to each x, and then straight to its y
            corners = np.repeat(points, 2, axis=0)
            points = np.column_stack([corners[1:, 0], corners[:-1, 1]])
        return list(points.round(1).tolist())

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        """Round values, each with its place from 0 to 100."""
        low, high = self.x_range if axis == "x" else self.y_range
        span = high - low
        unit = 10 ** math.floor(math.log10(span / LEAST_STEPS))
        steps = [unit * factor for factor in (1, 2, 5, 10)]
        step = next(step for step in steps if span / step <= MOST_STEPS)
        values = np.arange(math.ceil(low / step), math.floor(high / step + 1e-9) + 1) * step
        return [(round(100 * (value - low) / span, 1), f"{value:.6g}") for value in values]


DIAGONAL = Series("", np.array([0.0, 1.0]), np.array([0.0, 1.0]), "guide")


def charts_of(rows: HeldOut, baseline: HeldOut | None, names: list[str] | None) -> list[Chart]:
    if isinstance(rows.target, Survival):
        return [_kaplan_meier(rows.per_group or rows)]
    if isinstance(rows.target, Classes):
        return _of_classes(rows, baseline, names)
    truth = rows.target.y.reshape(len(rows.target), -1)
    if names:
        titles = names
    elif truth.shape[1] == 1:
        titles = [""]
    else:
        titles = [f"column {c}" for c in range(truth.shape[1])]
    return list(map(_against_truth, titles, truth.T, rows.predicted.scores.T))[:MOST_CURVES]


def _rankings(rows: HeldOut, names: list[str] | None) -> list[tuple[str, Mask, Floats]]:
    """For each class that has a curve: its name, its bags and their scores."""
    target = cast(Classes, rows.target)
    member = target.per_class(target.member)
    labels = names or target.labels
    columns = [target.positive] if isinstance(target, Binary) else np.argsort(target.labels)
    found = [(str(labels[c]), member[:, c], rows.predicted.scores[:, c]) for c in columns]
    mixed = [(name, own, scores) for name, own, scores in found if own.any() and not own.all()]
    return mixed[:MOST_CURVES]


def _roc(truth: Mask, scores: Floats) -> tuple[Floats, Floats]:
    false_rates, true_rates, _ = roc_curve(truth, scores)
    return false_rates, true_rates


def _precision(truth: Mask, scores: Floats) -> tuple[Floats, Floats]:
    precisions, recalls, _ = precision_recall_curve(truth, scores)
    return recalls[::-1], precisions[::-1]


def _curves(rows: HeldOut, names: list[str] | None, curve: Curve) -> list[Series]:
    """One for each class. Where bags are ranked within folds, it is the mean of the folds'."""
    if not rows.within_folds:
        return [Series(name, *curve(own, scores)) for name, own, scores in _rankings(rows, names)]
    grid = np.linspace(0, 1, MOST_POINTS)
    each: dict[str, list[tuple[Floats, float]]] = {}
    for weight, fold in rows.strata:
        for name, truth, scores in _rankings(fold, names):
            each.setdefault(name, []).append((np.interp(grid, *curve(truth, scores)), weight))
    return [
        Series(name, grid, np.average([y for y, _ in own], 0, [weight for _, weight in own]))
        for name, own in each.items()
    ][:MOST_CURVES]


def _of_classes(rows: HeldOut, baseline: HeldOut | None, names: list[str] | None) -> list[Chart]:
    own = _rankings(rows, names)
    roc, precision = (_curves(rows, names, curve) for curve in (_roc, _precision))
    if baseline and len(own) == 1:
        roc += [one._replace(label="bag mean") for one in _curves(baseline, names, _roc)]
        precision += [
            one._replace(label="bag mean") for one in _curves(baseline, names, _precision)
        ]
    charts = [
        Chart("ROC", "1 − specificity", "sensitivity", [*roc, DIAGONAL]),
        Chart("Precision and recall", "recall", "precision", precision),
    ]
    if rows.predicted.calibrated:
        curves = [_calibration(*ranking) for ranking in own]
        charts.append(
            Chart("Calibration", "predicted probability", "observed share", [*curves, DIAGONAL])
        )
    return charts


def _calibration(name: str, truth: Mask, probabilities: Floats) -> Series:
    n_bins = np.clip(len(truth) // BAGS_A_BIN, 2, CALIBRATION_BINS)
    bins = np.array_split(np.argsort(probabilities), n_bins)
    predicted = np.array([probabilities[own].mean() for own in bins])
    observed = np.array([truth[own].mean() for own in bins])
    return Series(name, predicted, observed, "both")


def _against_truth(name: str, truth: Floats, predicted: Floats) -> Chart:
    low = min(truth.min(), predicted.min())
    high = max(truth.max(), predicted.max())
    ends = np.array([low, high]) + (high - low) * np.array([-MARGIN, MARGIN])
    series = [Series("", truth, predicted, "dots"), Series("", ends, ends, "guide")]
    title = f"Predicted against true {name}".strip()
    return Chart(title, "true", "predicted", series, x_range=tuple(ends), y_range=tuple(ends))


def _kaplan_meier(rows: HeldOut) -> Chart:
    """The first repeat's patients, in thirds by their risk."""
    rows = rows[np.flatnonzero(rows.repeat == 0)]
    target, risks = cast(Survival, rows.target), rows.predicted.scores[:, 0]
    ranks = np.empty(len(risks))
    for own in rows.fold_rows if rows.within_folds else [np.arange(len(risks))]:
        ranks[own] = (rankdata(risks[own]) - 0.5) / len(own)
    thirds = [np.flatnonzero(np.floor(3 * ranks) == third) for third in range(3)]
    series = []
    for name, bags in zip(RISK_GROUPS, thirds, strict=True):
        if not len(bags):
            continue
        times, places = np.unique(target.time[bags], return_inverse=True)
        at_risk = np.cumsum(np.bincount(places)[::-1])[::-1]
        surviving = np.cumprod(1 - np.bincount(places, target.event[bags]) / at_risk)
        label = f"{name} risk: {target.event[bags].sum()} events in {len(bags)}"
        series.append(Series(label, np.r_[0, times], np.r_[1, surviving], "steps"))
    title, end = "Kaplan–Meier, by thirds of risk", float(target.time.max()) or 1.0
    return Chart(title, "time", "share without the event", series, x_range=(0, end))

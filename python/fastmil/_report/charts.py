"""The report's charts, as lines and dots that its template draws."""

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from .._runtime.types import Floats, Indices, Mask
from .._study.held_out import HeldOut
from .._targets.binary import Binary
from .._targets.classes import Classes
from .._targets.survival import Survival

MOST_CURVES, MOST_POINTS, MOST_DOTS = 8, 400, 2000
CALIBRATION_BINS, BAGS_A_BIN = 10, 15
RISK_GROUPS = ("low", "middle", "high")


class Series(NamedTuple):
    label: str
    x: Floats
    y: Floats
    style: str = "line"  # or "dots", "both", "guide"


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
        kept = np.unique(np.linspace(0, len(x) - 1, most).astype(int))
        return list(np.column_stack([x, y])[kept].round(1).tolist())

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        """Round values, each with its place from 0 to 100."""
        low, high = self.x_range if axis == "x" else self.y_range
        unit = 10 ** math.floor(math.log10((high - low) / 3))
        step = next(
            unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 6
        )
        values = np.arange(math.ceil(low / step), math.floor(high / step + 1e-9) + 1) * step
        return [(round(100 * (value - low) / (high - low), 1), f"{value:.6g}") for value in values]


DIAGONAL = Series("", np.array([0.0, 1.0]), np.array([0.0, 1.0]), "guide")


def charts_of(rows: HeldOut, baseline: HeldOut | None, names: list[str] | None) -> list[Chart]:
    if isinstance(rows.target, Survival):
        return [_kaplan_meier(rows.target, rows.predicted.scores[:, 0], rows.repeat)]
    if isinstance(rows.target, Classes):
        return _of_classes(rows, baseline, names)
    truth = rows.target.y.reshape(len(rows.target), -1)
    titles = names or (
        [""] if truth.shape[1] == 1 else [f"column {c}" for c in range(truth.shape[1])]
    )
    return list(map(_against_truth, titles, truth.T, rows.predicted.scores.T))[:MOST_CURVES]


def _rankings(rows: HeldOut, names: list[str] | None) -> list[tuple[str, Mask, Floats]]:
    """For each class that has a curve: its name, its bags and their scores."""
    target = cast(Classes, rows.target)
    member = target.per_class(target.member)
    labels = names or target.labels
    columns = [target.positive] if isinstance(target, Binary) else np.argsort(target.labels)
    found = [(str(labels[c]), member[:, c], rows.predicted.scores[:, c]) for c in columns]
    return [own for own in found if 0 < own[1].sum() < len(own[1])][:MOST_CURVES]


def _of_classes(rows: HeldOut, baseline: HeldOut | None, names: list[str] | None) -> list[Chart]:
    own = _rankings(rows, names)
    rankings = list(own)
    if baseline and len(own) == 1:
        rankings += [("baseline", truth, scores) for _, truth, scores in _rankings(baseline, names)]
    roc = [Series(name, *roc_curve(truth, scores)[:2]) for name, truth, scores in rankings]
    precision = [
        Series(name, *precision_recall_curve(truth, scores)[1::-1])
        for name, truth, scores in rankings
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
    bins = np.array_split(
        np.argsort(probabilities), np.clip(len(truth) // BAGS_A_BIN, 2, CALIBRATION_BINS)
    )
    predicted, observed = (
        np.array([values[own].mean() for own in bins]) for values in (probabilities, truth)
    )
    return Series(name, predicted, observed, "both")


def _against_truth(name: str, truth: Floats, predicted: Floats) -> Chart:
    low = min(truth.min(), predicted.min())
    high = max(truth.max(), predicted.max())
    ends = np.array([low, high]) + (high - low) * np.array([-0.04, 0.04])
    series = [Series("", truth, predicted, "dots"), Series("", ends, ends, "guide")]
    return Chart(
        f"Predicted against true {name}".strip(),
        "true",
        "predicted",
        series,
        tuple(ends),
        tuple(ends),
    )


def _kaplan_meier(target: Survival, risks: Floats, repeat: Indices) -> Chart:
    """The first repeat's bags, in thirds by their risk."""
    first, series = np.flatnonzero(repeat == 0), []
    for name, bags in zip(
        RISK_GROUPS, np.array_split(first[np.argsort(risks[first])], len(RISK_GROUPS)), strict=True
    ):
        times, places = np.unique(target.time[bags], return_inverse=True)
        at_risk = np.cumsum(np.bincount(places)[::-1])[::-1]
        surviving = np.cumprod(1 - np.bincount(places, target.event[bags]) / at_risk)
        steps = np.r_[0, np.repeat(times, 2)], np.repeat(np.r_[1, surviving], 2)[:-1]
        series.append(
            Series(f"{name} risk: {target.event[bags].sum()} events in {len(bags)}", *steps)
        )
    return Chart(
        "Kaplan–Meier, by thirds of risk",
        "time",
        "share without the event",
        series,
        (0, float(target.time.max()) or 1.0),
    )

"""Which charts a study gets, and their numbers."""

import re
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from scipy.stats import ecdf
from sklearn.metrics import precision_recall_curve, roc_curve

from .._study.class_tasks import Binary
from .._study.halves import Halves
from .._study.held_out import HeldOut
from .._study.study import Study
from .._study.titles import TITLES
from .._util.messages import ignoring
from .._util.types import Floats, Mask
from .drawing import MAX_POINTS, Axis, Chart, Entry, Forest, Series
from .templates import p_with_sign

MAX_CURVES = 8
CHART_FILE = re.compile(
    r"(roc|precision_recall|calibration|kaplan_meier|labels|predicted_\d)\.(svg|csv)"
)
CALIBRATION_BINS, BAGS_A_BIN = 10, 15
DIAGONAL = Series("", np.array([0.0, 1.0]), np.array([0.0, 1.0]), "guide")

Curve = Callable[[Mask, Floats], tuple[Floats, Floats]]  # from the truth and the scores


def charts_of(study: Study) -> dict[str, Chart | Forest]:
    """By the names of their files. Of many labels, the first in the ranking get curves."""
    target, labels = study.held_out.target, study.labels
    if target.task == "survival":
        return {"kaplan_meier": _kaplan_meier(study.halves)} if study.halves else {}
    if isinstance(target, Binary):
        own = {str(target.labels[target.positive]): study.held_out}
        return dict(_of_classes(own, study.baselines.get("mean")))
    charts: dict[str, Chart | Forest] = {}
    ranked = list(labels)
    if len(labels) > 1:
        ranked, charts["labels"] = _ranking(study)
    shown = {name: labels[name] for name in ranked[:MAX_CURVES]}
    if target.task == "classification":
        return charts | _of_classes({str(name): rows for name, rows in shown.items()}, None)
    for number, (name, rows) in enumerate(shown.items(), 1):
        charts[f"predicted_{number}"] = _against_truth(name if len(labels) > 1 else "", rows)
    return charts


def _ranking(study: Study) -> tuple[list[Any], Forest]:
    """The labels from the best predicted down, and their chart."""
    table = study.per_label
    metric, null = ("spearman", 0.0) if study.target.task == "regression" else ("auc", 0.5)
    ranked = sorted(table, key=lambda name: -np.nan_to_num(table[name][metric]["value"], nan=-2))
    entries = [
        Entry(str(name), table[name][metric], {test: table[name][test] for test in "pq"})
        for name in ranked
    ]
    return ranked, Forest("Each label", TITLES[metric], entries, null)


def _of_classes(each: dict[str, HeldOut], baseline: HeldOut | None) -> dict[str, Chart]:
    """From studies of two classes."""
    each = {name: rows for name, rows in each.items() if np.ptp(rows.target.values) > 0}
    compared = [*each.items(), *([("bag mean", baseline)] if baseline and each else [])]
    roc, precision = (
        [Series(name, *_mean_curve(rows, _roc)) for name, rows in compared],
        [Series(name, *_mean_curve(rows.ranked, _precision)) for name, rows in compared],
    )
    charts = {
        "roc": Chart("ROC", Axis("1 − specificity"), Axis("sensitivity"), [*roc, DIAGONAL]),
        "precision_recall": Chart(
            "Precision and recall", Axis("recall"), Axis("precision"), precision
        ),
    }
    if curves := [
        _calibration(name, rows) for name, rows in each.items() if rows.predicted.calibrated
    ]:
        axes = Axis("predicted probability"), Axis("observed share")
        charts["calibration"] = Chart("Calibration", *axes, [*curves, DIAGONAL])
    return charts if each else {}


def _positives(rows: HeldOut) -> tuple[Mask, Floats]:
    """The bags of the positive class, and all bags' scores for it."""
    target = cast(Binary, rows.target)
    return target.strata == target.positive, rows.predicted.scores[:, target.positive]


def _roc(truth: Mask, scores: Floats) -> tuple[Floats, Floats]:
    false_rates, true_rates, _ = roc_curve(truth, scores)
    return false_rates, true_rates


def _precision(truth: Mask, scores: Floats) -> tuple[Floats, Floats]:
    precisions, recalls, _ = precision_recall_curve(truth, scores)
    return recalls[::-1], precisions[::-1]


def _mean_curve(rows: HeldOut, curve: Curve) -> tuple[Floats, Floats]:
    """Where bags are ranked within folds, it is the mean of the folds' curves."""
    if not rows.within_folds:
        return curve(*_positives(rows))
    grid = np.linspace(0, 1, MAX_POINTS)
    each = (weight * np.interp(grid, *curve(*_positives(fold))) for weight, fold in rows.strata)
    return grid, np.asarray(sum(each))


def _calibration(name: str, rows: HeldOut) -> Series:
    truth, probabilities = _positives(rows)
    n_bins = np.clip(len(truth) // BAGS_A_BIN, 2, CALIBRATION_BINS)
    bins = np.array_split(np.argsort(probabilities), n_bins)
    predicted = np.array([probabilities[own].mean() for own in bins])
    observed = np.array([truth[own].mean() for own in bins])
    return Series(name, predicted, observed, "both")


def _against_truth(name: Any, rows: HeldOut) -> Chart:
    truth, predicted = rows.target.y, rows.predicted.scores[:, 0]
    x = Axis.around("true", [truth, predicted])
    ends = np.array([x.low, x.high])
    series = [Series("", truth, predicted, "dots"), Series("", ends, ends, "guide")]
    return Chart(f"Predicted against true {name}".strip(), x, x._replace(label="predicted"), series)


def _kaplan_meier(halves: Halves) -> Chart:
    series = [
        _survival_curve(name, halves, riskier)
        for name, riskier in (("lower risk", False), ("higher risk", True))
        if riskier in halves.riskier
    ]
    ratio = halves.hazard_ratios["hazard_ratio"]
    note = f"log-rank p {p_with_sign(halves.log_rank['p'])}"
    if np.isfinite(ratio["value"]):
        note = "HR {value:.2f} ({low:.2f} to {high:.2f}), ".format(**ratio) + note
    axes = Axis("time", 0, float(halves.time.max()) or 1), Axis("share without the event")
    return Chart("Kaplan–Meier, by halves of risk", *axes, series, note)


def _survival_curve(name: str, halves: Halves, riskier: bool) -> Series:
    """With Greenwood's pointwise 95% band, on the log-log scale."""
    own, curve = halves.riskier == riskier, ecdf(halves.times_of(riskier)).sf
    with ignoring():  # there is no band at 0 and at 1
        band = curve.confidence_interval(method="log-log")
    times, shares = np.r_[0, curve.quantiles], np.r_[1, curve.probabilities]
    low, high = (np.r_[1, end.probabilities] for end in (band.low, band.high))
    ends = np.where(np.isnan(low), shares, low), np.where(np.isnan(high), shares, high)
    at_risk = own.sum() - np.searchsorted(np.sort(halves.time[own]), times)
    label = f"{name}: {halves.event[own].sum()} events in {own.sum()}"
    return Series(label, times, shares, "steps", ends, at_risk)

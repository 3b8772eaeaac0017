"""What people call the metrics, the baselines and the labels, and how their numbers are written."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .._util.types import Array
from .intervals import PER_GROUP, Interval
from .metrics import AUC_AT
from .predictions import Predictions

TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "spearman": "Spearman",
    "adjusted_hazard_ratio": "adjusted HR",
    "c_index": "c-index",
    "integrated_brier": "integrated Brier",
    "hazard_ratio": "hazard ratio",
}
BASELINES = {
    "covariates": "Covariates alone",
    "mean": "Bag mean",
    "size": "Bag size alone",
    "site": "Site alone, in folds by patient",
}
TOO_FEW_SITES = (
    "There are no intervals or p-values for the whole study: fewer than five held-out sites cannot "
    "show how much a new site may differ. Each site has its own."
)
MAX_LISTED = 25  # classes


def titles_of(names: Collection[str]) -> dict[str, str]:
    """Return those of these names that are metrics of bags, each with its title, in order."""
    titles = {name: title for name, title in TITLES.items() if name in names}
    timed = (name for name in names if name.startswith(AUC_AT) and not name.endswith(PER_GROUP))
    return titles | {name: f"AUC at {name.removeprefix(AUC_AT)}" for name in timed}


def main_metric(names: Collection[str]) -> str:
    """Return the one by which people judge a model."""
    return next(name for name in ("auc", "c_index", "r2", "balanced_accuracy") if name in names)


def column_titles(table: Predictions) -> list[str]:
    """Say what a high score stands for, in each of a model's columns."""
    names = [table.names[column] for column in table.rated]
    if table.task in ("classes", "labels"):
        return [f"evidence for {name}" for name in names]
    return [f"high {name if isinstance(name, str) else 'value'}" for name in names]


def with_interval(interval: Interval, digits: int = 3) -> str:
    """Write a value, and its interval if it has one."""
    value, low, high = (f"{interval[key]:z.{digits}f}" for key in ("value", "low", "high"))
    return value if np.isnan(interval["low"]) else f"{value} ({low} to {high})"


def p_text(p: float) -> str:
    """Write a p-value or a false discovery rate as journals do."""
    if p != p:
        return "–"
    return "< 0.001" if p < 0.001 else f"{p:.2g}" if p < 0.01 else f"{p:.3f}"


def p_with_sign(p: float) -> str:
    """Write what follows the letter p in a sentence."""
    text = p_text(p)
    return text if text.startswith("<") else f"= {text}"


def shortened(text: Any, width: int) -> str:
    """Cut the middle out of a long text, since ids differ at either end."""
    whole = str(text)
    return whole if len(whole) <= width else f"{whole[: width // 2]}…{whole[1 - width // 2 :]}"


def describe_labels(task: str, y: Array, names: list[str] | None) -> str:
    """Describe a cohort's labels in a line."""
    if task == "survival":
        event, time = y["event"], y["time"]
        tally = f"{event.sum():,} events and {(~event).sum():,} censored"
        return f"{tally}, at times from {time.min():g} to {time.max():g}"
    if task == "regression":
        span = f"numbers from {np.nanmin(y):g} to {np.nanmax(y):g}"
        return f"{span}: {', '.join(names)}" if names else span
    counts = [f"{label} ({count:,})" for label, count in count_classes(y, names).items()]
    if len(counts) > MAX_LISTED:
        counts[MAX_LISTED:] = ["..."]
    return ", ".join(counts)


def count_classes(y: Array, names: list[str] | None) -> dict[str, int]:
    if y.ndim == 2:
        return dict(
            zip(names or map(str, range(y.shape[1])), (y == 1).sum(axis=0).tolist(), strict=True)
        )
    labels, counts = np.unique(y, return_counts=True)
    return {str(label): int(count) for label, count in zip(labels, counts, strict=True)}

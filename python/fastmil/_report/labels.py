"""A cohort's labels in a line, for the report and for `fastmil info`."""

import numpy as np

from .._util.types import Array

MAX_LISTED = 25  # classes


def describe_labels(task: str, y: Array, names: list[str] | None) -> str:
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

"""Warnings of labels and groups that are probably not what the user meant."""

from typing import Any

import numpy as np

from .._runtime.messages import listing, warn
from .._runtime.spelling import are_splits, is_doubtful, look_alikes
from .._runtime.types import Array, Indices

FEW_CLASSES = 10  # more whole numbers than this may be measurements


def warn_of_doubtful_classes(labels: Array, counts: Indices) -> None:
    if labels.dtype.kind in "iuf" and len(labels) > FEW_CLASSES:
        numbered = labels.min() in (0, 1) and np.ptp(labels) == len(labels) - 1
        if not numbered or counts.min() == 1:
            warn(
                f"y has {len(labels)} distinct whole numbers, from {labels.min()} to "
                f"{labels.max()}, and each is taken as a class. If they are measurements, give "
                'task="regression".'
            )
    texts = [label for label in labels.tolist() if isinstance(label, str)]
    warn_of_doubtful_words(texts)
    if alike := look_alikes(texts):
        warn(f"The labels {listing(alike[0])} look alike, but are taken as different classes.")


def warn_of_doubtful_words(labels: list[str]) -> None:
    meant = {"none", "-"} if "+" in labels else {"none"}  # Python spells a gap "None"
    if marks := [label for label in labels if is_doubtful(label) and label not in meant]:
        warn(f"The label {listing(marks)} is taken as a class. If it means none, drop those bags.")
    if labels and are_splits(labels):
        warn(f"The labels {listing(labels)} look like a split of the data, not like classes.")


def warn_of_doubtful_groups(groups: Array) -> None:
    texts = [group for group in groups.tolist() if isinstance(group, str)]
    if marks := [group for group in texts if is_doubtful(group)]:
        warn(
            f"All bags of the group {listing(marks)} count as one group. Are their groups missing?"
        )
    if alike := look_alikes(texts):
        warn(f"The groups {listing(alike[0])} differ only in letter case or form, but stay apart.")


def warn_if_like_coded_gaps(y: Any) -> None:
    """For a y that is about to be taken as numbers."""
    if np.ndim(y) == 2 and np.isin(np.asarray(y), (-1, 0, 1)).all():
        warn(
            "The labels are -1, 0 and 1, and are taken as numbers to predict. If -1 means not "
            'known, make it a gap; if it does not, give task="regression".'
        )

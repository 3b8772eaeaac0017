"""Labels and groups that are probably not what the user meant."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.messages import listing, warn
from .._util.spelling import are_splits, is_doubtful, is_missing, look_alikes, plain
from .._util.types import Array
from .event_columns import is_like_survival

FEW_CLASSES = 10  # more whole numbers than this may be measurements
CASED_LETTERS = 3  # in labels so short, such as the genotypes Aa and AA, letter case may be meant


def refuse_if_unclear(task: str, y: Any) -> None:
    """Raise an error if y, from which this task was guessed, could as well be meant for another."""
    table = np.asarray(list(y.values()) if isinstance(y, Mapping) else y)
    if table.dtype == object:
        table = np.array(table.tolist())
    if table.dtype.kind not in "iuf":
        return
    if task == "classification" and table.size == len(table):
        labels, counts = np.unique(table[np.isfinite(table)], return_counts=True)
        if len(labels) > FEW_CLASSES and not _are_numbered(labels, counts):
            raise ValueError(
                f"y has {len(labels)} distinct whole numbers, from {labels[0]:g} to "
                f'{labels[-1]:g}. Give task="regression" if they are measurements, or '
                'task="classification" if each is a class.'
            )
    if task == "regression" and is_like_survival(table):
        raise ValueError(
            'y has two columns. Give task="survival" if they are an event and a time, or '
            'task="regression" if they are two numbers to predict.'
        )
    if task == "regression" and table.ndim == 2 and np.isin(table, (-1, 0, 1)).all():
        raise ValueError(
            "The labels are -1, 0 and 1. If -1 means not known, make it a gap. If they are numbers "
            'to predict, give task="regression".'
        )


def _are_numbered(labels: Array, counts: Array) -> bool:
    return bool(labels[0] in (0, 1) and np.ptp(labels) == len(labels) - 1 and counts.min() > 1)


def check_class_names(labels: Array) -> None:
    """Refuse a mark for a missing label, and one class in two spellings."""
    texts = [label for label in labels.tolist() if isinstance(label, str)]
    if marks := [text for text in texts if is_missing(text) and not (text == "-" and "+" in texts)]:
        raise ValueError(
            f"y has the label {listing(marks)}, which marks a missing one. Leave those bags out."
        )
    for alike in look_alikes(texts):
        if len(plain(alike[0])) > CASED_LETTERS or len(set(map(str.strip, alike))) < len(alike):
            raise ValueError(
                f"The labels {listing(alike)} differ only in letter case or form. Spell each "
                "class one way."
            )
        warn(f"The labels {listing(alike)} look alike, but are taken as different classes.")
    warn_of_doubtful_words(texts)


def warn_of_doubtful_words(labels: list[str]) -> None:
    meant = {"none", "-"} if "+" in labels else {"none"}  # Python spells a gap "None"
    if marks := [label for label in labels if is_doubtful(label) and label not in meant]:
        warn(f"The label {listing(marks)} is taken as a class. If it means none, drop those bags.")
    if labels and are_splits(labels):
        warn(f"The labels {listing(labels)} look like a split of the data, not like classes.")

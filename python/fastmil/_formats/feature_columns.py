"""Which columns of a table of instances are features, in one table and in a folder's alike."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from .._util.messages import listing, warn
from .._util.numbers import to_number
from .headings import LABEL_NAMES, guess, matching

_INDEX_NAME = re.compile(  # as pandas, Dask, R and Excel call the row numbers
    r"unnamed: ?[\d.]+|level_\d+|__\w*index\w*__|index|row_?(id|nr|num\w*)|\.\.\.1"
)
QUANTITY = re.compile(r"\W*\d[\d\W]*[^\d_]{0,4}")  # digits, and perhaps a short unit


def feature_columns(
    frame: Any,
    spoken_for: Collection[Any],
    features: Sequence[Any],
    ignore: Sequence[Any],
    known: Collection[Any] = (),
) -> list[Any]:
    """Those that the patterns leave, less any of words, labels or row numbers not `known`."""
    chosen = set(matching(frame.columns, features) if features else frame.columns)
    chosen -= {*spoken_for, *matching(frame.columns, ignore)}
    unproven = chosen - {*known, *features}
    free = [(column, own) for column, own in frame.items() if column in unproven]
    doubtful = {
        "text": [c for c, own in free if own.dtype.kind not in "biuf" and _all_words(own)],
        "labels": [c for c, own in free if own.dtype.kind in "biuf" and guess([c], LABEL_NAMES)],
        "row numbers": [
            c for c, own in free if own.dtype.kind in "iu" and _INDEX_NAME.fullmatch(str(c).lower())
        ],
    }
    for kind, columns in doubtful.items():
        if columns:
            warn(f"Left out the columns of {kind} {listing(columns)}.")
            chosen -= set(columns)
    return [column for column in frame.columns if column in chosen]


def _all_words(values: Any) -> bool:
    """Names, as opposed to numbers in a form that was not understood, such as '5 mg' or '1 200'."""
    cells = values.dropna().unique()
    return len(cells) > 0 and all(
        isinstance(cell, str) and to_number(cell) is None and not QUANTITY.fullmatch(cell)
        for cell in cells
    )

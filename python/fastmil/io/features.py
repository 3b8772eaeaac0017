"""Which columns of a table are features, and their values as one array."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._bags.convert import SKIP_ADVICE, all_usable, float_type
from .._util.cells import cell_number
from .._util.messages import listing, warn
from .._util.types import Array, Floats
from .columns import Column, place
from .headings import LABEL_NAMES, counts_rows, guess, matching
from .options import Request

BLOCK_ROWS = 1 << 12  # a frame is stored by columns, and a block is turned while it is in the cache
QUANTITY = re.compile(r"\W*\d[\d\W]*[^\d_]{0,4}")  # digits, and perhaps a short unit


def feature_columns(
    frame: pd.DataFrame, spoken_for: Collection[Any], request: Request
) -> list[Any]:
    """Return the columns that a model has learnt from, or else those that the patterns leave.

    Columns of words, labels or row numbers are left out, unless they are asked for by name.
    """
    if request.learnt and set(request.learnt) <= set(frame.columns):
        return list(frame.columns[frame.columns.isin(request.learnt)])
    chosen = set(matching(frame.columns, request.features) if request.features else frame.columns)
    chosen -= {*spoken_for, *matching([*frame.columns, *request.other_columns], request.ignore)}
    doubted: dict[str, list[Any]] = {}
    for heading, series in frame.items():
        is_open = heading in chosen and heading not in (*request.features, *request.learnt)
        if is_open and (kind := _other_kind(heading, series)):
            doubted.setdefault(kind, []).append(heading)
    for kind, headings in doubted.items():
        warn(f"Left out the columns of {kind} {listing(headings)}.")
        chosen -= set(headings)
    return [heading for heading in frame.columns if heading in chosen]


def _other_kind(heading: Any, series: pd.Series) -> str | None:
    """Say what a column holds, if it is no feature. '5 mg' is no word, but a number gone wrong."""
    if series.dtype.kind in "biuf":
        is_index = series.dtype.kind in "iu" and counts_rows(heading)
        return "labels" if guess([heading], LABEL_NAMES) else "row numbers" if is_index else None
    filled = series.dropna()
    if len(filled) and isinstance(filled.iloc[0], dict | list | np.ndarray | bytes):
        return "nested values"
    if series.dtype.kind == "M":
        return "dates"
    numbers = {cell: cell_number(cell) for cell in filled.unique()}
    known = [cell for cell, number in numbers.items() if number == number]
    are_words = all(numbers[cell] is None and not QUANTITY.fullmatch(str(cell)) for cell in known)
    return "text" if known and are_words else None


def numbers_in(frame: Any, columns: Sequence[Any], missing: str | None = None) -> Floats:
    """Return the columns as one C-contiguous array. Only features have a rule for `missing`."""
    if not columns:
        raise ValueError("there are no feature columns.")
    if len(set(columns)) < len(columns):
        twice = Counter(columns).most_common(1)[0][0]
        raise ValueError(f"there are several columns named {twice!r}.")
    arrays = [_numbers(frame, column) for column in columns]
    X = np.empty((len(frame), len(arrays)), float_type(values.dtype for values in arrays))
    for start in range(0, len(X), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        X[rows] = np.array([values[rows] for values in arrays], X.dtype).T
    if not all_usable(X, missing or "error"):
        row, j = np.argwhere(np.isinf(X) if missing == "skip" else ~np.isfinite(X))[0]
        what = "no value" if np.isnan(X[row, j]) else "infinity"
        advice = f" {SKIP_ADVICE}" if missing and np.isnan(X[row, j]) else ""
        raise ValueError(f"{place(frame, row)} has {what} in column {columns[j]!r}.{advice}")
    return X


def _numbers(frame: pd.DataFrame, heading: Any) -> Array:
    series = frame[heading]
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.asarray(series)
    column = Column(series)
    kind, numbers = column.parsed()
    if kind in ("text", "date"):
        raise column.error(
            numbers.index(None) if kind == "text" else 0,
            "which is not a number. Correct it, or leave the column out with ignore=.",
        )
    return column.for_rows(numbers)

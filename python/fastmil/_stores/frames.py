"""The columns of a data frame as ids and as numbers. Errors name the row by the frame's index."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _gather
from .._runtime.messages import listing
from .._runtime.types import Array, Floats, Indices
from .convert import float_type

BLOCK_ROWS = 1 << 12  # a frame is stored by columns, and a block is turned while it is in the cache
LABEL_NAMES = ("label", "bag_label", "class", "target", "labels")


def tidy(text: str) -> str:
    """Without outer spaces, and with accents composed: macOS stores file names decomposed."""
    return unicodedata.normalize("NFC", text.strip())


def simplify(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation between words."""
    return "".join(str(name).casefold().replace("_", " ").replace("-", " ").split())


def find_column(columns: Iterable[Any], name: Any) -> Any:
    """The column of this name, in any letter case."""
    columns = list(columns)
    found = [c for c in columns if c == name] or [
        c for c in columns if simplify(c) == simplify(name)
    ]
    if len(found) != 1:
        problem = "is no column" if not found else "are several columns"
        raise ValueError(f"there {problem} named {name!r}; the columns are {listing(columns)}.")
    return found[0]


def as_list(names: Any) -> list[Any]:
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


def place(frame: Any, row: int) -> str:
    return f"{frame.index.name or 'row'} {frame.index[row]}"


def factorize(column: Any) -> tuple[Array, Indices]:
    """A column's distinct values by first appearance, text stripped, and each row's place there.

    A row without a value gets -1.
    """
    codes, values = column.factorize()
    items = [tidy(value) if isinstance(value, str) else value for value in values.tolist()]
    distinct = {item: None for item in items if item != ""}
    numbers = {item: number for number, item in enumerate(distinct)}
    mixed = len(set(map(type, distinct))) > 1
    array = np.array([str(item) if mixed else item for item in distinct])
    return array, np.array([*(numbers.get(item, -1) for item in items), -1])[codes]


def bag_numbers(frame: Any, column: Any) -> tuple[Array, Indices]:
    """The bags' ids, and each row's bag."""
    ids, numbers = factorize(frame[column])
    if len(numbers) == 0:
        raise ValueError("the table has no rows.")
    if numbers.min() < 0:
        raise ValueError(f"{place(frame, int(numbers.argmin()))} has no id in column {column!r}.")
    return ids, numbers


def group_numbers(frame: Any, column: Any) -> tuple[Array, Indices]:
    """Like `bag_numbers`, for patients: R's NA must not become one."""
    ids, numbers = bag_numbers(frame, column)
    if "NA" in ids.tolist():
        row = int(np.argmax(numbers == ids.tolist().index("NA")))
        raise ValueError(f"{place(frame, row)} has 'NA', no id, in column {column!r}.")
    return ids, numbers


def bag_groups(frame: Any, name: Any, ids: Array, numbers: Indices) -> Array:
    values, codes = group_numbers(frame, find_column(frame.columns, name))
    return np.asarray(values[per_bag(values, codes, ids, numbers, "group")])


def per_bag(values: Array, codes: Indices, ids: Array, numbers: Indices, what: str) -> Indices:
    """Each bag's place in `values`, on which its rows must agree; -1 if none has one."""
    own, known = np.full(len(ids), -1), codes >= 0
    own[numbers[known]] = codes[known]
    if (odd := np.flatnonzero(known & (own[numbers] != codes))).size:
        bag = numbers[odd[0]]
        both = values[[codes[odd[0]], own[bag]]].tolist()
        raise ValueError(
            f"bag {ids.tolist()[bag]!r} has conflicting {what}s, {both[0]!r} and {both[1]!r}."
        )
    return own


def numbers_in(frame: Any, columns: Sequence[Any]) -> Floats:
    """The columns as one C-contiguous array of finite floats."""
    if not columns:
        raise ValueError("there are no feature columns.")
    if len(set(frame.columns)) < len(frame.columns):
        twice = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"there are several columns named {twice!r}.")
    chosen = frame[list(columns)].copy(deep=False)
    for column, dtype in chosen.dtypes.items():
        if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
            chosen[column] = _numbers(frame, column)
    X = np.empty(chosen.shape, float_type(chosen.dtypes))
    for start in range(0, len(X), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        X[rows] = chosen.iloc[rows].to_numpy(X.dtype)
    if not _gather.all_finite(X):
        row, j = np.argwhere(~np.isfinite(X))[0]
        what = "no value" if np.isnan(X[row, j]) else "infinity"
        raise ValueError(f"{place(frame, row)} has {what} in column {columns[j]!r}.")
    return X


def _numbers(frame: Any, column: Any) -> Array:
    cells = frame[column].to_numpy(object, na_value=np.nan)
    try:
        return np.asarray(cells, float)
    except (TypeError, ValueError):
        row = next(row for row, cell in enumerate(cells) if not is_numeric(cell))
        raise ValueError(
            f"{place(frame, row)} has {cells[row]!r} in column {column!r}, which is not a "
            "number. Correct it, or leave the column out with ignore=."
        ) from None


def is_numeric(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def guess(columns: Iterable[Any], usual_names: Sequence[str]) -> list[Any]:
    """The first column that goes by a usual name, if any."""
    by_name = {simplify(column): column for column in columns}
    return [by_name[name] for name in map(simplify, usual_names) if name in by_name][:1]

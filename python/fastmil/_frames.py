"""The columns of a data frame as ids and as numbers. Errors name the row by the frame's index."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._convert import float_type, listing
from ._threads import parallel_map
from ._types import Array, Floats, Indices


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
    arrays = [_numbers(frame, column) for column in columns]
    X = np.empty((len(frame), len(arrays)), float_type(array.dtype for array in arrays))
    step = max(64, (1 << 16) // len(arrays))  # rows that stay in cache while they are turned

    def fill(first: int) -> None:
        block = np.concatenate([array[first : first + step] for array in arrays])
        X[first : first + step] = block.reshape(len(arrays), -1).T

    parallel_map(fill, range(0, len(X), step))
    return X


def _numbers(frame: Any, column: Any) -> Array:
    values = np.asarray(frame[column])
    if values.dtype.kind not in "biuf":
        cells = frame[column].to_numpy(object, na_value=np.nan)
        try:
            values = cells.astype(float)
        except (TypeError, ValueError):
            row = next(row for row, cell in enumerate(cells) if not is_numeric(cell))
            raise ValueError(
                f"{place(frame, row)} has {cells[row]!r} in column {column!r}, which is not a "
                "number. Correct it, or leave the column out with ignore=."
            ) from None
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        what = "no value" if np.isnan(values[row]) else "infinity"
        raise ValueError(f"{place(frame, row)} has {what} in column {column!r}.")
    return values


def is_numeric(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True

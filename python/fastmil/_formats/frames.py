"""The columns of a data frame as ids and as numbers. Errors name the row by the frame's index."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._bags.convert import SKIP_ADVICE, all_usable, float_type
from .._bags.covariates import cell_number, stray_word
from .._util.messages import ignoring, listing, warn
from .._util.numbers import UNCLEAR, decimal_mark, to_number, why_no_number
from .._util.optional import need
from .._util.spelling import category_text, is_doubtful, is_missing, look_alikes, text_array, tidy
from .._util.types import Array, Floats, Indices
from .._util.values import number_by_appearance
from .headings import find_column, guess

BLOCK_ROWS = 1 << 12  # a frame is stored by columns, and a block is turned while it is in the cache


def place(frame: Any, row: int) -> str:
    if frame.index.nlevels == 2:  # stacked tables
        file, number = frame.index[row]
        return f"{frame.index.names[1]} {number} of {file}"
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
    array = text_array([str(item) if mixed else item for item in distinct])
    return array, np.array([*(numbers.get(item, -1) for item in items), -1])[codes]


def bag_numbers(frame: Any, column: Any) -> tuple[Array, Indices]:
    """The bags' ids, and each row's bag."""
    ids, numbers = factorize(frame[column])
    if len(numbers) == 0:
        raise ValueError("the table has no rows.")
    if numbers.min() < 0:
        raise ValueError(f"{place(frame, int(numbers.argmin()))} has no id in column {column!r}.")
    return ids, numbers


def with_bag_column(frame: Any, columns: list[Any]) -> tuple[Any, Any]:
    """The frame with one column of bags' ids, and its name. Several are joined by slashes."""
    if len(columns) == 1:
        return frame, columns[0]
    parts = [bag_numbers(frame, column) for column in columns]
    numbers = frame.groupby([own for _, own in parts], sort=False).ngroup().to_numpy()
    rows = np.unique(numbers, return_index=True)[1]
    ids = [
        "/".join(cells)
        for cells in zip(*(map(category_text, a[b[rows]].tolist()) for a, b in parts), strict=True)
    ]
    if len(set(ids)) < len(ids):
        raise ValueError(f"the columns {listing(columns)} hold slashes that would mix up two bags.")
    name, frame = "/".join(map(str, columns)), frame.copy(deep=False)
    with ignoring("DataFrame is highly fragmented"):
        frame[name] = need("pandas", "Naming bags").Categorical.from_codes(numbers, ids)
    return frame, name


def group_numbers(frame: Any, column: Any) -> tuple[Array, Indices]:
    """Like `bag_numbers`, for patients. A mark such as N/A is none, and P1 and p1 are one."""
    ids, numbers = bag_numbers(frame, column)
    if ids.dtype.kind not in "UO":
        return ids, numbers
    names = list(map(str, ids.tolist()))
    for number, name in enumerate(names):
        if is_doubtful(name):
            row = int(np.argmax(numbers == number))
            raise ValueError(f"{place(frame, row)} has {name!r}, no id, in column {column!r}.")
    if not (alike := look_alikes(names)):
        return ids, numbers
    warn(
        f"In column {column!r}, {listing(alike[0])} differ only in letter case or form: they "
        "count as one."
    )
    usual = {name: own[0] for own in alike for name in own}
    ids, merged = number_by_appearance(text_array([usual.get(n, n) for n in names]), str(column))
    return ids, merged[numbers]


def without_notes(frame: Any, column: Any) -> Any:
    """Without a row of units under the header, or one of totals at the end."""
    if len(frame) < 3:
        return frame
    no_id = frame[column].iloc[:1].isna().all()
    if no_id and all(to_number(cell) is None for cell in frame.iloc[0].dropna()):
        warn(f"Left out {place(frame, 0)}, which has no id and no number.")
        frame = frame.iloc[1:]
    last = str(frame.iloc[-1, 0])
    says_total = re.fullmatch(r"(grand )?totals?:?|sum:?", last.strip().casefold())
    if says_total and last != frame.iloc[-2, 0]:
        warn(f"Left out {place(frame, -1)}, a row of totals.")
        frame = frame.iloc[:-1]
    return frame


def as_pandas(frame: Any) -> Any:
    """A pandas frame as it is, or a polars frame as one."""
    if hasattr(frame, "iloc"):
        return frame
    if not hasattr(frame, "get_columns"):
        raise TypeError(f"A pandas or polars data frame is needed, not {type(frame).__name__}.")
    columns = {column.name: column.to_numpy() for column in frame.get_columns()}
    return need("pandas", "Reading a polars frame").DataFrame(columns)


def bag_groups(frame: Any, name: Any, ids: Array, numbers: Indices) -> Array:
    values, codes = group_numbers(frame, find_column(frame.columns, name))
    return np.asarray(values[per_bag(values, codes, ids, numbers, "group")])


def bag_covariates(frame: Any, columns: list[Any], ids: Array, numbers: Indices) -> dict[str, Any]:
    """Each column's cell for each bag, and NaN for a gap. `Bags` gives them their type."""
    found: dict[str, Any] = {}
    for column in columns:
        values, codes = factorize(frame[column])
        cells = [np.nan if is_missing(str(value)) else value for value in values.tolist()]
        declared = frame[column].dtype == "category"
        parsed = cells if declared else cell_numbers(frame, column, values, codes, cell_number)
        if not declared and (odd := stray_word(cells, parsed)) is not None:
            raise ValueError(
                f"{place(frame, int(np.argmax(codes == odd)))} has {cells[odd]!r} in column "
                f"{column!r}, which else holds numbers. Correct it, or leave the cell empty."
            )
        if None not in parsed and any(re.search("[.,]", str(cell)) for cell in cells):
            cells = parsed  # only the table knows its decimal mark
        known = np.array([*(cell == cell for cell in cells), False])
        first_alike = {cell: place for place, cell in reversed(list(enumerate(cells)))}
        codes = np.array([*map(first_alike.get, cells), -1])[codes]  # as 61 and 61.0 are
        own = per_bag(values, np.where(known[codes], codes, -1), ids, numbers, f"{column} value")
        found[str(column)] = np.array([*cells, np.nan], object)[own]
        if declared:
            found[str(column)] = need("pandas", "Categories").Categorical(found[str(column)])
    return found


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


def numbers_in(frame: Any, columns: Sequence[Any], missing: str | None = None) -> Floats:
    """The columns as one C-contiguous array of floats. Only features have a rule for `missing`."""
    if not columns:
        raise ValueError("there are no feature columns.")
    if len(set(columns)) < len(columns):
        twice = Counter(columns).most_common(1)[0][0]
        raise ValueError(f"there are several columns named {twice!r}.")
    arrays = [_numbers(frame, column) for column in columns]
    X = np.empty((len(frame), len(arrays)), float_type(own.dtype for own in arrays))
    for start in range(0, len(X), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        X[rows] = np.array([own[rows] for own in arrays], X.dtype).T
    if not all_usable(X, missing or "error"):
        row, j = np.argwhere(np.isinf(X) if missing == "skip" else ~np.isfinite(X))[0]
        what = "no value" if np.isnan(X[row, j]) else "infinity"
        advice = f" {SKIP_ADVICE}" if missing and np.isnan(X[row, j]) else ""
        raise ValueError(f"{place(frame, row)} has {what} in column {columns[j]!r}.{advice}")
    return X


def cell_numbers(
    frame: Any, column: Any, cells: Array, codes: Indices, read: Callable[..., Any] = to_number
) -> list[Any]:
    """What each of a column's distinct cells spells: a number, NaN for a gap, or None for a word.

    Row i has `cells[codes[i]]`. If the table shows no decimal mark, the column may.
    """
    items, decimal = cells.tolist(), frame.attrs.get("decimal")
    if decimal in (None, UNCLEAR):
        decimal = decimal_mark([items], wary=decimal == UNCLEAR)
    found = [np.nan if isinstance(c, str) and is_missing(c) else read(c, decimal) for c in items]
    for number, (cell, value) in enumerate(zip(items, found, strict=True)):
        if value is None and (reason := why_no_number(cell)):
            row = int(np.argmax(codes == number))
            raise ValueError(f"{place(frame, row)} has {cell!r} in column {column!r}, {reason}")
    return found


def with_numbers(frame: Any, names: Sequence[Any]) -> Any:
    """The frame with floats in those of these columns whose cells need its decimal mark.

    A table must come so to others, which may have another mark.
    """
    for column in (own for name in names for own in guess(frame.columns, [name])):
        if frame[column].ndim > 1 or frame[column].dtype == "category":
            continue
        cells, codes = factorize(frame[column])
        if cells.dtype.kind in "UO" and any(re.search("[.,]", str(cell)) for cell in cells):
            numbers = cell_numbers(frame, column, cells, codes)
            if None not in numbers:
                frame = frame.copy(deep=False)
                frame[column] = np.array([*numbers, np.nan])[codes]
    return frame


def _numbers(frame: Any, column: Any) -> Array:
    values = frame[column]
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return np.asarray(values)
    codes, cells = values.factorize()
    numbers = cell_numbers(frame, column, np.asarray(cells, object), codes)
    if None in numbers:
        odd = numbers.index(None)
        raise ValueError(
            f"{place(frame, int(np.argmax(codes == odd)))} has {cells[odd]!r} in column "
            f"{column!r}, which is not a number. Correct it, or leave the column out with ignore=."
        )
    return np.asarray(np.array([*numbers, np.nan], float)[codes])

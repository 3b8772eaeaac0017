"""Covariates: facts about whole bags. One rule types them, from Python and from files alike.

A column is a number if each of its cells is a number, a date or a gap, or spells one. Dates and
durations count in days. Any other column holds categories, and so does a pandas category, or a
column of codes with leading zeros.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import numpy as np

from .._util.messages import name_bag
from .._util.numbers import decimal_mark, to_number, why_no_number
from .._util.spelling import category_text, is_missing, tidy
from .._util.types import Array
from .._util.values import are_absent, by_id

STRAY_SHARE = 0.1  # of a column's distinct values: so few words among numbers are no categories
_DATE, _CODE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?"), re.compile(r"0\d+")
_TRUTHS = {"true": 1.0, "false": 0.0}


def to_covariates(table: Any, n_bags: int, ids: Array | None) -> tuple[Array, list[str] | None]:
    """Return bags × covariates, and their names. A cell is a float or a category's text."""
    if not isinstance(table, Mapping):
        table = by_id(table, ids, "covariates")
    if hasattr(table, "to_frame"):
        table = table.to_frame()
    if hasattr(table, "columns"):
        table = {name: table[name] for name in table.columns}
    names = None
    if isinstance(table, Mapping):
        columns = list(table.values())
        names = list(table) if all(isinstance(name, str) for name in table) else None
    else:
        array = _cells(table)
        columns = list(array.T) if array.ndim == 2 else [array]
    if not columns:
        raise ValueError("covariates has no columns.")
    checked = []
    for label, column in zip(names or range(len(columns)), columns, strict=True):
        column = by_id(column, ids, f"The covariate {label!r}")
        if np.shape(column) != (n_bags,):
            raise ValueError(
                f"The covariate {label!r} needs one value for each of the {n_bags} bags, but "
                f"has shape {np.shape(column)}."
            )
        checked.append(_covariate(column, label, ids))
    return np.column_stack(checked), names


def _cells(values: Any) -> Array:
    """Return Python's objects. numpy would make integers of dates finer than microseconds."""
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    if kind in "mM" and isinstance(values, np.ndarray):
        values = values.astype(f"{kind}8[us]")
    return np.array(values, object)


def _covariate(column: Any, label: Any, ids: Array | None) -> Array:
    cells = _cells(column)
    cells[are_absent(cells)] = np.nan
    decimal = decimal_mark([cells.tolist()])
    numbers = [cell_number(cell, decimal) for cell in cells]
    declared = str(getattr(column, "dtype", "")).casefold().startswith(("categor", "enum"))
    coded = any(isinstance(cell, str) and _CODE.fullmatch(cell.strip()) for cell in cells)
    if None not in numbers and not (declared or coded):
        if (odd := np.flatnonzero(np.isinf(np.array(numbers)))).size:
            raise ValueError(f"The covariate {label!r} is infinite for {name_bag(odd[0], ids)}.")
        return np.array(numbers)
    unclear = [b for b, number in enumerate(numbers) if number is None and why_no_number(cells[b])]
    if unclear and not declared:
        raise ValueError(
            f"The covariate {label!r} is {cells[unclear[0]]!r} for {name_bag(unclear[0], ids)}, "
            "where the sign may part decimals or thousands. Give numbers in place of text."
        )
    if not declared and (stray := stray_word(cells, numbers)) is not None:
        raise ValueError(
            f"The covariate {label!r} holds numbers, but {name_bag(stray, ids)} has "
            f"{cells[stray]!r}. Correct it or make it a gap. "
            'If categories are meant, give a pandas column of type "category".'
        )
    gaps = [number != number for number in numbers]
    return np.array(
        [np.nan if gap else category_text(c) for c, gap in zip(cells, gaps, strict=True)], object
    )


def cell_number(cell: Any, decimal: str | None = None) -> float | None:
    """Return the number that a cell is or spells: NaN for a gap, and None for a word."""
    if isinstance(cell, timedelta | np.timedelta64):
        return float(np.timedelta64(cell, "us") / np.timedelta64(1, "D"))
    if isinstance(cell, date | np.datetime64):
        cell = str(cell)[: len("2000-01-01 00:00:00")]
    if not isinstance(cell, str):
        return to_number(cell)
    text = cell.strip()
    if is_missing(text) or text == "NaT":
        return np.nan
    if _DATE.fullmatch(text):
        with suppress(ValueError):  # no such day
            return cell_number(np.datetime64(text) - np.datetime64("1970-01-01"))
    return _TRUTHS.get(text.casefold(), to_number(text, decimal))


def stray_word(cells: Sequence[Any] | Array, numbers: list[float | None]) -> int | None:
    """Return the place of the first word, if words are so few that numbers are meant."""
    words = {cell for cell, number in zip(cells, numbers, strict=True) if number is None}
    if 0 < len(words) <= STRAY_SHARE * len(set(cells)):
        return numbers.index(None)
    return None


def category_places(cells: Array, categories: list[str]) -> Array:
    """Return each cell's place among the categories, or -1.

    New bags may lack the words that made a column one of categories, and so hold numbers in it.
    A cell therefore also matches the category that spells the same number.
    """

    def meaning(cell: Any) -> str:
        number = cell_number(cell)
        return tidy(str(cell)) if number is None else str(number)

    by_text = {text: place for place, text in enumerate(categories)}
    by_meaning = {meaning(text): place for text, place in reversed(by_text.items())}
    places = {cell: by_text.get(cell, by_meaning.get(meaning(cell), -1)) for cell in set(cells)}
    return np.array([places.get(cell, by_meaning.get("nan", -1)) for cell in cells], np.int64)

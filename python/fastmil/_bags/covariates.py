"""Covariates: facts about whole bags. One rule types them, from Python and from files alike.

A column is a number if each of its cells is a number, a date or a gap, or spells one. Dates and
durations count in days. Any other column holds categories, and so does a pandas category, or a
column of codes with leading zeros.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.cells import CellError, Parsed, cell_number, parse_column, stray_word
from .._util.messages import name_bag
from .._util.spelling import are_gaps, category_text, form_of, in_one_spelling
from .._util.types import Array
from .._util.values import are_absent, by_id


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
    if not str(getattr(column, "dtype", "")).casefold().startswith(("categor", "enum")):
        kind, numbers = parse_covariate(cells, label, ids)
        if kind not in ("text", "code"):
            if (odd := np.flatnonzero(np.isinf(np.array(numbers)))).size:
                raise ValueError(
                    f"The covariate {label!r} is infinite for {name_bag(odd[0], ids)}."
                )
            return np.array(numbers)
        if (stray := stray_word(cells.tolist(), numbers)) is not None:
            raise ValueError(
                f"The covariate {label!r} holds numbers, but {name_bag(stray, ids)} has "
                f"{cells[stray]!r}. Correct it or make it a gap. "
                'If categories are meant, give a pandas column of type "category".'
            )
    texts = np.array(list(map(category_text, cells)), object)
    texts[are_gaps(texts.tolist())] = np.nan
    return in_one_spelling(texts, f"the covariate {label!r}")


def parse_covariate(cells: Array, label: Any, ids: Array | None) -> Parsed:
    try:
        return parse_column(cells.tolist())
    except CellError as error:
        problem = re.sub(r"Say which.*", "Give numbers in place of text.", str(error))
        raise ValueError(
            f"The covariate {label!r} is {cells[error.place]!r} for {name_bag(error.place, ids)}, "
            f"{problem}"
        ) from None


def category_places(cells: Array, categories: list[str]) -> Array:
    """Return each cell's place among the categories, or -1.

    New bags may lack the words that made a column one of categories, and so hold numbers in it.
    A cell therefore also matches the category that spells the same number or word.
    """

    def meaning(cell: Any) -> str:
        number = cell_number(cell)
        return form_of(str(cell)) if number is None else str(number)

    by_text = {text: place for place, text in enumerate(categories)}
    by_meaning = {meaning(text): place for text, place in reversed(by_text.items())}
    places = {cell: by_text.get(cell, by_meaning.get(meaning(cell), -1)) for cell in set(cells)}
    return np.array([places.get(cell, by_meaning.get("nan", -1)) for cell in cells], np.int64)

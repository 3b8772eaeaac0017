"""The columns of a data frame as ids and as numbers. Errors name the row by the frame's index."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._util.cells import CellError, Parsed, parse_column
from .._util.messages import ignoring, listing, warn
from .._util.numbers import to_number
from .._util.spelling import category_text, tidy
from .._util.types import Floats
from .headings import like


class Column:
    """A column's distinct cells. Row i has `cells[codes[i]]`, or if it is empty the code -1."""

    def __init__(self, series: pd.Series) -> None:
        codes, values = series.factorize()
        items = [tidy(value) if isinstance(value, str) else value for value in values.tolist()]
        if len(set(map(type, items))) > 1:
            items = list(map(category_text, items))
        self.cells = [item for item in dict.fromkeys(items) if item != ""]
        places = {cell: place for place, cell in enumerate(self.cells)}
        self.codes = np.array([*(places.get(item, -1) for item in items), -1])[codes]
        self.series, self.name = series, series.name

    def place(self, cell: int) -> str:
        """Say where a cell first stands."""
        return place(self.series, int(np.argmax(self.codes == cell)))

    def error(self, cell: int, problem: str) -> ValueError:
        return ValueError(
            f"{self.place(cell)} has {self.cells[cell]!r} in column {self.name!r}, {problem}"
        )

    def parsed(self) -> Parsed:
        try:
            return parse_column(self.cells, self.series.attrs.get("decimal"))
        except CellError as error:
            raise self.error(error.place, str(error)) from None

    def for_rows(self, numbers: Sequence[float | None]) -> Floats:
        """Return each row's number, given each cell's."""
        return np.asarray(np.array([*numbers, np.nan], float)[self.codes])

    def check_ids(self) -> None:
        if len(self.codes) == 0:
            raise ValueError("the table has no rows.")
        if self.codes.min() < 0:
            raise ValueError(f"{self.place(-1)} has no id in column {self.name!r}.")


def place(table: Any, row: int) -> str:
    if table.index.nlevels == 2:  # stacked tables
        file, number = table.index[row]
        return f"{table.index.names[1] or 'row'} {number} of {file}"
    return f"{table.index.name or 'row'} {table.index[row]}"


def with_column(frame: pd.DataFrame, name: Any, values: Any) -> pd.DataFrame:
    """Return the frame with one more column, without copying the others."""
    frame = frame.copy(deep=False)
    with ignoring("DataFrame is highly fragmented"):
        frame[name] = values
    return frame


def with_one_id(frame: pd.DataFrame, headings: list[Any]) -> tuple[pd.DataFrame, Any]:
    """Return the frame with one column of ids, and its name. Several are joined by slashes."""
    if len(headings) == 1:
        return frame, headings[0]
    parts = [Column(frame[heading]) for heading in headings]
    for part in parts:
        part.check_ids()
    numbers = frame.groupby([part.codes for part in parts], sort=False).ngroup().to_numpy()
    firsts = np.unique(numbers, return_index=True)[1]
    ids = ["/".join(category_text(part.cells[part.codes[row]]) for part in parts) for row in firsts]
    if len(set(ids)) < len(ids):
        raise ValueError(
            f"the columns {listing(headings)} hold slashes that would mix up two bags."
        )
    name = "/".join(map(str, headings))
    return with_column(frame, name, pd.Categorical.from_codes(numbers, ids)), name


def without_notes(frame: Any, column: Any) -> Any:
    """Return the frame without a row of units under the header, or one of totals at the end."""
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


def with_numbers(frame: pd.DataFrame, names: Sequence[Any]) -> pd.DataFrame:
    """Turn to floats those of these columns whose cells need the table's decimal mark.

    A table must come so to others, which may have another mark.
    """
    for heading in (found for name in names for found in like(frame.columns, name)):
        if frame[heading].ndim == 1 and frame[heading].dtype != "category":
            column = Column(frame[heading])
            if any(isinstance(cell, str) and re.search("[.,]", cell) for cell in column.cells):
                kind, numbers = column.parsed()
                if kind == "number":
                    frame = with_column(frame, heading, column.for_rows(numbers))
    return frame

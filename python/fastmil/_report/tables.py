"""Tables as CSV, in which users' text stays text."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from .._util.numbers import is_number
from .._util.types import Array

Row = list[Any]


def as_rows(columns: dict[str, Array]) -> list[Row]:
    """With a header."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [list(columns), *map(list, rows)]


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)


def write_rows(file: TextIO, rows: Iterable[Row]) -> None:
    """Text is quoted, and gets a leading apostrophe if a spreadsheet would run it as a formula."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows)


def as_given(cell: str) -> str:
    """A cell that `write_rows` wrote, without its apostrophe."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) and not is_number(cell)

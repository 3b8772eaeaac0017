"""Delimited text as a data frame. This finds the layout, and pandas reads it."""

import csv
import gzip
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._runtime.optional import need

SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may also be a decimal mark, so it comes late
SAMPLE_CHARACTERS, SAMPLE_ROWS = 1 << 22, 100
_OPEN = re.compile(r'(^|[,;|\t])"[^",;|\t](?:[^"]|"")*+$')  # a cell that goes on in the next line
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """What the user has said about a text file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    header: int | None = None  # its line, or 0 for none

    def open(self, path: Path) -> Any:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        return opener(path, "rt", encoding=self.encoding)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


class Delimited:
    """The table in a text file. `first` is its first row, below any title."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        with dialect.open(path) as file:
            text = file.read(SAMPLE_CHARACTERS)
        if "\0" in text:
            raise UnicodeError("it holds NUL characters")
        lines = text.split("\n")[: -1 if len(text) == SAMPLE_CHARACTERS else None][:SAMPLE_ROWS]
        splits = {sep: _split(lines, sep) for sep in ([dialect.sep] if dialect.sep else SEPARATORS)}
        # The separator splits the most lines, the header among them.
        counts = {sep: sum(len(row) > 1 for row in rows) for sep, rows in splits.items()}
        usable = [sep for sep in splits if _usual_width(splits[sep]) > 1]
        usable = [sep for sep in usable if sep != " "] or usable
        self.sep = max(usable, key=counts.__getitem__, default=dialect.sep or ",")
        rows = splits[self.sep]
        if not (width := _usual_width(rows)):
            raise ValueError(f"there is no table in its first {SAMPLE_ROWS} lines.")
        self._skip = next(i for i, row in enumerate(rows) if _starts_table(row, width))
        if dialect.header:
            if not (0 < dialect.header <= len(rows) and rows[dialect.header - 1]):
                raise ValueError(f"header= names line {dialect.header}, but no header is there.")
            self._skip = int(dialect.header) - 1
        self._padding = max(len(line) - len(line.rstrip(self.sep + ' "')) for line in lines)
        above = lines[: self._skip + 1]
        if odd := [n for n, line in enumerate(above, 1) if _OPEN.search(line)]:
            raise ValueError(
                f"line {odd[0]} opens a quote and does not close it. Unwrap that cell."
            )
        self.first, self.below = rows[self._skip], [row for row in rows[self._skip + 1 :] if row]
        if any(map(is_number, self.first)):
            self.first += [""] * (width - len(self.first))  # data whose last cells are empty
        elif len(self.first) == width - 1 and len({row[0] for row in self.below}) == len(
            self.below
        ):
            self.first.insert(0, "")  # R's write.table gives the row names no heading

    def has_header(self, guess: bool) -> bool:
        return guess if self.dialect.header is None else self.dialect.header > 0

    def words_head_numbers(self) -> bool:
        """Whether a column of numbers starts with a word, or the first row counts from zero."""
        numbers = [cell for cell in self.first if is_number(cell)]
        counting = len(numbers) > 1 and numbers == [str(j) for j in range(len(numbers))]
        fractions = any(is_number(c) and not c.isdigit() for row in self.below for c in row)
        return (counting and (fractions or len(numbers) > 2 or not self.first[0])) or any(
            cell[:1].isalpha() and not is_number(cell) and all(map(is_number, column))
            for cell, *column in zip(self.first, *self.below, strict=False)
            if column
        )

    def read(self, header: bool, text_columns: Iterable[int]) -> Any:
        """A frame whose index is the line number. Without a header, columns are numbered from 1."""
        pandas, text, skip = (
            need("pandas", "Reading a table"),
            set(text_columns),
            self._skip + header,
        )
        rows = self.below if header else [self.first, *self.below]
        cells = [cell for row in rows for j, cell in enumerate(row) if j not in text]
        width = len(self.first)
        room = width + self._padding + 1  # lines may end in separators
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pandas.errors.DtypeWarning)  # reported with its place
            try:
                frame = pandas.read_csv(
                    str(self.path.absolute()),  # by name, so that pandas can use several threads
                    encoding=self.dialect.encoding,
                    skiprows=skip,
                    sep=r"\s+" if self.sep == " " else self.sep,
                    header=None,
                    names=range(room),
                    dtype=dict.fromkeys(text, "str"),
                    decimal=self.dialect.decimal or _decimal_mark(cells),
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except pandas.errors.ParserError as error:
                found = re.search(r"fields in line (\d+)", str(error))
                raise _too_long(int(found[1]), width) if found else error from None
        if not isinstance(frame.index, pandas.RangeIndex):
            raise _too_long(skip + 1, width)
        frame.index += skip + 1
        frame.index.name = "line"
        if (extra := frame.iloc[:, width:].dropna(how="all")).size:
            raise _too_long(extra.index[0], width)
        frame = frame.iloc[:, :width]
        if frame[0].isna().any():
            frame = frame.dropna(how="all")
        frame.columns = self.first if header else range(1, width + 1)
        # A column without a name is what pandas and R write for the row numbers, or is empty.
        nameless = [j for j, name in enumerate(frame.columns) if name == "" and j not in text]
        unwanted = {j for j in nameless if j == 0 or frame.iloc[:, j].isna().all()}
        return frame.iloc[:, [j for j in range(width) if j not in unwanted]] if unwanted else frame


def _too_long(line: int, width: int) -> ValueError:
    return ValueError(f"line {line} has more than the {width} columns of the table's first row.")


def _split(lines: list[str], sep: str) -> list[list[str]]:
    """The cells of each line, without empty ones at its end."""
    if len(sep) != 1:
        raise ValueError(f"sep must be one character; got {sep!r}.")
    rows = []
    for line in lines:
        try:
            row = [
                cell.strip()
                for cell in next(
                    csv.reader([line.strip(" ")], delimiter=sep, skipinitialspace=True)
                )
            ]
        except csv.Error:  # a cell too long to be one, so this is not the separator
            row = [line]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    return rows


def _usual_width(rows: list[list[str]]) -> int:
    """The most common length of the last rows: the first may be titles."""
    filled = [row for row in rows if row]
    counts = Counter(map(len, filled[len(filled) // 3 :]))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _starts_table(row: list[str], width: int) -> bool:
    """A title has fewer cells than the table, and no number. Short data must not pass for one."""
    filled = sum(map(bool, row))
    if len(row) != width and row and row[0].lower().startswith(("#", "sep=")):
        return False
    numeric = filled > 1 and is_number(row[0])
    return (
        numeric
        or filled >= max(min(3, width), width // 2 + 1)
        or (len(row) == width and filled >= width - 1 > 0)
    )


def _decimal_mark(cells: list[str]) -> str:
    commas = [cell for cell in cells if "," in cell and is_number(cell)]
    if not commas or any("." in cell and is_number(cell) for cell in cells):
        return "."
    if all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise ValueError(
            f"{commas[0]!r} may have a decimal comma or a thousands separator. Give decimal=',', "
            "or save the numbers without separators."
        )
    return ","

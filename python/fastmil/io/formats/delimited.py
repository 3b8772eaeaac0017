"""Delimited text as a data frame. This finds where the table starts, and pandas reads it."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._util.memory import check_growth
from ..._util.numbers import UNCLEAR, decimal_mark, is_number
from ..headings import guess
from .kinds import PACKINGS, SPREADSHEETS
from .text import Dialect, unpacked_size

SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may also be a decimal mark, so it comes late
SAMPLE_CHARACTERS, SAMPLE_ROWS = 1 << 22, 100
SAMPLE_CELLS, MIN_ROWS = 4000, 4  # that are asked for the decimal mark
REMARKS = ("#", "```", "sep=")

Row = list[str]


class Delimited:
    """The table in a text file. `first` is its first row, below any title, and `below` a few more.

    A row that holds one of the `id_names` is taken for the header, whatever words are above it.
    """

    def __init__(self, path: Path, dialect: Dialect, id_names: Sequence[Any] = ()) -> None:
        self.path, self.dialect = path, dialect
        lines = _first_lines(path, dialect)
        self.sep = _find_separator(lines, dialect, id_names)
        rows = _split(lines, self.sep)
        if not (width := _usual_width(rows)):
            raise ValueError(f"there is no table in its first {SAMPLE_ROWS} lines.")
        self._start = _find_start(rows, width, id_names, dialect.header)
        self._lines = [line for line, _ in rows] + [rows[-1][0] + 1]
        self.first = rows[self._start][1]
        self.below = [r for _, r in rows[self._start + 1 :] if r and not _is_remark(r, width)]
        data = lines[self._lines[self._start] - (not self.below) :]
        self._padding = max((len(s) - len(s.rstrip(self.sep + ' "')) for s in data), default=0)
        self._bytes_a_line = 1 + np.median([len(line) for line in data or lines])
        if any(map(is_number, self.first)):
            self.first += [""] * (width - len(self.first))  # data whose last cells are empty
        elif len(self.first) == width - 1 and len({r[0] for r in self.below}) == len(self.below):
            self.first.insert(0, "")  # R's write.table gives the row names no heading

    def has_header(self, guess: bool) -> bool:
        return guess if self.dialect.header is None else self.dialect.header > 0

    def words_head_numbers(self) -> bool:
        """Tell whether a word heads a column of numbers, or the first row counts from zero."""
        numbers = [cell for cell in self.first if is_number(cell)]
        counting = len(numbers) > 1 and numbers == [str(j) for j in range(len(numbers))]
        fractions = any(is_number(c) and not c.isdigit() for row in self.below for c in row)
        if counting and (fractions or len(numbers) > 2 or not self.first[0]):
            return True
        return any(
            cell[:1].isalpha() and not is_number(cell) and all(map(is_number, column))
            for cell, *column in zip(self.first, *self.below, strict=False)
            if column
        )

    def read(
        self,
        header: bool,
        text_columns: Collection[int],
        only: Collection[int] = (),
        words: Collection[int] = (),
    ) -> Any:
        """Return a frame whose index is the line number. Without a header, columns count from 1.

        `only` are the places of the columns to read, which must include the first; by default all.
        Those in `words` will not be numbers, and have no say in the decimal mark.
        """
        width = len(self.first)
        places = sorted(only) or list(range(width))
        decimal = self._decimal_mark(header, [j for j in places if j not in words], text_columns)
        frame = self._parse(self._start + header, places, text_columns, decimal)
        if (extra := frame.iloc[:, len(places) :].dropna(how="all")).size:
            raise _too_long(extra.index[0], width)
        frame = frame.iloc[:, : len(places)]
        if frame[0].isna().any():
            frame = frame.dropna(how="all")
        if frame[0].dtype.kind not in "biuf":
            marked = frame[0].isin([c for c in frame[0].unique() if str(c).startswith(REMARKS)])
            rows = frame[marked].iterrows()
            remarks = [n for n, row in rows if _is_remark(list(map(str, row.dropna())), width)]
            frame = frame.drop(remarks) if remarks else frame
        frame.columns = [self.first[j] if header else j + 1 for j in places]
        frame.attrs["decimal"] = decimal
        # A column without a name is what pandas and R write for the row numbers, or is empty.
        nameless = [
            n for n, j in enumerate(places) if frame.columns[n] == "" and j not in text_columns
        ]
        unwanted = {n for n in nameless if n == 0 or frame.iloc[:, n].isna().all()}
        return (
            frame.iloc[:, [n for n in range(len(places)) if n not in unwanted]]
            if unwanted
            else frame
        )

    def _decimal_mark(
        self, header: bool, places: list[int], text_columns: Collection[int]
    ) -> str | None:
        """Return the mark that is given, or that the first rows show."""
        given = self.dialect.decimal
        if given and not self.dialect.one_of_several:
            return given
        rows = self.below if header else [self.first, *self.below]
        rows = rows[: max(MIN_ROWS, SAMPLE_CELLS // max(1, len(places)))]
        columns = {j: [row[j] for row in rows if j < len(row)] for j in places}
        commas = any("," in cell for column in columns.values() for cell in column)
        if self.sep == ",":  # there, a label such as "1,2" is likelier a list than a number
            columns |= {
                j: [c for c in columns[j] if "." in c or "," not in c]
                for j in places
                if j in text_columns
            }
        found = decimal_mark(columns.values(), wary=self.sep == ";")
        if given and (found == UNCLEAR or (found is None and commas)):
            return given
        return "." if found == UNCLEAR and self.path.suffix.lower() in SPREADSHEETS else found

    def _parse(
        self, skip: int, places: list[int], text_columns: Collection[int], decimal: str | None
    ) -> Any:
        width = len(self.first)
        narrowed = len(places) < width
        room = width if narrowed else width + self._padding + 1  # lines may end in separators
        n_lines = unpacked_size(self.path) / self._bytes_a_line
        used = [*places, *range(width, room)]
        check_growth(
            int(8 * len(used) * n_lines),
            self.path.stat().st_size,
            "its cells would take",
            adds_up=True,
        )
        with self.dialect.open(self.path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # reported with its place
            packed = self.path.suffix.lower() in PACKINGS + SPREADSHEETS
            try:
                frame = pd.read_csv(
                    file if packed else str(self.path.absolute()),  # a name is faster
                    encoding=None if packed else self.dialect.encoding,
                    skiprows=skip,
                    sep=r"\s+" if self.sep == " " else self.sep,
                    header=None,
                    names=range(room),
                    usecols=places if narrowed else None,
                    index_col=False if narrowed else None,
                    dtype=dict.fromkeys(text_columns, "str"),
                    decimal=decimal or ".",  # if it is unclear, cells with either stay text
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except pd.errors.ParserError as error:
                found = re.search(r"fields in line (\d+)", str(error))
                raise _too_long(int(found[1]), width) if found else error from None
        if not isinstance(frame.index, pd.RangeIndex):
            raise _too_long(self._lines[skip], width)
        frame.index = (frame.index + self._lines[skip]).rename("line")
        return frame


def _first_lines(path: Path, dialect: Dialect) -> list[str]:
    with dialect.open(path) as file:
        text = file.read(SAMPLE_CHARACTERS)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UnicodeError(f"line {line} holds a NUL")
    lines = text.split("\n")
    if len(text) == SAMPLE_CHARACTERS:
        lines.pop()  # it may have been cut short
    return lines[:SAMPLE_ROWS]


def _find_separator(lines: list[str], dialect: Dialect, id_names: Sequence[Any]) -> str:
    """Return the one that is given, or that splits most lines. A space is the last resort."""
    if dialect.sep and (not dialect.one_of_several or any(dialect.sep in line for line in lines)):
        return dialect.sep
    counts = {}
    for sep in SEPARATORS:
        rows = _split(lines, sep)
        has_header = any(len(row) > 1 and guess(row, id_names) for _, row in rows[:1])
        if _usual_width(rows) > 1 or has_header:  # short rows may lie under a full header
            counts[sep] = (sep != " ", sum(len(row) > 1 for _, row in rows))
    return max(counts, key=counts.__getitem__, default=",")


def _too_long(line: int, width: int) -> ValueError:
    return ValueError(f"line {line} has more than the {width} columns of the table's first row.")


def _split(lines: list[str], sep: str) -> list[tuple[int, Row]]:
    """Return the line on which each row starts, and its cells without empty ones at the end."""
    if len(sep) != 1:
        raise ValueError(f"sep must be one character; got {sep!r}.")
    reader = csv.reader((f"{s.strip(' ')}\n" for s in lines), delimiter=sep, skipinitialspace=True)
    rows, line = [], 1
    with suppress(csv.Error):  # a cell too long to be one, so this is not the separator
        for cells in reader:
            filled = max((j + 1 for j, cell in enumerate(cells) if cell.strip()), default=0)
            rows.append((line, [cell.strip() for cell in cells[:filled]]))
            line = reader.line_num + 1
    return rows


def _usual_width(rows: list[tuple[int, Row]]) -> int:
    """Return the most common length of the last rows: the first may be titles."""
    filled = [row for _, row in rows if row and not row[0].startswith(REMARKS)]
    counts = Counter(map(len, filled[len(filled) // 3 :] or [row for _, row in rows]))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _is_remark(row: Row, width: int) -> bool:
    return len(row) < width and row[0].startswith(REMARKS) and not any(map(is_number, row[1:]))


def _find_start(
    rows: list[tuple[int, Row]], width: int, id_names: Sequence[Any], header: int | None
) -> int:
    """Find the first row. A title has fewer cells and no number, unlike short data."""
    if header:
        if not (found := [n for n, (line, row) in enumerate(rows) if line == header and row]):
            raise ValueError(f"header= names line {header}, but no header is there.")
        return found[0]
    # One full row after a # is a header, as numpy writes it. Several are remarks above one.
    marked = list(takewhile(lambda pair: not pair[1] or pair[1][0].startswith("#"), rows))
    several = sum(len(row) == width for _, row in marked) > 1 and len(marked) < len(rows)
    remarks = len(marked) if several and not any(map(is_number, rows[len(marked)][1])) else 0
    starts = []
    for number, (_, row) in enumerate(rows[remarks:], remarks):
        filled = sum(map(bool, row))
        if not row or (len(row) != width and row[0].lower().startswith(REMARKS)):
            continue
        mostly_filled = filled >= max(min(3, width), width // 2 + 1)
        short_data = filled > 1 and is_number(row[0])
        one_gap = len(row) == width and filled >= width - 1
        _, following = rows[(number + 1) % len(rows)]
        is_over_row_names = filled == width - 1 > 1 and following[:1] == ["1"]  # as R writes
        if mostly_filled or short_data or one_gap or is_over_row_names:
            if header is None and guess(row, id_names):
                return number
            starts.append(number)
            if any(map(is_number, row)):
                break
    if not starts:
        raise ValueError("its first rows are mostly empty. Give the header's line with header=.")
    return starts[0]

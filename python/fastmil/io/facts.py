"""What the tables say of whole bags, and which bags take part."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._util.cells import stray_word
from .._util.files import naming
from .._util.messages import listing, warn
from .._util.spelling import (
    are_gaps,
    category_text,
    form_of,
    in_one_spelling,
    is_doubtful,
    plain,
    text_array,
)
from .._util.types import Array, Indices, Mask
from .columns import Column
from .headings import MAX_COLUMNS_SHOWN, find_column, guess

Convert = Callable[[Column], Sequence[Any]]  # gives each distinct cell its value, or None for a gap


class Table(NamedTuple):
    """Row `rows[i]` of the frame is about bag `bags[i]`."""

    frame: pd.DataFrame
    rows: Indices
    bags: Indices
    path: Path | None = None  # of a table of labels, for errors

    def only(self, kept: Mask) -> "Table":
        return self._replace(rows=self.rows[kept], bags=self.bags[kept])


@dataclass
class Facts:
    """A column that is named is taken from the first table that has it."""

    ids: Array
    tables: list[Table]  # any of labels, and last the source's own
    left_out: dict[str, list[Any]] = field(default_factory=dict)  # ids, by the reason

    @property
    def headings(self) -> list[Any]:
        return list(dict.fromkeys(name for table in self.tables for name in table.frame.columns))

    @contextmanager
    def column(self, name: Any) -> Iterator[tuple[Column, Table]]:
        """Yield a column and its table. Errors in the block name that table."""
        having = [table for table in self.tables if guess(table.frame.columns, [name])]
        table = (having or self.tables)[0]
        with naming(table.path, "a table of labels") if table.path else nullcontext():
            heading = find_column(table.frame.columns if having else self.headings, name)
            yield Column(table.frame[heading].iloc[table.rows]), table

    def values(self, name: Any, convert: Convert, what: str = "") -> Array:
        """Return each bag's value in a column, or None. A bag's rows must agree."""
        with self.column(name) as (column, table):
            codes, values = pd.factorize(np.fromiter(convert(column), object))
            codes = np.append(codes, -1)[column.codes]
            known, of_bags = codes >= 0, np.full(len(self.ids), -1)
            of_bags[table.bags[known]] = codes[known]
            for row in np.flatnonzero(known & (of_bags[table.bags] != codes)):
                bag = table.bags[row]
                raise ValueError(
                    f"bag {self.ids.tolist()[bag]!r} has conflicting {what or f'{name} value'}s, "
                    f"{values[codes[row]]!r} and {values[of_bags[bag]]!r}."
                )
            return np.asarray(np.fromiter([*values, None], object)[of_bags])

    def units(self, name: Any, what: str = "group") -> Array:
        """Return each bag's patient, site or fold."""
        return text_array(self.values(name, _as_ids, what).tolist())

    def units_or_alone(self, name: Any) -> Array:
        """Return each bag's patient. A bag that has none is a patient of its own."""
        pairs = zip(self.first_values(name)[0], self.ids.tolist(), strict=True)
        names = [
            f"bag {id_}" if unit is None or is_doubtful(str(unit)) else category_text(unit)
            for unit, id_ in pairs
        ]
        return in_one_spelling(text_array(names), f"column {name!r}")

    def categories_or_numbers(self, name: Any) -> Any:
        """Return each bag's value in a column of covariates or subgroups, or NaN."""
        values = pd.Series(self.values(name, _as_covariate), dtype=object)
        values = values.where(values.notna(), np.nan).to_numpy()
        with self.column(name) as (column, _):
            return pd.Categorical(values) if column.series.dtype == "category" else values

    def drop(self, lost: Mask, reason: str) -> None:
        if lost.any():
            self.left_out.setdefault(reason, []).extend(self.ids[lost].tolist())
            self.renumber(np.where(lost, -1, np.cumsum(~lost) - 1), self.ids[~lost])

    def renumber(self, numbers: Indices, ids: Array) -> None:
        """Make the rows of bag b those of bag `numbers[b]`, or of none if that is -1."""
        moved = (table._replace(bags=np.append(numbers, -1)[table.bags]) for table in self.tables)
        self.tables, self.ids = [table.only(table.bags >= 0) for table in moved], ids

    def keep_where(self, name: Any, wanted: Any) -> None:
        """Keep the rows that have one of these values, and the bags that still have a row."""
        wanted = list(map(str, np.ravel(list(wanted) if isinstance(wanted, set) else wanted)))
        with self.column(name) as (column, table):
            forms = [form_of(str(cell).removesuffix(" 00:00:00")) for cell in column.cells]
            if absent := [value for value in wanted if form_of(value) not in forms]:
                raise ValueError(
                    f"no row has {listing(absent)} in column {column.name!r}, which holds "
                    f"{listing(column.cells, MAX_COLUMNS_SHOWN)}."
                )
        kept = table.only(
            np.append(np.isin(forms, list(map(form_of, wanted))), False)[column.codes]
        )
        self.tables = [kept if other is table else other for other in self.tables]
        lost = ~np.isin(np.arange(len(self.ids)), kept.bags)
        self.drop(lost, f"{column.name} is not {' or '.join(wanted)}")

    def first_values(self, name: Any) -> tuple[Array, bool]:
        """Return each bag's first cell in a column, or None, and whether all its rows agree."""
        with self.column(name) as (column, table):
            known, firsts = column.codes >= 0, np.full(len(self.ids), -1)
            firsts[table.bags[known][::-1]] = column.codes[known][::-1]
            agree = (firsts[table.bags] == column.codes)[known].all()
            return np.array([*column.cells, None], object)[firsts], bool(agree)

    def shared_patients(self, headings: list[Any], n_known: int) -> Any:
        """Return the first of these columns with fewer patients than `n_known` groups."""
        for heading in headings:
            patients, one_a_bag = self.first_values(heading)
            known = [patient for patient in patients if patient is not None]
            if one_a_bag and 1 < len(set(map(plain, map(str, known)))) < min(len(known), n_known):
                warn(
                    f"Several bags share a value of {heading!r}, so it is taken for the patient, "
                    f"whom folds keep whole. To say so, give group={heading!r}."
                )
                return heading
        return None


def _as_ids(column: Column) -> list[Any]:
    """Every row needs an id. A mark such as N/A is none, and P1 and p1 are one."""
    column.check_ids()
    for number, cell in enumerate(column.cells):
        if isinstance(cell, str) and is_doubtful(cell):
            raise ValueError(
                f"{column.place(number)} has {cell!r}, no id, in column {column.name!r}."
            )
    return list(in_one_spelling(np.array(column.cells, object), f"column {column.name!r}"))


def _as_covariate(column: Column) -> list[Any]:
    """Numbers, truths and dates become floats. A column that pandas calls a category stays one."""
    if column.series.dtype != "category":
        kind, numbers = column.parsed()
        if (odd := stray_word(column.cells, numbers)) is not None:
            raise column.error(
                odd, "which else holds numbers. Correct it, or leave the cell empty."
            )
        if kind not in ("text", "code"):
            return numbers
    gaps = are_gaps(list(map(str, column.cells)))
    cells = [None if gap else cell for cell, gap in zip(column.cells, gaps, strict=True)]
    return list(in_one_spelling(np.array(cells, object), f"column {column.name!r}"))

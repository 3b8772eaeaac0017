"""Reads tables of labels, and finds their rows for some bags."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._util.files import naming
from .._util.messages import listing, warn
from .._util.numbers import is_number
from .._util.spelling import are_splits, text_array
from .columns import Column, place, with_column, with_numbers, with_one_id, without_notes
from .facts import Facts, Table
from .formats.delimited import Delimited
from .formats.frames import Choice, as_pandas, read_parquet, with_index_as_columns
from .formats.kinds import PARQUET
from .formats.text import Dialect
from .headings import (
    FILE_COLUMNS,
    LABEL_NAMES,
    counts_rows,
    find_column,
    guess,
    is_patient_name,
    like,
    numeric_columns,
    simplify,
    usual_label,
    without_roles,
)
from .joins import INDEX, put_together
from .names import Names
from .options import Request

ROW_NAMES = ("X", "X.1", "V1", "rn", "row.names", "rowname", "#")  # beside those that `counts_rows`
FIRST_COLUMNS = 100  # of a wider table, only so many are read beside those that are asked for


def read_tables(request: Request, names: Names, *, beside_a_table: bool = False) -> pd.DataFrame:
    """Return all of `labels=` as one frame."""
    asked = [*request.bag, *request.outcome, *request.about_bags, request.merge, *request.on]

    def choose(columns: list[Any]) -> list[Any]:
        wanted = {c for name in (*asked, *FILE_COLUMNS, *LABEL_NAMES) for c in like(columns, name)}
        late = (c for c in columns[FIRST_COLUMNS:] if c in wanted or is_patient_name(c))
        return [*columns[:FIRST_COLUMNS], *late]

    several, frames = len(request.labels) > 1, {}
    dialect = replace(Dialect.of(request), one_of_several=several or beside_a_table)
    dialect = replace(dialect, header=None) if beside_a_table else dialect
    for number, table in enumerate(request.labels, 1):
        shown = table if isinstance(table, Path) else Path(f"table {number} of labels")
        with naming(shown, "a table of labels"):
            frame = _frame_of(table, names, dialect, choose)
            frames[str(shown)] = with_numbers(frame, numeric_columns(request) if several else [])
    with _naming_tables(request):
        return put_together(frames, names, request.on, request.group)


def join_labels(facts: Facts, request: Request, files: Mapping[str, Path]) -> tuple[Any, list[Any]]:
    """Add the tables of labels to the facts. Return their column of ids, and their others.

    Files take the table's order. A row without a file counts as a bag, until that is reported.
    """
    of_files, subfolders = bool(files), {name: path.parent.name for name, path in files.items()}
    names = Names(facts.ids.tolist(), request.id_pattern, subfolders)
    frame, given = read_tables(request, names, beside_a_table=not of_files), request.bag
    if not of_files:
        on = [] if frame.attrs["joined"] else request.on  # which is then the key with the source
        names = Names(facts.units(on[0]).tolist(), request.id_pattern) if on else names
        given = on[-1:] or [name for name in request.bag if guess(frame.columns, [name])]
    with _naming_tables(request):
        if not request.on and 0 < len(given) < len(request.bag):
            raise ValueError(f"it has only {listing(given)} of the bag's columns. Give on=.")
        frame, heading = _with_id_column(frame, given, names, request)
        frame, keys = _with_keys(without_notes(frame, heading), heading, names, request)
        if of_files and not request.id_pattern:
            absent = [key for key in dict.fromkeys(keys) if key not in names.places]
            facts.ids = text_array([*facts.ids.tolist(), *absent])
            names = Names(facts.ids.tolist())
        pairs = [(row, bag) for row, key in enumerate(keys) for bag in names.places.get(key, ())]
        if not pairs:
            raise ValueError(
                f"the join matches nothing: no {heading!r}, such as {listing(keys, 1)}, names a "
                f"bag, such as {listing(list(names.places), 1)}. See on= and id_pattern=."
            )
    rows, bags = np.transpose(pairs)
    frame = with_column(frame, heading, keys) if request.id_pattern else frame
    facts.tables = [
        Table(frame, rows, bags, _path_of(request)),
        *facts.tables,
    ]
    if of_files:
        order = list(dict.fromkeys([*bags.tolist(), *range(len(facts.ids))]))
        facts.renumber(np.argsort(order), facts.ids[order])
    facts.drop(~np.isin(np.arange(len(facts.ids)), facts.tables[0].bags), "not in the table")
    return heading, [column for column in frame.columns if column not in (heading, INDEX)]


def likely_label(frame: pd.DataFrame, columns: list[Any], request: Request) -> list[Any]:
    """Guess the label among some columns of a table of labels."""
    return usual_label(columns, request) or _sole_label(frame, without_roles(columns, request))


def _path_of(request: Request) -> Path:
    return request.label_files[0] if len(request.label_files) == 1 else Path("labels")


def _naming_tables(request: Request) -> AbstractContextManager[None]:
    return naming(_path_of(request), "a table of labels")


def _with_id_column(
    frame: pd.DataFrame, given: list[Any], names: Names, request: Request
) -> tuple[pd.DataFrame, Any]:
    """Return the frame and its column of ids: by default, the one that names the bags."""
    if given:
        return with_one_id(frame, [find_column(frame.columns, name) for name in given])
    measured = [found for name in numeric_columns(request) for found in like(frame.columns, name)]
    others = frame.drop(columns=measured) if set(measured) < set(frame.columns) else frame
    values = {heading: cells.drop_duplicates().tolist() for heading, cells in others.items()}
    values = {name: cells for name, cells in values.items() if not _only_numbers_rows(others, name)}
    found = {heading: names.count_in(cells) for heading, cells in values.items()}
    likely = [heading for heading in found if found[heading] > max(found.values()) / 2]
    likely = [heading for heading in likely if heading != INDEX] or likely
    if usual := guess(likely or found, FILE_COLUMNS):
        return frame, find_column(frame.columns, usual[0])
    if len({str(list(map(names.candidates, values[heading]))) for heading in likely}) > 1:
        raise ValueError(f"the columns {listing(likely)} all name files. Choose one with bag=.")
    return frame, find_column(frame.columns, (likely or list(found))[0])


def _only_numbers_rows(frame: pd.DataFrame, heading: Any) -> bool:
    """Whole numbers under a heading that R or pandas made up yield to any column of ids."""

    def is_made_up(name: Any) -> bool:
        return counts_rows(name) or name in ROW_NAMES

    if not is_made_up(heading):
        return False
    others = (cells.dropna() for name, cells in frame.items() if not is_made_up(name))
    has_ids = any(
        2 * cells.nunique() > len(frame)
        and not any("." in c and is_number(c) for c in map(str, cells))
        for cells in others
    )
    return has_ids and all(str(cell).isdecimal() for cell in frame[heading])


def _with_keys(
    frame: pd.DataFrame, heading: Any, names: Names, request: Request
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that have an id, and the key of each."""
    column = Column(frame[heading])
    if request.skip_unmatched and (blank := column.codes < 0).any():
        warn(f"Left out the rows without an id ({blank.sum()}), as {place(frame, blank.argmax())}.")
        frame, column = frame[~blank], Column(frame[heading][~blank])
    column.check_ids()
    keys = list(map(names.key_for, column.cells))
    return frame, [keys[code] for code in column.codes]


def _frame_of(labels: Any, names: Names, dialect: Dialect, choose: Choice) -> pd.DataFrame:
    if isinstance(labels, Mapping | pd.Series):
        if any(np.ndim(label) for _, label in labels.items()):
            raise ValueError("for several labels a bag, give a table of 0/1 columns, and label=.")
        return pd.DataFrame(list(labels.items()), columns=["bag", "label"])
    if not isinstance(labels, Path):
        if not hasattr(labels, "columns"):
            raise ValueError("it must be a path, a data frame, or a mapping from id to label.")
        frame = as_pandas(labels)
        if frame.index.names == [None] and not isinstance(frame.index, pd.RangeIndex):
            frame = frame.rename_axis(INDEX)
        return with_index_as_columns(frame.loc[:, frame.columns.isin(choose(list(frame.columns)))])
    if labels.suffix.lower() in (".xls", ".ods"):
        raise ValueError("of spreadsheets, fastmil reads .xlsx. Save it as that, or as CSV.")
    if labels.suffix.lower() in PARQUET:
        return with_index_as_columns(read_parquet(labels, choose))
    table = Delimited(labels, dialect, FILE_COLUMNS)
    first = table.first[:FIRST_COLUMNS]
    repeats = any(cell and cell in below for cell, *below in zip(first, *table.below, strict=False))
    names_a_bag = names.count_in(first) > 0
    header = table.has_header(bool(guess(first, FILE_COLUMNS)) or not (repeats or names_a_bag))
    columns: list[Any] = table.first if header else list(range(1, len(table.first) + 1))
    chosen = set(choose(columns))
    places = [j for j, column in enumerate(columns) if column in chosen]
    frame = table.read(header, set(places), places)
    if header and table.first[0] == "":  # an index: the ids, or row numbers
        cells = frame.iloc[:, 0].tolist()
        if cells != list(map(str, range(len(cells)))) or frame.shape[1] == 2:
            frame.columns = [INDEX, *frame.columns[1:]]
    return frame.loc[:, frame.columns != ""]


def _sole_label(frame: Any, others: list[Any]) -> list[Any]:
    """Take the only column beside the ids for the label, unless it looks like ids or a split."""
    if len(others) != 1 or frame[others[0]].nunique() > max(3, len(frame) / 2):
        return []
    name = str(others[0])
    of_patients = simplify(name).startswith(("case", "patient", "subject"))
    if of_patients or re.search(r"(?i)(\b|_)id$", name):
        return []
    values = frame[others[0]].dropna().unique()
    if simplify(name) in ("split", "fold", "partition") or (len(values) and are_splits(values)):
        warn(f"The column {name!r} looks like a split of the data, and is not taken as the label.")
        return []
    return others

"""Reads tables of labels, and finds their rows for some bags."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._formats.delimited import Delimited
from .._formats.frames import as_pandas, bag_numbers, with_numbers, without_notes
from .._formats.headings import LABEL_NAMES, guess, simplify
from .._formats.kinds import PARQUET
from .._formats.text import Dialect
from .._formats.typed_tables import Choice, read_parquet
from .._util.files import naming
from .._util.messages import listing, warn
from .._util.numbers import is_number
from .._util.optional import need
from .._util.spelling import are_splits
from .bag_names import FILE_COLUMNS, INDEX, BagNames, with_id_column
from .columns import Columns, Join, is_patient_name, label_columns
from .joins import put_together

BAG = ""  # the name of the column that a table gains for each row's bag
FIRST_COLUMNS = 100  # of a wider table, only so many are read beside those that are asked for


class Matched(NamedTuple):
    frame: Any  # with each row's key in the column BAG, whether or not a bag has it
    ids: Any  # the column that told them
    labels: list[Any]
    others: list[Any]  # the columns that could be labels


def in_tables(join: Join) -> AbstractContextManager[None]:
    """Errors in this block name the table of labels."""
    return naming(join.paths[0] if len(join.paths) == 1 else Path("labels"), "a table of labels")


def read_labels(join: Join, named: Columns, dialect: Dialect, names: BagNames) -> Any:
    """All of `labels=` as one frame."""
    asked = [*named.bag, *named.label, *named.survival, *named.about_bags, join.merge, *join.on]
    wanted = set(map(simplify, [*asked, *FILE_COLUMNS, *LABEL_NAMES]))

    def choose(columns: list[Any]) -> list[Any]:
        late = (c for c in columns[FIRST_COLUMNS:] if simplify(c) in wanted or is_patient_name(c))
        return [*columns[:FIRST_COLUMNS], *late]

    dialect = replace(dialect, one_of_several=dialect.one_of_several or len(join.tables) > 1)
    frames = {}
    for number, table in enumerate(join.tables, 1):
        shown = table if isinstance(table, Path) else Path(f"table {number} of labels")
        with naming(shown, "a table of labels"):
            frame = _frame_of(table, names, dialect, choose)
            frames[str(shown)] = with_numbers(frame, named.values if len(join.tables) > 1 else [])
    with in_tables(join):
        return put_together(frames, names, join.on, named.group)


def matched(frame: Any, names: BagNames, bag: list[Any], named: Columns) -> Matched:
    """`bag` are any columns that the user has given for the ids."""
    frame, column = with_id_column(frame, bag, names)
    frame = without_notes(frame, column)
    bag_numbers(frame, column)  # every row has an id
    others = [c for c in frame.columns if c not in (column, INDEX)]
    labels = []
    if not named.predicting:
        labels = label_columns(others, named) or _sole_label(frame, named.open_to_guess(others))
    frame = frame.assign(**{BAG: [names.key_for(value) for value in frame[column].tolist()]})
    return Matched(frame, column, labels, others)


def row_for_each_bag(found: Matched, names: BagNames) -> Any:
    """The rows whose key some bags have, once for each of those, with the bag in column BAG."""
    keys = found.frame[BAG]
    if not (known := keys.isin(names.bags)).any():
        raise ValueError(
            f"the join matches nothing: no {found.ids!r}, such as {listing(keys.tolist(), 1)}, "
            f"names a bag, such as {listing(list(names.bags), 1)}. See on= and id_pattern=."
        )
    frame = found.frame[known].assign(**{BAG: keys[known].map(names.bags)})
    frame[found.ids] = keys[known]
    return frame.explode(BAG)


def _frame_of(labels: Any, names: BagNames, dialect: Dialect, choose: Choice) -> Any:
    pandas = need("pandas", "A table of labels")
    if isinstance(labels, Mapping | pandas.Series):
        if any(np.ndim(label) for _, label in labels.items()):
            raise ValueError("for several labels a bag, give a table of 0/1 columns, and label=.")
        return pandas.DataFrame(list(labels.items()), columns=["bag", "label"])
    if not isinstance(labels, Path):
        if not hasattr(labels, "columns"):
            raise ValueError("it must be a path, a data frame, or a mapping from id to label.")
        frame = as_pandas(labels)
        frame = frame.loc[:, frame.columns.isin(choose(list(frame.columns)))]
        return frame.reset_index(drop=frame.index.names == [None])
    if labels.suffix.lower() in (".xls", ".ods"):
        raise ValueError("of spreadsheets, fastmil reads .xlsx. Save it as that, or as CSV.")
    if labels.suffix.lower() in PARQUET:
        return read_parquet(labels, choose)
    table = Delimited(labels, dialect, FILE_COLUMNS)
    first = table.first[:FIRST_COLUMNS]
    repeats = any(
        cell and cell in column for cell, *column in zip(first, *table.below, strict=False)
    )
    names_a_bag = names.count_in(first) if names.bags else any(map(is_number, first[1:2]))
    header = table.has_header(bool(guess(first, FILE_COLUMNS)) or not (repeats or names_a_bag))
    columns: list[Any] = table.first if header else list(range(1, len(table.first) + 1))
    chosen = set(choose(columns))
    places = [j for j, column in enumerate(columns) if column in chosen]
    frame = table.read(header, set(places), places)
    if header and table.first[0] == "":  # pandas' index: the ids, or row numbers
        cells = frame.iloc[:, 0].tolist()
        if cells != list(map(str, range(len(cells)))) or frame.shape[1] == 2:
            frame.columns = [INDEX, *frame.columns[1:]]
    return frame.loc[:, frame.columns != ""]


def _sole_label(frame: Any, others: list[Any]) -> list[Any]:
    """The only column beside the ids is the label, unless it looks like ids or like a split."""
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

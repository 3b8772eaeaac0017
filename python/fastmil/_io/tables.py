"""Tables with one row an instance: CSV, TSV, Excel and Parquet."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._formats.delimited import Delimited
from .._formats.feature_columns import feature_columns
from .._formats.frames import bag_numbers, with_bag_column, with_numbers, without_notes
from .._formats.headings import (
    LABEL_NAMES,
    MAX_COLUMNS_SHOWN,
    as_list,
    find_column,
    guess,
    matching,
    simplify,
)
from .._formats.kinds import PARQUET, kind_of
from .._formats.sources import table_of_one_bag
from .._formats.text import Dialect
from .._formats.typed_tables import read_typed
from .._util.files import naming
from .._util.messages import listing, warn
from .._util.numbers import is_number, is_numeric
from .._util.spelling import is_missing
from .cohort import chosen_rows, with_table
from .columns import Columns, label_columns, with_patients_as_groups
from .dataset import Dataset, LeftOut
from .joins import stacked

BAG_NAMES = ("bag", "bag_id", "bag_name", "molecule", "molecule_name", "slide_id", "slide", "id")
FILE = "file"  # the column that stacked tables gain, if each is a bag


def read_table(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    if kind_of(path) in PARQUET:
        frame = read_typed(path)
        return table_dataset(frame, *roles(list(frame.columns), named), named)
    given = [*named.bag, *named.label, *named.survival]
    id_names = [*BAG_NAMES, *(name for name in given[:1] if not is_numeric(name))]
    table = Delimited(path, dialect, id_names)
    first = table.first
    by_name = guess(first, [*id_names, *LABEL_NAMES, *(n for n in given if not is_numeric(n))])
    data_like = any(map(is_number, first)) and not table.words_head_numbers()
    header = table.has_header(bool(by_name) or not data_like)
    columns: list[Any] = first if header else list(range(1, len(first) + 1))
    assumed = not header and not given
    bag, labels = ([2], [1]) if assumed else roles(columns, named)
    text = [*bag, *labels, *(find_column(columns, name) for name in named.about_bags)]
    ids = [find_column(columns, name) for name in (named.group, named.site) if name is not None]
    words = list(map(columns.index, [*bag, *ids, *matching(columns, named.ignore)]))
    frame = table.read(header, [*map(columns.index, text), *words], words=words)
    try:
        return table_dataset(frame, bag, labels, named)
    except ValueError as error:
        if not assumed:
            raise
        raise ValueError(
            f"{error} (It has no header, so its columns were taken as label, bag, features. "
            "Give others by their numbers from 1, as bag= and label=.)"
        ) from None


def read_parts(files: Mapping[str, Path], named: Columns, dialect: Dialect) -> Dataset:
    """Tables with the same columns, as one. If no column tells the bag, each file is one."""
    text = [*named.bag, *BAG_NAMES, *named.label, *LABEL_NAMES, *named.survival, *named.about_bags]
    frames = {}
    for path in files.values():
        with naming(path, "a table"):
            frames[str(path)] = with_numbers(table_of_one_bag(path, dialect, text)[0], named.values)
    frame = stacked(frames)
    if not (named.bag or guess(named.open_to_guess(frame.columns), BAG_NAMES[:-1])):
        names = np.repeat(np.array(list(files), object), list(map(len, frames.values())))
        frame, named = frame.assign(**{FILE: names}), replace(named, bag=[FILE])
    return table_dataset(frame, *roles(list(frame.columns), named), named)


def roles(columns: list[Any], named: Columns) -> tuple[list[Any], list[Any]]:
    """The columns of the bags' ids, and of their labels."""
    bag = [find_column(columns, name) for name in named.bag]
    bag = bag or guess(named.open_to_guess(columns), BAG_NAMES)
    if not bag:
        raise ValueError(
            f"which column tells each row's bag? Name it with bag=; there are "
            f"{listing(columns, MAX_COLUMNS_SHOWN)}."
        )
    return bag, label_columns(columns, named)


def table_dataset(frame: Any, keys: list[Any], labels: list[Any], named: Columns) -> Dataset:
    frame = without_notes(frame, keys[0])
    frame, bag = with_bag_column(frame, keys)
    left_out: LeftOut = {}
    if named.where:
        kept, left_out = chosen_rows(frame, named, frame[bag].to_numpy())
        frame = frame[kept]
    ids, numbers = bag_numbers(frame, bag)
    ignored = matching(frame.columns, named.ignore)
    unnamed = [c for c in named.open_to_guess(frame.columns) if c not in [*keys, *labels, *ignored]]
    named = with_patients_as_groups(frame, unnamed, numbers, named)
    given = [*keys, *labels, named.weight, *named.about_bags, *named.coords]
    spoken_for = [find_column(frame.columns, name) for name in given if name is not None]
    if named.learnt and set(named.learnt) <= set(frame.columns):
        features = frame.columns[frame.columns.isin(named.learnt)].tolist()
    else:
        features = feature_columns(
            frame, [bag, *spoken_for], named.features, named.ignore, named.learnt
        )
    places = [find_column(frame.columns, name) for name in [*named.coords, *as_list(named.weight)]]
    instances = frame.loc[:, frame.columns.isin([bag, *places, *features])]
    instances.attrs["guess_label"] = False  # the features have been chosen
    bags = Bags.from_frame(
        instances, bag, coords=named.coords, weight=named.weight, missing=named.missing
    )
    _warn_of_doubtful_ids([name for name in ids.tolist() if isinstance(name, str)])
    if not named.bag and simplify(bag) == "id" and len(ids) == len(frame):
        raise ValueError(
            f"by column {bag!r}, every bag would have one row. Name the bags' column with bag=, "
            "also if it is that one."
        )
    taken = {bag, *spoken_for, *ignored}
    free = [column for column in frame.columns if column not in taken]
    dataset = with_table(bags, frame, labels, numbers, named)
    return dataset._replace(columns=features, offered=free, left_out=left_out)


def _warn_of_doubtful_ids(names: list[str]) -> None:
    if len(set(map(str.casefold, names))) < len(names):
        warn("Some bag ids differ only in letter case. They stay apart.")
    if marks := [name for name in names if is_missing(name) and name != "nan"]:
        warn(f"The rows with the id {marks[0]!r} form one bag. Are their ids missing?")

"""Tables with one row an instance: CSV, TSV, Excel and Parquet."""

import re
from pathlib import Path
from typing import Any

from .._bags import Bags
from .._formats.delimited import Delimited
from .._formats.frames import (
    LABEL_NAMES,
    MAX_COLUMNS_SHOWN,
    bag_numbers,
    find_column,
    guess,
    row_numbers,
    simplify,
    without_notes,
)
from .._formats.text import Dialect
from .._runtime.memory import check_growth
from .._runtime.messages import listing, warn
from .._runtime.numbers import is_number, is_numeric, to_number
from .._runtime.optional import need
from .._runtime.spelling import is_missing
from .cohort import chosen_rows, with_table
from .columns import Columns, label_columns, warn_of_patients
from .dataset import Dataset, LeftOut

BAG_NAMES = ("bag", "bag_id", "bag_name", "molecule", "molecule_name", "slide_id", "slide", "id")
PARQUET = (".parquet", ".pq")
_QUANTITY = re.compile(r"\W*\d[\d\W]*[^\d_]{0,4}")  # digits, and perhaps a short unit


def read_parquet(path: Path) -> Any:
    about = need("pyarrow.parquet", "Reading Parquet").read_metadata(path)
    check_growth(8 * about.num_rows * about.num_columns, path.stat().st_size)
    frame = need("pandas", "Reading Parquet").read_parquet(path)
    return frame.reset_index(drop=frame.index.names == [None])


def read_table(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    if path.suffix.lower() in PARQUET:
        frame = read_parquet(path)
        return table_dataset(frame, *roles(list(frame.columns), named), named)
    given = [name for name in (named.bag, *named.label, *named.survival) if name is not None]
    id_names = [*BAG_NAMES, *(name for name in given[:1] if not is_numeric(name))]
    table = Delimited(path, dialect, id_names)
    first = table.first
    by_name = guess(first, [*id_names, *LABEL_NAMES, *(n for n in given if not is_numeric(n))])
    data_like = any(map(is_number, first)) and not table.words_head_numbers()
    header = table.has_header(bool(by_name) or not data_like)
    columns: list[Any] = first if header else list(range(1, len(first) + 1))
    assumed = not header and not given
    bag, labels = (2, [1]) if assumed else roles(columns, named)
    text = [bag, *labels, *(find_column(columns, name) for name in named.about_bags)]
    frame = table.read(header, list(map(columns.index, text)))
    try:
        return table_dataset(frame, bag, labels, named)
    except ValueError as error:
        if not assumed:
            raise
        raise ValueError(
            f"{error} (It has no header, so its columns were taken as label, bag, features. "
            "Give others by their numbers from 1, as bag= and label=.)"
        ) from None


def roles(columns: list[Any], named: Columns) -> tuple[Any, list[Any]]:
    if named.bag is None:
        bag = guess(named.open_to_guess(columns), BAG_NAMES)
    else:
        bag = [find_column(columns, named.bag)]
    if not bag:
        raise ValueError(
            f"which column tells each row's bag? Name it with bag=; there are "
            f"{listing(columns, MAX_COLUMNS_SHOWN)}."
        )
    return bag[0], label_columns(columns, named)


def table_dataset(frame: Any, bag: Any, labels: list[Any], named: Columns) -> Dataset:
    for label in labels:
        find_column(frame.columns, label)  # there must not be two
    given = [bag, *labels, named.weight, *named.about_bags, *named.coords, *named.ignore]
    spoken_for = [find_column(frame.columns, name) for name in given if name is not None]
    if named.features and set(named.features) <= set(frame.columns):
        frame = frame.loc[:, frame.columns.isin([*spoken_for, *named.features])]
    frame = without_notes(frame, bag)
    left_out: LeftOut = {}
    if named.where:
        kept, left_out = chosen_rows(frame, named, frame[bag].to_numpy())
        frame = frame[kept]
    free = [c for c in frame.columns if c not in spoken_for and c not in named.features]
    words = [
        c
        for c, values in frame.items()
        if values.dtype.kind not in "biuf" and c in free and _all_words(values)
    ]
    counters = [column for column in row_numbers(frame) if column in free]
    for kind, columns in {"text": words, "row numbers": counters}.items():
        if columns:
            warn(f"Left out the columns of {kind} {listing(columns)}.")
    ignore = [*labels, *named.about_bags, *named.ignore, *words, *counters]
    bags = Bags.from_frame(
        frame,
        bag,
        coords=named.coords,
        ignore=ignore,
        weight=named.weight,
        missing=named.missing,
    )
    ids, numbers = bag_numbers(frame, bag)
    _warn_of_doubtful_ids([name for name in ids.tolist() if isinstance(name, str)])
    if named.bag is None and simplify(bag) == "id" and len(ids) == len(frame):
        warn(f"By column {bag!r}, every bag has one row. Name another with bag=.")
    warn_of_patients(frame, free, numbers, named)
    features = [c for c in frame.columns if c not in (*spoken_for, *words, *counters)]
    dataset = with_table(bags, frame, labels, numbers, named)
    return dataset._replace(columns=features, offered=[*words, *features], left_out=left_out)


def _warn_of_doubtful_ids(names: list[str]) -> None:
    if len(set(map(str.casefold, names))) < len(names):
        warn("Some bag ids differ only in letter case. They stay apart.")
    if marks := [name for name in names if is_missing(name) and name != "nan"]:
        warn(f"The rows with the id {marks[0]!r} form one bag. Are their ids missing?")


def _all_words(values: Any) -> bool:
    """Names, as opposed to numbers in a form that was not understood, such as '5 mg' or '1 200'."""
    cells = values.dropna().unique()
    return len(cells) > 0 and all(
        isinstance(cell, str) and to_number(cell) is None and not _QUANTITY.fullmatch(cell)
        for cell in cells
    )

"""Tables with one row an instance: CSV, TSV, Parquet and C4.5."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._bags import Bags
from .._runtime.messages import listing
from .._runtime.optional import need
from .._runtime.types import Array, Indices
from .._stores.delimited import Delimited, Dialect, is_number
from .._stores.frames import (
    LABEL_NAMES,
    bag_numbers,
    factorize,
    find_column,
    guess,
    is_numeric,
    simplify,
)
from .dataset import Dataset, bag_labels, combine

BAG_NAMES = ("bag", "bag_id", "bag_name", "molecule", "molecule_name", "slide_id", "slide", "id")
_QUANTITY = re.compile(r"\W*\d[\d\W]*[^\d_]{0,4}")


@dataclass(frozen=True)
class Columns:
    """The columns that the user has named."""

    bag: Any = None
    label: list[Any] = field(default_factory=list)
    group: Any = None
    coords: list[Any] = field(default_factory=list)
    ignore: list[Any] = field(default_factory=list)
    # At prediction, labels are not read, and the model tells its features' number and any names.
    predicting: bool = False
    n_features: int = 0
    features: list[str] = field(default_factory=list)

    def open_to_guess(self, columns: Iterable[Any]) -> list[Any]:
        taken = {simplify(n) for n in (self.group, *self.coords, *self.ignore, *self.features)}
        return [column for column in columns if simplify(column) not in taken]


def label_columns(columns: Sequence[Any], named: Columns) -> list[Any]:
    usual = LABEL_NAMES if guess(columns, ["x"]) else (*LABEL_NAMES, "y")
    return [find_column(columns, name) for name in named.label] or guess(
        named.open_to_guess(columns), usual
    )


def read_labels(frame: Any, columns: list[Any], ids: Array, numbers: Indices) -> tuple[Any, Any]:
    return combine({str(c): bag_labels(*factorize(frame[c]), ids, numbers) for c in columns})


def read_parquet(path: Path) -> Any:
    need("pyarrow", "Reading Parquet")
    frame = need("pandas", "Reading Parquet").read_parquet(path)
    return frame.reset_index(drop=frame.index.names == [None])


def read_table(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    if path.suffix.lower() in (".parquet", ".pq"):
        frame = read_parquet(path)
        return _dataset(frame, *_roles(list(frame.columns), named), named)
    table = Delimited(path, dialect)
    first = table.first
    given = [name for name in (named.bag, *named.label) if name is not None]
    by_name = guess(first, [*BAG_NAMES, *LABEL_NAMES, *(n for n in given if not is_numeric(n))])
    data_like = any(map(is_number, first)) and not table.words_head_numbers()
    header = table.has_header(bool(by_name) or not data_like)
    columns: list[Any] = first if header else list(range(1, len(first) + 1))
    assumed = not header and not given
    bag, labels = (2, [1]) if assumed else _roles(columns, named)
    text = [bag, *labels, *([] if named.group is None else [find_column(columns, named.group)])]
    frame = table.read(header, map(columns.index, text))
    try:
        return _dataset(frame, bag, labels, named)
    except ValueError as error:
        if not assumed:
            raise
        raise ValueError(
            f"{error} (It has no header, so its columns were taken as label, bag, features. "
            "Give others by their numbers from 1, as bag= and label=.)"
        ) from None


def read_c45(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    """Lines of bag, instance, features and label; the features' names are in a .names file."""
    table = Delimited(
        path.with_suffix(".data") if path.suffix.lower() == ".names" else path, dialect
    )
    last = len(table.first)
    frame = table.read(False, [0, 1, last - 1])
    frame[last] = frame[last].str.strip().str.removesuffix(".")
    bags, y = _dataset(frame, 1, [last], Columns(ignore=[2], predicting=named.predicting))[:2]
    if (description := path.with_suffix(".names")).exists():
        with dialect.open(description) as file:
            lines = [line.partition("|")[0] for line in file]
        names = [line.partition(":")[0].strip() for line in lines if ":" in line][2:]
        bags = Bags(bags, feature_names=names[: bags.n_features] or None)
    return Dataset(bags, y)


def _roles(columns: list[Any], named: Columns) -> tuple[Any, list[Any]]:
    bag = (
        guess(named.open_to_guess(columns), BAG_NAMES)
        if named.bag is None
        else [find_column(columns, named.bag)]
    )
    if not bag:
        raise ValueError(
            f"which column tells each row's bag? Name it with bag=; there are {listing(columns)}."
        )
    return bag[0], label_columns(columns, named)


def _dataset(frame: Any, bag: Any, labels: list[Any], named: Columns) -> Dataset:
    for label in labels:
        find_column(frame.columns, label)  # there must not be two
    spoken_for = [
        n for n in (bag, *labels, named.group, *named.coords, *named.ignore) if n is not None
    ]
    spoken_for = [find_column(frame.columns, name) for name in spoken_for]
    if named.features and set(named.features) <= set(frame.columns):
        frame = frame.loc[:, frame.columns.isin([*spoken_for, *named.features])]
    words = [
        column
        for column, values in frame.items()
        if column not in spoken_for and values.dtype.kind not in "biuf" and _all_words(values)
    ]
    if words:
        warnings.warn(f"Left out the columns of text {listing(words)}.", stacklevel=5)
    ignore = [*labels, *named.ignore, *words]
    bags = Bags.from_frame(frame, bag, group=named.group, coords=named.coords, ignore=ignore)
    ids, numbers = bag_numbers(frame, bag)
    if ids.dtype.kind == "U" and len({i.casefold() for i in ids.tolist()}) < len(ids):
        warnings.warn("Some bag ids differ only in letter case. They stay apart.", stacklevel=5)
    if "NA" in ids.tolist():
        warnings.warn(
            "The rows with the id 'NA' form one bag. Are their ids missing?", stacklevel=5
        )
    if named.bag is None and simplify(bag) == "id" and len(ids) == len(frame):
        warnings.warn(
            f"By column {bag!r}, every bag has one row. Name another with bag=.", stacklevel=5
        )
    y, names = read_labels(frame, [] if named.predicting else labels, ids, numbers)
    return Dataset(bags, y, names, [c for c in frame.columns if c not in (*spoken_for, *words)])


def _all_words(values: Any) -> bool:
    """Names, as opposed to numbers in a form that was not understood, such as '5 mg' or '1 200'."""
    cells = values.dropna().unique()
    return len(cells) > 0 and all(
        isinstance(cell, str) and not is_numeric(cell) and not _QUANTITY.fullmatch(cell)
        for cell in cells
    )

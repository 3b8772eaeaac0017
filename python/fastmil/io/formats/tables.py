"""Tables with a row an instance: one file, the parts of one table, or a file for each bag."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from ..._util.files import naming
from ..._util.numbers import is_number, is_numeric
from ..columns import with_column, with_numbers
from ..contents import Contents
from ..headings import (
    BAG_NAMES,
    LABEL_NAMES,
    guess,
    like,
    numeric_columns,
    usual_label,
    without_roles,
)
from ..joins import stacked
from ..listing import in_natural_order
from ..options import Request
from .delimited import Delimited
from .fcs import read_fcs
from .frames import read_frame, read_parquet
from .kinds import FCS, PARQUET, kind_of
from .text import Dialect

FILE = "file"  # the column that stacked files gain, if each is a bag
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"  # as Arrow and Spark name the folder of a gap
NO_HEADER = (
    "(It has no header, so its columns were taken as label, bag, features. Give others by their "
    "numbers from 1, as bag= and label=.)"
)


def read_table(path: Path, request: Request) -> Contents:
    if kind_of(path) in PARQUET:
        return read_frame(read_parquet(path))
    given = [*request.bag, *request.outcome]
    words = [name for name in given if not is_numeric(name)]
    id_names = [*BAG_NAMES, "id", *(name for name in given[:1] if name in words)]
    table = Delimited(path, Dialect.of(request), id_names)
    is_data = any(map(is_number, table.first)) and not table.words_head_numbers()
    header = table.has_header(
        bool(guess(table.first, [*id_names, *LABEL_NAMES, *words])) or not is_data
    )
    columns: list[Any] = table.first if header else list(range(1, len(table.first) + 1))
    roles = {} if header or given else {"label": [1], "bag": [2]}

    def places(names: Sequence[Any]) -> list[int]:
        return [columns.index(found) for name in names for found in like(columns, name)]

    bag = request.bag or roles.get("bag") or guess(without_roles(columns, request), id_names)
    label = request.outcome or roles.get("label") or usual_label(columns, request)
    ids = places([*bag, request.group, request.site, *request.on[:1], *request.ignore])
    frame = table.read(header, [*ids, *places([*label, *request.about_bags])], words=ids)
    if roles and any(
        "." in cell and not cell.rstrip("0").endswith(".")
        for cell in map(str, frame[2])
        if is_number(cell)
    ):
        raise ValueError(f"its bags' ids would be fractions. {NO_HEADER}")
    return Contents(frame, roles=roles, advice=NO_HEADER if roles else "")


def is_part(path: Path) -> bool:
    """Tell by its path below a folder whether Arrow, Dask, Spark or Hugging Face wrote a file."""
    return bool(re.match(r"part[.-]|.*-\d+-of-\d+", path.name)) or "=" in path.parent.name


def read_parts(
    folder: Path, files: Mapping[str, Path], classes: list[str] | None, request: Request
) -> Contents:
    """Stack tables with the same columns. If no column tells the bag, each file is one.

    A subfolder such as `plate=3` gives its files one more column, which is no feature.
    """
    are_parts = is_part(next(iter(files.values())))
    id_names = [*BAG_NAMES, "id"] if are_parts else BAG_NAMES
    text = [*request.bag, *id_names, *request.outcome, *LABEL_NAMES, *request.about_bags]
    names, frames = {path: name for name, path in files.items()}, {}
    class_of = dict(zip(names, classes or (), strict=False))
    for path in in_natural_order(names) if are_parts else names:
        frame = table_of_one_bag(path, request, text)
        added = _partition(path.relative_to(folder))
        if classes and not (are_parts or usual_label(list(frame.columns), request)):
            added["label"] = class_of[path]
        for key, value in added.items():
            frame = with_column(frame, key, value)
        with naming(path, "a table"):
            frames[path] = with_numbers(frame, numeric_columns(request))
    whole = stacked({str(path): part for path, part in frames.items()})
    contents = Contents(whole, no_features=[*added, *frame.attrs.get("index", ())])
    if not guess(whole.columns, request.bag) and not guess(
        without_roles(whole.columns, request), id_names
    ):
        ids = np.array([names[path] for path in frames], object).repeat(
            list(map(len, frames.values()))
        )
        contents.frame, contents.roles = with_column(whole, FILE, ids), {"bag": [FILE]}
    return contents


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in path.parts[:-1] if "=" in part)
    return {key: None if value == NO_PARTITION else value for key, value in pairs}


def table_of_one_bag(path: Path, request: Request, text: Sequence[Any] = ()) -> pd.DataFrame:
    """Read a table that may lack columns of bags and labels. Those called `text` stay text."""
    with naming(path, "a bag"):
        if kind_of(path) in FCS:
            return read_fcs(path)
        if kind_of(path) in PARQUET:
            contents = read_frame(read_parquet(path))
            contents.frame.attrs["index"] = contents.no_features
            return contents.frame
        table = Delimited(path, Dialect.of(request), text)
        cells = [cell for cell in table.first if cell]
        numbered = len(cells) > 1 and cells == list(map(str, range(len(cells))))  # by pandas
        header = table.has_header(
            numbered or table.words_head_numbers() or not any(map(is_number, cells))
        )
        frame = table.read(
            header, [table.first.index(c) for name in text for c in like(table.first, name)]
        )
        frame.attrs["numbered"] = numbered or not header
        return frame

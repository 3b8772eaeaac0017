"""The table of labels for a folder, and which file each of its rows means."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._runtime.messages import listing
from .._runtime.optional import need
from .._stores.delimited import Delimited, Dialect
from .._stores.frames import find_column, guess, simplify, tidy
from .tables import read_parquet

Files = Mapping[str, Path]
FILE_COLUMNS = ("slide_id", "slide", "filename", "file", "bag", "bag_id", "bag_name", "image")


def file_name(value: object, files: Files) -> str:
    """An id may carry a folder, and the extension of the slide's image or of its features."""
    text = tidy(str(value))
    base = re.split(r"[/\\]", text)[-1]
    bare = re.sub(r"\.([a-zA-Z]\w{0,4}|0)$", "", base)  # 7.0 is how pandas writes 7 beside a gap
    return next((name for name in (text, base, bare) if name in files), text)


def label_frame(labels: Any, files: Files, dialect: Dialect) -> Any:
    pandas = need("pandas", "A table of labels")
    if isinstance(labels, Mapping | pandas.Series):
        if any(np.ndim(label) for _, label in labels.items()):
            raise ValueError("for several labels a bag, give a table of 0/1 columns, and label=.")
        return pandas.DataFrame(list(labels.items()), columns=["bag", "label"])
    if not isinstance(labels, Path):
        if not isinstance(labels, pandas.DataFrame):
            raise ValueError("it must be a path, a data frame, or a mapping from id to label.")
        return labels.reset_index(drop=labels.index.names == [None])
    if labels.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError("fastmil does not read spreadsheets. Save the sheet as CSV.")
    if labels.suffix.lower() in (".parquet", ".pq"):
        return read_parquet(labels)
    table = Delimited(labels, dialect)
    columns = zip(table.first, *table.below, strict=False)
    repeats = any(cell and cell in column for cell, *column in columns)
    header = table.has_header(
        not repeats and not any(file_name(c, files) in files for c in table.first)
    )
    frame = table.read(header, range(header and table.first[0] == "", len(table.first)))
    return frame.loc[:, frame.columns != ""]


def id_column(frame: Any, name: Any, files: Files) -> Any:
    """By default the column that names the files. Numbered files can match several."""
    if name is not None:
        return find_column(frame.columns, name)
    names = {
        column: [file_name(v, files) for v in frame[find_column(frame.columns, column)].tolist()]
        for column in frame.columns
    }
    found = {column: len(files.keys() & own) for column, own in names.items()}
    likely = [column for column in names if found[column] > max(found.values()) / 2]
    if usual := guess(likely or names, FILE_COLUMNS):
        return usual[0]
    if any(names[column] != names[likely[0]] for column in likely):
        raise ValueError(f"the columns {listing(likely)} all name files. Choose one with bag=.")
    return (likely or list(names))[0]


def sole_label(frame: Any, others: list[Any]) -> list[Any]:
    """The only column beside the ids is the label, unless it looks like ids too."""
    if len(others) != 1 or frame[others[0]].nunique() > max(3, len(frame) / 2):
        return []
    named_as_ids = simplify(others[0]).startswith(("case", "patient", "subject"))
    return [] if named_as_ids or re.search(r"(?i)(\b|_)id$", str(others[0])) else others

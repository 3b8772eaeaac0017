"""The table of labels for a folder, and which file each of its rows means."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._runtime.messages import listing, warn
from .._runtime.optional import need
from .._runtime.spelling import are_splits, tidy
from .._stores.delimited import Delimited
from .._stores.frames import as_pandas, find_column, guess, simplify
from .._stores.text import Dialect
from .tables import PARQUET, read_parquet

_EXTENSIONS = re.compile(  # of slides' images, and of their features
    r"(\.(ome|tiff?|svs|ndpi|mrxs|scn|vms|vmu|bif|czi|dcm|isyntax|qptiff|h5|hdf5|npy|pth?))+$", re.I
)
INDEX = "(index)"  # stands for a first column without a heading
FILE_COLUMNS = ("slide_id", "slide", "filename", "file", "bag", "bag_id", "bag_name", "image")


class Files(dict[str, Path]):
    """The bags' files by name, without their last extension."""

    @cached_property
    def _by_bare_name(self) -> dict[str, str]:
        bare = {name: _EXTENSIONS.sub("", name) for name in self}
        counts = Counter(bare.values())
        return {short: name for name, short in bare.items() if counts[short] == 1}

    def name_for(self, value: object) -> str:
        """An id may carry folders, and it or the file's name further extensions."""
        text = tidy(str(value))
        *folders, base = re.split(r"[/\\]", text)
        bare = re.sub(
            r"\.([a-zA-Z]\w{0,4}|0)$", "", base
        )  # 7.0 is how pandas writes 7 beside a gap
        for name in (text, base, bare, "/".join([*folders[-1:], bare])):
            if name in self:
                return name
        return self._by_bare_name.get(_EXTENSIONS.sub("", base), text)


def label_frame(labels: Any, files: Files, dialect: Dialect) -> Any:
    pandas = need("pandas", "A table of labels")
    if isinstance(labels, Mapping | pandas.Series):
        if any(np.ndim(label) for _, label in labels.items()):
            raise ValueError("for several labels a bag, give a table of 0/1 columns, and label=.")
        return pandas.DataFrame(list(labels.items()), columns=["bag", "label"])
    if not isinstance(labels, Path):
        if not hasattr(labels, "columns"):
            raise ValueError("it must be a path, a data frame, or a mapping from id to label.")
        labels = as_pandas(labels)
        return labels.reset_index(drop=labels.index.names == [None])
    if labels.suffix.lower() in (".xls", ".ods"):
        raise ValueError("of spreadsheets, fastmil reads .xlsx. Save it as that, or as CSV.")
    if labels.suffix.lower() in PARQUET:
        return read_parquet(labels)
    table = Delimited(labels, dialect, FILE_COLUMNS)
    columns = zip(table.first, *table.below, strict=False)
    repeats = any(cell and cell in column for cell, *column in columns)
    names_a_file = any(files.name_for(cell) in files for cell in table.first)
    header = table.has_header(
        bool(guess(table.first, FILE_COLUMNS)) or not (repeats or names_a_file)
    )
    frame = table.read(header, range(len(table.first)))
    if header and table.first[0] == "":  # pandas' index: the ids, or row numbers
        first = frame.iloc[:, 0].tolist()
        if first != list(map(str, range(len(first)))) or frame.shape[1] == 2:
            frame.columns = [INDEX, *frame.columns[1:]]
    return frame.loc[:, frame.columns != ""]


def id_column(frame: Any, name: Any, files: Files) -> Any:
    """By default the column that names the files. Numbered files can match several."""
    if name is not None:
        return find_column(frame.columns, name)
    names = {
        column: [*map(files.name_for, values.drop_duplicates().tolist())]
        for column, values in frame.items()
    }
    found = {column: len(files.keys() & own) for column, own in names.items()}
    likely = [column for column in names if found[column] > max(found.values()) / 2]
    likely = [column for column in likely if column != INDEX] or likely
    if usual := guess(likely or names, FILE_COLUMNS):
        return find_column(frame.columns, usual[0])
    if any(names[column] != names[likely[0]] for column in likely):
        raise ValueError(f"the columns {listing(likely)} all name files. Choose one with bag=.")
    return find_column(frame.columns, (likely or list(names))[0])


def sole_label(frame: Any, others: list[Any]) -> list[Any]:
    """The only column beside the ids is the label, unless it looks like ids or like a split."""
    if len(others) != 1 or frame[others[0]].nunique() > max(3, len(frame) / 2):
        return []
    name = str(others[0])
    if simplify(name).startswith(("case", "patient", "subject")) or re.search(
        r"(?i)(\b|_)id$", name
    ):
        return []
    values = frame[others[0]].dropna().unique()
    if simplify(name) in ("split", "fold", "partition") or (len(values) and are_splits(values)):
        warn(f"The column {name!r} looks like a split of the data, and is not taken as the label.")
        return []
    return others

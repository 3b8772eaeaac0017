"""The table of labels for a folder, and which file each of its rows means."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._formats.delimited import Delimited
from .._formats.frames import as_pandas, find_column, guess, simplify
from .._formats.text import Dialect
from .._runtime.messages import listing, warn
from .._runtime.optional import need
from .._runtime.spelling import are_splits, plain, tidy
from .._stores.covariates import category_text
from .tables import PARQUET, read_parquet

_EXTENSIONS = re.compile(  # of slides' images, and of their features
    r"(\.(ome|tiff?|svs|ndpi|mrxs|scn|vms|vmu|bif|czi|dcm|isyntax|qptiff|h5|hdf5|npy|pth?))+$", re.I
)
INDEX = "(index)"  # stands for a first column without a heading
FILE_COLUMNS = ("slide_id", "slide", "filename", "file", "bag", "bag_id", "bag_name", "image")


def bare_name(text: str) -> str:
    """Without a slide file's extensions, or the .0 that pandas gives a number beside a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", _EXTENSIONS.sub("", tidy(text)))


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
        # Without one extension, or the .0 that pandas gives a number beside a gap.
        bare = re.sub(r"\.([a-zA-Z]\w{0,4}|0)$", "", base)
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
    usual_heading = bool(guess(table.first, FILE_COLUMNS))
    header = table.has_header(usual_heading or not (repeats or names_a_file))
    frame = table.read(header, range(len(table.first)))
    if header and table.first[0] == "":  # pandas' index: the ids, or row numbers
        first = frame.iloc[:, 0].tolist()
        if first != list(map(str, range(len(first)))) or frame.shape[1] == 2:
            frame.columns = [INDEX, *frame.columns[1:]]
    return frame.loc[:, frame.columns != ""]


def joined(frames: list[Any], files: Files, group: Any) -> Any:
    """The table that names most files, with the columns of the others, such as one of patients."""

    def files_named(frame: Any) -> int:
        return max(
            len(files.keys() & map(files.name_for, values.unique())) for _, values in frame.items()
        )

    first, *others = sorted(frames, key=files_named, reverse=True) if len(frames) > 1 else frames
    for other in others:
        other = other.dropna(how="all").drop_duplicates()
        own, theirs = _key_columns(first, other, group)
        other = other.dropna(subset=theirs)
        by_key = other.set_axis(other[theirs].map(_key))
        rows = by_key.reindex(first[own].map(_key)).set_axis(first.index)
        first = first.copy()
        for column, values in rows.drop(columns=[theirs, INDEX], errors="ignore").items():
            first = _with_column(first, column, values)
    return first


def _key_columns(first: Any, other: Any, group: Any) -> tuple[Any, Any]:
    """The column to join by, as each table names it: the group's, or else the best matched."""
    shared = [
        (own, theirs)
        for own in first.columns
        if own != INDEX
        for theirs in guess(other.columns, [own])
    ]
    keys = [(own, theirs) for own, theirs in shared if other[theirs].dropna().map(_key).is_unique]
    if not keys:
        cause = "has none of the first's columns"
        if shared:
            cause = f"repeats values in {listing([theirs for _, theirs in shared])}"
        raise ValueError(
            "the tables cannot be joined: one must have a row for each patient or slide, "
            f"but it {cause}."
        )

    def merit(pair: tuple[Any, Any]) -> tuple[bool, int]:
        own, theirs = pair
        matched = first[own].map(_key).isin(other[theirs].map(_key)).sum()
        return simplify(own) == simplify(group), matched

    return max(keys, key=merit)


def _key(value: Any) -> str:
    return tidy(category_text(value))


def _with_column(frame: Any, column: Any, values: Any) -> Any:
    """Where two tables disagree in a column, both are kept under new names."""
    if not (same := guess(frame.columns, [column])):
        frame[column] = values
        return frame
    own = frame[same[0]]
    both = own.notna() & values.notna()
    if all(plain(str(a)) == plain(str(b)) for a, b in zip(own[both], values[both], strict=True)):
        frame[same[0]] = own.astype(object).where(own.notna(), values.astype(object))
        return frame
    frame[f"{column} (2)"] = values
    return frame.rename(columns={same[0]: f"{column} (1)"})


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
    of_patients = simplify(name).startswith(("case", "patient", "subject"))
    if of_patients or re.search(r"(?i)(\b|_)id$", name):
        return []
    values = frame[others[0]].dropna().unique()
    if simplify(name) in ("split", "fold", "partition") or (len(values) and are_splits(values)):
        warn(f"The column {name!r} looks like a split of the data, and is not taken as the label.")
        return []
    return others

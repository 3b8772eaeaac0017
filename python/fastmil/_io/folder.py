"""A folder with one file a bag, joined to a table of labels by the files' names."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._bags import Bags
from .._formats.frames import (
    as_list,
    bag_numbers,
    find_column,
    group_numbers,
    per_bag,
    without_notes,
)
from .._formats.opening import open_sources
from .._formats.sources import BINARY_SUFFIXES, TEXT_SUFFIXES, Options, Source
from .._formats.text import Dialect
from .._runtime.errors import naming
from .._runtime.messages import listing, warn
from .._runtime.spelling import is_missing, tidy
from .cohort import chosen_rows, with_table
from .columns import Columns, label_columns, warn_of_patients
from .dataset import MAX_IDS_SHOWN, NO_LABEL, Dataset, labels_of_rows, warn_of_unlabelled
from .label_table import INDEX, Files, id_column, joined, label_frame, sole_label

FILE = ""  # the name of the column that the table gains for each row's file


@dataclass(frozen=True)
class Join:
    """How the user wants files and labels put together."""

    labels: Any = None
    merge: Any = None
    key: str | None = None
    skip_unmatched: bool = False
    client: Any = None


def read_folder(folder: Path, join: Join, named: Columns, dialect: Dialect) -> Dataset:
    tables = [
        Path(own).expanduser() if isinstance(own, str | os.PathLike) else own
        for own in as_list(join.labels)
    ]
    paths = [table for table in tables if isinstance(table, Path)]
    files = list_files(folder, paths)
    options = Options(join.key, dialect, named.coords, named.ignore, named.weight, named.missing)
    if not tables:
        return _without_table(files, join, named, options)

    shown = paths[0] if len(paths) == 1 else Path("labels")
    in_tables = partial(naming, shown, "a table of labels")
    frames = []
    for table in tables:
        with naming(table if isinstance(table, Path) else Path("labels"), "a table of labels"):
            frames.append(label_frame(table, files, dialect))
    with in_tables():
        frame = joined(frames, files, named.group)
        column = id_column(frame, named.bag, files)
        frame = without_notes(frame, column)
        bag_numbers(frame, column)  # every row has an id
        others = [c for c in frame.columns if c not in (column, INDEX)]
        labels = []
        if not named.predicting:
            labels = label_columns(others, named) or sole_label(frame, named.open_to_guess(others))
        names = [files.name_for(value) for value in frame[column].tolist()]
        frame = frame.assign(**{FILE: names})
        extra = sorted(set(files) - set(names))
        kept, left_out = chosen_rows(frame, named, np.array(names, object))
        frame, unlabelled = _labelled_rows(frame[kept], labels, join.merge, named.partial_labels)
    names = list(dict.fromkeys(frame[FILE]))
    missing = [name for name in names if name not in files]
    sources = _open(files, [name for name in names if name in files], missing, extra, join, options)
    empty = [name for name in names if name in files and name not in sources]
    reasons = {
        **left_out,
        NO_LABEL: unlabelled,
        "no file": missing,
        "an empty file": empty,
        "not in the table": extra,
    }

    with in_tables():
        frame = frame[frame[FILE].isin(sources)]
        ids, numbers = bag_numbers(frame, FILE)
        if join.merge:
            ids, numbers = group_numbers(frame, find_column(frame.columns, join.merge))
        # A file may lie in one bag only.
        per_bag(ids, numbers, *bag_numbers(frame, FILE), f"{join.merge} value")
    members: list[dict[str, Source]] = [{} for _ in ids]
    for number, name in zip(numbers, frame[FILE], strict=True):
        members[number][name] = sources[name]
    lists = [list(bag.values()) for bag in members]
    bags = Bags._from_sources(lists, join.client, ids=ids)
    with in_tables():
        dataset = with_table(bags, frame, labels, numbers, named)
        warn_of_patients(frame, others, numbers, named)
    return dataset._replace(
        columns=lists[0][0].columns,
        offered=others,
        left_out={reason: own for reason, own in reasons.items() if own},
    )


def _labelled_rows(
    frame: Any, labels: list[Any], merge: Any, partial: bool
) -> tuple[Any, list[str]]:
    """A row without a label needs no file. Merged bags may have theirs in another row."""
    if merge:
        return frame, []
    gaps = np.zeros((len(frame), max(1, len(labels))), bool)
    for own, label in zip(gaps.T, labels, strict=False):
        texts = [tidy(str(value)) for value in frame[label].tolist()]
        own |= np.array([is_missing(text) and text != "-" for text in texts], bool)
        own |= frame[label].isna().to_numpy()
    blank = gaps.all(axis=1) if partial else gaps.any(axis=1)
    ids = sorted(set(frame[FILE][blank]) - set(frame[FILE][~blank]))
    if blank.all() or not ids:
        return frame, []
    warn_of_unlabelled(ids)
    return frame[~blank], ids


def _without_table(files: Files, join: Join, named: Columns, options: Options) -> Dataset:
    """Bags in several subfolders have those as their classes."""
    if named.label or join.merge or named.group:
        raise ValueError("label=, group= and merge= name columns of labels=, which is not given.")
    if others := [*named.about_bags, *named.survival]:
        raise ValueError(f"{listing(others)} must be columns of labels=, which is not given.")
    sources = _open(files, list(files), [], [], join, options)
    bags = Bags._from_sources([[s] for s in sources.values()], join.client, ids=list(sources))
    classes, y = [files[name].parent.name for name in sources], None
    if len(set(classes)) > 1 and not named.predicting:
        y = labels_of_rows(classes, np.array(list(sources)), np.arange(len(bags)))
    return Dataset(bags, y, columns=next(iter(sources.values())).columns)


def list_files(folder: Path, tables: list[Path]) -> Files:
    """Those in the folder, or else in its subfolders. Tables are bags only if nothing else is."""
    inside = _entries(folder, tables)
    found = _bag_files(inside)
    if not found:
        subfolders = [path for path in inside if path.is_dir()]
        found = _bag_files([path for sub in subfolders for path in _entries(sub, tables)])
    if not found:
        endings = listing([*BINARY_SUFFIXES, *TEXT_SUFFIXES])
        raise ValueError(f"{folder} and its subfolders have no files ending in {endings}.")
    # Each class may number its files from the start. Copies in another format are not classes.
    repeated = len({path.stem for path in found}) < len({(p.stem, p.parent) for p in found})
    qualified = repeated and len({path.suffix for path in found}) == 1
    files = Files()
    for path in found:
        name = tidy(f"{path.parent.name}/{path.stem}" if qualified else path.stem)
        if (other := files.setdefault(name, path)) != path:
            raise ValueError(f"{other} and {path} would both be the bag {path.stem!r}.")
    return files


def _bag_files(paths: list[Path]) -> list[Path]:
    binary = [path for path in paths if path.suffix.lower() in BINARY_SUFFIXES]
    return binary or [path for path in paths if path.suffix.lower() in TEXT_SUFFIXES]


def _entries(folder: Path, tables: list[Path]) -> list[Path]:
    paths = [
        path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__MACOSX"))
    ]
    taken = {table.resolve() for table in tables}
    return [path for path in paths if not taken or path.resolve() not in taken]


def _open(
    files: Mapping[str, Path],
    names: list[str],
    missing: list[str],
    extra: list[str],
    join: Join,
    options: Options,
) -> dict[str, Source]:
    """The named files that hold instances. All that does not match is reported together."""
    opened = open_sources([files[name] for name in names], options, join.client)
    sources = dict(zip(names, opened.values(), strict=True))
    empty = [name for name, source in sources.items() if source.size == 0]
    kinds = {"Ids without a file": missing, "Empty files": empty, "Files without a label": extra}
    report = " ".join(
        f"{kind} ({len(ids)}): {listing(ids, MAX_IDS_SHOWN)}." for kind, ids in kinds.items() if ids
    )
    if len(empty) == len(sources) or ((missing or empty) and not join.skip_unmatched):
        raise ValueError(f"{report} Correct the ids, or leave them out with skip_unmatched=True.")
    if report:
        warn(f"Left out. {report}")
    return {name: source for name, source in sources.items() if source.size}

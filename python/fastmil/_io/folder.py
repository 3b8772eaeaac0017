"""A folder with one file a bag, joined to a table of labels by the files' names."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._bags import Bags
from .._runtime.errors import naming
from .._runtime.messages import listing
from .._stores.delimited import Dialect
from .._stores.frames import bag_groups, bag_numbers, find_column, group_numbers, per_bag, tidy
from .._stores.opening import open_sources
from .._stores.sources import BINARY_SUFFIXES, TEXT_SUFFIXES, Options, Source
from .dataset import Dataset
from .label_table import file_name, id_column, label_frame, sole_label
from .tables import Columns, label_columns, read_labels


@dataclass(frozen=True)
class Join:
    """How the user wants files and labels put together."""

    labels: Any = None
    merge: Any = None
    key: str | None = None
    skip_unmatched: bool = False
    client: Any = None


def read_folder(folder: Path, join: Join, named: Columns, dialect: Dialect) -> Dataset:
    table = Path(join.labels).expanduser() if isinstance(join.labels, str | os.PathLike) else None
    files = _list_files(folder, table)
    options = Options(join.key, dialect, named.coords, named.ignore)
    if join.labels is None:
        if named.label or join.merge or named.group:
            raise ValueError(
                "label=, group= and merge= name columns of labels=, which is not given."
            )
        sources = _open(files, list(files), [], [], join, options)
        bags = Bags._from_sources([[s] for s in sources.values()], join.client, ids=list(sources))
        return Dataset(bags, None, columns=next(iter(sources.values())).columns)

    with naming(table or Path("labels"), "a table of labels"):
        frame = label_frame(table or join.labels, files, dialect)
        column = id_column(frame, named.bag, files)
        bag_numbers(frame, column)  # every row has an id
        names = [file_name(value, files) for value in frame[column].tolist()]
    missing = [name for name in dict.fromkeys(names) if name not in files]
    extra = sorted(set(files) - set(names))
    sources = _open(
        files, [n for n in dict.fromkeys(names) if n in files], missing, extra, join, options
    )

    with naming(table or Path("labels"), "a table of labels"):
        frame = frame.assign(**{"": names})[[name in sources for name in names]]
        ids, numbers = bag_numbers(frame, "")
        if join.merge:
            ids, numbers = group_numbers(frame, find_column(frame.columns, join.merge))
        per_bag(ids, numbers, *bag_numbers(frame, ""), f"{join.merge} value")  # a file has one bag
        others = [c for c in frame.columns if c not in (column, "")]
        labels = label_columns(others, named) or sole_label(frame, named.open_to_guess(others))
        y, label_names = read_labels(frame, [] if named.predicting else labels, ids, numbers)
        groups = None if named.group is None else bag_groups(frame, named.group, ids, numbers)
    members: list[dict[str, Source]] = [{} for _ in ids]
    for number, name in zip(numbers, frame[""], strict=True):
        members[number][name] = sources[name]
    bags = Bags._from_sources(
        [list(bag.values()) for bag in members], join.client, ids=ids, groups=groups
    )
    return Dataset(bags, y, label_names, next(iter(sources.values())).columns)


def _list_files(folder: Path, table: Path | None) -> dict[str, Path]:
    """By name. Tables count as bags only if there are no other files."""
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    paths = [path for path in paths if not table or path.resolve() != table.resolve()]
    binary, text = (
        [path for path in paths if path.suffix.lower() in suffixes]
        for suffixes in (BINARY_SUFFIXES, TEXT_SUFFIXES)
    )
    if not (binary or text):
        raise ValueError(
            f"{folder} has no files ending in {listing([*BINARY_SUFFIXES, *TEXT_SUFFIXES])}."
        )
    files: dict[str, Path] = {}
    for path in binary or text:
        if (other := files.setdefault(tidy(path.stem), path)) != path:
            raise ValueError(f"{other} and {path} would both be the bag {path.stem!r}.")
    return files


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
        f"{kind} ({len(ids)}): {listing(ids, 30)}." for kind, ids in kinds.items() if ids
    )
    if len(empty) == len(sources) or ((missing or empty) and not join.skip_unmatched):
        raise ValueError(f"{report} Correct the ids, or leave them out with skip_unmatched=True.")
    if report:
        warnings.warn(f"Left out. {report}", stacklevel=5)
    return {name: source for name, source in sources.items() if source.size}

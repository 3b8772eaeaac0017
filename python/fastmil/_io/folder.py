"""A folder with one file a bag, joined to a table of labels by the files' names."""

import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._convert import listing
from .._frames import bag_numbers, factorize, find_column, per_bag, simplify, tidy
from .._optional import need
from .dataset import Dataset
from .delimited import Delimited, Dialect
from .errors import naming
from .files import bags_from, open_sources
from .sources import BINARY_SUFFIXES, TEXT_SUFFIXES, Source
from .tables import BAG_NAMES, Columns, guess, label_columns, read_labels, read_parquet

# Tables often give a slide's name with the extension of its image or of its features.
_EXTENSION = re.compile(
    r"\.(h5|hdf5|npy|pth?|[ct]sv|svs|tiff?|ndpi|mrxs|scn|czi|bif|png|jpe?g|wav|mp4)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Join:
    """How the user wants files and labels put together."""

    labels: Any = None
    merge: Any = None
    key: str | None = None
    skip_unmatched: bool = False
    client: Any = None


def read_folder(folder: Path, join: Join, named: Columns, dialect: Dialect) -> Dataset:
    table = Path(join.labels) if isinstance(join.labels, str | os.PathLike) else None
    files = _list_files(folder, table)
    if join.labels is None:
        if named.label or join.merge or named.group:
            raise ValueError(
                "label=, group= and merge= name columns of labels=, which is not given."
            )
        sources = _open(files, list(files), [], [], join, dialect)
        return Dataset(
            bags_from([[s] for s in sources.values()], join.client, ids=list(sources)), None
        )

    with naming(table or Path("labels"), "a table of labels"):
        frame = _label_frame(table or join.labels, files, dialect)
        column = _id_column(frame, named.bag, files)
        bag_numbers(frame, column)  # every row has an id
        names = [_name(value, files) for value in frame[column].tolist()]
    missing = [name for name in dict.fromkeys(names) if name not in files]
    extra = sorted(set(files) - set(names))
    sources = _open(
        files, [n for n in dict.fromkeys(names) if n in files], missing, extra, join, dialect
    )

    with naming(table or Path("labels"), "a table of labels"):
        frame = frame.assign(**{"": names})[[name in sources for name in names]]
        ids, numbers = bag_numbers(
            frame, find_column(frame.columns, join.merge) if join.merge else ""
        )
        per_bag(ids, numbers, *bag_numbers(frame, ""), f"{join.merge} value")  # a file has one bag
        others = [c for c in frame.columns if c not in (column, "")]
        labels = label_columns(others, named.label)
        if not labels and len(others) == 1 and not (join.merge or named.group):
            labels = [c for c in others if not simplify(c).endswith(("id", "case", "patient"))]
        y, label_names = read_labels(frame, labels, ids, numbers)
        groups = None
        if named.group is not None:
            values, codes = bag_numbers(frame, find_column(frame.columns, named.group))
            groups = values[per_bag(values, codes, ids, numbers, "group")]
    members: list[dict[str, Source]] = [{} for _ in ids]
    for number, name in zip(numbers, frame[""], strict=True):
        members[number][name] = sources[name]
    bags = bags_from([list(bag.values()) for bag in members], join.client, ids=ids, groups=groups)
    return Dataset(bags, y, label_names)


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


def _name(value: object, files: Mapping[str, Path]) -> str:
    """The file that a table's id means."""
    text = tidy(str(value))
    bare = _EXTENSION.sub("", re.split(r"[/\\]", text)[-1])
    return text if text in files else bare


def _label_frame(labels: Any, files: Mapping[str, Path], dialect: Dialect) -> Any:
    pandas = need("pandas", "A table of labels")
    if isinstance(labels, Mapping | pandas.Series):
        return pandas.DataFrame(list(labels.items()), columns=["id", "label"])
    if not isinstance(labels, Path):
        if not isinstance(labels, pandas.DataFrame):
            raise ValueError("it must be a path, a data frame, or a mapping from id to label.")
        return labels.reset_index(drop=labels.index.names == [None])
    if labels.suffix.lower() in (".parquet", ".pq"):
        return read_parquet(labels)
    table = Delimited(labels, dialect)
    header = not any(_name(cell, files) in files for cell in table.first)
    frame = table.read(header, range(header and table.first[0] == "", len(table.first)))
    return frame.loc[:, frame.columns != ""]


def _id_column(frame: Any, name: Any, files: Mapping[str, Path]) -> Any:
    """By default the column that names most files."""
    if name is not None:
        return find_column(frame.columns, name)
    columns = [*guess(frame.columns, BAG_NAMES), *frame.columns]
    values = [factorize(frame[find_column(frame.columns, c)])[0].tolist() for c in columns]
    return columns[np.argmax([sum(_name(v, files) in files for v in own) for own in values])]


def _open(
    files: Mapping[str, Path],
    names: list[str],
    missing: list[str],
    extra: list[str],
    join: Join,
    dialect: Dialect,
) -> dict[str, Source]:
    """The named files that hold instances. All that does not match is reported together."""
    opened = open_sources([files[name] for name in names], join.key, dialect, join.client)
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

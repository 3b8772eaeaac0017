"""Published splits: as CLAM and HIPT, Patho-Bench, PANTHER and STAMP write them."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from .._util.files import naming
from .._util.messages import listing, warn
from .._util.spelling import bare_name, is_missing, part_of_split
from .._util.types import Fold
from .assembly import Dataset
from .formats.delimited import Delimited
from .formats.kinds import PLAIN_TABLES, kind_of, stem_of
from .formats.text import Dialect
from .headings import FILE_COLUMNS
from .listing import in_natural_order

PARTS = ("train", "val", "test")
TRUE, FALSE = ("true", "1", "1.0"), ("false", "0", "0.0")

# For each part, and each column that may hold ids: its cells.
Split = dict[str, dict[Any, Sequence[Any]]]


def split_files(path: Path) -> list[Path]:
    """Return a file, or those in a folder or else in its subfolders.

    CLAM keeps splits_0_bool.csv and splits_0_descriptor.csv beside splits_0.csv.
    """
    if not path.is_dir():
        return [path]
    for pattern in ("*", "*/*"):
        found = [
            file
            for file in path.glob(pattern)
            if (kind_of(file) in PLAIN_TABLES or file.name == "splits.json")
            and not (file.name.startswith(".") or file.stem.endswith("_descriptor"))
        ]
        if found := [file for file in found if not file.stem.endswith("_bool")] or found:
            return in_natural_order(found)
    raise ValueError(f"{path} holds no files of splits.")


def read_splits(paths: Sequence[Path], dataset: Dataset) -> list[Fold]:
    """Return the folds. The search validates by itself, so 'val' trains if there is a 'test'."""
    bags = dataset.bags
    keys = [key for key in (bags.ids, bags.groups, *dataset.patients) if key is not None]
    names = [np.array(_ids(key.tolist()), object) for key in keys] or [np.empty(0, object)]
    folds, unknown = [], set()
    for path, split in _splits(list(chain.from_iterable(map(split_files, paths)))):
        with naming(path, "a file of splits"):
            fold, strangers = _fold(split, names)
        folds.append(fold)
        unknown |= strangers
    if unknown:
        warn(
            f"{len(unknown)} ids in the splits are no bags of this cohort: "
            f"{listing(sorted(unknown), 3)}."
        )
    used = np.unique(np.concatenate(list(chain.from_iterable(folds))))
    if unused := len(bags) - len(used):
        warn(f"{unused} bags are in no split, and take no part.")
    return folds


def _ids(cells: Sequence[Any]) -> list[str]:
    return list(map(bare_name, cells))


def _fold(split: Split, names: list[Any]) -> tuple[Fold, set[str]]:
    """Return a fold, by the column and kind of name that match most, and the unmatched ids."""
    split = {part: cells for part, cells in split.items() if any(map(len, cells.values()))}
    columns = [
        c for c in next(iter(split.values()), ()) if all(c in cells for cells in split.values())
    ]
    choices = [
        {part: set(_ids(cells[c])) - {"", "nan"} for part, cells in split.items()} for c in columns
    ]
    parts, cells = max(
        product(choices or [{}], names),
        key=lambda pair: len(set().union(*pair[0].values()).intersection(pair[1])),
    )
    listed = set().union(*parts.values())
    test = parts.get("test") or parts.get("val", set())
    train = set().union(*(ids for ids in parts.values() if ids is not test))
    fold = tuple(np.flatnonzero([name in ids for name in cells]) for ids in (train, test))
    if not all(map(len, fold)):
        raise ValueError(
            "it needs bags to train on and to test on, but its ids, such as "
            f"{listing(sorted(listed), 1)}, name too few."
        )
    return (fold[0], fold[1]), listed.difference(cells)


def _splits(files: list[Path]) -> Iterator[tuple[Path, Split]]:
    """PANTHER has a folder for each, with a table for each part and any of other cohorts."""
    folders = {path.parent for path in files if stem_of(path) == "train"}
    by_folder: dict[Path, Split] = {}
    for path in files:
        with naming(path, "a file of splits"):
            if path.parent not in folders:
                yield from [(path, split) for split in _in_one_file(path)]
            elif part := part_of_split(stem_of(path)):
                by_folder.setdefault(path.parent, {})[part] = dict(_frame(path).items())
            else:
                warn(f"{path} is no train, val or test, and takes no part. See 'fastmil test'.")
    yield from by_folder.items()


def _frame(path: Path) -> Any:
    table = Delimited(path, Dialect(), (*PARTS, *FILE_COLUMNS))
    frame = table.read(True, range(len(table.first)))
    return frame.loc[:, ~frame.columns.duplicated()].fillna("").map(str.strip)


def _in_one_file(path: Path) -> list[Split]:
    if path.suffix.lower() == ".json":  # STAMP's
        splits = json.loads(path.read_text("utf-8-sig"))["splits"]
        return [{p: {0: cells[f"{p}_patients"]} for p in ("train", "test")} for cells in splits]
    frame = _frame(path)
    # Patho-Bench has a column of train and test for each split, beside the ids.
    words = {c: cells[~cells.map(is_missing)].map(part_of_split) for c, cells in frame.items()}
    folds = [cells for cells in words.values() if {"train", "test"} & set(cells)]
    if odd := [cells for cells in folds if cells.isna().any()]:
        line = odd[0].isna().idxmax()
        raise ValueError(f"line {line} has {frame[odd[0].name][line]!r} among train and test.")
    if folds:
        return [
            {p: dict(frame.loc[cells.index[cells == p]].items()) for p in PARTS} for cells in folds
        ]
    # CLAM has a column for each part, which holds ids, or true and false beside a column of ids.
    parts = {part: cells for column, cells in frame.items() if (part := part_of_split(column))}
    if "train" not in parts:
        raise ValueError(
            "it has no column named 'train', and none that holds train and test; the columns are "
            f"{listing(list(frame.columns))}."
        )
    if all(cells.str.casefold().isin([*TRUE, *FALSE, ""]).all() for cells in parts.values()):
        return [
            {p: dict(frame[cells.str.casefold().isin(TRUE)].items()) for p, cells in parts.items()}
        ]
    return [{part: {0: cells[cells != ""]} for part, cells in parts.items()}]

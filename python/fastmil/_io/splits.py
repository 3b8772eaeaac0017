"""Published splits, as CLAM writes them and HIPT uses them: a CSV file a fold."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from .._formats.delimited import Delimited
from .._formats.frames import find_column, guess
from .._formats.text import Dialect
from .._runtime.errors import naming
from .._runtime.messages import listing, warn
from .._stores.covariates import category_text
from .._targets.folds import Fold
from .dataset import Dataset
from .label_table import bare_name

PARTS = ("train", "val", "test")


def split_files(path: Path) -> list[Path]:
    """CLAM keeps splits_0_bool.csv and splits_0_descriptor.csv beside splits_0.csv."""
    if not path.is_dir():
        return [path]
    found = [
        own
        for own in path.glob("*.csv")
        if not own.name.startswith(".") and not own.stem.endswith("_descriptor")
    ]
    found = [own for own in found if not own.stem.endswith("_bool")] or found
    if not found:
        raise ValueError(f"{path} holds no CSV files of splits.")
    return sorted(found, key=lambda own: (len(own.name), own.name))


def read_splits(paths: Sequence[Path], dataset: Dataset) -> list[Fold]:
    """The search validates by itself, so "val" is trained on, unless there is no "test"."""
    bags = dataset.bags
    keys = [own for own in (bags.ids, bags.groups, *dataset.patients) if own is not None]
    names = [
        np.array([bare_name(category_text(value)) for value in own.tolist()], object)
        for own in keys
    ]
    folds, unknown = [], set()
    for path in chain.from_iterable(map(split_files, paths)):
        with naming(path, "a file of splits"):
            parts = _parts(path)
            listed = set().union(*parts.values())
            own = max(names, key=lambda key: len(listed.intersection(key)), default=np.empty(0))
            test = parts.pop("test", None) or parts.pop("val", set())
            train = set().union(*parts.values())
            train_mask = np.array([name in train for name in own], bool)
            test_mask = np.array([name in test for name in own], bool)
            if not (train_mask.any() and test_mask.any()):
                raise ValueError(
                    "it needs bags to train on and to test on, but its ids, such as "
                    f"{listing(sorted(listed), 1)}, name too few."
                )
        folds.append((np.flatnonzero(train_mask), np.flatnonzero(test_mask)))
        unknown |= listed.difference(own)
    if unknown:
        warn(
            f"{len(unknown)} ids in the splits are no bags of this cohort: "
            f"{listing(sorted(unknown), 3)}."
        )
    used = np.unique(np.concatenate(list(chain.from_iterable(folds))))
    if unused := len(bags) - len(used):
        warn(f"{unused} bags are in no split, and take no part.")
    return folds


def _parts(path: Path) -> dict[str, set[str]]:
    """A column holds ids, or True and False beside a first column of ids."""
    table = Delimited(path, Dialect(), PARTS)
    frame = table.read(True, range(len(table.first)))
    find_column(frame.columns, "train")
    parts = {}
    for part in PARTS:
        for column in guess(frame.columns, [part]):
            cells = frame[column].dropna().astype(str).str.strip()
            if len(cells) and cells.str.casefold().isin(["true", "false"]).all():
                cells = frame.iloc[:, 0][cells.index[cells.str.casefold() == "true"]]
            parts[part] = {bare_name(cell) for cell in cells if cell}
    return parts

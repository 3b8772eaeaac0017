"""Chooses the reader for a file or a folder, and does what all readers need done after them."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import loaded, with_columns
from .._formats.headings import guess, matching
from .._formats.kinds import ANNDATA, ARRAYS, FCS, PARQUET, TABLES, kind_of, stem_of
from .._formats.sources import table_of_one_bag
from .._formats.text import Dialect
from .._models.suspects import find_leaks
from .._targets.survival_times import survival_array
from .._util.files import naming
from .._util.messages import listing, warn
from .arff import read_arff
from .arrays import read_mat, read_npz
from .bag_names import BagNames
from .beside import read_beside
from .c45 import read_c45
from .cells import open_h5ad, read_cells, read_samples
from .columns import Columns, Join
from .dataset import Dataset, without_unlabelled
from .folder import read_folder
from .label_table import read_labels
from .listing import list_files
from .suspects import warn_of_bookkeeping
from .svm import read_svm
from .tables import read_parts, read_table

TEXTS = {
    ".arff": read_arff,
    ".dat": read_arff,
    ".data": read_c45,
    ".names": read_c45,
    ".svm": read_svm,
}
COMPANIONS = {".arff": [".xml"], ".data": [".names"], ".names": [".data"]}  # read beside a file
KEYED = (".mat", *ANNDATA, *ARRAYS)
OTHERS = (*TEXTS, ".npz", *KEYED)


def read_dataset(source: Any, named: Columns, join: Join, dialect: Dialect) -> Dataset:
    """From a `Path` or an AnnData."""
    files: Mapping[str, Path] = {}
    if isinstance(source, Path) and (source := source.expanduser()).is_dir():
        files = list_files(source, join.paths)
    elif isinstance(source, Path) and kind_of(source) in FCS and source.exists():
        files = {stem_of(source): source}
    if files and not _are_parts(source, files, named, join, dialect):
        dataset = read_folder(files, join, named, dialect)
        on_disk = not dataset.columns
    else:
        if join.merge or join.client or (join.skip_unmatched and not join.tables):
            given = "merge" if join.merge else "client" if join.client else "skip_unmatched"
            raise ValueError(f"{given}= is for a folder with a file for each bag.")
        read = partial(_read_whole, source, files, join.key, dialect)
        on_disk = False
        dataset = read_beside(read, join, named, dialect) if join.tables else read(named)
    from_table = bool(dataset.columns)
    with naming(source, "a data set") if isinstance(source, Path) else nullcontext():
        dataset = without_unlabelled(_with_chosen_features(dataset, named), named)
    if dataset.y is not None and named.survival:
        time, event = dataset.y.T
        dataset = dataset._replace(y=survival_array(event, time), label_names=None)
    if dataset.y is not None and not on_disk:
        dataset = _without_leaks(dataset, named)
        if from_table:
            warn_of_bookkeeping(dataset.bags, dataset.features, named.features)
    return dataset


def _without_leaks(dataset: Dataset, named: Columns) -> Dataset:
    """Leave out the features that give the label away, unless a fitted model needs them."""
    names, bags = dataset.features, dataset.bags
    if dataset.y is None or named.n_features == bags.n_features:
        return dataset
    leaks = find_leaks(bags, dataset.y, single_instances=True)
    leaks = {j: fault for j, fault in leaks.items() if names[j] not in named.features}
    if not 0 < len(leaks) < len(names):  # with nothing else to learn from, a fit refuses them
        return dataset
    for j, fault in leaks.items():
        warn(f"Left out the feature {names[j]!r}, which {fault}: any accuracy would be too good.")
    kept = [j for j in range(len(names)) if j not in leaks]
    return _with_features(dataset, kept)._replace(leaks=[names[j] for j in leaks])


def _are_parts(
    folder: Path, files: Mapping[str, Path], named: Columns, join: Join, dialect: Dialect
) -> bool:
    """Whether the files are parts of one table, which has its own columns of bags or labels."""
    first = next(iter(files.values()))
    if kind_of(first) not in TABLES:
        return kind_of(first) in ANNDATA
    if kind_of(folder) in PARQUET or first.name.startswith(("part.", "part-")):  # Dask's, Spark's
        return kind_of(first) in PARQUET
    if not join.tables and (named.label or named.survival or named.about_bags):
        return True
    if not named.bag or join.id_pattern:
        return False
    with naming(first, "a table"):
        columns = table_of_one_bag(first, dialect)[0].columns
    if not all(guess(columns, [name]) for name in named.bag) or guess(named.ignore, named.bag):
        return False
    names = BagNames({name: name for name in files})
    table = read_labels(join, named, dialect, names) if join.tables else {}
    return len(named.bag) > 1 or not any(names.count_in(column) for _, column in table.items())


def _read_whole(
    source: Any, files: Mapping[str, Path], key: str | None, dialect: Dialect, named: Columns
) -> Dataset:
    """From a source that is read at once."""
    if not isinstance(source, Path):
        return read_cells(source, named, key)
    with naming(source, "a folder" if files else f"a {kind_of(source)} file"):
        if not files:
            return _read_file(source, kind_of(source), named, key, dialect)
        if kind_of(next(iter(files.values()))) in ANNDATA:
            return read_samples(files, named, key)
        return read_parts(files, named, dialect)


def _read_file(
    path: Path, suffix: str, named: Columns, key: str | None, dialect: Dialect
) -> Dataset:
    if path.stat().st_size == 0:
        raise ValueError("the file is empty.")
    if suffix not in TABLES + OTHERS:
        raise ValueError(f"fastmil reads folders, and {listing([*TABLES, *OTHERS], 30)} files.")
    if key and suffix not in KEYED:
        raise ValueError(f"key= is for {listing([*KEYED])} files.")
    if suffix in TABLES:
        return read_table(path, named, dialect)
    if suffix in ANNDATA:
        return read_cells(open_h5ad(path), named, key)
    if suffix == ".npz" and not (named.bag or named.coords):
        return read_npz(path, named)
    others = [named.weight, *named.about_bags, *named.survival, *named.coords]
    if (
        any(others)
        or len(named.bag) > 1
        or ((named.bag or named.label) and suffix not in (".arff", ".dat"))
    ):
        raise ValueError(
            "bag=, label=, group= and coords=, and all that names a column, are for tables and "
            "folders."
        )
    if suffix in ARRAYS:
        return Dataset(Bags.from_files([path], key=key, missing=named.missing), None)
    if suffix in TEXTS:
        return TEXTS[suffix](path, named, dialect)
    return read_mat(path, named, key)


def _with_chosen_features(dataset: Dataset, named: Columns) -> Dataset:
    if not (named.features or named.ignore) or dataset.columns:  # a table's reader has chosen
        return dataset
    names = dataset.features
    wanted = set(matching(names, named.features) if named.features else names)
    wanted -= set(matching(names, named.ignore))
    kept = [j for j, name in enumerate(names) if name in wanted]
    if not kept:
        raise ValueError("ignore= leaves no features.")
    return _with_features(dataset, kept)


def _with_features(dataset: Dataset, kept: list[int]) -> Dataset:
    bags = with_columns(dataset.bags, np.array(kept))
    if bags._in_memory and not bags.is_sparse:
        bags = loaded(bags)  # once, and not in every pass
    return dataset._replace(bags=bags, columns=[dataset.features[j] for j in kept])

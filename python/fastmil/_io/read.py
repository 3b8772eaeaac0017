"""`fastmil.read`: chooses the reader by the file's extension."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._bags import Bags
from .._formats.frames import as_list, find_column
from .._formats.sources import BINARY_SUFFIXES
from .._formats.text import PACKINGS, SPREADSHEETS, Dialect
from .._models.suspects import warn_of_suspects
from .._runtime.errors import naming
from .._runtime.messages import listing
from .._runtime.types import Array
from .._targets.survival import survival_array
from .arff import read_arff
from .arrays import read_mat, read_npz
from .c45 import read_c45
from .cells import read_cells, read_h5ad
from .columns import Columns
from .dataset import Dataset, without_unlabelled
from .folder import Join, read_folder
from .svm import read_svm
from .tables import PARQUET, read_table

TABLES = (".csv", ".tsv", ".tab", ".txt", *SPREADSHEETS, *PARQUET)
TEXTS = {
    ".arff": read_arff,
    ".dat": read_arff,
    ".data": read_c45,
    ".names": read_c45,
    ".svm": read_svm,
}
COMPANIONS = {".arff": [".xml"], ".data": [".names"], ".names": [".data"]}  # read beside a file
KEYED = (".mat", ".h5ad", *BINARY_SUFFIXES)
OTHERS = (*TEXTS, ".npz", *KEYED)


def read(
    path: Any,
    *,
    bag: str | int | None = None,
    label: str | int | list[str] | None = None,
    group: str | int | None = None,
    site: str | int | None = None,
    coords: list[str] | None = None,
    ignore: str | int | list[Any] | None = None,
    weight: str | int | None = None,
    covariates: str | list[str] | None = None,
    missing: str = "error",
    where: Mapping[Any, Any] | None = None,
    time: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    partial_labels: bool = False,
    labels: Any = None,
    merge: str | None = None,
    key: str | None = None,
    skip_unmatched: bool = False,
    client: Any = None,
    header: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> tuple[Bags, Array | None]:
    """Read bags and their labels from a file, or from a folder with one file a bag.

    A file may be a table (CSV, TSV, Excel, Parquet), `.h5ad`, ARFF, KEEL, C4.5, `.svm`, `.mat` or
    `.npz`. A folder holds `.h5`, `.npy`, `.pt` or `.csv` files, or a subfolder of them for each
    class; their features are read only when they are used. Bags without a label are left out, with
    a warning.

    Parameters
    ----------
    path : str, path or AnnData
        Of an AnnData, in memory or in a file, `obs_names` become `bags.instance_ids`.
    bag, label : column names, optional
        In the table, or in `labels`. Usual names such as "bag", "slide_id", "label" and "class"
        are found without them. A list of 0/1 columns gives a multi-label y, and one of other
        numbers a y for regression. Without a header, columns are numbered from 1, and are by
        default label, bag, features.
    group : column name, optional
        The patient or other unit that folds must keep together; it becomes `bags.groups`.
    site : column name, optional
        The hospital, scanner, plate or batch; it becomes `bags.sites`.
    coords : list of column names, optional
        Each instance's position in a table; it becomes `bags.coords`.
    ignore : column name or list, optional
        Features to leave out. Columns and features without names are numbered from 1.
    weight : column name, optional
        How much each instance counts in its bag; it becomes `bags.weights`. In a folder, a column
        or an array of each bag's file.
    covariates : column name or list, optional
        Facts about the whole bag, in the table or in `labels`; they become `bags.covariates`.
    missing : {"error", "skip"}, default="error"
        With "skip", an empty cell or NaN among the features means "not measured".
    where : dict from a column name to a list of values, optional
        Keep only the rows that have one of these values.
    time, event, censored : column names, optional
        For survival, in place of `label`: the time, and either the column in which 1 or true marks
        who had the event, or the one in which it marks who was censored.
    partial_labels : bool, default=False
        With several labels, keep a bag that has only some of them. The others are NaN in y.
    labels : path, data frame or mapping from id to label, or a list of tables, optional
        For a folder: joined to its files by their names, as text. A table of slides and one of
        patients are joined by the column that they share.
    merge : column name, optional
        For a folder: the files that share a value in this column of `labels` become one bag.
    key : str, optional
        The array of features in `.h5` and `.pt` files. By default "features", "feats",
        "embeddings" or the only one. Also a matrix in an `.h5ad` file's `obsm` or `layers`, or one
        of a `.mat` file's data sets.
    skip_unmatched : bool, default=False
        For a folder: warn of ids without a file and of empty files, instead of stopping.
    client : dask.distributed.Client, optional
        For a folder: its workers read the files, and keep them in memory.
    header : int, optional
        The line of a table's header, from 1, or 0 if it has none. By default it is found.
    sep, decimal : str, optional
        By default found from the first lines.
    encoding : str, default="utf-8-sig"
        UTF-8, with or without a byte order mark.

    Returns
    -------
    bags : Bags
    y : array, or None if there are no labels
        With `time`, a structured array of (event, time).
    """
    named = Columns(
        bag=bag,
        label=as_list(label),
        group=group,
        site=site,
        coords=as_list(coords),
        ignore=as_list(ignore),
        weight=weight,
        covariates=as_list(covariates),
        missing=missing,
        where={} if where is None else where,
        time=time,
        event=event,
        censored=censored,
        partial_labels=partial_labels,
    )
    join = Join(labels, merge, key, skip_unmatched, client)
    source = path if hasattr(path, "obs") else Path(path)
    return read_dataset(source, named, join, Dialect(sep, decimal, encoding, header))[:2]


def kind_of(path: Path) -> str:
    """The extension that chooses the reader, or "folder"."""
    if path.is_dir():
        return "folder"
    return (path.with_suffix("") if path.suffix.lower() in PACKINGS else path).suffix.lower()


def read_dataset(path: Any, named: Columns, join: Join, dialect: Dialect) -> Dataset:
    """From a `Path` or an AnnData."""
    if not isinstance(path, Path):
        if join.labels is not None or join.merge or join.client or join.skip_unmatched:
            raise ValueError("An AnnData takes its labels from obs, by label=.")
        dataset = _without(read_cells(path, named, join.key), named.ignore)
        on_disk, dataset = False, without_unlabelled(dataset, named.partial_labels)
    elif (kind := kind_of(path := path.expanduser())) == "folder":
        dataset = read_folder(path, join, named, dialect)
        on_disk = not dataset.columns
        dataset = without_unlabelled(_without(dataset, named.ignore), named.partial_labels)
    else:
        with naming(path, f"a {kind} file"):
            dataset = _without(_read_file(path, kind, named, join, dialect), named.ignore)
            on_disk, dataset = False, without_unlabelled(dataset, named.partial_labels)
    if dataset.y is not None and named.survival:
        time, event = dataset.y.T
        dataset = dataset._replace(y=survival_array(event, time), label_names=None)
    if dataset.y is not None and not on_disk:
        warn_of_suspects(dataset.bags, dataset.y, dataset.features)
    return dataset


def _read_file(path: Path, suffix: str, named: Columns, join: Join, dialect: Dialect) -> Dataset:
    if path.stat().st_size == 0:
        raise ValueError("the file is empty.")
    if suffix not in TABLES + OTHERS:
        raise ValueError(f"fastmil reads folders, and {listing([*TABLES, *OTHERS], 30)} files.")
    if join.labels is not None or join.merge or join.client:
        raise ValueError("labels=, merge= and client= are for a folder. A table takes label=.")
    if join.skip_unmatched or (join.key and suffix not in KEYED):
        raise ValueError(
            f"skip_unmatched= is for a folder, and key= for {listing([*KEYED])} files."
        )
    if suffix in TABLES:
        return read_table(path, named, dialect)
    if suffix == ".h5ad":
        return read_h5ad(path, named, join.key)
    if suffix == ".npz" and not (named.bag or named.coords):
        return read_npz(path, named)
    others = [named.weight, *named.about_bags, *named.survival, *named.coords]
    if any(others) or ((named.bag or named.label) and suffix not in (".arff", ".dat")):
        raise ValueError(
            "bag=, label=, group= and coords=, and all that names a column, are for tables and "
            "folders."
        )
    if suffix in BINARY_SUFFIXES:
        return Dataset(Bags.from_files([path], key=join.key, missing=named.missing), None)
    if suffix in TEXTS:
        return TEXTS[suffix](path, named, dialect)
    return read_mat(path, named, join.key)


def _without(dataset: Dataset, ignore: list[Any]) -> Dataset:
    if not ignore or dataset.columns:  # a table's reader has left them out already
        return dataset
    features = dataset.features
    unwanted = {find_column(features, name) for name in ignore}
    kept = {j: name for j, name in enumerate(features) if name not in unwanted}
    if not kept:
        raise ValueError("ignore= leaves no features.")
    bags = dataset.bags._with_columns(np.array(list(kept)))
    if bags._in_memory and not bags._sparse:
        bags = bags._loaded()  # once, and not in every pass
    return dataset._replace(bags=bags, columns=list(kept.values()))

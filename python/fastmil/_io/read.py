"""`fastmil.read`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._bags.bags import Bags
from .._formats.headings import as_list
from .._formats.text import Dialect
from .._util.types import Array
from .columns import Columns, Join
from .dispatch import read_dataset


def read(
    path: Any,
    *,
    bag: str | int | list[Any] | None = None,
    label: str | int | list[str] | None = None,
    group: str | int | None = None,
    site: str | int | None = None,
    coords: list[str] | None = None,
    features: str | int | list[Any] | None = None,
    ignore: str | int | list[Any] | None = None,
    weight: str | int | None = None,
    covariates: str | list[str] | None = None,
    missing: str = "error",
    where: Mapping[Any, Any] | None = None,
    time: str | list[str] | None = None,
    event: str | None = None,
    censored: str | None = None,
    partial_labels: bool = False,
    labels: Any = None,
    on: str | tuple[str, str] | None = None,
    id_pattern: str | None = None,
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
    `.npz`. A folder holds `.h5`, `.npy` or `.pt` files, whose features are read only when they are
    used, or tables, `.fcs` or `.h5ad` files; or a subfolder of them for each class. Bags without a
    label are left out, with a warning.

    Parameters
    ----------
    path : str, path or AnnData
        Of an AnnData, in memory or in a file, `obs_names` become `bags.instance_ids`.
    bag, label : column names, optional
        In the table, or in `labels`. Usual names such as "bag", "slide_id", "label" and "class"
        are found without them. A list of 0/1 columns gives a multi-label y, and one of other
        numbers a y for regression. Without a header, columns are numbered from 1, and are by
        default label, bag, features. A list of columns, such as plate and well, may name a bag.
    group : column name, optional
        The patient or other unit that folds must keep together; it becomes `bags.groups`.
    site : column name, optional
        The hospital, scanner, plate or batch; it becomes `bags.sites`.
    coords : list of column names, optional
        Each instance's position in a table; it becomes `bags.coords`.
    features, ignore : column names or patterns such as "Cells_*", optional
        The features to keep, and to leave out. Those without names are numbered from 1.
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
        who had the event, or the one in which it marks who was censored. Of a list of times, the
        first that is filled counts.
    partial_labels : bool, default=False
        With several labels, keep a bag that has only some of them. The others are NaN in y.
    labels : path, data frame or mapping from id to label, or a list of tables, optional
        Joined to the files' names or the bags' ids, as text. Tables with the same columns are
        stacked. A table of slides and one of patients are joined by the column that they share.
    on : column name or pair, optional
        The key of two tables of labels, or of a table of instances and one of labels.
    id_pattern : regular expression, optional
        The part of a file's name or a bag's id that `labels` knows, or its first group. Bags that
        share it are one group, unless `group` is given.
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
        bag=as_list(bag),
        label=as_list(label),
        group=group,
        site=site,
        coords=as_list(coords),
        features=as_list(features),
        ignore=as_list(ignore),
        weight=weight,
        covariates=as_list(covariates),
        missing=missing,
        where={} if where is None else where,
        time=as_list(time),
        event=event,
        censored=censored,
        partial_labels=partial_labels,
    )
    join = Join(labels, merge, key, skip_unmatched, client, as_list(on), id_pattern)
    source = path if hasattr(path, "obs") else Path(path)
    return read_dataset(source, named, join, Dialect(sep, decimal, encoding, header))[:2]

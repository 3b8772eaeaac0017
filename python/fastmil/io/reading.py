"""`fastmil.read`: chooses the reader, and has what it finds assembled."""

import inspect
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from .._bags.bags import Bags
from .._util.files import naming
from .._util.memory import counted_together
from .._util.messages import listing, warn
from .._util.types import Array
from .assembly import Dataset, assemble
from .contents import Contents
from .formats.anndata import read_anndata, read_h5ad, read_samples
from .formats.arff import read_arff
from .formats.c45 import read_c45
from .formats.frames import read_frame
from .formats.kinds import ANNDATA, ARRAYS, FCS, PARQUET, TABLES, kind_of, stem_of
from .formats.matlab import read_mat
from .formats.npz import read_npz
from .formats.svm import read_svm
from .formats.tables import is_part, read_parts, read_table, table_of_one_bag
from .headings import LABEL_NAMES, guess, without_roles
from .label_tables import read_tables
from .listing import classes_of, list_files
from .names import Names
from .options import ReadOptions, Request, as_list

__all__ = ["Dataset", "read", "read_dataset"]

READERS: dict[str, Callable[[Path, Request], Contents]] = {
    **{kind: read_table for kind in TABLES if kind not in FCS},
    ".arff": read_arff,
    ".dat": read_arff,
    ".data": read_c45,
    ".names": read_c45,
    ".svm": read_svm,
    ".npz": read_npz,
    ".mat": read_mat,
    ".h5ad": read_h5ad,
}
COMPANIONS = {".arff": [".xml"], ".data": [".names"], ".names": [".data"]}  # read beside a file
KEYED = (".mat", *ANNDATA, *ARRAYS)


def read(path: Any, **options: Any) -> tuple[Bags, Array | None]:
    """Read bags and their labels from a file, a folder or a data frame.

    A file may be a table (CSV, TSV, Excel, Parquet), `.h5ad`, ARFF, KEEL, C4.5, `.svm`, `.mat` or
    `.npz`. A folder holds `.h5`, `.npy` or `.pt` files, whose features are read only when they are
    used, or tables, `.fcs` or `.h5ad` files; or a subfolder of them for each class. Bags without a
    label are left out, with a warning.

    Parameters
    ----------
    path : str, path, pandas or polars data frame, or AnnData
        A frame has a row an instance, and is read as the same table in a file would be.
        Of an AnnData, in memory or in a file, `obs_names` become `bags.instance_ids`.
    bag, label : column names, optional
        In the table, or in `labels`. Usual names such as "bag", "slide_id", "label" and "class"
        are found without them. A list of 0/1 columns, or a pattern, gives a multi-label y, and one
        of other numbers a y for regression. Without a header, columns are numbered from 1, and are
        by default label, bag, features. A list of columns, such as plate and well, may name a bag.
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
    return read_dataset(path, Request(**vars(ReadOptions(**options))))[:2]


read.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        inspect.Parameter("path", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *(
            inspect.Parameter(
                option.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if option.default_factory is list else option.default,
            )
            for option in fields(ReadOptions)
        ),
    ]
)


def read_dataset(source: Any, request: Request) -> Dataset:
    """Read as `read` does, and return all that is known of the data.

    Parameters
    ----------
    source : path, data frame or AnnData
    request : Request
    """
    source = Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
    is_path = isinstance(source, Path)
    kind = is_path and ("a folder" if source.is_dir() else f"a {kind_of(source)} file")
    with counted_together(), naming(source, kind) if is_path else nullcontext():  # type: ignore[arg-type]
        contents = _contents(source, request)
        if not contents.files and (request.merge or request.client):
            given = "merge" if request.merge else "client"
            raise ValueError(f"{given}= is for a folder with a file for each bag.")
        try:
            return assemble(contents, request)
        except ValueError as error:
            if not contents.advice:
                raise
            raise type(error)(f"{error} {contents.advice}") from None


def bags_from_frame(frame: Any, bag: Any, **roles: Any) -> Bags:
    """Do what `Bags.from_frame` says."""
    request = Request(bag=bag if isinstance(bag, list) else [bag], labelled=False, **roles)
    contents = read_frame(frame)
    free = [
        name for name in without_roles(contents.frame.columns, request) if name not in request.bag
    ]
    contents.roles["label"] = guess(free, LABEL_NAMES)
    for name in contents.roles["label"]:
        warn(f"Left out the column {name!r}, which is named as a label is.")
    return assemble(contents, request).bags


def _contents(source: Any, request: Request) -> Contents:
    if not isinstance(source, Path):
        return read_anndata(source, request) if hasattr(source, "obs") else read_frame(source)
    if source.is_dir():
        return _folder(source, list_files(source, request.label_files), request)
    if source.stat().st_size == 0:
        raise ValueError("the file is empty.")
    if request.key and kind_of(source) not in KEYED:
        raise ValueError(f"key= is for {listing([*KEYED])} files.")
    if kind_of(source) in ARRAYS + FCS:
        return _folder(source.parent, {stem_of(source): source}, request)
    if kind_of(source) not in READERS:
        raise ValueError(
            f"fastmil reads folders, and {listing([*READERS, *ARRAYS, *FCS], 30)} files."
        )
    return READERS[kind_of(source)](source, request)


def _folder(folder: Path, files: dict[str, Path], request: Request) -> Contents:
    first, classes = next(iter(files.values())), classes_of(folder, files.values())
    if kind_of(first) in ANNDATA:
        return read_samples(files, classes, request)
    if kind_of(first) in TABLES and _are_parts(folder, files, request):
        return read_parts(folder, files, classes, request)
    named = [*request.outcome, *request.about_bags, *as_list(request.merge)]
    if named and not request.labels:
        advice = "" if request.labelled else " A table of the ids and those columns will do."
        raise ValueError(
            f"{listing(named)} must be columns of labels=, which is not given.{advice}"
        )
    frame = pd.DataFrame({"label": classes} if classes else {}, index=range(len(files)))
    return Contents(frame, files=files)


def _are_parts(folder: Path, files: dict[str, Path], request: Request) -> bool:
    """Tell whether tables are the parts of one, which has its own columns of bags or labels."""
    first = next(iter(files.values()))
    if kind_of(folder) in PARQUET or is_part(first.relative_to(folder)):
        return True
    if not request.labels and (request.outcome or request.about_bags):
        return True
    if request.merge or not (request.bag or request.about_bags):
        return False
    headings, names = table_of_one_bag(first, request).columns, Names(files)
    of_rows = [name for name in request.about_bags if guess(headings, [name])]
    has_bag = request.bag and all(guess(headings, [name]) for name in request.bag)
    has_bag = has_bag and not (request.id_pattern or guess(request.ignore, request.bag))
    table = (
        read_tables(request, names) if request.labels and (of_rows or has_bag) else pd.DataFrame()
    )
    if any(not guess(table.columns, [name]) for name in of_rows):
        return True
    names_files = any(names.count_in(cells) for _, cells in table.items())
    return bool(has_bag) and (len(request.bag) > 1 or not names_files)

"""Whole data sets in MATLAB's and numpy's files."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, matfile_version

from .._bags import Bags
from .._runtime.memory import physical_memory
from .._runtime.messages import listing
from .._runtime.types import Array
from .._stores.convert import to_matrix
from .dataset import Dataset, from_rows, labels_of_rows


def read_npz(path: Path) -> Dataset:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > physical_memory():
            raise ValueError(f"it unpacks to {size:,} bytes, more than this machine's memory.")
    with np.load(path) as data:
        if not {"X", "offsets"} <= set(data):
            raise ValueError(f"it needs the arrays X and offsets, but has {listing(list(data))}.")
        bags = Bags.from_offsets(data["X"], data["offsets"], ids=data.get("ids"))
        y = data.get("y")
    if y is not None and y.shape[:1] != (len(bags),):
        raise ValueError(f"y has shape {y.shape}, but there are {len(bags)} bags.")
    return Dataset(bags, y)


def read_mat(path: Path, labelled: bool) -> Dataset:
    if matfile_version(str(path))[0] == 2:
        raise ValueError("it is a version 7.3 file. In MATLAB, save it with the option '-v7'.")
    variables = {name: v for name, v in loadmat(str(path)).items() if not name.startswith("__")}
    if {"features", "bag_ids"} <= set(variables):  # Andrews'
        labels = _vector(variables["labels"]) if labelled and "labels" in variables else None
        return from_rows(variables["features"], _vector(variables["bag_ids"]), labels)
    for value in variables.values():
        if isinstance(value, MatlabOpaque):
            raise ValueError(
                "it holds a MATLAB class object, which only MATLAB can open. There, save its "
                "contents as the plain arrays features, bag_ids and labels."
            )
        if {"data", "nlab", "ident"} <= set(value.dtype.names or ()):
            return _prtools(value.flat[0], labelled)
        if value.dtype == object and value.size > 1:
            return _cells(value, variables, labelled)
    raise ValueError(
        "it holds neither features with bag_ids, a cell array of bags nor a PRTools data set, "
        f"but {listing(list(variables))}."
    )


def _vector(values: Any) -> Array:
    """Numbers, text or cells of text as a flat array; whole numbers as integers."""
    flat = np.ravel(to_matrix(values, "a sparse vector") if sparse.issparse(values) else values)
    flat = np.array([np.ravel(cell)[0] for cell in flat]) if flat.dtype == object else flat
    if flat.dtype.kind == "U":
        return np.char.strip(flat)
    return flat.astype(np.int64) if (np.abs(flat) < 2**53).all() and (flat % 1 == 0).all() else flat


def _prtools(data: Any, labelled: bool) -> Dataset:
    names, numbers = data["lablist"], _vector(data["nlab"])
    names = _vector(names.flat[0] if names.dtype == object else names)
    if set(names.tolist()) == {"negative", "positive"}:  # the toolbox's words for 0 and 1
        names = (names == "positive").astype(int)
    if "milbag" not in (data["ident"].dtype.names or ()):
        raise ValueError("its PRTools data set has no ident.milbag to tell the bags.")
    labels = np.array(["", *names.tolist()])[numbers] if labelled else None  # 0 is no label
    return from_rows(data["data"], _vector(data["ident"]["milbag"].flat[0]), labels)


def _cells(cells: Array, variables: dict[str, Any], labelled: bool) -> Dataset:
    """Rows of a bag and its label, or a vector of bags with the labels in another variable."""
    if cells.shape[1] == 2 and cells[0, 1].size == 1:
        matrices, labels = list(cells[:, 0]), [cells[:, 1]]
    else:
        matrices = list(cells.flat)
        labels = [
            v for v in variables.values() if v is not cells and sorted(v.shape) == [1, cells.size]
        ]
    labels = labels if labelled else []
    if len(labels) > 1:
        raise ValueError("several of its variables could be the labels. Save it with only one.")
    heights, widths = ({matrix.shape[axis] for matrix in matrices} for axis in (0, 1))
    bags = Bags([m.T for m in matrices] if len(heights) == 1 < len(widths) else matrices)
    numbers = np.arange(len(bags))
    return Dataset(bags, labels_of_rows(_vector(labels[0]), numbers, numbers) if labels else None)

"""Whole data sets in MATLAB's files."""

import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, matfile_version

from ..._bags.bags import Bags
from ..._bags.convert import to_dense
from ..._util.memory import check_growth
from ..._util.messages import ignoring, listing, warn
from ..._util.types import Array
from ..contents import Contents
from ..labels import as_integers_if_whole
from ..options import Request

MAT_HEADER, MAT_COMPRESSED = 128, 15  # bytes, and the type of a compressed variable


def read_mat(path: Path, request: Request) -> Contents:
    key = request.key
    if matfile_version(str(path))[0] == 2:
        raise ValueError("it is a version 7.3 file. In MATLAB, save it with the option '-v7'.")
    _check_unpacked(path)
    with ignoring("(?s).*spmatrix", DeprecationWarning):  # either kind of sparse matrix will do
        contents = loadmat(str(path))
    variables = {name: value for name, value in contents.items() if not name.startswith("__")}
    sets = [name for name, value in variables.items() if _is_data_set(value)]
    if key is not None and key not in sets:
        raise ValueError(
            f"key= names no data set; the file has {listing(sets) or 'none to choose'}."
        )
    if key is None and {"features", "bag_ids"} <= set(variables):  # Andrews'
        labels = _vector(variables["labels"]) if "labels" in variables else None
        return Contents.of_rows(variables["features"], _vector(variables["bag_ids"]), labels)
    if sets:
        if key is None and len(sets) > 1:
            warn(f"Of the data sets {listing(sets)}, only the first is read. Choose with key=.")
        value = variables[key or sets[0]]
        if isinstance(value, MatlabOpaque):
            raise ValueError(
                "it holds a MATLAB class object, which only MATLAB can open. There, save its "
                "contents as the plain arrays features, bag_ids and labels."
            )
        if value.dtype.names:
            return _prtools(value.flat[0])
        return _cells(value, variables, request)
    raise ValueError(
        "it holds neither features with bag_ids, a cell array of bags nor a PRTools data set, "
        f"but {listing(list(variables))}."
    )


def _check_unpacked(path: Path) -> None:
    """Count the bytes of the compressed variables, without keeping them."""
    total, size = 0, path.stat().st_size
    with path.open("rb") as file:
        order: Any = {b"IM": "little", b"MI": "big"}.get(file.read(MAT_HEADER)[-2:])
        while order and len(tag := file.read(8)) == 8:
            end = file.tell() + int.from_bytes(tag[4:], order)
            unpacker = zlib.decompressobj()
            while int.from_bytes(tag[:4], order) == MAT_COMPRESSED and not unpacker.eof:
                if not (packed := file.read(1 << 14)):
                    break
                total += len(unpacker.decompress(packed))
                check_growth(total, size, "it unpacks to over")
            file.seek(end)


def _is_data_set(value: Any) -> bool:
    if isinstance(value, MatlabOpaque) or {"data", "nlab", "ident"} <= set(value.dtype.names or ()):
        return True
    if value.dtype != object or value.size < 2:
        return False
    return any(cell.dtype.kind in "biuf" and math.prod(cell.shape) > 1 for cell in value.flat)


def _vector(values: Any) -> Array:
    """Return numbers, text or cells of text as a flat array, with whole numbers as integers."""
    flat = np.ravel(to_dense(values) if sparse.issparse(values) else values)
    flat = np.array([np.ravel(cell)[0] for cell in flat]) if flat.dtype == object else flat
    if flat.dtype.kind == "U":
        return np.char.strip(flat)
    return as_integers_if_whole(flat)


def _prtools(data: Any) -> Contents:
    names, numbers = data["lablist"], _vector(data["nlab"])
    names = _vector(names.flat[0] if names.dtype == object else names)
    if set(names.tolist()) == {"negative", "positive"}:  # the toolbox's words for 0 and 1
        names = (names == "positive").astype(int)
    if "milbag" not in (data["ident"].dtype.names or ()):
        raise ValueError("its PRTools data set has no ident.milbag to tell the bags.")
    labels = np.array(["", *names.tolist()])[numbers]  # 0 is no label
    return Contents.of_rows(data["data"], _vector(data["ident"]["milbag"].flat[0]), labels)


def _cells(cells: Array, variables: dict[str, Any], request: Request) -> Contents:
    """Read rows of a bag and its label, or a vector of bags with the labels in another variable."""
    if cells.shape[1] == 2 and cells[0, 1].size == 1:
        matrices, labels = list(cells[:, 0]), [cells[:, 1]]
    else:
        matrices = list(cells.flat)
        labels = [
            v for v in variables.values() if v is not cells and sorted(v.shape) == [1, cells.size]
        ]
    labels = labels if request.labelled else []
    if len(labels) > 1:
        raise ValueError("several of its variables could be the labels. Save it with only one.")
    heights = {matrix.shape[0] for matrix in matrices}
    widths = {matrix.shape[1] for matrix in matrices}
    if len(heights) == 1 and len(widths) > 1:  # an instance is a column
        matrices = [matrix.T for matrix in matrices]
    bags = Bags(matrices, missing=request.missing)
    return Contents.of_bags(bags, {"label": _vector(labels[0])} if labels else {})

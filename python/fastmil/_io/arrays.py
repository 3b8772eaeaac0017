"""Whole data sets in MATLAB's and numpy's files."""

import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, matfile_version

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._formats.headings import find_column
from .._util.memory import check_growth, check_zip
from .._util.messages import ignoring, listing, warn
from .._util.optional import need
from .._util.types import Array
from .._util.values import one_a_bag
from .cohort import chosen_rows, with_table
from .columns import Columns
from .dataset import Dataset, from_rows
from .labels import as_integers_if_whole, labels_of_rows

MAT_HEADER, MAT_COMPRESSED = 128, 15  # bytes, and the type of a compressed variable
CSR = ("data", "indices", "indptr", "shape")  # in place of X, as SciPy saves a sparse matrix


def read_npz(path: Path, named: Columns) -> Dataset:
    """Any array with a value for each bag may be named like a table's column."""
    check_zip(path)
    with np.load(path) as data:
        if "offsets" not in data or not ("X" in data or set(CSR) <= set(data)):
            raise ValueError(f"it needs the arrays X and offsets, but has {listing(list(data))}.")
        description = {name: data.get(name) for name in ("ids", "groups", "sites", "feature_names")}
        covariates = data.get("covariates")
        names = data.get("covariate_names")
        if covariates is not None and names is not None:
            covariates = dict(zip(names.tolist(), covariates.T, strict=True))
        if "X" in data:
            X = data["X"]
        else:
            X = sparse.csr_array(tuple(data[name] for name in CSR[:3]), tuple(data["shape"]))
        weight_name = find_column(data, named.weight) if named.weight else "instance_weight"
        bags = Bags.from_offsets(
            X,
            data["offsets"],
            weights=data.get(weight_name),
            covariates=covariates,
            missing=named.missing,
            **description,
        )
        y = data.get("y")
        labels = [find_column(data, name) for name in named.survival or named.label]
        if names := [*labels, *(find_column(data, name) for name in named.about_bags)]:
            if not labels and y is not None:
                labels = ["y"]
            arrays = {name: data[name] for name in [*names, *labels]}
            return _with_arrays(bags, arrays, labels, named)
    if y is not None and y.shape[:1] != (len(bags),):
        raise ValueError(f"y has shape {y.shape}, but there are {len(bags)} bags.")
    blank = y is not None and y.dtype.kind == "f" and np.isnan(y).any()
    return Dataset(bags, np.ma.masked_invalid(y) if blank else y)


def _with_arrays(
    bags: Bags, arrays: dict[str, Array], labels: list[str], named: Columns
) -> Dataset:
    columns = {name: one_a_bag(values, len(bags), name) for name, values in arrays.items()}
    frame = need("pandas", "Naming an .npz file's arrays").DataFrame(columns)
    ids = np.arange(len(bags)) if bags.ids is None else bags.ids
    kept, left_out = chosen_rows(frame, named, ids)
    dataset = with_table(bags[kept], frame[kept], labels, np.arange(kept.sum()), named)
    return dataset._replace(left_out=left_out)


def read_mat(path: Path, named: Columns, key: str | None) -> Dataset:
    labelled = not named.predicting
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
        labels = _vector(variables["labels"]) if labelled and "labels" in variables else None
        return from_rows(
            variables["features"], _vector(variables["bag_ids"]), labels, named.missing
        )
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
            return _prtools(value.flat[0], named)
        return _cells(value, variables, named)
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
    """Numbers, text or cells of text as a flat array; whole numbers as integers."""
    flat = np.ravel(to_dense(values) if sparse.issparse(values) else values)
    flat = np.array([np.ravel(cell)[0] for cell in flat]) if flat.dtype == object else flat
    if flat.dtype.kind == "U":
        return np.char.strip(flat)
    return as_integers_if_whole(flat)


def _prtools(data: Any, named: Columns) -> Dataset:
    names, numbers = data["lablist"], _vector(data["nlab"])
    names = _vector(names.flat[0] if names.dtype == object else names)
    if set(names.tolist()) == {"negative", "positive"}:  # the toolbox's words for 0 and 1
        names = (names == "positive").astype(int)
    if "milbag" not in (data["ident"].dtype.names or ()):
        raise ValueError("its PRTools data set has no ident.milbag to tell the bags.")
    labels = None
    if not named.predicting:
        labels = np.array(["", *names.tolist()])[numbers]  # 0 is no label
    return from_rows(data["data"], _vector(data["ident"]["milbag"].flat[0]), labels, named.missing)


def _cells(cells: Array, variables: dict[str, Any], named: Columns) -> Dataset:
    """Rows of a bag and its label, or a vector of bags with the labels in another variable."""
    if cells.shape[1] == 2 and cells[0, 1].size == 1:
        matrices, labels = list(cells[:, 0]), [cells[:, 1]]
    else:
        matrices = list(cells.flat)
        labels = [
            v for v in variables.values() if v is not cells and sorted(v.shape) == [1, cells.size]
        ]
    labels = [] if named.predicting else labels
    if len(labels) > 1:
        raise ValueError("several of its variables could be the labels. Save it with only one.")
    heights = {matrix.shape[0] for matrix in matrices}
    widths = {matrix.shape[1] for matrix in matrices}
    if len(heights) == 1 and len(widths) > 1:  # an instance is a column
        matrices = [matrix.T for matrix in matrices]
    bags = Bags(matrices, missing=named.missing)
    numbers = np.arange(len(bags))
    return Dataset(bags, labels_of_rows(_vector(labels[0]), numbers, numbers) if labels else None)

"""Turns what users hold into one float array, or says what is wrong with it and where."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from .. import _gather
from .._runtime.memory import check_growth
from .._runtime.messages import listing, name_bag
from .._runtime.types import Array, Floats, Indices, Matrix

MAX_FEATURES = 1 << 22  # of sparse input: a model holds several numbers for each
SPARSE_VALUE_BYTES = 12
SPARSE_SHARE = 0.25  # of the values: where more are stored, dense arrays are faster and as small
SKIP_ADVICE = 'If it means "not measured", give missing="skip".'


def float_type(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """Floats keep their width. Integers get the narrower of float32 and float64 that is exact."""
    floats = [t if t.kind == "f" else np.promote_types(t, np.float32) for t in dtypes]
    return np.dtype(f"f{min(8, max(t.itemsize for t in floats))}")


def column_names(table: Any) -> list[str] | None:
    """A data frame's column names, if they are all text."""
    names = list(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def to_matrix(values: Any, name: str) -> Matrix:
    """A 2-D array of real numbers, in whatever type and order they come. Sparse ones become CSR."""
    if sparse.issparse(values):
        if values.ndim == 2 and values.dtype.kind in "biuf":
            return _to_csr(values, name)
        values = to_dense(values)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Fill them in or drop their rows.")
    try:
        matrix = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal length.") from error
    if matrix.ndim != 2:
        if matrix.size == 0:
            raise ValueError(f"{name} is empty: a bag needs at least one instance.")
        raise ValueError(
            f"{name} must be 2-D, instances × features, but has shape {matrix.shape}. "
            "Write a single instance as [[x1, x2, ...]]; "
            "for one table of all instances, use Bags.from_ids(X, bag_ids)."
        )
    if matrix.dtype.kind in "biuf":
        return matrix
    if matrix.dtype.kind not in "OUS":
        raise ValueError(f"{name} holds {matrix.dtype} values, but features are real numbers.")
    numbers = np.empty(matrix.shape)
    for j, label in enumerate(column_names(values) or range(matrix.shape[1])):
        try:
            numbers[:, j] = matrix[:, j]
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}, column {label!r}, is not numeric: {error}") from None
    return numbers


def _to_csr(values: Any, name: str) -> Matrix:
    if values.shape[1] > MAX_FEATURES:
        raise ValueError(
            f"{name} has {values.shape[1]:,} features, but the limit for sparse ones is "
            f"{MAX_FEATURES:,}."
        )
    try:
        if hasattr(values, "check_format"):
            values.check_format()  # the core trusts the indices
    except ValueError as error:
        raise ValueError(f"{name} is no valid sparse matrix: {error}.") from None
    return sparse.csr_array(values)


def to_dense(matrix: Matrix) -> Array:
    if not sparse.issparse(matrix):
        return np.asarray(matrix)
    what = f"This needs {matrix.shape[0]:,} sparse instances made dense. They would take"
    check_growth(
        matrix.dtype.itemsize * math.prod(matrix.shape), SPARSE_VALUE_BYTES * matrix.nnz, what
    )
    return np.asarray(matrix.toarray())


def to_floats(matrix: Matrix) -> Matrix:
    """The matrix as the core reads it; no copy if it already is."""
    if sparse.issparse(matrix):
        if matrix.nnz >= SPARSE_SHARE * math.prod(matrix.shape):
            return to_floats(to_dense(matrix))
        dtype = float_type([matrix.dtype, np.dtype(np.float32)])
        if (
            matrix.dtype != dtype
            or not matrix.has_canonical_format
            or not matrix.data.flags.c_contiguous
        ):
            matrix = matrix.astype(dtype)
            matrix.sum_duplicates()
        return matrix
    return np.require(matrix, float_type([matrix.dtype]), ["C", "A", "E"])


def gather(bags: list[Any], ids: Array | None) -> tuple[Matrix, Indices, list[str] | None]:
    """Join bags into one array. Returns it, the bags' sizes and any feature names."""
    if not bags:
        raise ValueError("There are no bags: the list is empty.")
    if is_text(bags[0]):
        return _gather_texts(bags, ids)
    if any(map(sparse.issparse, bags[:1] + bags[-1:])):
        matrices = [to_matrix(bag, name_bag(b, ids)) for b, bag in enumerate(bags)]
        sizes, widths = np.array([matrix.shape for matrix in matrices]).T.copy()
        _check_shapes(sizes, widths, ids)
        rows = sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], "csr")
        return to_floats(sparse.csr_array(rows)), sizes, None
    names = column_names(bags[0])

    def convert(bag: Any, position: int) -> Array:
        name = name_bag(position, ids)
        matrix = to_dense(to_matrix(bag, name))
        own = column_names(bag)
        if own and names and own != names and len(own) <= len(names):  # more is an error below
            return matrix[:, match_columns(own, names, name)]
        return matrix

    sizes, widths, dtypes = _gather.survey(bags, convert)
    _check_shapes(sizes, widths, ids)
    X = np.empty((sizes.sum(), widths[0]), float_type(dtypes))
    _gather.join(bags, X)
    return X, sizes, names


def _check_shapes(sizes: Indices, widths: Indices, ids: Array | None) -> None:
    check_sizes(sizes, ids)
    if (odd := np.flatnonzero(widths != widths[0])).size:
        raise ValueError(
            f"{name_bag(odd[0], ids)} has {widths[odd[0]]} features, "
            f"but {name_bag(0, ids)} has {widths[0]}."
        )


def is_text(bag: Any) -> bool:
    """Whether a bag is a list of strings, such as the sentences of a review."""
    flat = isinstance(bag, list | tuple) or getattr(bag, "ndim", None) == 1
    return flat and len(bag) > 0 and all(isinstance(item, str) for item in bag)


def _gather_texts(bags: list[Any], ids: Array | None) -> tuple[Array, Indices, None]:
    """Each text is an instance of one feature."""
    for b, bag in enumerate(bags):
        if not is_text(bag):
            raise ValueError(
                f"{name_bag(b, ids)} must be a list of one or more strings, as the first bag is."
            )
    texts = np.fromiter(chain.from_iterable(bags), object)
    return texts[:, None], np.array(list(map(len, bags))), None


def match_columns(have: list[str], want: list[str], name: str) -> Indices:
    """Where each wanted column is. Other columns are left out only if none is missing."""
    places = {column: j for j, column in enumerate(have)}
    if missing := [column for column in want if column not in places]:
        raise ValueError(f"{name} lacks the feature columns {listing(missing)}.")
    if len(places) < len(have):
        raise ValueError(f"{name} has columns that share a name, so they cannot be matched.")
    return np.array([places[column] for column in want])


def check_sizes(sizes: Indices, ids: Array | None) -> None:
    if len(sizes) == 0:
        raise ValueError("There are no bags.")
    if (empty := np.flatnonzero(sizes == 0)).size:
        raise ValueError(f"{name_bag(empty[0], ids)} is empty: a bag needs at least one instance.")


def all_usable(X: Floats, missing: str) -> bool:
    """Whether a C-contiguous array is free of infinity, and of NaN unless that is skipped."""
    return _gather.all_finite(X) or (missing == "skip" and not np.isinf(X).any())


def not_finite(
    bag: Floats,
    name: str,
    names: list[str] | None,
    missing: str = "error",
    advice: str = SKIP_ADVICE,
) -> ValueError:
    """The error for a bag that is not `all_usable`. The advice is for NaN."""
    unusable = np.isinf(bag) if missing == "skip" else ~np.isfinite(bag)
    row, column = np.argwhere(unusable)[0].tolist()
    where = f"in row {row}, column {column}" + (f" ({names[column]!r})" if names else "")
    if np.isnan(bag[row, column]):
        return ValueError(f"{name} has NaN (a missing value) {where}. {advice}")
    return ValueError(f"{name} has infinity {where}. Correct it or drop the row.")

"""Turns what users hold into one float array, or says what is wrong with it and where."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import _gather
from .._util.memory import check_growth
from .._util.messages import listing, name_bag
from .._util.types import Array, Floats, Indices, Matrix

MAX_FEATURES = 1 << 22  # of sparse input: a model holds several numbers for each
SPARSE_VALUE_BYTES = 12
SPARSE_SHARE = 0.25  # of the values: where more are stored, dense arrays are faster and as small
SKIP_ADVICE = 'If it means "not measured", give missing="skip".'


class Stacked(NamedTuple):
    """Bags that lie one below the other in one array."""

    X: Matrix
    sizes: Indices
    feature_names: list[str] | None


def float_type(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """Return the type to hold these in: the widest float, or one that holds the integers."""
    floats = [t if t.kind == "f" else np.promote_types(t, np.float32) for t in dtypes]
    return np.dtype(f"f{min(8, max(t.itemsize for t in floats))}")


def column_names(table: Any) -> list[str] | None:
    """Return a data frame's column names, if they are all text."""
    names = list(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def without_torch(values: Any) -> Any:
    """Return a tensor as an array, also if it is bfloat16 or needs a gradient."""
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()


def to_matrix(values: Any, name: str) -> Matrix:
    """Return a 2-D array of real numbers in their own type and order, or a CSR array."""
    if sparse.issparse(values):
        if values.ndim == 2 and values.dtype.kind in "biuf":
            return _to_csr(values, name)
        values = to_dense(values)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Fill them in or drop their rows.")
    try:
        matrix = np.asarray(without_torch(values))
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
    """Return the matrix as the core reads it, without a copy if it already is so."""
    if not sparse.issparse(matrix):
        return np.require(matrix, float_type([matrix.dtype]), ["C", "A", "E"])
    if matrix.nnz >= SPARSE_SHARE * math.prod(matrix.shape):
        return to_floats(to_dense(matrix))
    dtype = float_type([matrix.dtype, np.dtype(np.float32)])
    is_tidy = matrix.has_canonical_format and matrix.data.flags.c_contiguous
    if matrix.dtype != dtype or not is_tidy:
        matrix = matrix.astype(dtype)
        matrix.sum_duplicates()
    return matrix


def gather(bags: Any, ids: Array | None) -> Stacked:
    """Join bags, in any form that `Bags` takes, into one array."""
    if getattr(bags, "ndim", None) == 3:
        n, size, d = bags.shape
        X = to_matrix(np.asanyarray(without_torch(bags)).reshape(n * size, d), "The 3-D array")
        bags = Stacked(to_floats(X), np.full(n, size), None)
    if isinstance(bags, Stacked):
        _check_sizes(bags.sizes, ids)
        return bags
    if getattr(bags, "ndim", None) == 2 or sparse.issparse(bags):
        raise ValueError(
            f"Got one 2-D table of shape {bags.shape}, which does not say which rows form a bag. "
            "Use fastmil.Bags.from_ids(X, bag_ids), or pass a list with one 2-D array a bag."
        )
    if isinstance(bags, str | bytes | Mapping) or not isinstance(bags, Iterable):
        raise TypeError(
            f"Bags must be a list of 2-D arrays, a 3-D array or Bags, not {type(bags).__name__}."
        )
    if not (bags := list(bags)):
        raise ValueError("There are no bags: the list is empty.")
    if _is_text(bags[0]):
        return _gather_texts(bags, ids)
    if sparse.issparse(bags[0]) or sparse.issparse(bags[-1]):
        return _gather_sparse(bags, ids)
    return _gather_dense(bags, ids)


def _gather_dense(bags: list[Any], ids: Array | None) -> Stacked:
    first_names = column_names(bags[0])

    def convert(bag: Any, position: int) -> Array:
        title, names = name_bag(position, ids), column_names(bag)
        matrix = to_dense(to_matrix(bag, title))
        # A bag of more columns than the first gets the error for its width.
        if names and first_names and names != first_names and len(names) <= len(first_names):
            return matrix[:, match_columns(names, first_names, title)]
        return matrix

    sizes, widths, dtypes = _gather.survey(bags, convert)
    _check_shapes(sizes, widths, ids)
    X = np.empty((sizes.sum(), widths[0]), float_type(dtypes))
    _gather.join(bags, X)
    return Stacked(X, sizes, first_names)


def _gather_sparse(bags: list[Any], ids: Array | None) -> Stacked:
    matrices = [to_matrix(bag, name_bag(b, ids)) for b, bag in enumerate(bags)]
    sizes, widths = np.array([matrix.shape for matrix in matrices]).T.copy()
    _check_shapes(sizes, widths, ids)
    rows = sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], "csr")
    return Stacked(to_floats(sparse.csr_array(rows)), sizes, None)


def _gather_texts(bags: list[Any], ids: Array | None) -> Stacked:
    """Make each text an instance of one feature."""
    for b, bag in enumerate(bags):
        if not _is_text(bag):
            raise ValueError(
                f"{name_bag(b, ids)} must be a list of one or more strings, as the first bag is."
            )
    texts = np.fromiter(chain.from_iterable(bags), object)
    return Stacked(texts[:, None], np.array(list(map(len, bags))), None)


def _is_text(bag: Any) -> bool:
    """Tell whether a bag is a list of strings, such as the sentences of a review."""
    flat = isinstance(bag, list | tuple) or getattr(bag, "ndim", None) == 1
    return flat and len(bag) > 0 and all(isinstance(item, str) for item in bag)


def _check_shapes(sizes: Indices, widths: Indices, ids: Array | None) -> None:
    _check_sizes(sizes, ids)
    if (odd := np.flatnonzero(widths != widths[0])).size:
        raise ValueError(
            f"{name_bag(odd[0], ids)} has {widths[odd[0]]} features, "
            f"but {name_bag(0, ids)} has {widths[0]}."
        )


def _check_sizes(sizes: Indices, ids: Array | None) -> None:
    if len(sizes) == 0:
        raise ValueError("There are no bags.")
    if (empty := np.flatnonzero(sizes == 0)).size:
        raise ValueError(f"{name_bag(empty[0], ids)} is empty: a bag needs at least one instance.")


def sizes_between(offsets: ArrayLike, n_rows: int) -> Indices:
    """Return the sizes of the bags that start at the offsets."""
    offsets = np.asarray(offsets)
    if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or len(offsets) < 2:
        raise ValueError("offsets must be a 1-D array of integers, one more than the bags.")
    if offsets[0] != 0 or offsets[-1] != n_rows:
        raise ValueError(
            f"offsets must run from 0 to the {n_rows} rows of X, "
            f"but run from {offsets[0]} to {offsets[-1]}."
        )
    sizes = np.asarray(np.diff(offsets.astype(np.int64)), np.int64)
    if (sizes < 0).any():
        raise ValueError(f"offsets must rise, but fall at bag {np.argmax(sizes < 0)}.")
    return sizes


def match_columns(have: list[str], want: list[str], name: str) -> Indices:
    """Return where each wanted column is. Others are left out only if none is missing."""
    places = {column: j for j, column in enumerate(have)}
    if missing := [column for column in want if column not in places]:
        raise ValueError(f"{name} lacks the feature columns {listing(missing)}.")
    if len(places) < len(have):
        raise ValueError(f"{name} has columns that share a name, so they cannot be matched.")
    return np.array([places[column] for column in want])


def all_usable(X: Floats, missing: str) -> bool:
    """Tell whether a C-contiguous array is free of infinity, and of NaN unless it is skipped."""
    return _gather.all_finite(X) or (missing == "skip" and not np.isinf(X).any())


def not_finite(
    bag: Floats,
    name: str,
    names: list[str] | None,
    missing: str = "error",
    advice: str = SKIP_ADVICE,
) -> ValueError:
    """Return the error for a bag that is not `all_usable`. The advice is for NaN."""
    unusable = np.isinf(bag) if missing == "skip" else ~np.isfinite(bag)
    row, column = np.argwhere(unusable)[0].tolist()
    where = f"in row {row}, column {column}" + (f" ({names[column]!r})" if names else "")
    if np.isnan(bag[row, column]):
        return ValueError(f"{name} has NaN (a missing value) {where}. {advice}")
    return ValueError(f"{name} has infinity {where}. Correct it or drop the row.")

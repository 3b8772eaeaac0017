"""Turns what users hold into one float array, or says what is wrong with it and where."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from .. import _gather
from .._runtime.memory import check_growth
from .._runtime.messages import listing, name_bag
from .._runtime.types import Array, Floats, Indices

MAX_FEATURES = 1 << 22  # of sparse input: a model holds several numbers for each
SPARSE_VALUE_BYTES = 12


def float_type(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """Floats keep their width. Integers get the narrower of float32 and float64 that is exact."""
    floats = [t if t.kind == "f" else np.promote_types(t, np.float32) for t in dtypes]
    return np.dtype(f"f{min(8, max(t.itemsize for t in floats))}")


def column_names(table: Any) -> list[str] | None:
    """A data frame's column names, if they are all text."""
    names = list(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def to_matrix(values: Any, name: str) -> Array:
    """A 2-D array of real numbers, in whatever type and order they come."""
    if sparse.issparse(values):
        check_dense_size(values.shape[0], values.shape[-1], values.nnz)
        values = values.toarray()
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


def to_floats(matrix: Array) -> Floats:
    """The matrix as the core reads it; no copy if it already is."""
    return np.require(matrix, float_type([matrix.dtype]), ["C", "A", "E"])


def gather(bags: list[Any], ids: Array | None) -> tuple[Floats, Indices, list[str] | None]:
    """Join bags into one array. Returns it, the bags' sizes and any feature names."""
    if not bags:
        raise ValueError("There are no bags: the list is empty.")
    names = column_names(bags[0])
    checked = False

    def convert(bag: Any, position: int) -> Array:
        nonlocal checked
        if sparse.issparse(bag) and not checked:
            all_sparse = [other for other in bags if sparse.issparse(other)]
            n_rows, width = (
                sum(m.shape[0] for m in all_sparse),
                max(m.shape[-1] for m in all_sparse),
            )
            check_dense_size(n_rows, width, sum(m.nnz for m in all_sparse))
            checked = True
        name = name_bag(position, ids)
        matrix = to_matrix(bag, name)
        own = column_names(bag)
        if own and names and own != names and len(own) <= len(names):  # more is an error below
            return matrix[:, match_columns(own, names, name)]
        return matrix

    sizes, widths, dtypes = _gather.survey(bags, convert)
    check_sizes(sizes, ids)
    if (odd := np.flatnonzero(widths != widths[0])).size:
        raise ValueError(
            f"{name_bag(odd[0], ids)} has {widths[odd[0]]} features, "
            f"but {name_bag(0, ids)} has {widths[0]}."
        )
    X = np.empty((sizes.sum(), widths[0]), float_type(dtypes))
    _gather.join(bags, X)
    return X, sizes, names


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


def not_finite(bag: Floats, name: str, names: list[str] | None) -> ValueError:
    """The error for a bag that holds NaN or infinity."""
    row, column = map(int, np.argwhere(~np.isfinite(bag))[0])
    what = "NaN (a missing value)" if np.isnan(bag[row, column]) else "infinity"
    label = f"{column} ({names[column]!r})" if names else column
    return ValueError(f"{name} has {what} in row {row}, column {label}. Impute it or drop the row.")


def check_dense_size(n_rows: int, width: int, n_values: int, subject: str = "These") -> None:
    """For sparse input of so many stored values."""
    if width > MAX_FEATURES:
        raise ValueError(f"{subject} have {width:,} features, but the limit is {MAX_FEATURES:,}.")
    what = f"Sparse bags are made dense. {subject} would take"
    check_growth(8 * n_rows * width, SPARSE_VALUE_BYTES * n_values, what)

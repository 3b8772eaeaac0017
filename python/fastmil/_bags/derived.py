"""Bags that are made from other bags: copies, parts, and features that are computed on the fly."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from .._util.memory import allowance
from .._util.types import Array, Floats, Indices, Matrix
from .array_store import ArrayStore
from .bags import Bags, bags_over
from .convert import match_columns, to_dense
from .store import UNIFORM, Part, offsets_of, ranges, spilled
from .view_store import ColumnChoice, ViewStore

A = TypeVar("A", bound=Array)

LOADED_SHARE = 0.25  # of the memory limit: a fit simply loads files that are no larger
KEPT_SHARE = 0.5  # of the memory limit: derived features that are no larger are kept


def bags_of(X: Matrix, sizes: Indices, weights: Floats = UNIFORM) -> Bags:
    """Return bags over an array that the package made itself, and so need not check."""
    return bags_over(ArrayStore.of(X, sizes), _weights=weights)


def bags_in(part: Part, missing: str = "error") -> Bags:
    store = ArrayStore(part.X, part.sizes, part.starts)
    return bags_over(store, _weights=part.weights, covariates=part.covariates, missing=missing)


def join(parts: Iterable[A], axis: int = 0) -> A:
    """Concatenate, without copying a single part. Sparse parts go one below the other."""
    arrays: list[Any] = list(parts)
    if len(arrays) == 1:
        return cast(A, arrays[0])
    if sparse.issparse(arrays[0]):
        return cast(A, sparse.csr_array(sparse.vstack(arrays, "csr")))
    return cast(A, np.concatenate(arrays, axis))


def stack(parts: Iterable[Floats], n_rows: int, max_bytes: int = sys.maxsize) -> Floats:
    """Concatenate dense parts, without holding them beside the whole, which may go to a file."""
    whole, done = np.empty(0), 0
    for part in parts:
        if len(part) == n_rows:
            return part
        whole = whole if done else spilled((n_rows, *part.shape[1:]), part.dtype, max_bytes)
        whole[done : done + len(part)] = part
        done += len(part)
    return whole


def rows_of(bags: Bags) -> Matrix:
    """Return a copy of all instances."""
    parts = bags._map(lambda part: part.X[part.rows()])
    return join(parts) if bags.is_sparse else stack(parts, int(bags.sizes.sum()))


def dense_rows(bags: Bags) -> Floats:
    return to_dense(rows_of(bags))


def loaded(bags: Bags) -> Bags:
    """Return a copy in one array of its own."""
    return bags._with_store(ArrayStore.of(rows_of(bags), bags.sizes))


def loaded_if_small(bags: Bags) -> Bags:
    """Return the bags in memory, if they are in files and fit easily."""
    size = int(bags.sizes.sum()) * bags.n_features * bags.dtype.itemsize
    stays = bags._in_memory or bags._store.remote or size > LOADED_SHARE * allowance()
    return bags if stays else loaded(bags)


def counted(bags: Bags) -> Bags:
    """Return the bags without their instances of zero weight, which no summary may see."""
    if (kept := bags._weights > 0).all():
        return bags

    def convert(part: Part, firsts: Indices) -> Matrix:
        return part.X[part.rows()[kept[ranges(firsts, part.sizes)]]]

    sizes = np.add.reduceat(kept, offsets_of(bags.sizes)[:-1], dtype=np.int64)
    view = ViewStore.over(bags._store, bags._numbers, convert, sizes=sizes, by_row=False)
    rest = bags._with_store(view)
    rest._weights, rest.coords, rest.instance_ids = bags._weights[kept], None, None
    return loaded(rest) if rest._in_memory else rest


def with_columns(bags: Bags, columns: Indices) -> Bags:
    """Return the bags with some of their features, in the given order."""
    view = ViewStore.over(
        bags._store, bags._numbers, ColumnChoice(columns), n_features=len(columns)
    )
    names = bags.feature_names and [bags.feature_names[j] for j in columns]
    chosen = bags._with_store(view)._replace(feature_names=names)
    return loaded(chosen) if bags.is_sparse else chosen


def with_features(bags: Bags, names: list[str], title: str = "The data") -> Bags:
    """Return the bags with the named features in that order, if they name theirs."""
    if bags.feature_names is None or bags.feature_names == names:
        return bags
    return with_columns(bags, match_columns(bags.feature_names, names, title))


def derive(
    bags: Bags, function: Callable[[Bags], Floats], width: int, *, by_bag: bool = False
) -> Bags:
    """Return bags with new features: in memory if they fit, and else computed in each pass.

    The function gives a dense row for each instance of some bags in memory, in float32 or for bags
    in float64 in that. It is `by_bag` if an instance's row depends on the rest of its bag.
    """
    view = _derived_view(bags, function, width, by_bag)
    if int(bags.sizes.sum()) * width * view.dtype.itemsize > KEPT_SHARE * allowance(
        bags._in_memory
    ):
        return view
    X = stack(view._map(lambda part: part.X), int(bags.sizes.sum()))
    return bags._with_store(ArrayStore.of(X, bags.sizes))


def densified(bags: Bags) -> Bags:
    """Return the bags as dense ones. Sparse bags are made so a few at a time."""
    return _derived_view(bags, dense_rows, bags.n_features, False) if bags.is_sparse else bags


def _derived_view(bags: Bags, function: Callable[[Bags], Floats], width: int, by_bag: bool) -> Bags:
    weights = bags._weights if by_bag else UNIFORM

    def convert(part: Part, firsts: Indices) -> Floats:
        of_part = weights[ranges(firsts, part.sizes)] if weights.size else UNIFORM
        return function(bags_in(part._replace(weights=of_part)))

    view = ViewStore.over(bags._store, bags._numbers, convert, by_row=not by_bag, n_features=width)
    dtype = np.promote_types(bags.dtype, np.float32)
    return bags._with_store(replace(view, dtype=dtype, in_memory=False, sparse=False))


def named_covariates(bags: Bags) -> dict[str, Array]:
    columns = () if bags.covariates is None else bags.covariates.T
    return dict(zip(bags.covariate_names or (), columns, strict=False))

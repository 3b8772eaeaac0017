"""From the parts of a pass to bags, and from their results to one array."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from .._bags import Bags
from .._runtime.types import Array, Floats, Indices, Matrix
from .._stores.base import UNIFORM, Part
from .._stores.memory import store_in_memory

A = TypeVar("A", bound=Array)


def bags_of(X: Matrix, sizes: Indices, weights: Floats = UNIFORM) -> Bags:
    """Bags over an array that the package made itself, and so need not check."""
    return Bags._over(store_in_memory(X, sizes))._replace(_weights=weights)


def bags_in(part: Part) -> Bags:
    bags = Bags._over(store_in_memory(part.X, part.sizes, part.starts))
    return bags._replace(_weights=part.weights, covariates=part.covariates)


def stack(parts: Iterable[Floats], n_rows: int) -> Floats:
    """Like `join`, but without holding the parts beside the whole."""
    out, done = None, 0
    for part in parts:
        if len(part) == n_rows:
            return part
        out = np.empty((n_rows, *part.shape[1:]), part.dtype) if out is None else out
        out[done : done + len(part)] = part
        done += len(part)
    assert out is not None
    return out


def join(parts: Iterable[A], axis: int = 0) -> A:
    """Concatenate, without copying a single part. Sparse parts go one below the other."""
    arrays: list[Any] = list(parts)
    if len(arrays) == 1:
        return cast(A, arrays[0])
    if sparse.issparse(arrays[0]):
        return cast(A, sparse.csr_array(sparse.vstack(arrays, "csr")))
    return cast(A, np.concatenate(arrays, axis))

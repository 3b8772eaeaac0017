"""Bags in one array in memory."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from scipy import sparse

from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Indices, Matrix
from .base import Part, Store, offsets_of, ranges
from .convert import to_dense

R = TypeVar("R")


class MemoryStore(Store, Record):
    """Bags that lie in a C-contiguous float array, by default one below the other."""

    _stored = Stored("memory_store", 1, "X sizes starts n_features dtype")
    in_memory = True

    def __init__(self, X: Matrix, sizes: Indices, starts: Indices | None = None) -> None:
        self.X, self.sizes = X, sizes
        self.starts = offsets_of(sizes)[:-1] if starts is None else starts
        self.n_features, self.dtype = X.shape[1], X.dtype

    def bag(self, number: int) -> Floats:
        start = self.starts[number]
        return np.asarray(self.X[start : start + self.sizes[number]])

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return np.asarray(self.X.take(self.starts[numbers] + rows, axis=0))

    def only(self, numbers: Indices) -> Store:
        sizes = self.sizes[numbers]
        if sizes.sum() == self.X.shape[0]:  # so there is nothing else
            return type(self)(self.X, sizes, self.starts[numbers])
        return store_in_memory(self.X[ranges(self.starts[numbers], sizes)], sizes)

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        for bags, instances in self.parts(numbers):
            own = numbers[bags]
            yield function(Part(self.X, self.starts[own], self.sizes[own], bags, instances))


class SparseStore(MemoryStore):
    """Bags that lie in a CSR array, as `to_floats` makes it."""

    _stored = Stored("sparse_store", 1, "X sizes starts n_features dtype")
    sparse = True

    @property
    def bag_width(self) -> int:
        return int(min(self.n_features, 1 + self.X.nnz * self.sizes.mean() / self.X.shape[0]))

    def bag(self, number: int) -> Floats:
        return Store.bag(self, number)

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return to_dense(self.X[self.starts[numbers] + rows])


def store_in_memory(X: Matrix, sizes: Indices, starts: Indices | None = None) -> MemoryStore:
    return (SparseStore if sparse.issparse(X) else MemoryStore)(X, sizes, starts)

"""Bags in one array in memory."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Indices
from .base import Part, Store, offsets_of

R = TypeVar("R")


class MemoryStore(Store, Record):
    """Bags that lie in a C-contiguous float array, by default one below the other."""

    _stored = Stored("memory_store", 1, "X sizes starts n_features dtype")
    in_memory = True

    def __init__(self, X: Floats, sizes: Indices, starts: Indices | None = None) -> None:
        self.X, self.sizes = X, sizes
        self.starts = offsets_of(sizes)[:-1] if starts is None else starts
        self.n_features, self.dtype = X.shape[1], X.dtype

    def bag(self, number: int) -> Floats:
        start = self.starts[number]
        return self.X[start : start + self.sizes[number]]

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return self.X.take(self.starts[numbers] + rows, axis=0)

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        for bags, instances in self.parts(numbers):
            own = numbers[bags]
            yield function(Part(self.X, self.starts[own], self.sizes[own], bags, instances))

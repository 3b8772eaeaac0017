"""Where the instances of bags are kept. A pass over them is a function mapped over parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ._memory import allowance
from ._types import Floats, Indices

R = TypeVar("R")

# A part's results take memory too: so many bytes an instance, and a bag's feature.
INSTANCE_BYTES, BAG_FEATURE_BYTES = 2048, 32


class Part(NamedTuple):
    """Some consecutive bags of a pass, in memory: each is `sizes` rows of X from `starts`."""

    X: Floats
    starts: Indices
    sizes: Indices
    bags: slice  # their place among the bags of the pass
    instances: slice  # and among its instances

    def rows(self) -> Indices:
        """The row in X of each instance."""
        return np.repeat(self.starts, self.sizes) + places_in_bags(self.sizes)


class Store(ABC):
    """A numbered collection of bags. `Bags` is a selection from one."""

    sizes: Indices
    n_features: int
    dtype: np.dtype[Any]
    in_memory: bool
    remote = False

    @abstractmethod
    def take(self, numbers: Indices, rows: Indices) -> Floats:
        """Row `rows[i]` of bag `numbers[i]`, for each i."""

    @abstractmethod
    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        """One pass: the function's results for parts that cover these bags, in order."""

    def bag(self, number: int) -> Floats:
        """The instances of one bag."""
        return self.take(np.full(self.sizes[number], number), np.arange(self.sizes[number]))

    def parts(self, numbers: Indices, row_bytes: int = 0) -> list[tuple[slice, slice]]:
        """Cut a pass into parts that fit the memory limit: the bags and the instances of each."""
        sizes = self.sizes[numbers]
        costs = sizes * (INSTANCE_BYTES + row_bytes) + self.n_features * BAG_FEATURE_BYTES
        limit = min(1 << 28, allowance(self.in_memory) // 10)
        if costs.sum() <= limit:
            return [(slice(0, len(sizes)), slice(0, int(sizes.sum())))]
        borders = np.flatnonzero(np.diff(offsets_of(costs)[:-1] // limit, prepend=-1, append=-1))
        rows = offsets_of(sizes)[borders]
        return list(zip(_slices(borders), _slices(rows), strict=True))


class MemoryStore(Store):
    """Bags that lie in a C-contiguous float array, by default one below the other."""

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


class ColumnStore(Store):
    """Another store's bags with some of their features, in another order."""

    def __init__(self, store: Store, columns: Indices) -> None:
        self.store, self.columns, self.n_features = store, columns, len(columns)
        self.sizes, self.dtype, self.in_memory = store.sizes, store.dtype, store.in_memory
        self.remote = store.remote

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return self.store.take(numbers, rows).take(self.columns, axis=1)

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        columns = self.columns

        def reordered(part: Part) -> R:
            X = part.X[np.ix_(part.rows(), columns)]
            return function(part._replace(X=X, starts=offsets_of(part.sizes)[:-1]))

        return self.store.map(reordered, numbers)


def offsets_of(sizes: Indices) -> Indices:
    """The running sum of the sizes, from zero."""
    return np.concatenate([[0], np.cumsum(sizes)])


def places_in_bags(sizes: Indices) -> Indices:
    """Each instance's row in its own bag."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)


def _slices(borders: Indices) -> Iterator[slice]:
    return map(slice, borders[:-1].tolist(), borders[1:].tolist())

"""Where the instances of bags are kept. A pass over them is a function mapped over parts."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ._types import Floats, Indices

R = TypeVar("R")

# Bounds the results that a pass holds for each bag of a part, such as four statistics a feature.
VALUES_IN_PART = 1 << 22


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


class Store(Protocol):
    """A numbered collection of bags. `Bags` is a selection from one."""

    sizes: Indices
    n_features: int
    dtype: np.dtype[Any]

    def bag(self, number: int) -> Floats:
        """The instances of one bag."""

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        """Row `rows[i]` of bag `numbers[i]`, for each i."""

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        """One pass: the function's results for parts that cover these bags, in order."""

    def with_columns(self, columns: Indices) -> "Store":
        """The same bags with these features, in this order."""


class MemoryStore:
    """Bags that lie one below the other in a C-contiguous float array."""

    def __init__(self, X: Floats, sizes: Indices) -> None:
        self.X = X
        self.sizes = sizes
        self.starts = offsets_of(sizes)[:-1]
        self.n_features: int = X.shape[1]
        self.dtype: np.dtype[Any] = X.dtype

    def bag(self, number: int) -> Floats:
        start = self.starts[number]
        return self.X[start : start + self.sizes[number]]

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return self.X.take(self.starts[numbers] + rows, axis=0)

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        step, done = max(1024, VALUES_IN_PART // self.n_features), 0
        for first in range(0, len(numbers), step):
            bags = slice(first, min(first + step, len(numbers)))
            sizes = self.sizes[numbers[bags]]
            instances = slice(done, done := done + int(sizes.sum()))
            yield function(Part(self.X, self.starts[numbers[bags]], sizes, bags, instances))

    def with_columns(self, columns: Indices) -> "MemoryStore":
        return MemoryStore(self.X.take(columns, axis=1), self.sizes)


def offsets_of(sizes: Indices) -> Indices:
    """The running sum of the sizes, from zero."""
    return np.concatenate([[0], np.cumsum(sizes)])


def places_in_bags(sizes: Indices) -> Indices:
    """Each instance's row in its own bag."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)

"""Where the instances of bags are kept. A pass over them is a function mapped over parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._runtime.memory import allowance
from .._runtime.types import Floats, Indices

R = TypeVar("R")

# A part's results take memory too: so many bytes an instance, and a bag's feature.
INSTANCE_BYTES, BAG_FEATURE_BYTES = 2048, 32
MAX_PART_BYTES = 1 << 28  # larger parts are no faster
PARTS_IN_LIMIT = 10  # leaves room for two read buffers beside what a fit keeps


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
    in_memory: bool  # if not, a pass is dear, and the smaller default memory limit holds
    remote = False  # whether passes run in other processes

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
        limit = min(MAX_PART_BYTES, allowance(self.in_memory) // PARTS_IN_LIMIT)
        if costs.sum() <= limit:
            return [(slice(0, len(sizes)), slice(0, int(sizes.sum())))]
        borders = borders_of_runs(offsets_of(costs)[:-1] // limit)
        rows = offsets_of(sizes)[borders]
        return list(zip(_slices(borders), _slices(rows), strict=True))


def offsets_of(sizes: Indices) -> Indices:
    """The running sum of the sizes, from zero."""
    return np.concatenate([[0], np.cumsum(sizes)])


def places_in_bags(sizes: Indices) -> Indices:
    """Each instance's row in its own bag."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)


def borders_of_runs(numbers: Indices) -> Indices:
    """Where each run of equal numbers starts, and last where they end. None may be negative."""
    return np.flatnonzero(np.diff(numbers, prepend=-1, append=-1))


def _slices(borders: Indices) -> Iterator[slice]:
    return map(slice, borders[:-1].tolist(), borders[1:].tolist())

"""The interface of a store of bags. A *pass* over them is a function that is mapped over parts."""

import math
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._util.memory import allowance
from .._util.types import Array, Floats, Indices, Matrix

R = TypeVar("R")

# A part's results take memory too: so many bytes an instance, and a bag's feature.
INSTANCE_BYTES, BAG_FEATURE_BYTES = 2048, 32
MAX_PART_BYTES = 1 << 28  # larger parts are no faster
PARTS_IN_LIMIT = 10  # leaves room for two read buffers beside what a fit keeps

UNIFORM: Floats = np.empty(0)  # instance weights that are all the same


class Part(NamedTuple):
    """Some consecutive bags of a pass, in memory: each is `sizes` rows of X from `starts`."""

    X: Matrix
    starts: Indices
    sizes: Indices
    bags: slice  # their place among the bags of the pass
    instances: slice  # and among its instances
    weights: Floats = UNIFORM  # of its instances. `Bags` add these two; a store knows neither
    covariates: Array | None = None

    def rows(self) -> Indices:
        """Return the row in X of each instance."""
        return ranges(self.starts, self.sizes)


class Store(metaclass=ABCMeta):
    """A numbered collection of bags. `Bags` is a selection from one."""

    sizes: Indices
    n_features: int
    dtype: np.dtype[Any]
    in_memory: bool  # if not, a pass is expensive, and the smaller default memory limit holds
    remote = False  # whether passes run in other processes
    sparse = False  # whether a part's X is a CSR array

    @abstractmethod
    def take(self, numbers: Indices, rows: Indices) -> Floats:
        """Return row `rows[i]` of bag `numbers[i]`, for each i, as a dense array."""

    @abstractmethod
    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        """Make one pass, and give the function's result for each part, in order."""

    @abstractmethod
    def only(self, numbers: Indices) -> "Store":
        """Return a store that holds these bags, and nothing of the others."""

    def allowing_gaps(self) -> "Store":
        """Return the same bags, of which those not yet checked may hold NaN."""
        return self

    def bag(self, number: int) -> Floats:
        """Return the instances of one bag."""
        return self.take(np.full(self.sizes[number], number), np.arange(self.sizes[number]))

    @property
    def bag_width(self) -> int:
        """About how many values a bag's mean has."""
        return self.n_features

    def parts(self, numbers: Indices, row_bytes: int = 0) -> list[tuple[slice, slice]]:
        """Cut a pass into parts that fit the memory limit: the bags and the instances of each."""
        sizes = self.sizes[numbers]
        costs = sizes * (INSTANCE_BYTES + row_bytes) + self.bag_width * BAG_FEATURE_BYTES
        return cut_into_parts(costs, sizes, part_bytes(self.in_memory))


def part_bytes(in_memory: bool) -> int:
    return min(MAX_PART_BYTES, allowance(in_memory) // PARTS_IN_LIMIT)


def cut_into_parts(costs: Indices, sizes: Indices, limit: int) -> list[tuple[slice, slice]]:
    """Return the bags and the instances of runs of bags whose costs add up to about the limit."""
    if costs.sum() <= limit:
        return [(slice(0, len(sizes)), slice(0, int(sizes.sum())))]
    offsets = offsets_of(sizes).tolist()
    borders = borders_of_runs(offsets_of(costs)[:-1] // limit).tolist()
    return [(slice(a, b), slice(offsets[a], offsets[b])) for a, b in pairwise(borders)]


def offsets_of(sizes: Indices) -> Indices:
    """Return the running sum of the sizes, from zero."""
    return np.concatenate([[0], np.cumsum(sizes)])


def places_in_bags(sizes: Indices) -> Indices:
    """Return each instance's row in its own bag."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)


def locate(sizes: Indices, instances: Indices) -> tuple[Indices, Indices]:
    """Return the bag and the row of instances that are counted bag after bag."""
    offsets = offsets_of(sizes)
    bags = np.searchsorted(offsets, instances, "right") - 1
    return bags, instances - offsets[bags]


def ranges(starts: Indices, sizes: Indices) -> Indices:
    """Return so many consecutive numbers from each start."""
    return np.repeat(starts, sizes) + places_in_bags(sizes)


def borders_of_runs(numbers: Indices) -> Indices:
    """Return where each run of equal numbers starts, and the end. None may be negative."""
    return np.flatnonzero(np.diff(numbers, prepend=-1, append=-1))


def spilled(shape: tuple[int, ...], dtype: Any, max_bytes: int) -> Array:
    """Return an empty array. A large one lies in a nameless file, which goes when it does."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= max_bytes:
        return np.empty(shape, dtype)
    with TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))

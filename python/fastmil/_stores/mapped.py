"""Bags in a `numpy.memmap`, which may be larger than memory."""

import mmap
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from .._runtime.records import Stored
from .._runtime.types import Array, Indices
from .base import Part
from .memory import MemoryStore

R = TypeVar("R")


def mapping_of(X: Array) -> mmap.mmap | None:
    """The map behind an array, if its file holds all that it does."""
    while isinstance(X.base, np.ndarray):
        X = X.base
    shared = isinstance(X, np.memmap) and X.mode != "c" and isinstance(X.base, mmap.mmap)
    return X.base if shared else None


class MappedStore(MemoryStore):
    """The system reads ahead by itself. A pass lets go of the pages behind it."""

    _stored = Stored("mapped_store", 1, "X sizes starts n_features dtype")
    in_memory = False

    def take(self, numbers: Indices, rows: Indices) -> Array:
        taken = super().take(numbers, rows)
        self._release()
        return taken

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        for bags, instances in self.parts(numbers, self.X[0].nbytes):
            own = numbers[bags]
            yield function(Part(self.X, self.starts[own], self.sizes[own], bags, instances))
            self._release()

    def _release(self) -> None:
        if mapping := mapping_of(self.X):  # a pickled copy has none
            mapping.madvise(mmap.MADV_DONTNEED)

"""Bags in a `numpy.memmap`, which may be larger than memory."""

import mmap
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._runtime.memory import allowance
from .._runtime.records import Stored
from .._runtime.types import Array, Indices
from .base import Part, Store
from .memory import MemoryStore

R = TypeVar("R")


def _owner(X: Array) -> Array:
    while isinstance(X.base, np.ndarray):
        X = X.base
    return X


def mapping_of(X: Array) -> mmap.mmap | None:
    """The map behind an array, if its file holds all that it does."""
    whole: Any = _owner(X)
    shared = isinstance(whole, np.memmap) and whole.mode != "c"
    return whole.base if shared and isinstance(whole.base, mmap.mmap) else None


class MappedStore(MemoryStore):
    """The system reads ahead by itself. A pass lets go of the pages behind it."""

    _stored = Stored("mapped_store", 1, "X sizes starts n_features dtype")
    in_memory = False

    def bag(self, number: int) -> Array:
        self._check_whole()
        return super().bag(number)

    def take(self, numbers: Indices, rows: Indices) -> Array:
        self._check_whole()
        taken = super().take(numbers, rows)
        self._release()
        return taken

    def only(self, numbers: Indices) -> Store:
        """Bags that exceed the memory limit stay in the map, which joblib passes on by its name."""
        if self.sizes[numbers].sum() * self.X[0].nbytes > allowance(in_memory=True):
            return MappedStore(self.X, self.sizes[numbers], self.starts[numbers])
        return super().only(numbers)

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        for bags, instances in self.parts(numbers, self.X[0].nbytes):
            self._check_whole()
            own = numbers[bags]
            yield function(Part(self.X, self.starts[own], self.sizes[own], bags, instances))
            self._release()

    def _check_whole(self) -> None:
        """To touch a page that the file has lost would kill the process."""
        whole: Any = _owner(self.X)
        if (mapping := mapping_of(self.X)) and mapping.size() < whole.offset + whole.nbytes:
            raise ValueError(f"{whole.filename} has been cut short since it was mapped.")

    def _release(self) -> None:
        # A pickled copy has no map. Windows has no such advice, and drops the pages by itself.
        if (mapping := mapping_of(self.X)) and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)

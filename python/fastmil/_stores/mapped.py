"""Bags in a `numpy.memmap`, which may be larger than memory."""

import mmap
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._runtime.memory import allowance
from .._runtime.records import Fields, Stored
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


def _last_change(X: Array) -> int | None:
    """Return when the file was last written, if it is mapped for reading and still there."""
    whole: Any = _owner(X)
    if getattr(whole, "mode", None) != "r" or not whole.filename:
        return None
    return os.stat(whole.filename).st_mtime_ns if os.path.exists(whole.filename) else None


class MappedStore(MemoryStore):
    """The system reads ahead by itself. A pass lets go of the pages behind it."""

    _stored = Stored("mapped_store", 1, "X sizes starts n_features dtype")
    in_memory = False
    _changed_at: int | None = None  # of a file that is mapped for reading

    def __init__(self, X: Array, sizes: Indices, starts: Indices | None = None) -> None:
        super().__init__(X, sizes, starts)
        self._changed_at = _last_change(X)

    def bag(self, number: int) -> Array:
        self._check_whole()
        return super().bag(number)

    def take(self, numbers: Indices, rows: Indices) -> Array:
        self._check_whole()
        taken = super().take(numbers, rows)
        self._release()
        return taken

    def only(self, numbers: Indices) -> Store:
        """Copy the bags, unless they exceed the memory limit: those are pickled as a path."""
        sizes, file = self.sizes[numbers], _owner(self.X)
        is_whole, fits = (
            sizes.sum() == len(self.X),
            sizes.sum() * self.X[0].nbytes <= allowance(True),
        )
        if is_whole or fits or not getattr(file, "filename", None):
            return super().only(numbers)
        return MappedSlice(self.X, sizes, self.starts[numbers])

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
        if self._changed_at and _last_change(self.X) not in (None, self._changed_at):
            raise ValueError(f"{whole.filename} has changed since its bags were made.")

    def _release(self) -> None:
        # A pickled copy has no map. Windows has no such advice, and drops the pages by itself.
        if (mapping := mapping_of(self.X)) and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)


class MappedSlice(MappedStore):
    """Some of a map's bags. A pickle names their file, and so holds none of its other bags."""

    _stored = Stored("mapped_slice", 1)

    def _fields(self) -> Fields:
        whole: Any = _owner(self.X)
        place = {"offset": whole.offset + self.X.ctypes.data - whole.ctypes.data}
        place |= {"filename": whole.filename, "dtype": self.dtype, "shape": self.X.shape}
        return {"place": place, "sizes": self.sizes, "starts": self.starts}

    def _set_fields(self, fields: Fields) -> None:
        X = np.memmap(mode="r", **fields["place"])
        MappedStore.__init__(self, X, fields["sizes"], fields["starts"])

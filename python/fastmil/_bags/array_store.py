"""Bags in one array: dense, sparse, or a `numpy.memmap` that may be larger than memory."""

import mmap
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._util.memory import allowance
from .._util.records import Fields, Record
from .._util.types import Floats, Indices, Matrix
from .convert import to_dense
from .store import Part, Store, offsets_of, ranges

R = TypeVar("R")


@dataclass(eq=False)
class ArrayStore(Store, Record, tag="memory_store", version=2):
    """Bag b is `sizes[b]` rows of X from `starts[b]`. X is as `to_floats` makes it."""

    X: Matrix
    sizes: Indices
    starts: Indices
    in_memory: bool = True  # or else in a file, whose pages a pass lets go of behind it

    @classmethod
    def of(cls, X: Matrix, sizes: Indices, in_memory: bool = True) -> "ArrayStore":
        """Hold bags that lie one below the other."""
        return cls(X, sizes, offsets_of(sizes)[:-1], in_memory)

    def __post_init__(self) -> None:
        self.n_features, self.dtype = self.X.shape[1], self.X.dtype
        self.sparse = sparse.issparse(self.X)
        self._file = None if self.in_memory else file_behind(self.X)
        self._changed_at = _last_change(self._file)

    @property
    def bag_width(self) -> int:
        if not self.sparse:
            return self.n_features
        return int(min(self.n_features, 1 + self.X.nnz * self.sizes.mean() / self.X.shape[0]))

    def bag(self, number: int) -> Floats:
        self._check_file()
        start = self.starts[number]
        return to_dense(self.X[start : start + self.sizes[number]])

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        self._check_file()
        places = self.starts[numbers] + rows
        taken = to_dense(self.X[places] if self.sparse else self.X.take(places, axis=0))
        self._release_pages()
        return taken

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        for bags, instances in self.parts(numbers, 0 if self.in_memory else self.X[0].nbytes):
            self._check_file()
            chosen = numbers[bags]
            yield function(Part(self.X, self.starts[chosen], self.sizes[chosen], bags, instances))
            self._release_pages()

    def only(self, numbers: Indices) -> Store:
        """Copy the bags, unless there are no others, or they lie in a file and exceed the limit."""
        sizes, starts = self.sizes[numbers], self.starts[numbers]
        has_path = getattr(self._file, "filename", None)
        too_large = has_path and sizes.sum() * self.X[0].nbytes > allowance(in_memory=True)
        if too_large or sizes.sum() == self.X.shape[0]:
            return ArrayStore(self.X, sizes, starts, self.in_memory)
        return ArrayStore.of(self.X[ranges(starts, sizes)], sizes)

    def _fields(self) -> Fields:
        """Name the file in place of an array that holds other bags too."""
        if self._file is None or self.sizes.sum() == len(self.X):
            return super()._fields()
        offset = self._file.offset + self.X.ctypes.data - self._file.ctypes.data
        arguments = self._file.filename, self.dtype, "r", offset, self.X.shape
        return super()._fields() | {"X": _PickledAsMap(arguments)}

    def _check_file(self) -> None:
        """Raise an error if the file has changed. To touch a lost page would kill the process."""
        if (file := self._file) is None:
            return
        if file.base.size() < file.offset + file.nbytes:
            raise ValueError(f"{file.filename} has been cut short since it was mapped.")
        if self._changed_at and _last_change(file) not in (None, self._changed_at):
            raise ValueError(f"{file.filename} has changed since its bags were made.")

    def _release_pages(self) -> None:
        if self._file is not None and hasattr(mmap, "MADV_DONTNEED"):  # Windows does it by itself
            self._file.base.madvise(mmap.MADV_DONTNEED)


@dataclass
class _PickledAsMap:
    arguments: tuple[Any, ...]

    def __reduce__(self) -> Any:
        return np.memmap, self.arguments


def file_behind(X: Matrix) -> Any:
    """Return the `numpy.memmap` behind an array if its file holds all that it does, else None."""
    while isinstance(getattr(X, "base", None), np.ndarray):
        X = X.base
    is_shared = isinstance(X, np.memmap) and X.mode != "c" and isinstance(X.base, mmap.mmap)
    return X if is_shared else None


def _last_change(file: Any) -> int | None:
    """Return when a file was last written, if it is mapped for reading and still there."""
    if file is None or file.mode != "r" or not file.filename:
        return None
    return os.stat(file.filename).st_mtime_ns if os.path.exists(file.filename) else None

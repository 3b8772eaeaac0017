"""Bags that stay in their files, and are streamed through memory in each pass."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from .._util.records import Record
from .._util.types import Floats, Indices
from .array_store import ArrayStore
from .convert import float_type
from .store import Part, Store, offsets_of

R = TypeVar("R")


class BagFile(Protocol):
    """A file of instances, such as `fastmil.io` opens."""

    size: int
    n_features: int
    dtype: np.dtype[Any]

    def read_into(self, out: Floats) -> None: ...
    def take(self, rows: Indices) -> Floats: ...
    def allowing_gaps(self) -> "BagFile": ...
    def bare(self) -> "BagFile": ...


@dataclass(eq=False)
class FileStore(Store, Record, tag="file_store"):
    """Bag b is the files `sources[b]`, one below the other."""

    sources: Sequence[Sequence[BagFile]]

    def __post_init__(self) -> None:
        self.in_memory = False
        self.sizes = np.array([sum(source.size for source in bag) for bag in self.sources])
        self.n_features = self.sources[0][0].n_features
        self.dtype = float_type(source.dtype for bag in self.sources for source in bag)

    def only(self, numbers: Indices) -> Store:
        if not len(numbers):
            return ArrayStore.of(np.empty((0, self.n_features), self.dtype), numbers)
        return FileStore([self.sources[number] for number in numbers])

    def allowing_gaps(self) -> "FileStore":
        return FileStore([[source.allowing_gaps() for source in bag] for bag in self.sources])

    def bag(self, number: int) -> Floats:
        return self.read(np.array([number]))

    def read(self, numbers: Indices, buffer: Floats | None = None) -> Floats:
        """Return some bags, one below the other."""
        n, row = int(self.sizes[numbers].sum()), 0
        X = np.empty((n, self.n_features), self.dtype) if buffer is None else buffer[:n]
        for number in numbers:
            for source in self.sources[number]:
                source.read_into(X[row : row + source.size])
                row += source.size
        return X

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        X = np.empty((len(rows), self.n_features), self.dtype)
        order = np.argsort(numbers, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            wanted = rows[places]
            for source in self.sources[numbers[places[0]]]:
                if (inside := (wanted >= 0) & (wanted < source.size)).any():
                    X[places[inside]] = source.take(wanted[inside])
                wanted = wanted - source.size
        return X

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        """Let a thread fill one buffer while the function has the other."""
        parts = self.parts(numbers, self.n_features * self.dtype.itemsize)
        longest = max(instances.stop - instances.start for _, instances in parts)
        buffers = np.empty((min(2, len(parts)), longest, self.n_features), self.dtype)
        with ThreadPoolExecutor(1) as reader:
            ahead = reader.submit(self.read, numbers[parts[0][0]], buffers[0])
            for following, (bags, instances) in enumerate(parts, 1):
                X, sizes = ahead.result(), self.sizes[numbers[bags]]
                if following < len(parts):
                    ahead = reader.submit(
                        self.read, numbers[parts[following][0]], buffers[following % 2]
                    )
                yield function(Part(X, offsets_of(sizes)[:-1], sizes, bags, instances))

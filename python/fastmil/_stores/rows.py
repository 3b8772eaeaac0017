"""Some of the instances of another store."""

import copy
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from .._runtime.types import Floats, Indices, Mask
from .base import Part, Store, offsets_of, places_in_bags, ranges

R = TypeVar("R")


class RowStore(Store):
    """The bags `numbers` of another store, with the instances that a mask over theirs keeps."""

    def __init__(self, store: Store, numbers: Indices, kept: Mask) -> None:
        self.store, self.numbers, whole = store, numbers, store.sizes[numbers]
        self.sizes = np.add.reduceat(kept, offsets_of(whole)[:-1], dtype=np.int64)
        self.starts = offsets_of(self.sizes)[:-1]
        self.rows = places_in_bags(whole)[kept]
        self.n_features, self.dtype, self.sparse = store.n_features, store.dtype, store.sparse
        self.in_memory, self.remote = store.in_memory, store.remote

    @property
    def bag_width(self) -> int:
        return self.store.bag_width

    def only(self, numbers: Indices) -> Store:
        narrowed = copy.copy(self)
        narrowed.store, narrowed.numbers = (
            self.store.only(self.numbers[numbers]),
            np.arange(len(numbers)),
        )
        narrowed.sizes, narrowed.starts = self.sizes[numbers], self.starts[numbers]
        return narrowed

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return self.store.take(self.numbers[numbers], self.rows[self.starts[numbers] + rows])

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        sizes = self.sizes[numbers]
        rows = self.rows[ranges(self.starts[numbers], sizes)]
        offsets = offsets_of(sizes)

        def narrowed(part: Part) -> R:
            own = sizes[part.bags]
            instances = slice(int(offsets[part.bags.start]), int(offsets[part.bags.stop]))
            X = part.X[np.repeat(part.starts, own) + rows[instances]]
            return function(Part(X, offsets_of(own)[:-1], own, part.bags, instances))

        return self.store.map(narrowed, self.numbers[numbers])

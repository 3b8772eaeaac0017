"""Bags whose features are a function of other bags' features, such as a kernel map."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

import numpy as np

from .._bags import Bags
from .._runtime.types import Floats, Indices, Mask, Matrix
from .._stores.base import Part, Store, cut_into_parts, offsets_of, part_bytes
from .._stores.convert import to_dense
from .._stores.memory import MemoryStore
from .parts import bags_in, bags_of, join, stack

R = TypeVar("R")
Derivation = Callable[[Bags], Floats]  # from some bags in memory to a dense row for each instance

KEPT_SHARE = 0.5  # of the memory limit: features that are no larger are kept


def derive(bags: Bags, function: Derivation, width: int, *, by_bag: bool = False) -> Bags:
    """In memory if they fit, and else computed anew in each pass.

    The function gives float32, or for bags in float64 that. It is `by_bag` if an instance's row
    depends on the rest of its bag.
    """
    store = _DerivedStore(bags, function, width, by_bag)
    if int(store.sizes.sum()) * width * store.dtype.itemsize > KEPT_SHARE * bags._allowance:
        return bags._in(store)
    X = stack(store.map(lambda part: part.X, np.arange(len(bags))), int(store.sizes.sum()))
    return bags._in(MemoryStore(X, store.sizes))


def densified(bags: Bags) -> Bags:
    """Sparse bags, made dense a few at a time."""
    return bags._in(_DerivedStore(bags, dense_rows, bags.n_features, by_bag=False))


def rows_of(bags: Bags) -> Matrix:
    """A copy of all instances."""
    return join(bags._map(lambda part: part.X[part.rows()]))


def dense_rows(bags: Bags) -> Floats:
    return to_dense(rows_of(bags))


class _DerivedStore(Store):
    in_memory = False

    def __init__(self, bags: Bags, function: Derivation, width: int, by_bag: bool) -> None:
        self.bags, self.function, self.by_bag = bags, function, by_bag
        self.sizes, self.n_features, self.remote = bags.sizes, width, bags._store.remote
        self.dtype = np.promote_types(bags.dtype, np.float32)

    def only(self, numbers: Indices) -> Store:
        return _DerivedStore(self.bags[numbers], self.function, self.n_features, self.by_bag)

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        if not self.by_bag:
            X = self.bags._take(offsets_of(self.sizes)[numbers] + rows)
            return self.function(bags_of(X, np.array([len(X)])))
        needed, owners = np.unique(numbers, return_inverse=True)

        def pick(part: Part) -> tuple[Mask, Floats]:
            own = (owners >= part.bags.start) & (owners < part.bags.stop)
            return own, part.X[part.starts[owners[own] - part.bags.start] + rows[own]]

        X = np.empty((len(rows), self.n_features), self.dtype)
        for own, found in self.map(pick, needed):
            X[own] = found
        return X

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        derivation, row_bytes = self.function, self.n_features * self.dtype.itemsize
        limit = part_bytes(self.bags._in_memory)

        def in_pieces(part: Part) -> list[R]:
            """The new rows may be far wider than the old."""
            some, results = bags_in(part), []
            for bags, instances in cut_into_parts(part.sizes * row_bytes, part.sizes, limit):
                sizes = part.sizes[bags]
                places = _shifted(bags, part.bags.start), _shifted(instances, part.instances.start)
                piece = Part(derivation(some[bags]), offsets_of(sizes)[:-1], sizes, *places)
                results.append(function(piece))
            return results

        return chain.from_iterable(self.bags[numbers]._map(in_pieces))


def _shifted(places: slice, by: int) -> slice:
    return slice(places.start + by, places.stop + by)

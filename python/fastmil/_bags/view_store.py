"""Bags that are computed from those of another store as they are read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from .._util.records import Record
from .._util.types import Floats, Indices, Mask, Matrix
from .convert import to_dense
from .store import Part, Store, cut_into_parts, offsets_of, part_bytes

R = TypeVar("R")
# Gives the new rows of a part. It is also told where each of those bags starts among all the
# instances that were wrapped, so that it can look up what it knows of them.
Conversion = Callable[[Part, Indices], Matrix]


@dataclass(eq=False)
class ViewStore(Store, Record, tag="column_store", version=2):
    """Bag b is `convert` of bag `numbers[b]` of another store: fewer columns or rows, or others."""

    store: Store
    numbers: Indices
    firsts: Indices
    convert: Conversion
    by_row: bool  # whether each row follows from its own old row alone
    sizes: Indices
    n_features: int
    dtype: np.dtype[Any]
    in_memory: bool
    sparse: bool

    @classmethod
    def over(cls, store: Store, numbers: Indices, convert: Conversion, **changed: Any) -> Self:
        """View some bags of a store. `changed` are the fields in which the view differs from it."""
        sizes = store.sizes[numbers]
        same = store.n_features, store.dtype, store.in_memory, store.sparse
        view = cls(store, numbers, offsets_of(sizes)[:-1], convert, True, sizes, *same)
        return replace(view, **changed)

    def __post_init__(self) -> None:
        self.remote = self.store.remote

    def only(self, numbers: Indices) -> Store:
        return replace(
            self,
            store=self.store.only(self.numbers[numbers]),
            numbers=np.arange(len(numbers)),
            firsts=self.firsts[numbers],
            sizes=self.sizes[numbers],
        )

    def allowing_gaps(self) -> Store:
        return replace(self, store=self.store.allowing_gaps())

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        if self.by_row:
            X, zero = self.store.take(self.numbers[numbers], rows), np.zeros(1, np.int64)
            as_one_bag = Part(X, zero, zero + len(X), slice(0, 1), slice(0, len(X)))
            return to_dense(self.convert(as_one_bag, zero))
        needed, owners = np.unique(numbers, return_inverse=True)

        def pick(part: Part) -> tuple[Mask, Floats]:
            inside = (owners >= part.bags.start) & (owners < part.bags.stop)
            return inside, to_dense(
                part.X[part.starts[owners[inside] - part.bags.start] + rows[inside]]
            )

        X = np.empty((len(rows), self.n_features), self.dtype)
        for inside, taken in self.map(pick, needed):
            X[inside] = taken
        return X

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        convert, firsts, sizes = self.convert, self.firsts[numbers], self.sizes[numbers]
        offsets, limit = offsets_of(sizes), part_bytes(self.store.in_memory)
        row_bytes = 0 if self.sparse else self.n_features * self.dtype.itemsize

        def in_pieces(part: Part) -> list[R]:
            """Converts a few bags at a time, since the new rows may be far wider than the old."""
            results = []
            for run, _ in cut_into_parts(part.sizes * row_bytes, part.sizes, limit):
                bags = slice(part.bags.start + run.start, part.bags.start + run.stop)
                X = convert(
                    part._replace(starts=part.starts[run], sizes=part.sizes[run]), firsts[bags]
                )
                instances = slice(int(offsets[bags.start]), int(offsets[bags.stop]))
                results.append(
                    function(Part(X, offsets_of(sizes[bags])[:-1], sizes[bags], bags, instances))
                )
            return results

        return chain.from_iterable(self.store.map(in_pieces, self.numbers[numbers]))


@dataclass(frozen=True)
class ColumnChoice(Record, tag="columns"):
    """The conversion that keeps some columns, in the form that the core reads."""

    columns: Indices

    def __call__(self, part: Part, firsts: Indices) -> Matrix:
        X = part.X[part.rows()]
        if sparse.issparse(X):
            return X[:, self.columns].sorted_indices()
        return X.take(self.columns, axis=1)

"""Bags that are computed from those of another store as they are read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._runtime.records import Fields, Record, Stored
from .._runtime.types import Floats, Indices, Mask, Matrix
from .base import Part, Store, cut_into_parts, offsets_of, part_bytes, ranges
from .convert import to_dense

R = TypeVar("R")
# Gives the new rows of a part. It is also told where each of those bags starts among all the
# instances that were wrapped, so that it can look up what it knows of them.
Conversion = Callable[[Part, Indices], Matrix]


@dataclass(eq=False)
class WrappingStore(Store, Record):
    """Bag b is `convert` of bag `numbers[b]` of another store: fewer columns or rows, or others."""

    _stored = Stored(
        "column_store",
        2,
        "store numbers firsts convert by_row sizes n_features dtype in_memory sparse",
    )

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
    def over(
        cls, store: Store, numbers: Indices, convert: Conversion, **changed: Any
    ) -> "WrappingStore":
        """`changed` are the fields in which it differs from the store."""
        sizes = store.sizes[numbers]
        same = store.n_features, store.dtype, store.in_memory, store.sparse
        return replace(
            cls(store, numbers, offsets_of(sizes)[:-1], convert, True, sizes, *same), **changed
        )

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        store, columns = fields["store"], fields["columns"]
        return vars(with_columns(store, np.arange(len(store.sizes)), columns))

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
            own = (owners >= part.bags.start) & (owners < part.bags.stop)
            return own, to_dense(part.X[part.starts[owners[own] - part.bags.start] + rows[own]])

        X = np.empty((len(rows), self.n_features), self.dtype)
        for own, found in self.map(pick, needed):
            X[own] = found
        return X

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        convert, firsts, sizes = self.convert, self.firsts[numbers], self.sizes[numbers]
        offsets, limit = offsets_of(sizes), part_bytes(self.store.in_memory)
        row_bytes = 0 if self.sparse else self.n_features * self.dtype.itemsize

        def in_pieces(part: Part) -> list[R]:
            """Converts a few bags at a time, since the new rows may be far wider than the old."""
            results = []
            for own, _ in cut_into_parts(part.sizes * row_bytes, part.sizes, limit):
                bags = slice(part.bags.start + own.start, part.bags.start + own.stop)
                X = convert(
                    part._replace(starts=part.starts[own], sizes=part.sizes[own]), firsts[bags]
                )
                instances = slice(int(offsets[bags.start]), int(offsets[bags.stop]))
                results.append(
                    function(Part(X, offsets_of(sizes[bags])[:-1], sizes[bags], bags, instances))
                )
            return results

        return chain.from_iterable(self.store.map(in_pieces, self.numbers[numbers]))


@dataclass(frozen=True)
class Columns(Record):
    _stored = Stored("columns", 1, "columns")

    columns: Indices

    def __call__(self, part: Part, firsts: Indices) -> Matrix:
        return take_columns(part.X[part.rows()], self.columns)


def with_columns(store: Store, numbers: Indices, columns: Indices) -> Store:
    """Some bags with some of their features, in another order."""
    return WrappingStore.over(store, numbers, Columns(columns), n_features=len(columns))


def with_rows(store: Store, numbers: Indices, kept: Mask) -> Store:
    """Some bags with the instances that a mask over theirs keeps."""

    def convert(part: Part, firsts: Indices) -> Matrix:
        return part.X[part.rows()[kept[ranges(firsts, part.sizes)]]]

    sizes = np.add.reduceat(kept, offsets_of(store.sizes[numbers])[:-1], dtype=np.int64)
    return WrappingStore.over(store, numbers, convert, sizes=sizes, by_row=False)


def take_columns(X: Matrix, columns: Indices) -> Matrix:
    """Some columns of a matrix, in the form that the core reads."""
    return X[:, columns].sorted_indices() if sparse.issparse(X) else X.take(columns, axis=1)

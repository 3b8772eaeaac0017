"""Some of the features of another store."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from scipy import sparse

from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Indices, Matrix
from .base import Part, Store, offsets_of

R = TypeVar("R")


class ColumnStore(Store, Record):
    """Another store's bags with some of their features, in another order."""

    _stored = Stored("column_store", 1, "store columns sizes n_features dtype in_memory remote")

    def __init__(self, store: Store, columns: Indices) -> None:
        self.store = store
        self.columns = columns
        self.n_features = len(columns)
        self.sizes, self.dtype, self.in_memory = store.sizes, store.dtype, store.in_memory
        self.remote = store.remote

    def only(self, numbers: Indices) -> Store:
        return ColumnStore(self.store.only(numbers), self.columns)

    def allowing_gaps(self) -> Store:
        return ColumnStore(self.store.allowing_gaps(), self.columns)

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        return self.store.take(numbers, rows).take(self.columns, axis=1)

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        columns = self.columns

        def reordered(part: Part) -> R:
            X = take_columns(part.X[part.rows()], columns)
            return function(part._replace(X=X, starts=offsets_of(part.sizes)[:-1]))

        return self.store.map(reordered, numbers)


def take_columns(X: Matrix, columns: Indices) -> Matrix:
    """In the form that the core reads."""
    return X[:, columns].sorted_indices() if sparse.issparse(X) else X.take(columns, axis=1)

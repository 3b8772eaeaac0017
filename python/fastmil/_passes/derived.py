"""Bags whose features are a function of other bags' features, such as a kernel map."""

from collections.abc import Callable

import numpy as np

from .._bags import Bags
from .._runtime.types import Floats, Indices, Matrix
from .._stores.base import UNIFORM, Part, Store, ranges
from .._stores.convert import to_dense
from .._stores.memory import MemoryStore
from .._stores.wrapping import WrappingStore
from .parts import bags_in, join, stack

Derivation = Callable[[Bags], Floats]  # from some bags in memory to a dense row for each instance

KEPT_SHARE = 0.5  # of the memory limit: features that are no larger are kept


def derive(bags: Bags, function: Derivation, width: int, *, by_bag: bool = False) -> Bags:
    """In memory if they fit, and else computed anew in each pass.

    The function gives float32, or for bags in float64 that. It is `by_bag` if an instance's row
    depends on the rest of its bag.
    """
    store = _derived_store(bags, function, width, by_bag)
    if int(store.sizes.sum()) * width * store.dtype.itemsize > KEPT_SHARE * bags._allowance:
        return bags._in(store)
    X = stack(store.map(lambda part: part.X, np.arange(len(bags))), int(store.sizes.sum()))
    return bags._in(MemoryStore(X, store.sizes))


def densified(bags: Bags) -> Bags:
    """Sparse bags, made dense a few at a time."""
    return bags._in(_derived_store(bags, dense_rows, bags.n_features, by_bag=False))


def rows_of(bags: Bags) -> Matrix:
    """A copy of all instances."""
    return join(bags._map(lambda part: part.X[part.rows()]))


def dense_rows(bags: Bags) -> Floats:
    return to_dense(rows_of(bags))


def _derived_store(bags: Bags, function: Derivation, width: int, by_bag: bool) -> Store:
    weights = bags._weights if by_bag else UNIFORM

    def convert(part: Part, firsts: Indices) -> Floats:
        own = weights[ranges(firsts, part.sizes)] if len(weights) else UNIFORM
        return function(bags_in(part._replace(weights=own)))

    return WrappingStore.over(
        bags._store,
        bags._numbers,
        convert,
        by_row=not by_bag,
        n_features=width,
        dtype=np.promote_types(bags.dtype, np.float32),
        in_memory=False,
        sparse=False,
    )

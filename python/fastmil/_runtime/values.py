"""Checks and numbers values that come one a bag, such as ids, groups and labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .types import Array, Indices, Mask

_TRUE = {True}  # a set compares hashes first, so pandas' NA is not asked for its truth


def one_a_bag(values: ArrayLike, n_bags: int, name: str) -> Array:
    array = np.asarray(values)
    if array.shape != (n_bags,):
        raise ValueError(
            f"{name} needs one value for each of the {n_bags} bags, but has shape {array.shape}."
        )
    return array


def number_by_appearance(values: Array, name: str) -> tuple[Array, Indices]:
    """The distinct values in order of first appearance, and each value's place among them."""
    check_present(values, name)
    # Equal values mostly come in runs, so only the head of each run is sorted.
    is_head = np.ones(len(values), bool)
    is_head[1:] = values[1:] != values[:-1]
    heads = np.flatnonzero(is_head)
    try:
        distinct, first, runs = np.unique(values[heads], return_index=True, return_inverse=True)
    except TypeError:
        raise ValueError(
            f"{name} mixes text and numbers. Make them all one or the other."
        ) from None
    order = np.argsort(first)
    run_lengths = np.diff(heads, append=len(values))
    return distinct[order], np.repeat(np.argsort(order)[runs], run_lengths)


def are_absent(values: Array) -> Mask:
    """Which are None, NaN or pandas' NA."""
    if values.dtype == object:
        return np.array([v is None or (v == v) not in _TRUE for v in values], bool)
    return np.asarray(values != values)


def check_present(values: Array, name: str) -> None:
    if (missing := are_absent(values)).any():
        raise ValueError(f"{name} has no value at position {np.argmax(missing)}.")


def refuse_other_order(values: Any, ids: Array | None, name: str) -> None:
    """Values go with bags by position, and pandas' groupby sorts them by id."""
    index: Any = getattr(values, "index", None)
    if ids is None or not hasattr(index, "name"):
        return
    own, given = index.tolist(), ids.tolist()
    meant = index.name is not None or ids.dtype.kind in "UO"
    if meant and own != given and set(own) == set(given):
        raise ValueError(
            f"{name} is indexed by the bags' ids, but in another order. Use {name}.loc[bags.ids]."
        )


def category_codes(values: Array) -> Indices:
    """A number for each distinct value, whatever their types. Gaps share one."""
    return np.unique(values.astype(str), return_inverse=True)[1]


def one_an_instance(values: Any, sizes: Indices, name: str) -> Array:
    """An array for each bag, from such arrays or from all their values in one."""
    items = list(values)
    if len(items) == sizes.sum() and np.ndim(items[0]) == 0:
        items = np.split(np.asarray(values), np.cumsum(sizes)[:-1])
    arrays = np.fromiter(map(np.asarray, items), object)
    if [own.shape for own in arrays] != [(size,) for size in sizes]:
        raise ValueError(
            f"{name} needs a value for each of the {sizes.sum():,} instances, in one array or in "
            f"one for each of the {len(sizes):,} bags."
        )
    return arrays

"""Checks and numbers values that come one a bag, such as ids, groups and labels."""

import numpy as np
from numpy.typing import ArrayLike

from .types import Array, Indices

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


def check_present(values: Array, name: str) -> None:
    """Refuse None, NaN and pandas' NA."""
    if values.dtype == object:
        missing = [value is None or (value == value) not in _TRUE for value in values]
    else:
        missing = values != values
    if np.any(missing):
        raise ValueError(f"{name} has no value at position {np.argmax(missing)}.")

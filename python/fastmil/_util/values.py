"""Checks and numbers values that come one a bag, such as ids, groups and labels."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .messages import listing
from .spelling import bare_name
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
    """Return the distinct values by first appearance, and each value's place among them."""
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
    """Mark the values that are None, NaN or pandas' NA."""
    if values.dtype == object:
        return np.array([v is None or (v == v) not in _TRUE for v in values], bool)
    return np.asarray(values != values)


def check_present(values: Array, name: str) -> None:
    if (missing := are_absent(values)).any():
        raise ValueError(f"{name} has no value at position {np.argmax(missing)}.")


def by_id(values: Any, ids: Array | None, name: str) -> Any:
    """Put values that carry the bags' ids, as a dict or a pandas index does, in the bags' order.

    Any others are returned as they are, and go with the bags by position.
    """
    if isinstance(values, Mapping):
        if ids is None:
            raise ValueError(f"{name} is a dict, but the bags have no ids. Give Bags(ids=).")
        items = list(values.values())
        return [items[place] for place in _places(ids, list(map(_as_id, values)), name)]
    index: Any = getattr(values, "index", None)
    if ids is None or not hasattr(index, "names") or len(index) == 0:
        return values
    keys, wanted = list(map(_as_id, index.tolist())), list(map(_as_id, ids.tolist()))
    one_an_instance = len(keys) != len(wanted) and not index.is_unique
    if keys == wanted or one_an_instance or not _names_bags(index, set(keys), set(wanted)):
        return values
    return values.iloc[_places(ids, keys, name)]


def _names_bags(index: Any, keys: set[str], ids: set[str]) -> bool:
    """Tell whether an index is meant for the bags' ids. It may also number rows, or name groups."""
    if isinstance(index[0], str):
        return not keys.isdisjoint(ids) or len(keys) == len(index) == len(ids)
    if any(index.names):
        return keys >= ids
    return keys == ids and keys != set(map(str, range(len(keys))))


def _as_id(key: Any) -> str:
    """Spell an id as text. Those of several columns are joined by slashes."""
    return "/".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _places(ids: Array, keys: list[str], name: str) -> list[int]:
    """Find each id among the keys. Either may have a file's endings, such as .svs."""
    wanted = list(map(_as_id, ids.tolist()))
    if set(keys).isdisjoint(wanted):
        keys, wanted = list(map(bare_name, keys)), list(map(bare_name, wanted))
    places = {key: place for place, key in enumerate(keys)}
    if len(places) < len(keys):
        twice = Counter(keys).most_common(1)[0][0]
        raise ValueError(f"{name} is indexed by the bags' ids, but has {twice!r} more than once.")
    if absent := [id_ for id_, key in zip(ids.tolist(), wanted, strict=True) if key not in places]:
        raise ValueError(
            f"{name} is matched to the bags by their ids, but lacks {listing(absent)}. To match by "
            "position, give an array."
        )
    return [places[key] for key in wanted]


def category_codes(values: Array) -> Indices:
    """Number the distinct values, whatever their types. Gaps share a number."""
    return np.unique(values.astype(str), return_inverse=True)[1]


def linked(numberings: list[Indices]) -> Indices:
    """Number the bags, so that two share a number if any of the numberings joins them."""
    n = len(numberings[0])
    firsts = [
        np.unique(numbers, return_index=True, return_inverse=True)[1:] for numbers in numberings
    ]
    ends = (
        np.tile(np.arange(n), len(firsts)),
        np.concatenate([first[numbers] for first, numbers in firsts]),
    )
    links = sparse.coo_array((np.ones(len(ends[0])), ends), (n, n))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def evenly_spaced(length: int, n: int) -> Indices:
    """Return up to n distinct positions, from the first to the last."""
    return np.unique(np.linspace(0, length - 1, n).astype(np.int64))

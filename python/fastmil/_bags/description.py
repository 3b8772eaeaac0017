"""Checks what users say of the instances: their weights, coordinates, ids and features' names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._util.messages import name_bag
from .._util.types import Array, Floats, Indices
from .._util.values import by_id, one_a_bag
from .store import locate, offsets_of


def to_feature_names(names: Sequence[Any], n_features: int) -> list[str]:
    if len(names := list(map(str, names))) != n_features:
        raise ValueError(f"There are {len(names)} feature names for {n_features} features.")
    return names


def to_coords(coords: Any, sizes: Indices, ids: Array | None) -> Array:
    """Return an array for each bag, with a row an instance."""
    arrays = np.fromiter(map(np.asarray, by_id(coords, ids, "coords")), object)
    for b, (places, size) in enumerate(
        zip(one_a_bag(arrays, len(sizes), "coords"), sizes, strict=True)
    ):
        if places.ndim != 2 or len(places) != size:
            raise ValueError(
                f"{name_bag(b, ids)} has {size} instances, but coords of shape {places.shape}."
            )
    return arrays


def to_instance_ids(values: Any, sizes: Indices, ids: Array | None) -> Array:
    """Return an array for each bag, from such arrays or from all their values in one."""
    items = list(values := by_id(values, ids, "instance_ids"))
    if len(items) == sizes.sum() and np.ndim(items[0]) == 0:
        items = np.split(np.asarray(values), np.cumsum(sizes)[:-1])
    arrays = np.fromiter(map(np.asarray, items), object)
    if [array.shape for array in arrays] != [(size,) for size in sizes]:
        raise ValueError(
            f"instance_ids needs a value for each of the {sizes.sum():,} instances, in one array "
            f"or in one for each of the {len(sizes):,} bags."
        )
    return arrays


def to_weights(weights: Any, sizes: Indices, ids: Array | None) -> Floats:
    """Return the weights of all instances, from one array a bag or one number an instance."""
    weights = by_id(weights, ids, "weights")
    weights = weights if hasattr(weights, "__len__") else list(weights)
    if len(weights) and np.ndim(next(iter(weights))) > 0:
        if len(weights) != len(sizes):
            raise ValueError(f"There are {len(sizes)} bags, but weights for {len(weights)}.")
        for b, (shape, size) in enumerate(zip(map(np.shape, weights), sizes, strict=True)):
            if shape != (size,):
                raise ValueError(
                    f"{name_bag(b, ids)} has {size} instances, but weights of shape {shape}."
                )
        weights = np.concatenate(list(weights))
    elif len(weights) != sizes.sum():
        raise ValueError(
            f"weights needs a number for each of the {sizes.sum()} instances, or an array for each "
            f"bag, but has {len(weights)} numbers. To weigh whole bags, give fit a sample_weight."
        )
    flat = np.array(weights, float)
    if (odd := np.flatnonzero(~np.isfinite(flat) | (flat < 0))).size:
        (bag,), (row,) = locate(sizes, odd[:1])
        raise ValueError(
            f"{name_bag(bag, ids)} has the weight {flat[odd[0]]} in row {row}, "
            "but weights must be finite and not negative."
        )
    if (odd := np.flatnonzero(np.add.reduceat(flat, offsets_of(sizes)[:-1]) == 0)).size:
        raise ValueError(f"The weights of {name_bag(odd[0], ids)} are all zero.")
    return flat

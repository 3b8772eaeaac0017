"""Checks the weights that users give to instances."""

from typing import Any

import numpy as np

from .._runtime.messages import name_bag
from .._runtime.types import Array, Floats, Indices
from .base import offsets_of


def to_weights(weights: Any, sizes: Indices, ids: Array | None) -> Floats:
    """From one array a bag, or from one number an instance. Returns those of all instances."""
    weights = weights if hasattr(weights, "__len__") else list(weights)
    if len(weights) and np.ndim(next(iter(weights))) > 0:
        if len(weights) != len(sizes):
            raise ValueError(f"There are {len(sizes)} bags, but weights for {len(weights)}.")
        for b, (own, size) in enumerate(zip(weights, sizes, strict=True)):
            if np.shape(own) != (size,):
                raise ValueError(
                    f"{name_bag(b, ids)} has {size} instances, but weights of shape "
                    f"{np.shape(own)}."
                )
        weights = np.concatenate(list(weights))
    elif len(weights) != sizes.sum():
        raise ValueError(
            f"weights needs a number for each of the {sizes.sum()} instances, or an array for each "
            f"bag, but has {len(weights)} numbers. To weigh whole bags, give fit a sample_weight."
        )
    flat, offsets = np.array(weights, float), offsets_of(sizes)
    if (odd := np.flatnonzero(~np.isfinite(flat) | (flat < 0))).size:
        b = int(np.searchsorted(offsets, odd[0], "right")) - 1
        raise ValueError(
            f"{name_bag(b, ids)} has the weight {flat[odd[0]]} in row {odd[0] - offsets[b]}, "
            "but weights must be finite and not negative."
        )
    if (odd := np.flatnonzero(np.add.reduceat(flat, offsets[:-1]) == 0)).size:
        raise ValueError(f"The weights of {name_bag(odd[0], ids)} are all zero.")
    return flat

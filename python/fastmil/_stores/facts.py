"""Checks what users tell of bags beside their features: instance weights and covariates."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._runtime.messages import name_bag
from .._runtime.types import Array, Floats, Indices
from .._runtime.values import are_absent, refuse_other_order
from .base import offsets_of
from .frames import as_pandas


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


def to_covariates(table: Any, n_bags: int, ids: Array | None) -> tuple[Array, list[str] | None]:
    """Bags × covariates and their names. A cell is a float, NaN for a gap, or a category's text."""
    refuse_other_order(table, ids, "covariates")
    if hasattr(table, "to_frame"):
        table = table.to_frame()
    if hasattr(table, "columns"):
        table = dict(as_pandas(table).items())
    names = None
    if isinstance(table, Mapping):
        columns = list(table.values())
        names = list(table) if all(isinstance(name, str) for name in table) else None
    else:
        array = np.asarray(table, object)
        columns = list(array.T) if array.ndim == 2 else [array]
    if not columns:
        raise ValueError("covariates has no columns.")
    checked = []
    for label, column in zip(names or range(len(columns)), columns, strict=True):
        if np.shape(column) != (n_bags,):
            raise ValueError(
                f"The covariate {label!r} needs one value for each of the {n_bags} bags, but "
                f"has shape {np.shape(column)}."
            )
        checked.append(_covariate(column, label, ids))
    return np.column_stack(checked), names


def _covariate(column: Any, label: Any, ids: Array | None) -> Array:
    cells = np.asarray(column, object)
    gaps = are_absent(cells)
    numeric = np.array([isinstance(cell, Real | np.bool_) for cell in cells]) & ~gaps
    if str(getattr(column, "dtype", "")) == "category" or not (numeric | gaps).all():
        texts = np.array([category_text(cell) for cell in cells], object)
        texts[gaps] = np.nan
        return texts
    numbers = np.where(gaps, np.nan, cells).astype(float)
    if (odd := np.flatnonzero(np.isinf(numbers))).size:
        raise ValueError(f"The covariate {label!r} is infinite for {name_bag(odd[0], ids)}.")
    return numbers


def category_text(cell: Any) -> str:
    """1 and 1.0 are one category, since a gap turns a column's integers into floats."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)

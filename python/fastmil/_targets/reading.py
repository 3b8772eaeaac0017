"""Checks y and its weights, and finds what kind of `Target` they make."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._bags.convert import column_names
from .._util.messages import listing, name_bag, warn
from .._util.types import Array, Floats, Indices
from .._util.values import are_absent, by_id, check_present, number_by_appearance, one_a_bag
from .classes import Classes
from .doubts import check_class_names
from .event_columns import event_and_time, is_survival
from .quantities import read_numbers
from .survival_times import read_survival
from .target import UNKNOWN_WEIGHT, Target, with_unknowns
from .witness import positive_side


def task_of(y: Any) -> str:
    """Guess the task. Whole numbers are classes, but not in a table of more than 0 and 1."""
    y = list(y.values()) if isinstance(y, Mapping) else y
    if is_survival(y):
        return "survival"
    y = labels_as_array(y)
    if y.dtype == object and all(isinstance(label, Real | np.bool_) for label in y.flat):
        y = np.array(y.tolist())
    if y.dtype.kind not in "iuf":
        return "classification"
    known = y[np.isfinite(y)]
    several = y.ndim == 2 and y.shape[1] > 1
    measured = (known != np.round(known)).any() or (several and len(np.unique(known)) > 2)
    return "regression" if measured else "classification"


def positive_class(y: Array, pos_label: Any = None) -> Any:
    """Return the positive one of two classes, as far as their names tell it, or None for more."""
    target = _read_classes(y, np.ones(len(y)), None, None, pos_label)
    return target.labels.tolist()[target.positive] if target.two_sided else None


def matched_labels(y: Any, ids: Array | None, names: list[str] | None) -> Any:
    """Put y's rows in the order of the bags' ids, and its columns in that of a model's `names`."""
    y, given = by_id(y, ids, "y"), column_names(y)
    if not (names and given) or given == names:
        return y
    if absent := [name for name in names if name not in given]:
        raise ValueError(f"The model predicts {listing(names)}, but y lacks {listing(absent)}.")
    return y[names]


def read_target(
    task: str,
    y: Any,
    sizes: Indices,
    ids: Array | None,
    sample_weight: ArrayLike | None = None,
    class_weight: Any = None,
    pos_label: Any = None,
) -> Any:
    """Return the `Target` of bags of these sizes and ids. Those of zero weight are left out."""
    y = by_id(y, ids, "y")
    rows = _one_row_a_bag(y, sizes)
    weights = _check_sample_weight(sample_weight, len(sizes), ids)
    if task == "survival":
        return read_survival(*event_and_time(y, ids), weights)
    if is_survival(rows):
        raise ValueError(
            f"y is a structured array with the fields {listing(list(rows.dtype.names or ()))}, as "
            f"for survival times, but the task is {task}. Use AutoMILSurvival, or fastmil.fit."
        )
    target: Target
    if task == "regression":
        target = read_numbers(rows, weights, ids)
    elif rows.size == len(rows):
        target = _read_classes(rows.ravel(), weights, ids, class_weight, pos_label)
    elif pos_label is None:
        target = _read_labels(rows, weights, ids, class_weight)
    else:
        raise ValueError("pos_label is for two classes, but y is multi-label.")
    return replace(target, names=column_names(y)) if target.y.ndim == 2 else target


def _read_classes(
    y: Array, weights: Floats, ids: Array | None, class_weight: Any, pos_label: Any
) -> Classes:
    check_present(y, "y")
    if y.dtype == object and all(isinstance(label, int | float | np.number) for label in y):
        y = np.array(y.tolist())
    if y.dtype.kind == "f" and (at := np.flatnonzero(np.isinf(y) | (y != np.round(y)))).size:
        raise ValueError(
            f"y is continuous: {name_bag(at[0], ids)} has the label {y[at[0]]}. "
            'A classifier needs classes; for numbers, use task="regression" or AutoMILRegressor.'
        )
    used = np.flatnonzero(weights)
    labels, codes = number_by_appearance(y[used], "y")
    check_class_names(labels)
    if len(labels) < 2:
        which = "bags" if weights.all() else "bags of positive weight"
        raise ValueError(
            f"y has one class, {labels.tolist()[0]!r}, in all {which}; two are needed."
        )
    binary, weights = len(labels) == 2, weights[used]
    if pos_label is not None and not binary:
        raise ValueError(f"pos_label is for two classes, but y has {len(labels)}.")
    weights = weights * _class_weights(class_weight, labels, np.bincount(codes, weights))[codes]
    values = np.where(codes[:, None] == np.arange(1 if binary else len(labels)), 1.0, -1.0)
    table = np.broadcast_to(weights[:, None], values.shape)
    named = positive_side(labels.tolist(), pos_label) if binary else None
    witness = None if pos_label is None else named
    return Classes(values, table, used, len(y), witness, labels, named=named)


def _read_labels(y: Array, weights: Floats, ids: Array | None, class_weight: Any) -> Classes:
    if (odd := np.argwhere((y != 0) & (y != 1) & (y == y))).size:
        bag, column = odd[0]
        raise ValueError(
            f"A 2-D y is multi-label and holds only 0, 1 and NaN, but {name_bag(bag, ids)} "
            f"has {y[bag].tolist()[column]!r} in column {column}."
        )
    used, n_given = np.flatnonzero(weights), len(y)
    y, weights = np.asarray(y[used], float), weights[used]
    values, table = with_unknowns(2 * y - 1, weights[:, None])
    values[np.isnan(y)] *= 1 - UNKNOWN_WEIGHT  # so that no mean passes for a class
    if constant := np.flatnonzero(np.nanmin(y, axis=0) == np.nanmax(y, axis=0)).tolist():
        warn(
            f"The label columns {listing(constant)} are the same for every bag, "
            "and will always be predicted so."
        )
    for column, member, known in zip(table.T, (y.T == 1).astype(int), ~np.isnan(y.T), strict=True):
        totals = np.bincount(member, weights * known, 2)
        column *= _class_weights(class_weight, np.arange(2), totals)[member]
    return Classes(values, table, used, n_given, 1, np.arange(y.shape[1]), multilabel=True)


def labels_as_array(y: Any) -> Array:
    """Return y as an array. In a matrix, whatever stands for a gap becomes NaN."""
    array = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if array.ndim == 2 and np.ma.is_masked(y):
        return np.where(y.mask, np.nan, array)
    if array.ndim == 2 and array.dtype == object:
        return np.where(are_absent(array.ravel()).reshape(array.shape), np.nan, array)
    return array


def _one_row_a_bag(y: Any, sizes: Indices) -> Array:
    if y is None:
        raise ValueError("y is None, but fitting needs one label a bag.")
    y = labels_as_array(y)
    if y.ndim not in (1, 2) or y.size == 0:
        raise ValueError(f"y must be a vector or a matrix, but has shape {y.shape}.")
    if len(y) == sizes.sum() != len(sizes):
        raise ValueError(
            f"y has one label an instance ({len(y)}), but MIL takes one label a bag "
            f"({len(sizes)}). Give each bag a label, such as the largest of its instances'."
        )
    if len(y) != len(sizes):
        raise ValueError(f"There are {len(sizes)} bags but {len(y)} labels.")
    return np.asarray(y)


def _check_sample_weight(sample_weight: ArrayLike | None, n_bags: int, ids: Array | None) -> Floats:
    if sample_weight is None:
        return np.ones(n_bags)
    sample_weight = by_id(sample_weight, ids, "sample_weight")
    weights = one_a_bag(sample_weight, n_bags, "sample_weight").astype(float)
    if (odd := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            "sample_weight must be finite and not negative, "
            f"but is {weights[odd[0]]} for {name_bag(odd[0], ids)}."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every bag.")
    return weights


def _class_weights(class_weight: Any, labels: Array, totals: Array) -> Floats:
    if class_weight is None:
        return np.ones(len(labels))
    if class_weight == "balanced":
        return np.asarray(totals.mean() / np.where(totals > 0, totals, 1))
    names = labels.tolist()
    unknown = [label for label in class_weight if label not in names]
    # A fold may lack a class, so an unknown key is a mistake only if some class has no weight.
    if unknown and any(label not in class_weight for label in names):
        raise ValueError(f"class_weight names {listing(unknown)}, but y has {listing(names)}.")
    return np.array([class_weight.get(label, 1) for label in names], float)

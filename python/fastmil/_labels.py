"""Labels as binary problems, and their weights."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._bags import Bags, check_present, number_by_appearance, one_a_bag
from ._convert import listing, name_bag
from ._sampling import sample_evenly
from ._types import Array, Floats, Indices, Mask

Task = Literal["binary", "multiclass", "multilabel"]


@dataclass(frozen=True)
class Targets:
    """Labels as one binary problem a column.

    Classes are numbered by first appearance, not by name, so that renaming them changes no
    result. A binary task has one column, for its first class.
    """

    task: Task
    labels: Array  # the class of each column; for a binary task, then the other class
    member: Mask  # bags × columns
    weights: Floats  # bags × columns: sample weight × class weight
    places: Indices  # of these bags among those that the user gave
    n_given: int
    witness: int | None  # binary: 1 if the column's class holds the witnesses, -1 if the other

    @property
    def signs(self) -> Floats:
        return np.where(self.member, 1.0, -1.0)

    @property
    def signed_weights(self) -> Floats:
        """Columns × bags, as the solvers take costs."""
        return np.ascontiguousarray((self.signs * self.weights).T)

    @property
    def codes(self) -> Indices:
        """Each bag's class as a place in `labels`; for one label a bag."""
        return (~self.member[:, 0] if self.task == "binary" else self.member.argmax(1)).astype(int)

    @property
    def y(self) -> Array:
        """The labels as scikit-learn takes them."""
        return np.asarray(self.member * 1 if self.task == "multilabel" else self.labels[self.codes])

    @property
    def strata(self) -> Indices:
        """Each bag's class; with several labels its rarest, or a number of its own for none."""
        if self.task != "multilabel":
            return self.codes
        rarity = self.member / np.maximum(self.member.sum(axis=0), 1)
        none = self.member.shape[1]
        return np.asarray(np.where(self.member.any(axis=1), rarity.argmax(axis=1), none))

    def sample(self, among: Indices, n: int, rng: np.random.Generator) -> Indices:
        """About n of some bags, ascending: as equal a number from each stratum as can be."""
        strata: Indices = self.strata[among]
        counts = np.bincount(strata)
        places = sample_evenly(counts, max(n, int(np.count_nonzero(counts))), rng)
        return np.asarray(np.sort(among[np.argsort(strata, kind="stable")[places]]))

    def __getitem__(self, bags: Indices | Mask) -> "Targets":
        return replace(
            self, member=self.member[bags], weights=self.weights[bags], places=self.places[bags]
        )


def by_class(columns: Floats, task: Task, order: Indices) -> Floats:
    """Turn the last axis from the columns of `Targets` into scikit-learn's convention.

    `order` sorts the targets' labels.
    """
    if task == "binary":
        return columns[..., 0] if order[1] == 0 else -columns[..., 0]
    return columns[..., order]


def decide(scores: Floats, task: Task, classes: Array) -> Array:
    """Predictions from scores in scikit-learn's convention."""
    if task == "multiclass":
        return np.asarray(classes[scores.argmax(axis=1)])
    above = (scores > 0).astype(int)
    return classes[above] if task == "binary" else above


def read_targets(
    bags: Bags, y: Any, sample_weight: ArrayLike | None, class_weight: Any, pos_label: Any
) -> Targets:
    """Check labels and weights. Bags of zero weight are left out."""
    y = _check_labels(y, bags)
    weights = _check_sample_weight(sample_weight, bags)
    used = weights > 0
    y, weights = y[used], weights[used]
    if y.ndim == 2:
        if pos_label is not None:
            raise ValueError("pos_label is for two classes, but y is multi-label.")
        return _multilabel(y, weights, used, class_weight)
    labels, codes = number_by_appearance(y, "y")
    if len(labels) < 2:
        which = "bags" if used.all() else "bags of positive weight"
        raise ValueError(
            f"y has one class, {labels.tolist()[0]!r}, in all {which}; two are needed."
        )
    weights = weights * _class_weights(class_weight, labels, np.bincount(codes, weights))[codes]
    binary = len(labels) == 2
    if pos_label is not None and not binary:
        raise ValueError(f"pos_label is for two classes, but y has {len(labels)}.")
    member = codes[:, None] == np.arange(1 if binary else len(labels))
    return Targets(
        "binary" if binary else "multiclass",
        labels,
        member,
        np.broadcast_to(weights[:, None], member.shape),
        np.flatnonzero(used),
        len(used),
        _witness(labels.tolist(), pos_label) if binary else None,
    )


def _check_labels(y: Any, bags: Bags) -> Array:
    if y is None:
        raise ValueError("y is None, but fitting needs one label a bag.")
    _refuse_other_order(y, bags)
    y = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim not in (1, 2) or y.size == 0:
        raise ValueError(f"y must be a vector or a 0/1 matrix, but has shape {y.shape}.")
    if len(y) != len(bags):
        if len(y) == bags.sizes.sum():
            raise ValueError(
                f"y has one label an instance ({len(y)}), but MIL takes one label a bag "
                f"({len(bags)}). Give each bag a label, such as the largest of its instances'."
            )
        raise ValueError(f"There are {len(bags)} bags but {len(y)} labels.")
    if y.ndim == 2:
        if (odd := np.argwhere((y != 0) & (y != 1))).size:
            bag, column = odd[0]
            raise ValueError(
                f"A 2-D y is multi-label and holds only 0 and 1, but {name_bag(bag, bags.ids)} "
                f"has {y[bag].tolist()[column]!r} in column {column}."
            )
        return np.asarray(y, bool)
    check_present(y, "y")
    if y.dtype == object and all(isinstance(label, int | float | np.number) for label in y):
        y = np.array(y.tolist())
    if y.dtype.kind == "f" and (at := np.flatnonzero(np.isinf(y) | (y != np.round(y)))).size:
        raise ValueError(
            f"y is continuous: {name_bag(at[0], bags.ids)} has the label {y[at[0]]}. "
            "fastmil classifies, so turn the values into classes first."
        )
    return np.asarray(y)


def _refuse_other_order(y: Any, bags: Bags) -> None:
    """Labels go by position, and pandas' groupby sorts them by id."""
    index: Any = getattr(y, "index", None)
    if bags.ids is None or not hasattr(index, "name"):
        return
    own, ids = index.tolist(), bags.ids.tolist()
    meant = index.name is not None or bags.ids.dtype.kind in "UO"
    if meant and own != ids and set(own) == set(ids):
        raise ValueError(
            "y is indexed by the bags' ids, but in another order. Use y.loc[bags.ids]."
        )


def _check_sample_weight(sample_weight: ArrayLike | None, bags: Bags) -> Floats:
    if sample_weight is None:
        return np.ones(len(bags))
    weights = one_a_bag(sample_weight, len(bags), "sample_weight").astype(float)
    if (odd := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            "sample_weight must be finite and not negative, "
            f"but is {weights[odd[0]]} for {name_bag(odd[0], bags.ids)}."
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


def _multilabel(member: Mask, weights: Floats, used: Mask, class_weight: Any) -> Targets:
    if constant := np.flatnonzero(member.all(0) | ~member.any(0)).tolist():
        warnings.warn(
            f"The label columns {listing(constant)} are the same for every bag, "
            "and will always be predicted so.",
            stacklevel=5,
        )
    columns = [
        weights * _class_weights(class_weight, np.arange(2), np.bincount(c, weights, 2))[c]
        for c in member.T.astype(int)
    ]
    labels, places = np.arange(member.shape[1]), np.flatnonzero(used)
    return Targets("multilabel", labels, member, np.stack(columns, 1), places, len(used), None)


def _witness(labels: list[Any], pos_label: Any) -> int | None:
    if pos_label is None:
        if set(labels) not in ({0, 1}, {-1, 1}):
            return None
        pos_label = 1
    if pos_label not in labels:
        raise ValueError(f"pos_label is {pos_label!r}, but the classes are {listing(labels)}.")
    return 1 if pos_label == labels[0] else -1

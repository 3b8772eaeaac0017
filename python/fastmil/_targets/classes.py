"""Classes: two, several of which a bag has one, or labels of which it may have any."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from .. import _core
from .._core import Loss
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask
from .target import Readout, Target


@dataclass(frozen=True)
class ClassReadout(Readout, tag="classes"):
    """Turns a model's columns into decisions, predictions and probabilities."""

    classes: Array  # sorted, as scikit-learn wants them
    order: Indices  # the place of each among the target's labels
    names: list[str] | None  # of a multi-label y's columns
    multilabel: bool

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or sorted(self.order) != list(range(len(self.classes))):
            raise ValueError("the classes and their order do not belong together")

    def decisions(self, columns: Floats) -> Floats:
        if self.multilabel or len(self.classes) > 2:
            return columns[..., self.order]
        return columns[..., 0] if self.order[1] == 0 else -columns[..., 0]

    def predict(self, decisions: Floats) -> Array:
        if self.multilabel:
            return (decisions > 0).astype(int)
        places = (decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)
        return np.asarray(self.classes[places])

    def probabilities(self, decisions: Floats) -> Floats:
        """Return a column for each class, from log odds."""
        if decisions.ndim == 1:
            return np.asarray(expit(np.column_stack([-decisions, decisions])))
        return np.asarray(expit(decisions) if self.multilabel else softmax(decisions, axis=1))

    def titles(self, pos_label: Any) -> list[str]:
        if pos_label is not None:
            return [f"evidence for {pos_label}"]
        return [f"evidence for {name}" for name in self.names or self.classes]

    def shown(self, decisions: Floats) -> Indices:
        return np.asarray(decisions.argmax(axis=1))


@dataclass(frozen=True)
class Classes(Target):
    """Each column is one class against the rest: its `values` are 1 and -1.

    Two classes have a single column, for the first. Classes are numbered by first appearance, not
    by name, so that renaming them changes no result.
    """

    labels: Array  # the class of each column; with two classes, then the other
    multilabel: bool = field(default=False, kw_only=True)

    task = "classification"
    fitting_loss = Loss.squared_hinge

    @property
    def exclusive(self) -> bool:
        return not self.multilabel and len(self.labels) > 2

    @property
    def two_sided(self) -> bool:
        return not self.multilabel and len(self.labels) == 2

    @property
    def member(self) -> Mask:
        return np.asarray(self.values == 1)

    @property
    def signed_weights(self) -> Floats:
        """Columns × bags, as the solvers take costs."""
        return np.ascontiguousarray((self.values * self.weights).T)

    @property
    def known(self) -> Mask:
        return np.asarray(np.abs(self.values) == 1)

    @property
    def positive(self) -> int:
        """The place in `labels` of the positive class. If none is known, it is `classes_[1]`."""
        if (side := self.named or self.witness) is None:
            return int(np.argsort(self.labels)[1])
        return 0 if side > 0 else 1

    @property
    def y(self) -> Array:
        if not self.multilabel:
            return np.asarray(self.labels[self.strata])
        known = self.known
        return self.member.astype(int) if known.all() else np.where(known, self.member, np.nan)

    @property
    def strata(self) -> Indices:
        """Each bag's place in `labels`. Of several it is the rarest; of none, past the end."""
        member = self.per_class(self.member)
        if not self.multilabel:
            return np.asarray(member.argmax(axis=1))
        rarity = member / np.maximum(member.sum(axis=0), 1)
        return np.asarray(np.where(member.any(axis=1), rarity.argmax(axis=1), self.n_columns))

    def per_class(self, columns: Mask) -> Mask:
        """Turn bags × columns into bags × labels."""
        return np.column_stack([columns, ~columns]) if self.two_sided else columns

    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        counts = np.bincount(strata := self.strata)
        if self.multilabel:  # scikit-learn refuses strata that are all smaller than the folds
            return strata if counts.max() >= n_folds else np.zeros_like(strata), len(strata)
        second_largest = int(np.sort(counts)[-2])  # each fold must leave two classes to train on
        if second_largest < 2:
            rare = self.labels.tolist()[int(np.argmin(counts))]
            raise ValueError(f"Folds need two bags of a class or more, but {rare!r} has one.")
        return strata, second_largest

    def can_train_on(self, bags: Indices) -> bool:
        return self.multilabel or len(np.unique(self.strata[bags])) > 1

    def is_confounded(self, sites: Indices) -> bool:
        classes = self.per_class(self.member).T
        return not self.multilabel and any(len(np.unique(sites[bags])) == 1 for bags in classes)

    def predicted(self, outputs: Floats) -> Mask:
        """Mark, as bags × columns, the columns whose classes the log odds predict."""
        if self.exclusive:
            return np.asarray(outputs.argmax(axis=1)[:, None] == np.arange(self.n_columns))
        return outputs > 0

    def never_predicted(self, outputs: Floats) -> list[Any]:
        present = self.per_class(self.member)
        predicted = self.per_class(self.predicted(outputs))
        return list(self.labels[present.any(axis=0) & ~predicted.any(axis=0)].tolist())

    @cached_property
    def _platt(self) -> _core.Platt:
        return _core.Platt(self.member.astype(float), self.weights, self.exclusive)

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        slopes, offsets = self._platt.calibrate(scores.reshape(-1, self.values.size), workers())
        return slopes[:, None], offsets[:, None]

    def loss(self, outputs: Floats) -> Floats:
        rows = np.asarray(outputs, np.float32).reshape(-1, self.values.size)
        return self._platt.loss(rows, workers()).reshape(outputs.shape[:-2])

    def evidence(self, outputs: Floats) -> float:
        gain = self.loss(self.uninformed) - self.loss(outputs)
        return float(gain) * (len(self) if self.exclusive else self.values.size) / self.repeats

    def score(self, outputs: Floats) -> float:
        if self.exclusive:
            return float(
                np.average(outputs.argmax(axis=1) == self.strata, weights=self.weights[:, 0])
            )
        return float(np.average(self.predicted(outputs) == self.member, weights=self.weights))

    def readout(self) -> ClassReadout:
        """Return what a fitted model keeps of the labels."""
        order = np.argsort(self.labels)
        return ClassReadout(self.labels[order], order, self.names, self.multilabel)

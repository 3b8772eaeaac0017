"""What the three kinds of classification share: each column is one class against the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import roc_auc_score

from .._core import Loss
from .._runtime.types import Array, Floats, Indices, Mask
from .base import Readout, Target
from .calibration import Platt


@dataclass(frozen=True)
class Classes(Target):
    """`values` are 1 for the bags of a column's class, and -1 for the others.

    Classes are numbered by first appearance, not by name, so that renaming them changes no result.
    """

    labels: Array  # the class of each column; with two classes, then the other

    fitting_loss = Loss.squared_hinge
    readout_type: ClassVar[type[Readout]]

    @property
    def member(self) -> Mask:
        return self.values > 0

    @property
    def signed_weights(self) -> Floats:
        """Columns × bags, as the solvers take costs."""
        return np.ascontiguousarray((self.values * self.weights).T)

    def per_class(self, columns: Mask) -> Mask:
        """Bags × labels, from bags × columns."""
        return columns

    def density_classes(self) -> tuple[Mask, Mask]:
        """Bags × classes: the bags behind each class's density, and those that are its own."""
        member = self.per_class(self.member)
        return member, member

    def predicted(self, outputs: Floats) -> Mask:
        """Bags × columns: which columns' classes the log odds predict."""
        return outputs > 0

    def never_predicted(self, outputs: Floats) -> list[Any]:
        present, predicted = self.per_class(self.member), self.per_class(self.predicted(outputs))
        return list(self.labels[present.any(axis=0) & ~predicted.any(axis=0)].tolist())

    @cached_property
    def _platt(self) -> Platt:
        return Platt(self.member, self.weights, self.exclusive)

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        return self._platt.calibrate(scores)

    def loss(self, outputs: Floats) -> Floats:
        return self._platt.loss(outputs)

    def evidence(self, outputs: Floats) -> float:
        gain = self.loss(self.uninformed) - self.loss(outputs)
        repeats = len(self) / len(np.unique(self.places))  # of a bag among the folds' tests
        return float(gain) * self._platt.n_terms / repeats

    def score(self, outputs: Floats) -> float:
        return float(np.average(self.predicted(outputs) == self.member, weights=self.weights))

    def for_scorer(self, name: str, side: int) -> tuple["Classes", str, dict[str, Any]]:
        """The labels, the name and the options with which a named scorer rates these bags."""
        return self, name, {}

    def readout(self, names: list[str] | None = None) -> Readout:
        order = np.argsort(self.labels)
        return self.readout_type(self.labels[order], order, names)


class OneClassABag(Classes):
    """`strata` are each bag's class, as a place in `labels`."""

    @property
    def y(self) -> Array:
        return np.asarray(self.labels[self.strata])

    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        counts = np.bincount(self.strata)
        second_largest = int(np.sort(counts)[-2])  # each fold must leave two classes to train on
        if second_largest < 2:
            rare = self.labels.tolist()[int(np.argmin(counts))]
            raise ValueError(f"Folds need two bags of a class or more, but {rare!r} has one.")
        return self.strata, second_largest

    def can_train_on(self, bags: Indices) -> bool:
        return len(np.unique(self.strata[bags])) > 1

    def for_scorer(self, name: str, side: int) -> tuple[Classes, str, dict[str, Any]]:
        return self, name, {"sample_weight": self.weights[:, 0]}

    def metrics(self, model: Any, bags: Any) -> dict[str, float]:
        y, scores = self.y, scores_of(model, bags)
        right = model.predict(bags) == y
        recalls = [right[y == label].mean() for label in np.unique(y)]
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return class_metrics(right, recalls, y[:, None] == model.classes_, scores)


def scores_of(model: Any, bags: Any) -> Floats:
    """Decisions or else probabilities, from any scikit-learn classifier."""
    scores = (getattr(model, "decision_function", None) or model.predict_proba)(bags)
    if isinstance(scores, list):  # a forest gives a table for each label
        return np.column_stack([table[:, -1] for table in scores])
    return np.asarray(scores)


def class_metrics(
    right: Mask, recalls: list[float], member: Mask, scores: Floats
) -> dict[str, float]:
    """AUC is a mean over the columns that have bags of both kinds, and NaN if none has."""
    columns = zip(member.T, scores.T, strict=True)
    aucs = [roc_auc_score(own, score) for own, score in columns if own.any() and not own.all()]
    return {
        "accuracy": float(right.mean()),
        "balanced_accuracy": float(np.mean(recalls)),
        "auc": float(np.mean(aucs)) if aucs else np.nan,
    }

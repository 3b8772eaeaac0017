"""What the three kinds of classification share: each column is one class against the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.pipeline import Pipeline

from .._core import Loss
from .._runtime.types import Array, Floats, Indices, Mask
from . import metrics
from .base import Predicted, Target
from .calibration import Platt
from .class_readout import ClassReadout


@dataclass(frozen=True)
class Classes(Target):
    """`values` are 1 for the bags of a column's class, and -1 for the others.

    Classes are numbered by first appearance, not by name, so that renaming them changes no result.
    """

    labels: Array  # the class of each column; with two classes, then the other

    task = "classification"
    fitting_loss = Loss.squared_hinge
    readout_type: ClassVar[type[ClassReadout]]

    @property
    def member(self) -> Mask:
        return np.asarray(self.values == 1)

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
        present = self.per_class(self.member)
        predicted = self.per_class(self.predicted(outputs))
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
        return float(gain) * self._platt.n_terms / self.repeats

    def score(self, outputs: Floats) -> float:
        return float(np.average(self.predicted(outputs) == self.member, weights=self.weights))

    def misses(self, predicted: Predicted) -> Floats:
        wrong = ((predicted.labels != self.y).reshape(len(self), -1) & self.known).any(axis=1)
        signs = np.where(self.per_class(self.member), -1, 1) * self.known
        lead = np.sum(signs * predicted.scores, axis=1)
        return np.asarray(wrong * (1 + lead - lead.min()))

    def influence(self, metric: str) -> Floats:
        own = metrics.shares(self.member)
        if metric == "average_precision" or (metric == "balanced_accuracy" and self.exclusive):
            return own
        if metric in ("auc", "balanced_accuracy"):
            return (own + metrics.shares(~self.member & self.known)) / 2
        return super().influence(metric)

    def answer(self, outputs: Floats) -> Predicted:
        readout = self.readout()
        decisions = readout.decisions(outputs)
        probabilities = readout.probabilities(decisions)[:, np.argsort(readout.order)]
        return Predicted(readout.predict(decisions), probabilities, True, 0.5)

    def for_scorer(self, name: str, side: int) -> tuple["Classes", str, dict[str, Any]]:
        """The labels, the name and the options with which a named scorer rates these bags."""
        return self, name, {}

    def readout(self, names: list[str] | None = None) -> ClassReadout:
        """What a fitted model keeps of the labels. `names` are those of y's columns."""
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

    def is_confounded(self, sites: Indices) -> bool:
        return any(len(np.unique(sites[own])) == 1 for own in self.per_class(self.member).T)

    def for_scorer(self, name: str, side: int) -> tuple[Classes, str, dict[str, Any]]:
        return self, name, {"sample_weight": self.weights[:, 0]}

    def ask(self, model: Any, bags: Any) -> Predicted:
        """The model's answer. A class that it lacks, as a fold may, gets the lowest score."""
        labels, scores, calibrated, *_ = answer_of(model, bags)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        lowest = 0 if calibrated else scores.min()
        table = np.full((len(scores), len(self.labels)), lowest, float)
        known = model.classes_.tolist()
        for column, label in enumerate(self.labels.tolist()):
            if label in known:
                table[:, column] = scores[:, known.index(label)]
        return Predicted(labels, table, calibrated)

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        return np.asarray(self.labels[scores.argmax(axis=1)])

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        member = self.strata[:, None] == np.arange(len(self.labels))
        right = predicted.labels == self.y
        recalls = (metrics.mean_among(own, right, counts) for own in member.T)
        found = {
            "accuracy": metrics.mean(right, counts),
            "balanced_accuracy": metrics.macro(recalls),
            **metrics.of_rankings(member, predicted.scores, counts),
        }
        if predicted.calibrated:
            found["brier"] = metrics.mean(np.sum((predicted.scores - member) ** 2, axis=1), counts)
        return found

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        order = np.argsort(self.labels)
        kind = "probability" if predicted.calibrated else "score"
        scores = {f"{kind}_{self.labels[c]}": predicted.scores[:, c] for c in order}
        return {"truth": self.y, "prediction": predicted.labels, **scores}


def answer_of(model: Any, bags: Any) -> Predicted:
    """Any classifier's labels, with its probabilities or else its decisions, in its own columns."""
    while type(model) is Pipeline and len(model) > 1:  # so that the bags are transformed once
        bags, model = model[:-1].transform(bags), model[-1]
    calibrated = hasattr(model, "predict_proba")
    if "_stored" in vars(type(model)):  # one of ours, and no subclass with a `predict` of its own
        scores, labels = model._scores_and_labels(bags)
    else:
        scores = model.predict_proba(bags) if calibrated else model.decision_function(bags)
        labels = model.predict(bags)
    if isinstance(scores, list):  # a forest gives a table for each label
        scores = np.column_stack([table[:, -1] for table in scores])
    return Predicted(np.asarray(labels), np.asarray(scores), calibrated, 0.5 if calibrated else 0.0)

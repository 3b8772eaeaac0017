"""Two classes: one column, for the class that appears first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from .._runtime.parameters import last_step
from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from . import metrics
from .base import Label, Predicted
from .class_readout import ClassReadout
from .classes import Classes, OneClassABag


class BinaryReadout(ClassReadout):
    _stored = Stored("binary", 1, "classes order names")

    @property
    def decision_shape(self) -> tuple[int, ...]:
        return ()

    def decisions(self, columns: Floats) -> Floats:
        return columns[..., 0] if self.order[1] == 0 else -columns[..., 0]

    def each_class(self, columns: list[Any]) -> Any:
        return columns[0]

    def predict(self, decisions: Floats) -> Array:
        return np.asarray(self.classes[(decisions > 0).astype(int)])

    def probabilities(self, decisions: Floats) -> Floats:
        return np.asarray(expit(np.column_stack([-decisions, decisions])))


class Binary(OneClassABag):
    two_sided = True
    readout_type = BinaryReadout

    @property
    def strata(self) -> Indices:
        return np.where(self.member[:, 0], 0, 1)

    def per_class(self, columns: Mask) -> Mask:
        return np.column_stack([columns, ~columns])

    def for_scorer(self, name: str, side: int) -> tuple[Classes, str, dict[str, Any]]:
        """Scorers take 1 for the positive class, so the class on `side` is called that."""
        _, name, options = super().for_scorer(name, side)
        return replace(self, labels=np.array([side > 0, side < 0], int)), name, options

    @property
    def positive(self) -> int:
        """The place in `labels` of the positive class. If none is known, it is `classes_[1]`."""
        if (side := self.named or self.witness) is None:
            return int(np.argsort(self.labels)[1])
        return 0 if side > 0 else 1

    def with_pos_label(self, label: Any) -> "Binary":
        return replace(self, named=1 if label == self.labels.tolist()[0] else -1)

    def ask(self, model: Any, bags: Any) -> Predicted:
        predicted, inner = super().ask(model, bags), last_step(model)
        if (threshold := getattr(inner, "threshold_", None)) is None:
            threshold = 0.5 if predicted.calibrated else 0.0
        elif getattr(inner, "pos_label_", model.classes_[1]) != self.labels[self.positive]:
            threshold = 1 - threshold
        return predicted._replace(threshold=threshold)

    def influence(self, metric: str) -> Floats:
        positive = (self.strata == self.positive)[:, None]
        if metric in ("sensitivity", "average_precision"):
            return metrics.shares(positive)
        if metric == "specificity":
            return metrics.shares(~positive)
        return super().influence(metric)

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for place in np.argsort(self.labels):
            rated, own = self.with_positive(place, predicted)
            yield Label(self.labels.tolist()[place], np.arange(len(self)), rated, own)

    def with_positive(self, place: int, predicted: Predicted) -> tuple["Binary", Predicted]:
        """The same labels and predictions, rated for the class at this place in `labels`."""
        if place == self.positive:
            return self, predicted
        mirrored = (1 if predicted.calibrated else 0) - predicted.threshold
        return replace(self, named=-1 if place else 1), predicted._replace(threshold=mirrored)

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        found = scores[:, self.positive] > thresholds
        return np.asarray(self.labels[np.where(found, self.positive, 1 - self.positive)])

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        member, scores = self.strata == self.positive, predicted.scores[:, self.positive]
        right = predicted.labels == self.y
        sensitivity, specificity = (
            metrics.mean_among(own, right, counts) for own in (member, ~member)
        )
        found = {
            "accuracy": metrics.mean(right, counts),
            "balanced_accuracy": metrics.macro([sensitivity, specificity]),
            **metrics.of_rankings(member[:, None], scores[:, None], counts),
            "sensitivity": sensitivity,
            "specificity": specificity,
        }
        if predicted.calibrated:
            found["brier"] = metrics.mean((scores - member) ** 2, counts)
        return found


def against_rest(
    target: Classes, predicted: Predicted, column: int, said: Mask, name: Any, bags: Indices
) -> Label:
    """A column as two classes, True and False. `said` marks the bags that it was predicted for."""
    some = target[bags]
    own = Binary(
        some.values[:, [column]],
        some.weights[:, [column]],
        some.places,
        some.n_given,
        1,
        np.array([True, False]),
        groups=some.groups,
        copy_of=some.copy_of,
    )
    scores = predicted.scores[:, [column]] * [1, -1] + [0, predicted.calibrated]
    alone = Predicted(said, scores, predicted.calibrated, 0.5 if predicted.calibrated else 0.0)
    return Label(name, bags, own, alone.rows(bags))

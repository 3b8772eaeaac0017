"""A *task* is a target that a study can also ask a model about, and rate the answers for."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._targets.target import Target
from .._util.types import Array, Floats, Indices, Mask


class Task(Target):
    @abstractmethod
    def ask(self, model: Any, bags: Any) -> "Predicted":
        """What any fitted scikit-learn estimator says of bags."""

    def answer(self, outputs: Floats) -> "Predicted":
        """What a model with these outputs would say."""
        return Predicted(outputs, outputs)

    @abstractmethod
    def metrics(self, predicted: "Predicted", counts: Floats) -> dict[str, Floats]:
        """How well these labels are predicted, if each bag counts so often: resamples × bags."""

    @abstractmethod
    def each_label(self, predicted: "Predicted", names: list[str] | None) -> Iterator["Label"]:
        """Each class, label or output as a task of its own. `names` are y's."""

    def influence(self, metric: str) -> Floats:
        """Each bag's share in a metric, in which the bags of a rare class count for more."""
        return np.full(len(self), 1 / len(self))

    def with_unseen_error(self, metric: str, predicted: "Predicted") -> float:
        """Return the factor by which a large error that a sample may lack would worsen a metric."""
        return 1.0

    @abstractmethod
    def table(self, predicted: "Predicted", names: list[str] | None) -> dict[str, Array]:
        """The truth and the predictions, as columns for people. `names` are y's own."""

    @abstractmethod
    def misses(self, predicted: "Predicted") -> Floats:
        """How far each bag's prediction is off; 0 or less if it is right."""

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        """The predictions that follow from scores, such as the mean of a patient's bags'."""
        return scores


class Predicted(NamedTuple):
    """A row for each bag."""

    labels: Array  # as `predict` gives them
    scores: Floats  # by which to rank: a column for each of the target's
    calibrated: bool = False  # whether they are probabilities
    threshold: Any = 0.0  # past which a score predicts its class: one number, or one a bag
    curves: Floats | None = None  # of survival: its probability at each time of the target's `grid`

    def rows(self, some: Indices | Mask) -> "Predicted":
        thresholds = np.broadcast_to(self.threshold, len(self.labels))[some]
        curves = None if self.curves is None else self.curves[some]
        return Predicted(self.labels[some], self.scores[some], self.calibrated, thresholds, curves)


class Label(NamedTuple):
    """One class, label or output, on the bags for which it is known."""

    name: Any
    bags: Indices
    target: Task
    predicted: Predicted


def named_columns(tables: dict[str, Array], names: list[str] | None) -> dict[str, Array]:
    """Each table's columns, headed by its key and their name."""
    return {
        f"{key}_{name}": column
        for key, table in tables.items()
        for name, column in zip(names or range(table.shape[1]), table.T, strict=True)
    }

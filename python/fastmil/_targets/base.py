"""The two interfaces behind which every kind of label lies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from .._core import Loss
from .._passes.sampling import sample_evenly
from .._runtime.records import Record
from .._runtime.types import Array, Floats, Indices, Mask


@dataclass(frozen=True)
class Target(ABC):
    """The labels of some bags, as columns of numbers that models are fitted to.

    A model gives each bag a score for each column. `calibrate` turns scores into *outputs*, such
    as log odds, and `loss` says how good those are.
    """

    values: Floats  # bags × columns
    weights: Floats  # bags × columns: sample weight × class weight
    places: Indices  # of these bags among those that the user gave
    n_given: int
    witness: int | None  # the side that holds the witnesses, if it is known: see witness.py

    exclusive: ClassVar[bool] = False  # whether the columns compete, since a bag has one of them
    two_sided: ClassVar[bool] = False  # whether the bags of low values may hold the witnesses
    fitting_loss: ClassVar[Loss]  # with which soft-bag models are fitted to the values

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, bags: Indices | Mask) -> Self:
        return replace(
            self, values=self.values[bags], weights=self.weights[bags], places=self.places[bags]
        )

    @property
    @abstractmethod
    def y(self) -> Array:
        """The labels as scikit-learn takes them."""

    @property
    @abstractmethod
    def strata(self) -> Indices:
        """A number for each bag. Folds and samples keep each number's share."""

    @abstractmethod
    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        """The strata for so many folds, and the most folds that the labels allow."""

    def can_train_on(self, bags: Indices) -> bool:
        """Whether a model could learn anything from these bags alone."""
        return True

    @abstractmethod
    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Slopes and offsets that turn held-out scores (models × bags × columns) into outputs.

        Each is models × 1 × columns.
        """

    @abstractmethod
    def loss(self, outputs: Floats) -> Floats:
        """The mean loss of outputs whose last axes are bags × columns."""

    @abstractmethod
    def evidence(self, outputs: Floats) -> float:
        """The log likelihood ratio of one model's outputs against `uninformed`."""

    @cached_property
    def uninformed(self) -> Floats:
        """The outputs that are best without a look at the bags: the same for each."""
        _, (offsets,) = self.calibrate(np.zeros((1, *self.values.shape)))
        return np.broadcast_to(offsets, self.values.shape)

    @abstractmethod
    def score(self, outputs: Floats) -> float:
        """The figure that people expect, such as accuracy, for one model's outputs. 1 is best."""

    @abstractmethod
    def metrics(self, model: Any, bags: Any) -> dict[str, float]:
        """How well a fitted scikit-learn estimator predicts these labels from their bags."""

    @abstractmethod
    def readout(self, names: list[str] | None = None) -> "Readout":
        """What a fitted model keeps of the labels. `names` are those of y's columns."""

    def sample(self, among: Indices, n: int, rng: np.random.Generator) -> Indices:
        """About n of some bags, ascending: as equal a number from each stratum as can be."""
        strata: Indices = self.strata[among]
        counts = np.bincount(strata)
        places = sample_evenly(counts, max(n, int(np.count_nonzero(counts))), rng)
        by_stratum = among[np.argsort(strata, kind="stable")]
        return np.asarray(np.sort(by_stratum[places]))


@dataclass(frozen=True)
class Readout(Record, ABC):
    """Turns a model's columns into what users get: decisions, predictions, probabilities."""

    classes: Array  # sorted, as scikit-learn wants them
    order: Indices  # the place of each among the target's labels
    names: list[str] | None  # of a multi-label y's columns

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or sorted(self.order) != list(range(len(self.classes))):
            raise ValueError("the classes and their order do not belong together")

    @property
    def decision_shape(self) -> tuple[int, ...]:
        """Of one bag's decision."""
        return (len(self.classes),)

    def decisions(self, columns: Floats) -> Floats:
        """The last axis in scikit-learn's convention."""
        return columns[..., self.order]

    def each_class(self, columns: list[Any]) -> Any:
        """Something that each column has, in the order of the classes."""
        return [columns[column] for column in self.order]

    def instance_scores(self, columns: Floats, witness: Floats) -> Floats:
        return self.decisions(columns)

    def pos_label(self, witness: Floats) -> Any:
        """The one class that instance scores are evidence for, if there is one."""
        return None

    @abstractmethod
    def predict(self, decisions: Floats) -> Array: ...

    @abstractmethod
    def probabilities(self, decisions: Floats) -> Floats:
        """From log odds, a column a class."""

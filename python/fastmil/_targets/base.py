"""The two interfaces behind which every kind of label lies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._core import Loss
from .._passes.sampling import sample_evenly
from .._runtime.records import Record
from .._runtime.types import Array, Floats, Indices, Mask

# A label that is not known stands at its column's mean, with so small a share of its bag's weight
# that no loss feels it. Ridge models, whose columns share their weights, do fit that mean.
UNKNOWN_WEIGHT = 1e-6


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
    witness: (
        int | None
    )  # the side that holds the witnesses, if the user has said so: see witness.py
    # Each bag's patient, or other unit whose bags are not independent. By default its own.
    groups: Indices | None = field(default=None, kw_only=True)
    sites: Indices | None = field(default=None, kw_only=True)  # if folds are to keep them whole
    # A number that equal bags share. By default its own.
    copy_of: Indices | None = field(default=None, kw_only=True)
    # The side of the positive one of two classes, if it is known. It changes no model's accuracy.
    named: int | None = field(default=None, kw_only=True)

    exclusive: ClassVar[bool] = False  # whether the columns compete, since a bag has one of them
    two_sided: ClassVar[bool] = False  # whether the bags of low values may hold the witnesses
    fitting_loss: ClassVar[Loss]  # with which soft-bag models are fitted to the values
    # Whether the label is a quantity, which may add up over a bag's instances. Instance scores are
    # then in its units.
    quantity: ClassVar[bool] = False
    task: ClassVar[str]  # as `fit` names it
    per_bag: ClassVar[tuple[str, ...]] = ("values", "weights", "places")  # the fields to slice

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, bags: Indices | Mask) -> Self:
        fields = {name: getattr(self, name)[bags] for name in self.per_bag}
        fields["sites"] = None if self.sites is None else self.sites[bags]
        return replace(self, groups=self.units[bags], copy_of=self.originals[bags], **fields)

    @property
    def blocks(self) -> Indices:
        """The number of each bag's site, or else of its group: what is held out as a whole."""
        return self.units if self.sites is None else self.sites

    @property
    def units(self) -> Indices:
        """The number of each bag's group."""
        return self.places if self.groups is None else self.groups

    @property
    def originals(self) -> Indices:
        """A number that a bag shares with its copies."""
        return self.places if self.copy_of is None else self.copy_of

    @property
    def known(self) -> Mask:
        """Bags × columns: which labels were given."""
        return np.ones(self.values.shape, bool)

    def columns(self, some: slice) -> Self:
        """For fitting and rating scores; no longer for `y`."""
        return replace(self, values=self.values[:, some], weights=self.weights[:, some])

    @cached_property
    def repeats(self) -> float:
        """How often a bag is here: as a copy, or among the tests of repeated folds."""
        return len(self) / len(np.unique(self.originals))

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

    def is_confounded(self, sites: Indices) -> bool:
        """Whether some site holds a label that no other could teach."""
        return False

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

    @property
    def zero(self) -> Floats:
        """For each column, the output that stands for nothing."""
        return np.zeros(self.n_columns)

    @cached_property
    def uninformed(self) -> Floats:
        """The outputs that are best without a look at the bags: the same for each."""
        _, (offsets,) = self.calibrate(np.zeros((1, *self.values.shape)))
        return np.broadcast_to(offsets, self.values.shape)

    @abstractmethod
    def score(self, outputs: Floats) -> float:
        """The figure that people expect, such as accuracy, for one model's outputs. 1 is best."""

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

    @abstractmethod
    def table(self, predicted: "Predicted", names: list[str] | None) -> dict[str, Array]:
        """The truth and the predictions, as columns for people. `names` are y's own."""

    @abstractmethod
    def misses(self, predicted: "Predicted") -> Floats:
        """How far each bag's prediction is off; 0 or less if it is right."""

    def readout_of(self, outputs: Floats, names: list[str] | None) -> "Readout":
        """What a model keeps of the labels, given its held-out outputs and y's column names."""
        raise NotImplementedError

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        """The predictions that follow from scores, such as the mean of a patient's bags'."""
        return scores

    def sample(self, among: Indices, n: int, rng: np.random.Generator) -> Indices:
        """About n of some bags, ascending: as equal a number from each stratum as can be."""
        strata: Indices = self.strata[among]
        counts = np.bincount(strata)
        places = sample_evenly(counts, max(n, int(np.count_nonzero(counts))), rng)
        by_stratum = among[np.argsort(strata, kind="stable")]
        return np.asarray(np.sort(by_stratum[places]))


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
    target: Target
    predicted: Predicted


class Readout(Record, ABC):
    """Turns a model's columns into what users get. A subclass is a frozen dataclass."""

    names: list[str] | None  # of y's columns, if it has several

    @property
    @abstractmethod
    def decision_shape(self) -> tuple[int, ...]:
        """Of one bag's decision."""

    @abstractmethod
    def decisions(self, columns: Floats) -> Floats:
        """The last axis in scikit-learn's convention."""

    @abstractmethod
    def titles(self, pos_label: Any) -> list[str]:
        """What a high score stands for, in each column of `instance_scores`."""

    def anonymous(self, held_out: Target) -> Self:
        """Without any label of a single patient."""
        return self

    def shown(self, decisions: Floats) -> Indices:
        """Which of those columns to draw for each bag."""
        return np.zeros(len(decisions), np.int64)


def named_columns(tables: dict[str, Array], names: list[str] | None) -> dict[str, Array]:
    """Each table's columns, headed by its key and their name."""
    return {
        f"{key}_{name}": column
        for key, table in tables.items()
        for name, column in zip(names or range(table.shape[1]), table.T, strict=True)
    }


def with_unknowns(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Values and weights, both bags × columns, in which NaN has become a label of no account."""
    unknown = np.isnan(values)
    if (empty := np.flatnonzero(unknown.all(axis=0))).size:
        raise ValueError(f"Column {empty[0]} of y is not known for any bag.")
    means = np.nanmean(values, axis=0)
    return np.where(unknown, means, values), weights * np.where(unknown, UNKNOWN_WEIGHT, 1)

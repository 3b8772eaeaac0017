"""The two interfaces behind which every kind of label lies."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from .._core import Loss
from .._passes.sampling import sample_evenly
from .._util.records import Record
from .._util.types import Array, Floats, Indices, Mask

# A label that is not known stands at its column's mean, with so small a share of its bag's weight
# that no loss feels it.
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
    _: KW_ONLY
    names: list[str] | None = None  # of y's columns, if it has several
    groups: Indices | None = None  # each bag's patient, or other unit that is not independent
    sites: Indices | None = None  # if folds are to keep them whole
    copy_of: Indices | None = None  # a number that equal bags share
    named: int | None = None  # the side of the positive one of two classes, if it is known

    fitting_loss: ClassVar[Loss]  # with which soft-bag models are fitted to the values
    # Whether the label is a quantity, which may add up over a bag's instances. Instance scores are
    # then in its units.
    quantity: ClassVar[bool] = False
    # The share of `null_evidence` by which a blend is shrunk. Survival's is drawn to Cox's already.
    shrinking: ClassVar[float] = 1.0
    task: ClassVar[str]  # as `fit` names it
    per_bag: ClassVar[tuple[str, ...]] = ("values", "weights", "places")  # the fields to slice

    @property
    def exclusive(self) -> bool:
        """Whether the columns compete, since a bag has one of them."""
        return False

    @property
    def two_sided(self) -> bool:
        """Whether the bags of low values may hold the witnesses."""
        return True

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
        """Return some of the columns, for fitting and rating scores, but not for `y`."""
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
        """Return the strata for so many folds, and the most folds that the labels allow."""

    def can_train_on(self, bags: Indices) -> bool:
        """Tell whether a model could learn anything from these bags alone."""
        return True

    @abstractmethod
    def is_confounded(self, sites: Indices) -> bool:
        """Tell whether some site holds a label that no other could teach."""

    @abstractmethod
    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return slopes and offsets that turn scores (models × bags × columns) into outputs.

        Each is models × 1 × columns.
        """

    @abstractmethod
    def loss(self, outputs: Floats) -> Floats:
        """Return the mean loss of outputs whose last axes are bags × columns."""

    @abstractmethod
    def evidence(self, outputs: Floats) -> float:
        """Return the log likelihood ratio of one model's outputs against `uninformed`."""

    def comparable(self, errors: Floats) -> Floats:
        """Return the part of held-out errors, as bags × columns, by which models are rated."""
        return errors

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
        """Return the figure that people expect, such as accuracy. 1 is best."""

    def sample(self, among: Indices, n: int, rng: np.random.Generator) -> Indices:
        """Draw about n of some bags, ascending, and as equally from the strata as can be."""
        strata: Indices = self.strata[among]
        counts = np.bincount(strata)
        places = sample_evenly(counts, max(n, int(np.count_nonzero(counts))), rng)
        by_stratum = among[np.argsort(strata, kind="stable")]
        return np.asarray(np.sort(by_stratum[places]))


class Readout(Record, ABC):
    """Turns a model's columns into what users get. A subclass is a frozen dataclass."""

    names: list[str] | None  # of y's columns, if it has several

    @abstractmethod
    def decisions(self, columns: Floats) -> Floats:
        """Put the last axis into scikit-learn's convention, and into the labels' units."""

    @abstractmethod
    def titles(self, pos_label: Any) -> list[str]:
        """Say what a high score stands for, in each column of `instance_scores`."""

    def predict(self, decisions: Floats) -> Array:
        return decisions

    def shown(self, decisions: Floats) -> Indices:
        """Return the column of `instance_scores` to draw for each bag."""
        return np.zeros(len(decisions), np.int64)


def with_unknowns(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return values and weights, both bags × columns, in which NaN is a label of no account."""
    unknown = np.isnan(values)
    if (empty := np.flatnonzero(unknown.all(axis=0))).size:
        raise ValueError(f"Column {empty[0]} of y is not known for any bag.")
    means = np.nanmean(values, axis=0)
    return np.where(unknown, means, values), weights * np.where(unknown, UNKNOWN_WEIGHT, 1)

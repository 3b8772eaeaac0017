"""A fitted soft-bag SVM."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ... import _core
from ..._bags import Bags
from ..._passes.covariates import Coding
from ..._passes.effects import Tally
from ..._passes.features import Features
from ..._passes.kernel import Kernel
from ..._passes.plan import Summary, Top, Unplanned
from ..._passes.scaling import Scaling
from ..._runtime.records import Record, Stored
from ..._runtime.threads import workers
from ..._runtime.types import Floats, Indices
from ..scoring import Planned, score_at_center
from .weights import WeightFunction, weigh

K = int | float | Literal["all"]


def top_counts(k: K, sizes: Indices) -> Indices:
    """How many top instances each bag has."""
    if k == "all":
        return sizes
    return np.minimum(sizes, np.ceil(sizes * _top(k) if k < 1 else _top(k))).astype(np.int64)


def _top(k: K) -> float:
    """k as the core takes it. A share is lowered by a hair, since 0.07 * 100 is one above 7."""
    if k == "all":
        return np.inf
    return float(k) * (1 - 4 * float(np.finfo(type(k)).eps)) if k < 1 else float(k)


@dataclass(frozen=True)
class Scorer(Record):
    """For each column, f(x) = coef · x + bias on the scaled features or on their kernel values."""

    _stored = Stored("scorer", 1, "scaling kernel coef bias")

    scaling: Scaling
    kernel: Kernel | None
    coef: Floats
    bias: Floats

    def __call__(self, bags: Bags) -> Floats:
        """Columns × instances."""
        features = Features(bags, self.scaling)
        if self.kernel is None:
            return features.scores(self.coef) + self.bias[:, None]
        return np.add(self.kernel.project(features, self.coef).T, self.bias[:, None], order="C")

    def top(self, k: K) -> Top:
        """The summary that is a bag's score, but for the bias."""
        return Top(self.scaling, self.kernel, self.coef, _top(k))


@dataclass(frozen=True)
class SoftBagModel(Record, Planned):
    """Eq. 13: a bag's score is the mean of its k highest instance scores."""

    _stored = Stored("soft_bag", 1, "scorer witness k weighting")

    scorer: Scorer  # high for witnesses
    witness: Floats
    k: K
    weighting: list[WeightFunction] | None

    def instance_scores(self, bags: Bags) -> Floats:
        return self.scorer(bags).T * self.witness

    @property
    def summary(self) -> Summary:
        return Unplanned(self._weighted_tops) if self.weighting else self.scorer.top(self.k)

    def head(self, tops: Floats, bags: Bags) -> Floats:
        return (tops + self.scorer.bias) * self.witness

    def add_effects(self, tally: Tally, tops: Floats, slopes: Floats) -> None:
        gradient = np.diag(slopes * self.witness)[:, None].repeat(len(tops), axis=1)
        tally.add_top(self.scorer.top(self.k), gradient)

    @property
    def average(self) -> Floats:
        return score_at_center(self, self.scorer.scaling)

    def _weighted_tops(self, bags: Bags) -> Floats:
        k, columns = top_counts(self.k, bags.sizes), []
        for scores, function in zip(self.scorer(bags), self.weighting or (), strict=True):
            columns.append(
                _core.bag_scores(scores, bags.sizes, k, weigh(bags, function), workers())
            )
        return np.column_stack(columns) - self.scorer.bias


@dataclass(frozen=True)
class SumModel(Record, Planned):
    """A bag's score is the sum of its instances', by their weights, plus a bias."""

    _stored = Stored("sum", 1, "scorer bias")

    scorer: Scorer
    bias: Floats

    @property
    def witness(self) -> Floats:
        return np.ones(len(self.bias))

    def instance_scores(self, bags: Bags) -> Floats:
        return self.scorer(bags).T

    @property
    def summary(self) -> Summary:
        return self.scorer.top("all")

    def head(self, means: Floats, bags: Bags) -> Floats:
        return (means + self.scorer.bias) * bags._totals[:, None] + self.bias

    def add_effects(self, tally: Tally, means: Floats, slopes: Floats) -> None:
        tally.add_top(
            self.scorer.top("all"), np.diag(slopes)[:, None] * tally.bags._totals[:, None]
        )


@dataclass(frozen=True)
class WithCovariates(Record, Planned):
    """A soft-bag model's score, plus a linear one of the covariates, which no instance gets."""

    _stored = Stored("with_covariates", 1, "model coding coef")

    model: SoftBagModel
    coding: Coding
    coef: Floats

    @property
    def witness(self) -> Floats:
        return self.model.witness

    @property
    def summary(self) -> Summary:
        return self.model.summary

    def head(self, tops: Floats, bags: Bags) -> Floats:
        return self.model.head(tops, bags) + self.coding(bags.covariates) @ self.coef.T

    def add_effects(self, tally: Tally, tops: Floats, slopes: Floats) -> None:
        self.model.add_effects(tally, tops, slopes)
        tally.add_covariates(self.coding, (slopes[:, None] * self.coef)[:, None])

    def instance_scores(self, bags: Bags) -> Floats:
        return self.model.instance_scores(bags)

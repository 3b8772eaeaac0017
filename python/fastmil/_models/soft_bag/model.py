"""A fitted soft-bag SVM."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ... import _core
from ..._bags import Bags
from ..._passes.features import Features
from ..._passes.kernel import Kernel
from ..._passes.scaling import Scaling
from ..._runtime.records import Record, Stored
from ..._runtime.threads import workers
from ..._runtime.types import Floats, Indices
from ..._stores.base import offsets_of
from .weights import WeightFunction, weigh

K = int | float | Literal["all"]


def top_counts(k: K, sizes: Indices) -> Indices:
    """How many top instances each bag has."""
    if k == "all":
        return sizes
    if k < 1:  # 0.07 * 100 is a hair above 7
        return np.ceil(sizes * k * (1 - 4 * np.finfo(type(k)).eps)).astype(np.int64)
    return np.minimum(sizes, min(int(k), int(sizes.max())))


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


@dataclass(frozen=True)
class SoftBagModel(Record):
    _stored = Stored("soft_bag", 1, "scorer witness k weighting")

    scorer: Scorer  # high for witnesses
    witness: Floats
    k: K
    weighting: list[WeightFunction] | None

    def instance_scores(self, bags: Bags) -> Floats:
        return self.scorer(bags).T * self.witness

    def bag_scores(self, bags: Bags) -> Floats:
        """Eq. 13."""
        out = np.empty((len(bags), len(self.witness)))
        k = top_counts(self.k, bags.sizes)
        for column, scores in enumerate(self.scorer(bags)):
            weights = weigh(bags, self.weighting[column]) if self.weighting else bags._weights
            out[:, column] = _core.bag_scores(scores, bags.sizes, k, weights, workers())
        return out * self.witness


@dataclass(frozen=True)
class SumModel(Record):
    """A bag's score is the sum of its instances', by their weights, plus a bias."""

    _stored = Stored("sum", 1, "scorer bias")

    scorer: Scorer
    bias: Floats

    @property
    def witness(self) -> Floats:
        return np.ones(len(self.bias))

    def instance_scores(self, bags: Bags) -> Floats:
        return self.scorer(bags).T

    def bag_scores(self, bags: Bags) -> Floats:
        shares = self.scorer(bags) * (bags._weights if bags._weighted else 1)
        return np.asarray(
            np.add.reduceat(shares, offsets_of(bags.sizes)[:-1], axis=1).T + self.bias
        )

"""A fitted soft-bag SVM, and the feature space in which it is trained."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import _core
from ._bags import Bags
from ._cccp import Solution
from ._distances import inverse_mean_distance
from ._features import UNIFORM, Features, Scaling, ScalingMode, Statistics
from ._kernel import Kernel, Nystroem
from ._store import offsets_of
from ._threads import workers
from ._types import Floats, Indices
from ._weights import WeightFunction, weigh

K = int | float | Literal["all"]
METRICS = {"rbf": "sqeuclidean", "chi2": "chi2"}
SCORES_AT_ONCE = 1 << 23


def top_counts(k: K, sizes: Indices) -> Indices:
    """How many top instances each bag has."""
    if k == "all":
        return sizes
    if k < 1:  # 0.07 * 100 is a hair above 7
        return np.ceil(sizes * k * (1 - 4 * np.finfo(type(k)).eps)).astype(np.int64)
    return np.minimum(sizes, min(int(k), int(sizes.max())))


@dataclass(frozen=True)
class SoftBagModel:
    """For each column, f(x) = coef · x + bias on the scaled features or on their kernel values."""

    scaling: Scaling
    kernel: Kernel | None
    coef: Floats
    bias: Floats
    witness: Floats
    k: K
    weighting: list[WeightFunction] | None

    def instance_scores(self, bags: Bags) -> Floats:
        return self._scores(bags).T * self.witness

    def bag_scores(self, bags: Bags) -> Floats:
        """Eq. 13."""
        out = np.empty((len(bags), len(self.bias)))
        batch = offsets_of(bags.sizes)[:-1] // max(1, SCORES_AT_ONCE // len(self.bias))
        for chosen in np.split(np.arange(len(bags)), np.flatnonzero(np.diff(batch)) + 1):
            some = bags[chosen]
            k = top_counts(self.k, some.sizes)
            for column, scores in enumerate(self._scores(some)):
                weights = weigh(some, self.weighting[column]) if self.weighting else UNIFORM
                out[chosen, column] = _core.bag_scores(scores, some.sizes, k, weights, workers())
        return out * self.witness

    def _scores(self, bags: Bags) -> Floats:
        features = Features(bags, self.scaling)
        if self.kernel is None:
            return features.scores(self.coef) + self.bias[:, None]
        return np.add(self.kernel.project(features, self.coef).T, self.bias[:, None], order="C")


@dataclass(frozen=True)
class Space:
    """The training bags, scaled (`inputs`) and then mapped by the kernel, if any (`features`)."""

    inputs: Features
    nystroem: Nystroem | None
    features: Features

    @classmethod
    def fit(
        cls,
        statistics: Statistics,
        scaling: ScalingMode,
        kernel: str,
        gamma: float | None,
        n_components: int,
        rng: np.random.Generator,
    ) -> "Space":
        inputs = statistics.histograms() if kernel == "chi2" else statistics.features(scaling)
        if kernel == "linear":
            return cls(inputs, None, inputs)
        landmarks = inputs.sample(n_components, rng)
        if gamma is None:
            rbf = kernel == "rbf"
            gamma = 1 / inputs.total_variance if rbf else inverse_mean_distance(landmarks, "chi2")
        nystroem = Nystroem.fit(landmarks, METRICS[kernel], float(gamma))
        return cls(inputs, nystroem, nystroem.transform(inputs))

    def model(
        self,
        solutions: list[Solution],
        witness: Floats,
        k: K,
        weighting: list[WeightFunction] | None,
    ) -> SoftBagModel:
        coef = np.array([solution.w for solution in solutions])
        bias = np.array([solution.bias for solution in solutions])
        kernel = None
        if self.nystroem is not None:  # fold the map into the coefficients
            coef *= self.features.scaling.scale
            bias -= coef @ self.features.scaling.center
            kernel, coef = self.nystroem.kernel, coef @ self.nystroem.whitening
        return SoftBagModel(self.inputs.scaling, kernel, coef, bias, witness, k, weighting)

"""Bags as their similarities to prototypes (eq. 7 of the IS-MIL paper), and models on them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._bags import Bags
from .._base import BagClassifier
from .._distances import Distance, inverse_mean_distance, nearest
from .._features import Features, Scaling, Statistics, join
from .._kernel import Kernel
from .._labels import Targets
from .._parameters import COUNT, FUNCTION, NONE, POSITIVE, STANDARDIZE, Rule, one_of
from .._types import Floats, Indices

SIMILARITIES_AT_ONCE = 1 << 25  # bags × prototypes
GAMMA_SAMPLE = 512


def similarity_rows(nearest_distances: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Eq. 7 as the solvers take it: a centred float32 row for each point, and the rows' means."""
    values = np.multiply(nearest_distances.T, -gamma, dtype=np.float32, order="C")
    np.exp(np.maximum(values, -60, out=values), out=values)  # never denormal
    means = values.mean(axis=1)
    values -= means[:, None]
    return values, means


@dataclass(frozen=True)
class PrototypeModel:
    """For each column, coef · (the bag's greatest kernel value with each prototype) + bias."""

    scaling: Scaling
    kernel: Kernel
    coef: Floats
    bias: Floats
    witness: Floats

    def bag_scores(self, bags: Bags) -> Floats:
        def score(some: Bags) -> Floats:
            found = nearest(Features(some, self.scaling), self.kernel.points, self.kernel.metric)
            return np.asarray(np.exp(-self.kernel.gamma * found.astype(float)) @ self.coef.T)

        step = max(1, SIMILARITIES_AT_ONCE // 4 // self.coef.shape[1])
        return join(score(bags[b : b + step]) for b in range(0, len(bags), step)) + self.bias

    def instance_scores(self, bags: Bags) -> Floats:
        """The score of each instance as a bag of its own."""
        return self.kernel.project(Features(bags, self.scaling), self.coef) + self.bias


class PrototypeClassifier(BagClassifier):
    """What IS-MIL and MILES share: the metric, and the way they show their prototypes."""

    _model: PrototypeModel
    _rules: ClassVar[dict[str, Rule]] = {
        "C": POSITIVE,
        "gamma": NONE | POSITIVE,
        "metric": one_of("euclidean", "sqeuclidean", "chi2") | FUNCTION,
        "standardize": STANDARDIZE,
        "max_prototypes": NONE | COUNT,
    }
    metric: Distance

    def _features(self, statistics: Statistics) -> Features:
        """The instances as the metric takes them."""
        if callable(self.metric):
            return Features(statistics.bags, Scaling.identity(statistics.bags.n_features))
        if self.metric == "chi2":
            return statistics.histograms()
        return statistics.scaled(self.standardize)

    def _choose_gamma(self, features: Features, rng: np.random.Generator) -> float:
        sample = features.sample(GAMMA_SAMPLE, rng)
        return float(self.gamma or inverse_mean_distance(sample, self.metric))

    def _assemble(
        self, features: Features, targets: Targets, instances: Indices, *solution: Floats
    ) -> PrototypeModel:
        """Set `prototypes_`, and make the model from its coef, bias and witness."""
        bags, rows = features.bags._locate(instances)
        self.prototypes_ = np.column_stack([targets.places[bags], rows])
        kernel = Kernel(features.take(instances), self.metric, self.gamma_)
        return PrototypeModel(features.scaling, kernel, *solution)

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        return np.atleast_2d(self._by_class(self._model.coef.T).T)

    @property
    def intercept_(self) -> Floats:
        check_is_fitted(self)
        return np.atleast_1d(self._by_class(self._model.bias))

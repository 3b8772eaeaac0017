"""Bags as their similarities to prototypes (eq. 7 of the IS-MIL paper), and models on them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._bags import Bags
from ..._passes.distances import Distance, decayed, inverse_mean_distance, nearest
from ..._passes.effects import Tally
from ..._passes.features import Features, Statistics
from ..._passes.kernel import Kernel
from ..._passes.plan import Nearest, Summary, Unplanned
from ..._passes.scaling import Scaling
from ..._runtime.parameters import COUNT, FUNCTION, NONE, POSITIVE, STANDARDIZE, Rule, one_of
from ..._runtime.records import Record, Stored
from ..._runtime.types import Floats, Indices
from ..._targets.classes import Classes
from ..classifier import BagClassifier
from ..explanation import Explaining
from ..scoring import Planned, score_at_center

SIMILARITIES_AT_ONCE = 1 << 25  # bags × prototypes
GAMMA_SAMPLE = 512  # instances, whose mean distance sets the default gamma


def similarity_rows(nearest_distances: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Eq. 7 as the solvers take it: a centred float32 row for each point, and the rows' means."""
    values = decayed(nearest_distances.T, gamma)
    means = values.mean(axis=1)
    values -= means[:, None]
    return values, means


@dataclass(frozen=True)
class PrototypeModel(Record, Planned):
    """For each column, coef · (the bag's greatest kernel value with each prototype) + bias."""

    _stored = Stored("prototypes", 1, "scaling kernel coef bias witness")

    scaling: Scaling
    kernel: Kernel
    coef: Floats
    bias: Floats
    witness: Floats

    @property
    def summary(self) -> Summary:
        scaling, kernel = self.scaling, self.kernel
        if callable(kernel.metric):  # a user's own, which the core cannot call
            return Unplanned(
                lambda bags: nearest(Features(bags, scaling), kernel.points, kernel.metric)
            )
        return Nearest(scaling, kernel)

    def head(self, distances: Floats, bags: Bags) -> Floats:
        return np.asarray(
            np.exp(-self.kernel.gamma * distances.astype(float)) @ self.coef.T + self.bias
        )

    def add_effects(self, tally: Tally, distances: Floats, slopes: Floats) -> None:
        by_distance = -self.kernel.gamma * np.exp(-self.kernel.gamma * distances)
        gradient = (slopes[:, None] * self.coef)[:, None] * by_distance
        tally.add_nearest(self.scaling, self.kernel, gradient)

    @property
    def average(self) -> Floats:
        return score_at_center(self, self.scaling)

    def instance_scores(self, bags: Bags) -> Floats:
        """The score of each instance as a bag of its own."""
        return self.kernel.project(Features(bags, self.scaling), self.coef) + self.bias


class PrototypeClassifier(BagClassifier, Explaining):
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
        self, features: Features, target: Classes, instances: Indices, *solution: Floats
    ) -> PrototypeModel:
        """Set `prototypes_`, and make the model from its coef, bias and witness."""
        bags, rows = features.bags._locate(instances)
        self.prototypes_ = np.column_stack([target.places[bags], rows])
        kernel = Kernel(features.take(instances), self.metric, self.gamma_)
        return PrototypeModel(features.scaling, kernel, *solution)

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        return np.atleast_2d(self._readout.decisions(self._model.coef.T).T)

    @property
    def intercept_(self) -> Floats:
        check_is_fitted(self)
        return np.atleast_1d(self._readout.decisions(self._model.bias))

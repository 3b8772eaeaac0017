"""Bags as their similarities to prototypes (eq. 7 of the IS-MIL paper), and models on them."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._bags.store import locate
from .._models.classifier import BagClassifier
from .._models.explanation import Explaining
from .._models.fitted import Blend, Model, Scorer
from .._models.steps import Decay, Linear
from .._passes.distances import Distance, Kernel, decayed, inverse_mean_distance
from .._passes.features import Features, Scaling, Standardize
from .._passes.plan import summarize
from .._passes.statistics import Statistics
from .._passes.summaries import Nearest
from .._targets.classes import Classes
from .._util.parameters import COUNT, FUNCTION, NONE, POSITIVE, STANDARDIZE, one_of, parameter
from .._util.types import Floats, Indices

SIMILARITIES_AT_ONCE = 1 << 25  # bags × prototypes
GAMMA_SAMPLE = 512  # instances, whose mean distance sets the default gamma
METRIC = one_of("euclidean", "sqeuclidean", "chi2") | FUNCTION


def similarity_rows(features: Features, kernel: Kernel) -> tuple[Floats, Floats]:
    """Return eq. 7 as the solvers take it: a centred float32 row a point, and the rows' means."""
    values = decayed(summarize(features.bags, Nearest(features.scaling, kernel)).T, kernel.gamma)
    means = values.mean(axis=1)
    values -= means[:, None]
    return values, means


def prototype_model(scaling: Scaling, kernel: Kernel, coef: Floats, bias: Floats) -> Model:
    """Make the model coef · (the bag's greatest kernel value with each prototype) + bias."""
    scorer = Scorer(scaling, kernel, coef, bias)
    return Model(Nearest(scaling, kernel), [Decay(kernel.gamma)], Linear(coef, bias), scorer)


@dataclass(eq=False, repr=False, kw_only=True)
class PrototypeClassifier(BagClassifier, Explaining):
    """What IS-MIL and MILES share: the metric, and the way they show their prototypes."""

    gamma: float | None = parameter(None, NONE | POSITIVE)
    metric: Distance = parameter("euclidean", METRIC)
    standardize: Standardize = parameter(True, STANDARDIZE)
    max_prototypes: int | None = parameter(None, NONE | COUNT)

    def _features(self, statistics: Statistics, rng: np.random.Generator) -> Features:
        """Return the instances as the metric takes them, and set `gamma_`."""
        self._training = statistics.training_hashes
        if callable(self.metric):
            features = Features(statistics.bags)
        elif self.metric == "chi2":
            features = statistics.histograms()
        else:
            features = statistics.scaled(self.standardize)
        sample = features.sample(GAMMA_SAMPLE, rng)
        self.gamma_ = float(self.gamma or inverse_mean_distance(sample, self.metric))
        return features

    def _kernel(self, features: Features, instances: Indices) -> Kernel:
        return Kernel(features.take(instances), self.metric, self.gamma_)

    def _assemble(
        self, features: Features, target: Classes, instances: Indices, coef: Floats, bias: Floats
    ) -> Blend:
        """Set `prototypes_`, and return the model on them."""
        bags, rows = locate(features.sizes, instances)
        self.prototypes_ = np.column_stack([target.places[bags], rows])
        return Blend.of(
            prototype_model(features.scaling, self._kernel(features, instances), coef, bias)
        )

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        return np.atleast_2d(self._readout.decisions(self._model.members[0].head.coef.T).T)

    @property
    def intercept_(self) -> Floats:
        check_is_fitted(self)
        return np.atleast_1d(self._readout.decisions(self._model.members[0].head.bias))

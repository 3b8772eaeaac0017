"""Chen, Bi and Wang (2006), "MILES: Multiple-instance learning via embedded instance selection"."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ... import _core
from ..._bags import Bags
from ..._passes.distances import Distance, nearest
from ..._passes.features import Statistics
from ..._passes.sampling import sample_evenly
from ..._passes.scaling import Standardize
from ..._runtime.messages import warn
from ..._runtime.parameters import generator
from ..._runtime.records import Stored
from ..._runtime.threads import workers
from ..._runtime.types import Seed
from ..._targets.classes import Classes
from ..._targets.witness import witness_sides
from .prototypes import (
    SIMILARITIES_AT_ONCE,
    PrototypeClassifier,
    PrototypeModel,
    similarity_rows,
)

TOL = 0.02  # of a partial derivative, beside the penalty's slope of 1
LEAST_PROTOTYPES, MAX_PROTOTYPES = 128, 1 << 14
SHARPER = 2  # than IS-MIL's default gamma, since few of the prototypes are kept


class MILES(PrototypeClassifier):
    """A one-norm SVM on each bag's similarity to all training instances, of which it keeps a few.

    It minimises `sum(abs(w)) + C * sum(hinge ** 2)`, with a free bias.

    Parameters
    ----------
    C : float, default=1.0
        Lower values keep fewer prototypes.
    gamma : float, optional
        A similarity is exp(-gamma * distance), on the features after `standardize`. By default
        2 / the mean distance between instances.
    metric : "sqeuclidean", "euclidean", "chi2" or function, default="sqeuclidean"
        As for `ISMIL`.
    standardize : bool or "pareto", default=True
        As for `SoftBagSVM`. "chi2" and functions get the raw features.
    max_prototypes : int, optional
        The most instances to choose from, drawn evenly over the bags. By default 16,384, or fewer
        past 2,048 bags.
    pos_label : label, optional
        Of two classes, the one that `instance_scores` are evidence for; see `AutoMIL`.
    class_weight : dict or "balanced", optional
    n_jobs : int, optional
        Threads; by default all cores. The model does not depend on it.
    random_state : int, generator or None, default=0

    Attributes
    ----------
    classes_, pos_label_, prototypes_, coef_, intercept_, gamma_
        As for `ISMIL`.

    Examples
    --------
    >>> from fastmil.datasets import make_mixture_bags
    >>> model = MILES().fit(*make_mixture_bags(random_state=0))
    >>> model.score(*make_mixture_bags(random_state=1)), len(model.prototypes_) < 10
    (1.0, True)
    """

    _stored = Stored(
        "miles", 2, model="_model", readout="_readout", inputs="_inputs", training="_training"
    )

    def __init__(
        self,
        C: float = 1.0,
        *,
        gamma: float | None = None,
        metric: Distance = "sqeuclidean",
        standardize: Standardize = True,
        max_prototypes: int | None = None,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.metric = metric
        self.standardize = standardize
        self.max_prototypes = max_prototypes
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, bags: Bags, target: Classes) -> PrototypeModel:
        rng = generator(self.random_state)
        statistics = Statistics.of(bags)
        features, self._training = self._features(statistics), statistics.training_hashes
        self.gamma_ = self._choose_gamma(features, rng) * (1 if self.gamma else SHARPER)
        room = int(np.clip(SIMILARITIES_AT_ONCE // len(bags), LEAST_PROTOTYPES, MAX_PROTOTYPES))
        instances = sample_evenly(bags.sizes, self.max_prototypes or room, rng)
        similarity, means = similarity_rows(
            nearest(features, features.take(instances), self.metric), self.gamma_
        )
        cost = self.C * target.signed_weights
        coef, bias, converged = _core.l1_svm(similarity, cost, TOL, workers())
        if not converged:
            warn("MILES did not converge. Lower C.", ConvergenceWarning)
        kept = np.flatnonzero(coef.any(axis=0)) if coef.any() else np.zeros(1, int)
        # A side fits as badly as the prototypes speak against it.
        witness = witness_sides(target, lambda side: -side * coef[0] @ similarity.std(axis=1))
        return self._assemble(
            features, target, instances[kept], coef[:, kept], bias - coef @ means, witness
        )

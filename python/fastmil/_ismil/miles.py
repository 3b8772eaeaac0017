"""Chen, Bi and Wang (2006), "MILES: Multiple-instance learning via embedded instance selection"."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._bags import Bags
from .._distances import Distance, nearest
from .._features import Standardize, Statistics
from .._labels import Targets
from .._parameters import generator
from .._sampling import sample_evenly
from .._threads import workers
from .._types import Seed
from .prototypes import (
    SIMILARITIES_AT_ONCE,
    PrototypeClassifier,
    PrototypeModel,
    similarity_rows,
)

TOL = 0.02  # of a partial derivative, beside the penalty's slope of 1
MAX_PROTOTYPES = 1 << 14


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
        Of two classes, the one that `instance_scores` are evidence for. By default 1 for 0/1, ±1
        and boolean labels, and else the class that the prototypes speak for most.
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

    def _train(self, bags: Bags, targets: Targets) -> PrototypeModel:
        rng, features = generator(self.random_state), self._features(Statistics.of(bags))
        self.gamma_ = self._choose_gamma(features, rng) * (1 if self.gamma else 2)
        room = int(np.clip(SIMILARITIES_AT_ONCE // len(bags), 128, MAX_PROTOTYPES))
        instances = sample_evenly(bags.sizes, self.max_prototypes or room, rng)
        similarity, means = similarity_rows(
            nearest(features, features.take(instances), self.metric), self.gamma_
        )
        cost = self.C * targets.signed_weights
        coef, bias, converged = _core.l1_svm(similarity, cost, TOL, workers())
        if not converged:
            warnings.warn("MILES did not converge. Lower C.", ConvergenceWarning, stacklevel=3)
        kept = np.flatnonzero(coef.any(axis=0)) if coef.any() else np.zeros(1, int)
        witness = np.full(len(coef), float(targets.witness or 1))
        if targets.task == "binary" and not targets.witness:
            witness[0] = 1 if coef[0] @ similarity.std(axis=1) >= 0 else -1
        return self._assemble(
            features, targets, instances[kept], coef[:, kept], bias - coef @ means, witness
        )

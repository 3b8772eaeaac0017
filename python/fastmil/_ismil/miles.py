"""Chen, Bi and Wang (2006), "MILES: Multiple-instance learning via embedded instance selection"."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._bags.bags import Bags
from .._passes.distances import Distance
from .._passes.sampling import sample_evenly
from .._passes.statistics import Statistics
from .._targets.classes import Classes
from .._targets.witness import positive_or_better_side
from .._util.messages import warn
from .._util.parameters import POSITIVE, generator, parameter
from .._util.threads import workers
from .similarity import METRIC, SIMILARITIES_AT_ONCE, PrototypeClassifier, similarity_rows

TOL = 0.02  # of a partial derivative, beside the penalty's slope of 1
MIN_PROTOTYPES, MAX_PROTOTYPES = 128, 1 << 14
SHARPER = 2  # than IS-MIL's default gamma, since few of the prototypes are kept


@dataclass(eq=False, repr=False)
class MILES(PrototypeClassifier, tag="miles", version=3):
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

    C: float = parameter(1.0, POSITIVE)
    _: KW_ONLY
    metric: Distance = parameter("sqeuclidean", METRIC)

    def _train(self, bags: Bags, target: Classes) -> None:
        rng = generator(self.random_state)
        features = self._features(Statistics.of(bags), rng)
        self.gamma_ *= 1 if self.gamma else SHARPER
        room = int(np.clip(SIMILARITIES_AT_ONCE // len(bags), MIN_PROTOTYPES, MAX_PROTOTYPES))
        instances = sample_evenly(bags.sizes, self.max_prototypes or room, rng)
        similarity, means = similarity_rows(features, self._kernel(features, instances))
        coef, bias, converged = _core.l1_svm(
            similarity, self.C * target.signed_weights, TOL, workers()
        )
        if not converged:
            warn("MILES did not converge. Lower C.", ConvergenceWarning)
        kept = np.flatnonzero(coef.any(axis=0)) if coef.any() else np.zeros(1, int)
        # A side fits as badly as the prototypes speak against it.
        witness = positive_or_better_side(target, lambda s: -s * coef[0] @ similarity.std(axis=1))
        model = self._assemble(
            features, target, instances[kept], coef[:, kept], bias - coef @ means
        )
        self._keep(model, target, witness)

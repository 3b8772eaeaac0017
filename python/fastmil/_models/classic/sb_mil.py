"""Bunescu and Mooney (2007), "Multiple instance learning for sparse positive bags": sbMIL.

First sMIL, an SVM in which a negative instance must score -1 or less, and the mean of a positive
bag of n instances at least (2 - n) / n, as if one of them were positive. The share eta of the
positive bags' instances that it ranks highest are then called positive, and an SVM is trained on
all instances.
"""

from typing import Any, ClassVar

import numpy as np

from ... import _core
from ..._passes.features import Statistics
from ..._passes.scaling import Standardize
from ..._runtime.parameters import POSITIVE, Rule
from ..._runtime.threads import workers
from ..._runtime.types import Floats, Indices, Seed
from ..soft_bag.model import SoftBagModel
from .base import Learner, stored
from .instance_svm import TOL, InstanceClassifier, InstanceSvm

MOST_ROWS = 1500  # of each class in sMIL, which only has to rank


class SbMIL(InstanceClassifier):
    """Sparse balanced MIL: takes a given share of the positive bags' instances to be positive.

    Parameters
    ----------
    C : float, default=10.0
        The cost of a margin violation, for each instance.
    eta : float, default=0.7
        That share, above 0 and at most 1.
    kernel : {"rbf", "linear", "chi2"}, default="rbf"
    gamma : float, optional
    n_components : int, default=400
    standardize : bool or "pareto", default=True
    pos_label : label, optional
    class_weight : dict or "balanced", optional
    n_jobs : int, optional
    random_state : int, generator or None, default=0
        These are as for `SoftBagSVM`.

    Examples
    --------
    >>> from fastmil.datasets import load_musk1
    >>> bags, y = load_musk1()
    >>> SbMIL().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("sb_mil")
    _rules: ClassVar = {
        **InstanceClassifier._rules,
        "eta": Rule(lambda v: POSITIVE.holds(v) and v <= 1, "above 0 and at most 1"),
    }

    def __init__(
        self,
        C: float = 10.0,
        *,
        eta: float = 0.7,
        kernel: str = "rbf",
        gamma: float | None = None,
        n_components: int = 400,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.eta = eta
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        svm = self._svm(statistics, rng)

        def learn(signed: Floats) -> SoftBagModel:
            own = svm.spread(signed)
            free = np.flatnonzero(own > 0)
            ranked = free[np.argsort(-svm.rows[free] @ _smil(svm, signed, rng), kind="stable")]
            n_positive = max(1, round(self.eta * len(free)))
            own[ranked[n_positive:]] *= -1
            return svm.model(svm.solve(own))

        return learn


def _smil(svm: InstanceSvm, signed: Floats, rng: np.random.Generator) -> Floats:
    """Its w."""
    own = svm.spread(signed)
    bags, bag_costs = _sample(np.flatnonzero(signed > 0), signed, rng)
    instances, instance_costs = _sample(np.flatnonzero(own < 0), own, rng)
    rows = np.vstack([svm.space.features.bag_means[bags], svm.rows[instances]])
    cost = svm.C * np.r_[bag_costs, instance_costs][None]
    offsets = np.r_[1 - (2 - svm.sizes[bags]) / svm.sizes[bags], np.zeros(len(instances))]
    solved = _core.svm_on_gram(rows @ rows.T, cost, np.zeros_like(cost), TOL, workers(), offsets)
    return np.asarray(solved.dual[0] @ rows)


def _sample(places: Indices, costs: Floats, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Some of the places, with costs that stand in for the others'."""
    chosen = places if len(places) <= MOST_ROWS else rng.permutation(places)[:MOST_ROWS]
    return chosen, costs[chosen] * len(places) / len(chosen)

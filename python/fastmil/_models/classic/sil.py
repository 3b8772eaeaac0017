"""Ray and Craven (2005), "Supervised versus multiple instance learning: an empirical comparison".

minimise  |w|² / 2 + C * sum over instances of max(0, 1 - its bag's sign * (w · x + b))
"""

from typing import Any

import numpy as np

from ..._passes.features import Statistics
from ..._passes.scaling import Standardize
from ..._runtime.types import Seed
from .base import Learner, stored
from .instance_svm import InstanceClassifier


class SIL(InstanceClassifier):
    """Single-instance learning: an SVM on the instances, each with its bag's label.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, for each instance.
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
    >>> SIL().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("sil")

    def __init__(
        self,
        C: float = 1.0,
        *,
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
        return lambda signed: svm.model(svm.solve(svm.spread(signed)))

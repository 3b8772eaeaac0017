"""Andrews, Tsochantaridis and Hofmann (2002), "Support vector machines for multiple-instance
learning": mi-SVM.

    minimise  |w|² / 2 + C * sum over instances of max(0, 1 - sign * (w · x + b))

over w, b and the signs in positive bags, of which each must keep one at +1. The paper's other
method, MI-SVM, is `SoftBagSVM(k=1)`.
"""

from typing import Any, ClassVar

import numpy as np

from ..._passes.features import Statistics
from ..._passes.sampling import top_of_each
from ..._passes.scaling import Standardize
from ..._runtime.parameters import COUNT
from ..._runtime.types import Floats, Seed
from ..soft_bag.model import SoftBagModel
from .base import Learner, stored
from .instance_svm import InstanceClassifier

SETTLED = 0.001  # the share of labels that may still change: the last few take many rounds


class MiSVM(InstanceClassifier):
    """mi-SVM: trains an SVM on the instances and relabels those of positive bags, in turn.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, for each instance.
    max_iter : int, default=50
        The most rounds, if more than one label in 1,000 still changes.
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
    >>> MiSVM().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("mi_svm")
    _rules: ClassVar = {**InstanceClassifier._rules, "max_iter": COUNT}

    def __init__(
        self,
        C: float = 1.0,
        *,
        max_iter: int = 50,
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
        self.max_iter = max_iter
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
            weights, free = np.abs(svm.spread(signed)), svm.spread(signed) > 0
            positive, start = free, None
            for _ in range(self.max_iter):
                solved = svm.solve(np.where(positive, weights, -weights), start)
                (scores,) = solved.scores
                best = top_of_each(scores, svm.sizes)
                changed = positive != (free & ((scores > 0) | best))
                if changed.sum() <= SETTLED * free.sum():
                    break
                positive = positive ^ changed
                start = _balanced(solved.dual * ~changed)
            return svm.model(solved)

        return learn


def _balanced(dual: Floats) -> Floats:
    """A feasible start: the heavier sign is shrunk until the multipliers add up to zero."""
    up, down = np.maximum(dual, 0), np.maximum(-dual, 0)
    least = min(up.sum(), down.sum())
    return np.asarray(up * (least / (up.sum() or 1)) - down * (least / (down.sum() or 1)))

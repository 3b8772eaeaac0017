"""The linear SVM on one feature vector a bag, for several problems at once."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from .. import _core
from .._core import SvmSolutions
from .._runtime.messages import ignoring, warn
from .._runtime.threads import workers
from .._runtime.types import Floats, Indices

MAX_GRAM_BAGS = 4096  # 128 MiB of inner products
TOL = 1e-3  # of SMO, or of the duality gap
JOINT_TOL = 0.1  # liblinear's own default for it


class LinearSvm:
    """Solves on the bags' Gram matrix if they are few, and else on their features."""

    def __init__(self, features: Floats, tol: float = TOL, gram_rows: int | None = None) -> None:
        self.mean = features.mean(axis=0, dtype=float)
        self.centred = np.subtract(features, self.mean, order="C")
        few = len(features) <= (gram_rows or MAX_GRAM_BAGS)
        self.gram = self.centred @ self.centred.T if few else None
        self.tol = tol

    def solve(self, signed_cost: Floats, start: Floats | None = None) -> SvmSolutions:
        """One problem for each row of sign × cost; `start` is the `dual` of an earlier solve."""
        start = np.zeros_like(signed_cost) if start is None else start
        if self.gram is None:
            solved = _core.svm_on_features(self.centred, signed_cost, start, self.tol, workers())
        else:
            solved = _core.svm_on_gram(self.gram, signed_cost, start, self.tol, workers())
        if not solved.converged.all():
            warn("The SVM ran out of steps before it converged. Lower C.", ConvergenceWarning)
        return solved

    def weights(self, solutions: SvmSolutions) -> tuple[Floats, Floats]:
        """Each problem's w and bias, for the features as they were given."""
        coef = solutions.dual @ self.centred
        return coef, solutions.bias - coef @ self.mean


def crammer_singer(
    features: Floats, classes: Indices, cost: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Each class's w and bias, by liblinear, for centred features. A bag pays for its worst rival:

    minimise  |W|² / 2 + sum of cost * max(0, 1 + best other score - own class's score)
    """
    svm = LinearSVC(multi_class="crammer_singer", C=1, tol=JOINT_TOL, random_state=seed)
    # scikit-learn 1.8 leaves this solver's count of steps unset, and so warns at random.
    with ignoring(category=ConvergenceWarning):
        svm.fit(features, classes, sample_weight=cost)
    return svm.coef_, svm.intercept_.copy()

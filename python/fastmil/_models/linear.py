"""Linear models on one row a bag, for several problems at once: SVMs, and Cox's regression."""

from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from .. import _core
from .._core import Lbfgs, SvmSolutions
from .._passes.whitening import Whitening
from .._targets.survival_times import Survival
from .._util.messages import ignoring, warn
from .._util.threads import workers
from .._util.types import Floats, Indices

MAX_GRAM_BAGS = 4096  # 128 MiB of inner products
TOL = 1e-3  # of SMO, or of the duality gap
JOINT_TOL = 0.1  # liblinear's own default for it
COX_STEPS = 12  # of L-BFGS
MAX_AXES = 256  # of the rows' covariance, by which those steps are scaled

Objective = Callable[[Floats], tuple[Floats, Floats]]  # problems × variables to values, gradients


class LinearSvm:
    """Solves on the bags' Gram matrix if they are few, and else on their features."""

    def __init__(self, features: Floats, tol: float = TOL, gram_rows: int | None = None) -> None:
        self.mean = features.mean(axis=0, dtype=float)
        self.centred = np.subtract(features, self.mean, order="C")
        few = len(features) <= (gram_rows or MAX_GRAM_BAGS)
        self.gram = self.centred @ self.centred.T if few else None
        self.tol = tol

    def solve(self, signed_cost: Floats, start: Floats | None = None) -> SvmSolutions:
        """Solve a problem for each row of sign × cost. `start` is an earlier solve's `dual`."""
        start = np.zeros_like(signed_cost) if start is None else start
        if self.gram is None:
            solved = _core.svm_on_features(self.centred, signed_cost, start, self.tol, workers())
        else:
            solved = _core.svm_on_gram(self.gram, signed_cost, start, self.tol, workers())
        if not solved.converged.all():
            warn("The SVM ran out of steps before it converged. Lower C.", ConvergenceWarning)
        return solved

    def weights(self, solutions: SvmSolutions) -> tuple[Floats, Floats]:
        """Return each problem's w and bias, for the features as they were given."""
        coef = solutions.dual @ self.centred
        return coef, solutions.bias - coef @ self.mean


def crammer_singer(
    features: Floats, classes: Indices, cost: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Return each class's w and bias, for centred features. A bag pays for its worst rival:

    minimise  |W|² / 2 + sum of cost * max(0, 1 + best other score - own class's score)
    """
    svm = LinearSVC(multi_class="crammer_singer", C=1, tol=JOINT_TOL, random_state=seed)
    # scikit-learn 1.8 leaves this solver's count of steps unset, and so warns at random.
    with ignoring(category=ConvergenceWarning):
        svm.fit(features, classes, sample_weight=cost)
    return svm.coef_, svm.intercept_.copy()


def minimize_together(
    objective: Objective,
    precondition: Callable[[Floats], Floats],
    x: Floats,
    steps: int,
    done: Callable[[], bool] = lambda: False,
) -> Floats:
    """Return each problem's best point after some steps of L-BFGS, or once `done` says so."""
    solver = Lbfgs(x)
    for _ in range(1 + steps):
        values, gradients = objective(solver.ask())
        solver.tell(values, gradients, precondition(gradients))
        if done():
            break
    return solver.best()


def fit_cox(
    rows: Floats, target: Survival, weights: Floats, penalties: Floats, steps: int = COX_STEPS
) -> Floats:
    """Return a w for each problem, from centred rows and weights that are problems × bags:

    minimise  penalty * |w|² / 2 - log partial likelihood of the risks exp(w · row)
    """
    covariance = Whitening.fit(rows, MAX_AXES, np.random.default_rng(0))
    events = weights @ target.event

    def objective(W: Floats) -> tuple[Floats, Floats]:
        value, by_risk = target.risk_sets.loss(W @ rows.T, weights, workers())
        return value + penalties * np.sum(W**2, axis=1) / 2, by_risk @ rows + penalties[:, None] * W

    # At w = 0, the likelihood's curvature is about the events times the covariance.
    along = 1 / (np.outer(events, covariance.variances) + penalties[:, None])
    across = 1 / (events * covariance.rest + penalties)[:, None]

    def precondition(G: Floats) -> Floats:
        return np.asarray((G @ covariance.axes.T * (along - across)) @ covariance.axes + G * across)

    return minimize_together(
        objective, precondition, np.zeros((len(weights), rows.shape[1])), steps
    )

"""Ridge Cox regression, for many folds and penalties at once:

minimise  penalty * |w|² / 2 - log partial likelihood of the risks exp(w · row)
"""

import numpy as np

from .._passes.whitening import Whitening
from .._runtime.lbfgs import minimize_together
from .._runtime.threads import workers
from .._runtime.types import Floats
from .._targets.survival import Survival

STEPS = 12  # of L-BFGS
MOST_AXES = 256  # of the rows' covariance, by which the steps are scaled


def fit_cox(
    rows: Floats, target: Survival, weights: Floats, penalties: Floats, steps: int = STEPS
) -> Floats:
    """A w for each problem. `rows` are centred, and `weights` problems × bags."""
    rng = np.random.default_rng(0)
    covariance = Whitening.fit(rows, MOST_AXES, rng)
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

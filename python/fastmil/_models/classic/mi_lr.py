"""Ray and Craven (2005), "Supervised versus multiple instance learning: an empirical comparison".

An instance has the probability p = logistic(w · x + b), and a bag their soft maximum, P = sum(p *
exp(alpha * p)) / sum(exp(alpha * p)). With labels of 0 and 1,

    minimise  |w|² / 2 + C * sum over bags of (label - P)²

The penalty on w is ours.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..._bags import Bags
from ..._passes.features import Statistics
from ..._passes.scaling import Standardize
from ..._runtime.parameters import NOT_NEGATIVE, POSITIVE, Rule
from ..._runtime.records import Record, Stored
from ..._runtime.types import Floats, Indices, Seed
from ..._stores.base import offsets_of
from ..soft_bag.model import Scorer
from .base import ClassicClassifier, Learner, all_rows, stored

MAX_STEPS, TOL = 200, 1e-5  # of L-BFGS
MOST_ALPHA = 500  # exp(-alpha) must not underflow


@dataclass(frozen=True)
class SoftMaxModel(Record):
    """Scores are log odds for an instance, and 2 P - 1 for a bag."""

    _stored = Stored("soft_max", 1, "scorer alpha")

    scorer: Scorer
    alpha: float

    def instance_scores(self, bags: Bags) -> Floats:
        return self.scorer(bags).T

    def bag_scores(self, bags: Bags) -> Floats:
        P, _ = _soft_max(self.scorer(bags)[0], bags.sizes, self.alpha)
        return 2 * P[:, None] - 1


def _soft_max(log_odds: Floats, sizes: Indices, alpha: float) -> tuple[Floats, Floats]:
    """Each bag's P, and its derivative by each instance's log odds."""
    p, starts = expit(log_odds), offsets_of(sizes)[:-1]
    shares = np.exp(alpha * (p - 1))
    shares /= np.repeat(np.add.reduceat(shares, starts), sizes)
    P = np.add.reduceat(shares * p, starts)
    return P, shares * (1 + alpha * (p - np.repeat(P, sizes))) * p * (1 - p)


class MILR(ClassicClassifier):
    """MI/LR: logistic regression on the instances, joined by a soft maximum.

    Parameters
    ----------
    C : float, default=30.0
        The weight of the squared errors; lower values regularise more.
    alpha : float, default=3.5
        0 takes the mean of the instances' probabilities, and a large value, up to 500, their
        maximum.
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
    >>> MILR().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("mi_lr")
    _rules: ClassVar = {
        **ClassicClassifier._rules,
        "C": POSITIVE,
        "alpha": Rule(
            lambda v: NOT_NEGATIVE.holds(v) and v <= MOST_ALPHA, f"from 0 to {MOST_ALPHA}"
        ),
    }

    def __init__(
        self,
        C: float = 30.0,
        *,
        alpha: float = 3.5,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.alpha = alpha
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)
        X, sizes = all_rows(features), features.sizes
        # The solver's variables are w times this, so that they move the log odds as the bias does.
        unit = np.sqrt(features.total_variance / X.shape[1])

        def objective(x: Floats, signed: Floats) -> tuple[float, Floats]:
            w, costs = x[:-1] / unit, self.C * np.abs(signed)
            P, slopes = _soft_max(X @ w.astype(np.float32) + x[-1], sizes, self.alpha)
            errors = P - (signed > 0)
            slopes *= np.repeat(2 * costs * errors, sizes)
            by_w = w + slopes.astype(np.float32) @ X
            return w @ w / 2 + costs @ errors**2, np.append(by_w / unit, slopes.sum())

        def learn(signed: Floats) -> SoftMaxModel:
            x = minimize(
                objective,
                np.zeros(X.shape[1] + 1),
                args=(signed,),
                method="L-BFGS-B",
                jac=True,
                tol=TOL,
                options={"maxiter": MAX_STEPS},
            ).x
            scorer = Scorer(features.scaling, None, x[None, :-1] / unit, x[-1:])
            return SoftMaxModel(scorer, self.alpha)

        return learn

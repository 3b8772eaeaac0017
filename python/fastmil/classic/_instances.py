"""The classic methods that score single instances: SIL, mi-SVM, sbMIL and MI/LR."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from .. import _core
from .._bags.bags import Bags
from .._bags.store import offsets_of
from .._core import SvmSolutions
from .._models.fitted import Model, Scorer
from .._models.linear import LinearSvm
from .._models.steps import Linear
from .._passes.sampling import top_of_each
from .._passes.statistics import Statistics
from .._passes.summaries import Summary
from .._soft_bag.estimator import KERNEL
from .._soft_bag.space import Space
from .._soft_bag.top_model import soft_bag_model
from .._util.parameters import COUNT, NONE, NOT_NEGATIVE, POSITIVE, Rule, parameter
from .._util.threads import workers
from .._util.types import Floats, Indices
from ._base import ClassicClassifier, Learner, all_rows

GRAM_ROWS = 1500  # past so many instances, their features are faster to solve on
SVM_TOL = 0.01
SETTLED = 0.001  # the share of labels that may still change: the last few take many rounds
MAX_ROWS = 1500  # of each class in sMIL, which only has to rank
LBFGS_STEPS, LBFGS_TOL = 200, 1e-5
MAX_ALPHA = 500  # exp(-alpha) must not underflow
ETA = Rule(lambda v: POSITIVE.holds(v) and v <= 1, "above 0 and at most 1")
ALPHA = Rule(lambda v: NOT_NEGATIVE.holds(v) and v <= MAX_ALPHA, f"from 0 to {MAX_ALPHA}")


class InstanceSvm:
    """An SVM on single instances. A bag's score is the highest of its instances'."""

    def __init__(self, space: Space, C: float) -> None:
        self.space, self.C, self.sizes = space, C, space.whole.sizes
        self.rows = all_rows(space.features)
        self.svm = LinearSvm(self.rows, SVM_TOL, GRAM_ROWS)

    def spread(self, values: Floats) -> Floats:
        """Repeat each bag's value for each of its instances."""
        return np.repeat(values, self.sizes)

    def solve(self, signed_weights: Floats, start: Floats | None = None) -> SvmSolutions:
        return self.svm.solve(self.C * signed_weights[None], start)

    def model(self, solved: SvmSolutions) -> Model:
        return soft_bag_model(self.space.scorer(*self.svm.weights(solved)), 1)


@dataclass(eq=False, repr=False)
class InstanceClassifier(ClassicClassifier):
    C: float = parameter(1.0, POSITIVE)
    _: KW_ONLY
    kernel: str = parameter("rbf", KERNEL)
    gamma: float | None = parameter(None, NONE | POSITIVE)
    n_components: int = parameter(400, COUNT)

    def _svm(self, statistics: Statistics, rng: np.random.Generator) -> InstanceSvm:
        of_kernel = self.kernel, self.standardize, self.gamma, self.n_components
        return InstanceSvm(Space(statistics, *of_kernel, rng, keep_instances=True), self.C)


class SIL(InstanceClassifier, tag="sil", version=2):
    """Single-instance learning: an SVM on the instances, each with its bag's label.

    Ray and Craven (2005), "Supervised versus multiple instance learning: an empirical comparison".
    It minimises `|w|² / 2 + C * sum(max(0, 1 - bag's sign * (w · x + b)))` over the instances.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, for each instance.
    kernel, gamma, n_components, standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        svm = self._svm(statistics, rng)
        return lambda signed: svm.model(svm.solve(svm.spread(signed)))


@dataclass(eq=False, repr=False, kw_only=True)
class MiSVM(InstanceClassifier, tag="mi_svm", version=2):
    """mi-SVM: trains an SVM on the instances and relabels those of positive bags, in turn.

    Andrews, Tsochantaridis and Hofmann (2002), "Support vector machines for multiple-instance
    learning". It minimises the objective of `SIL` also over the signs in positive bags, of which
    each must keep one at +1. The paper's other method, MI-SVM, is `SoftBagSVM(k=1)`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, for each instance.
    max_iter : int, default=50
        The most rounds, if more than one label in 1,000 still changes.
    kernel, gamma, n_components, standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    max_iter: int = parameter(50, COUNT)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        svm = self._svm(statistics, rng)

        def learn(signed: Floats) -> Model:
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
    """Return a feasible start: the heavier sign is shrunk until the multipliers add up to 0."""
    up, down = np.maximum(dual, 0), np.maximum(-dual, 0)
    least = min(up.sum(), down.sum())
    return np.asarray(up * (least / (up.sum() or 1)) - down * (least / (down.sum() or 1)))


@dataclass(eq=False, repr=False)
class SbMIL(InstanceClassifier, tag="sb_mil", version=2):
    """Sparse balanced MIL: takes a given share of the positive bags' instances to be positive.

    Bunescu and Mooney (2007), "Multiple instance learning for sparse positive bags". First comes
    sMIL, an SVM in which a negative instance must score -1 or less, and the mean of a positive bag
    of n instances at least (2 - n) / n, as if one of them were positive. The instances that it
    ranks highest are then called positive, and an SVM is trained on all instances.

    Parameters
    ----------
    C : float, default=10.0
        The cost of a margin violation, for each instance.
    eta : float, default=0.7
        That share, above 0 and at most 1.
    kernel, gamma, n_components, standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    C: float = parameter(10.0, POSITIVE)
    _: KW_ONLY
    eta: float = parameter(0.7, ETA)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        svm = self._svm(statistics, rng)

        def learn(signed: Floats) -> Model:
            of_instances = svm.spread(signed)
            free = np.flatnonzero(of_instances > 0)
            ranked = free[np.argsort(-svm.rows[free] @ _smil(svm, signed, rng), kind="stable")]
            n_positive = max(1, round(self.eta * len(free)))
            of_instances[ranked[n_positive:]] *= -1
            return svm.model(svm.solve(of_instances))

        return learn


def _smil(svm: InstanceSvm, signed: Floats, rng: np.random.Generator) -> Floats:
    """Train sMIL and return its weight vector."""
    of_instances = svm.spread(signed)
    bags, bag_costs = _sample(np.flatnonzero(signed > 0), signed, rng)
    instances, instance_costs = _sample(np.flatnonzero(of_instances < 0), of_instances, rng)
    rows = np.vstack([svm.space.features.bag_means[bags], svm.rows[instances]])
    cost = svm.C * np.r_[bag_costs, instance_costs][None]
    offsets = np.r_[1 - (2 - svm.sizes[bags]) / svm.sizes[bags], np.zeros(len(instances))]
    solved = _core.svm_on_gram(
        rows @ rows.T, cost, np.zeros_like(cost), SVM_TOL, workers(), offsets
    )
    return np.asarray(solved.dual[0] @ rows)


def _sample(places: Indices, costs: Floats, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Draw some of the places, with costs that stand in for the others'."""
    chosen = places if len(places) <= MAX_ROWS else rng.permutation(places)[:MAX_ROWS]
    return chosen, costs[chosen] * len(places) / len(chosen)


@dataclass(frozen=True, eq=False)
class SoftMaximum(Summary, tag="soft_maximum"):
    """The bag's probability in MI/LR."""

    scorer: Scorer
    alpha: float

    def pool(self, bags: Bags) -> Floats:
        return _soft_max(self.scorer(bags)[0], bags.sizes, self.alpha)[0][:, None]


def soft_maximum_model(scorer: Scorer, alpha: float) -> Model:
    """Make the model whose scores are log odds for an instance, and 2 P - 1 for a bag."""
    return Model(SoftMaximum(scorer, alpha), [], Linear(np.full(1, 2.0), -1.0), scorer)


def _soft_max(log_odds: Floats, sizes: Indices, alpha: float) -> tuple[Floats, Floats]:
    """Return each bag's P, and its derivative by each instance's log odds."""
    p, starts = expit(log_odds), offsets_of(sizes)[:-1]
    shares = np.exp(alpha * (p - 1))
    shares /= np.repeat(np.add.reduceat(shares, starts), sizes)
    P = np.add.reduceat(shares * p, starts)
    return P, shares * (1 + alpha * (p - np.repeat(P, sizes))) * p * (1 - p)


@dataclass(eq=False, repr=False)
class MILR(ClassicClassifier, tag="mi_lr", version=2):
    """MI/LR: logistic regression on the instances, joined by a soft maximum.

    Ray and Craven (2005), as for `SIL`. An instance has the probability p = logistic(w · x + b),
    and a bag `P = sum(p * exp(alpha * p)) / sum(exp(alpha * p))`. With labels of 0 and 1, it
    minimises `|w|² / 2 + C * sum((label - P)²)`. The penalty on w is ours.

    Parameters
    ----------
    C : float, default=30.0
        The weight of the squared errors; lower values regularise more.
    alpha : float, default=3.5
        0 takes the mean of the instances' probabilities, and a large value, up to 500, their
        maximum.
    standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    C: float = parameter(30.0, POSITIVE)
    _: KW_ONLY
    alpha: float = parameter(3.5, ALPHA)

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

        def learn(signed: Floats) -> Model:
            start, options = np.zeros(X.shape[1] + 1), {"maxiter": LBFGS_STEPS}
            x = minimize(
                objective, start, (signed,), "L-BFGS-B", True, tol=LBFGS_TOL, options=options
            ).x
            scorer = Scorer(features.scaling, None, x[None, :-1] / unit, x[-1:])
            return soft_maximum_model(scorer, self.alpha)

        return learn

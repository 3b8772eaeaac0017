"""Li and Vasconcelos (2015), "Multiple instance learning for soft bags via top instances"."""

from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._bags.bags import Bags
from .._models.classifier import BagClassifier
from .._models.explanation import Explaining
from .._models.fitted import Blend, Scorer
from .._models.inputs import WEIGHTS
from .._passes.features import Standardize
from .._passes.statistics import Statistics
from .._targets.classes import Classes
from .._targets.witness import Side, solve_sides
from .._util.constants import CONSTANTS
from .._util.messages import progress_bar, warn
from .._util.parameters import (
    COUNT,
    FLAG,
    FUNCTION,
    NONE,
    POSITIVE,
    SHARE,
    STANDARDIZE,
    VERBOSE,
    Rule,
    generator,
    one_of,
    parameter,
)
from .._util.types import Floats
from .cccp import Problem
from .collapse import retry_collapsed
from .many_bags import are_many, column_statistics, solve_many
from .solving import Solution, solve_all
from .space import Space
from .top_model import K, soft_bag_model, top_counts
from .weights import GMMWeights, WeightFunction, weigh

WIDE = 128  # features
KERNEL_POINTS = 400
KERNEL = one_of("rbf", "linear", "chi2")
_MIXTURE = Rule(lambda value: isinstance(value, GMMWeights), "GMMWeights")


@dataclass(eq=False, repr=False)
class SoftBagSVM(BagClassifier, Explaining, tag="soft_bag_svm", version=3):
    """An SVM that scores a bag by the mean of its k highest-scoring instances.

    Negative bags may hold a few positive instances: a bag is positive if it holds enough. If one
    class is so much more common that the optimum is w = 0, the direction is learnt with balanced
    costs instead, and only the bias with those given.

    Parameters
    ----------
    k : int, float or "all", default=1
        An int counts instances, and a float between 0 and 1 is a share of each bag, rounded up. A
        smaller bag uses all it has. 1 is MI-SVM, and "all" the normalised set kernel.
    C : float, default=10.0
        The cost of a margin violation; lower values regularise more.
    kernel : {"auto", "rbf", "linear", "chi2"}, default="auto"
        "auto" is "linear" for large bags of 128 features or more, such as embeddings, where a few
        hundred points would miss rare witnesses. Otherwise, or if `gamma` or `n_components` is
        given, it is "rbf".
        "chi2" is exp(-gamma * sum((x - y)² / (x + y))), for histograms.
    gamma : float, optional
        On the features after `standardize`. By default 1 / their total variance for "rbf", and
        1 / the mean distance between instances for "chi2".
    n_components : int, optional
        The most points through which the kernel is approximated; by default 400.
    keep_instances : bool, default=False
        If True, those points are training instances. By default each is the mean of nearby
        instances of five different bags or groups, so that the model holds nobody's data.
    weighting : "uniform", "gmm", GMMWeights or function, default="uniform"
        Weights in the mean, best large for negative instances. A function takes rows of instances
        as you gave them, and returns a positive weight for each. They multiply the bags' own
        `weights`.
    init : {"auto", "mean", "density"}, default="auto"
        Start from the bag means, or from the instances least like those of negative bags. "auto"
        takes the means in small bags. In large ones it first seeks the witnesses, as `fit` does.
    standardize : bool, "pareto" or "bounded", default=True
        Divide each feature by its standard deviation, or for "pareto" by the root of that, and
        make the variances sum to 1. "bounded" only brings each deviation within a factor of two of
        the median one, as `fit` does. Ignored by "chi2".
    pos_label : label, optional
        Of two classes, the positive one, whose bags hold the witnesses. Without it, the witnesses
        are sought in each class in turn, which takes longer.
    class_weight : dict or "balanced", optional
    tol : float, default=1e-3
        The relative duality gap of a round, and the relative gain below which rounds stop.
    max_iter : int, default=50
        The most rounds of the concave-convex procedure.
    n_jobs : int, optional
        Threads; by default all cores. The model does not depend on it.
    random_state : int, generator or None, default=0
    verbose : bool, default=False
        Count the passes over the data on standard error.

    Attributes
    ----------
    classes_ : array
    pos_label_ : label
        The class that instance scores are evidence for, by the rule of `AutoMIL`.
    objective_history_ : array, or a list with one for each of more than two classes
        Eq. 16 after each round; for large bags, which are shortlisted, after each full pass.
    n_iter_ : int
    coef_, intercept_ : arrays
        Linear kernel only: `x @ coef_.T + intercept_` are an instance's scores, on raw features and
        with the signs of `decision_function`.

    Examples
    --------
    >>> from fastmil.datasets import make_soft_bags
    >>> bags, y = make_soft_bags(positive_share=0.6, negative_share=0.2, random_state=0)
    >>> model = SoftBagSVM(k=10, kernel="linear").fit(bags[::2], y[::2])
    >>> model.score(bags[1::2], y[1::2]) > 0.97
    True
    """

    k: K = parameter(1, COUNT | SHARE | one_of("all"))
    _: KW_ONLY
    C: float = parameter(10.0, POSITIVE)
    kernel: str = parameter("auto", one_of("auto") | KERNEL)
    gamma: float | None = parameter(None, NONE | POSITIVE)
    n_components: int | None = parameter(None, NONE | COUNT)
    keep_instances: bool = parameter(False, FLAG)
    weighting: Any = parameter("uniform", one_of("uniform", "gmm") | _MIXTURE | FUNCTION)
    init: str = parameter("auto", one_of("auto", "mean", "density"))
    standardize: Standardize = parameter(True, STANDARDIZE | one_of("bounded"))
    tol: float = parameter(1e-3, POSITIVE)
    max_iter: int = parameter(50, COUNT)
    verbose: bool = parameter(False, VERBOSE)

    _uses = (WEIGHTS,)

    def _train(self, bags: Bags, target: Classes) -> None:
        rng = generator(self.random_state)
        seed = int(rng.integers(2**31))
        kernel, n_points = self._kernel_for(bags), self.n_components or KERNEL_POINTS
        d = bags.n_features if kernel == "linear" else n_points
        many = self.weighting == "uniform" and are_many(bags, self.k, d)
        statistics = (column_statistics if many and kernel != "chi2" else Statistics.of)(bags)
        self._training = statistics.training_hashes
        of_kernel = kernel, self.standardize, self.gamma, n_points
        space = Space(statistics, *of_kernel, rng, self.keep_instances)
        k, signs = top_counts(self.k, bags.sizes), np.where(target.member, 1.0, -1.0)
        weighting: dict[Side, WeightFunction] = {}

        @cache
        def problem(column: int, side: int) -> Problem:
            sign, weights = side * signs[:, column], bags._weights
            if self.weighting != "uniform":
                weighting[column, side] = self._weight_function(statistics, sign, seed)
                weights = weigh(bags, weighting[column, side])
            cost = self.C * target.weights[:, column]
            return Problem(sign, cost, k, weights, self.tol, self.max_iter)

        with progress_bar("SoftBagSVM", " passes", self.verbose) as progress:

            def solve(problems: list[Problem]) -> list[Solution]:
                driver = solve_many if many else solve_all
                return driver(problems, space, self.init, seed, progress.update)

            witness, solutions = solve_sides(
                target, lambda sides: solve([problem(*s) for s in sides])
            )
            sides = [(column, int(side)) for column, side in enumerate(witness)]
            if space.whole.scaling.scale.any():  # else no feature varies, and w = 0 is right
                variance = 1.0 if space.nystroem else space.whole.total_variance
                solutions = retry_collapsed(
                    [problem(*s) for s in sides], solutions, solve, variance
                )
        if not all(solution.converged for solution in solutions):
            warn(
                f"SoftBagSVM did not converge to tol={self.tol} in max_iter={self.max_iter} "
                "rounds. Raise either, lower C, or standardize the features.",
                ConvergenceWarning,
            )
        W, bias = np.array([s.w for s in solutions]), np.array([s.bias for s in solutions])
        functions = [weighting[side] for side in sides if weighting]
        model = soft_bag_model(space.scorer(W, bias), self.k, witness, functions)
        self._keep(Blend.of(model), target, witness[0])
        self._keep_histories(target, [solution.history for solution in solutions])

    def _kernel_for(self, bags: Bags) -> str:
        if self.kernel != "auto":
            return self.kernel
        embedded = bags.n_features >= WIDE and np.median(bags.sizes) >= CONSTANTS.large_bag
        asks_for_kernel = self.gamma is not None or self.n_components is not None
        return "linear" if embedded and not asks_for_kernel else "rbf"

    def _weight_function(self, statistics: Statistics, sign: Floats, seed: int) -> WeightFunction:
        if callable(self.weighting):
            return cast(WeightFunction, self.weighting)
        gmm = self.weighting if isinstance(self.weighting, GMMWeights) else GMMWeights()
        positive, rng = sign == sign.max(), np.random.default_rng(seed)
        patients = None if self.keep_instances else statistics.patients[positive]
        return gmm._fit(statistics.bags[positive], patients, rng)

    @property
    def coef_(self) -> Floats:
        return self._linear()[0]

    @property
    def intercept_(self) -> Floats:
        return self._linear()[1]

    def _linear(self) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        scorer = cast(Scorer, self._model.members[0].scorer)
        if scorer.kernel is not None:
            raise AttributeError("coef_ and intercept_ exist only for kernel='linear'.")
        coef = scorer.coef * scorer.scaling.scale
        intercept = self._readout.decisions(scorer.bias - coef @ scorer.scaling.center)
        return np.atleast_2d(self._readout.decisions(coef.T).T), np.atleast_1d(intercept)

"""Li and Vasconcelos (2015), "Multiple instance learning for soft bags via top instances"."""

from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..._bags import Bags
from ..._passes.features import Statistics
from ..._passes.scaling import Standardize
from ..._runtime.messages import warn
from ..._runtime.parameters import (
    COUNT,
    FLAG,
    FUNCTION,
    NONE,
    POSITIVE,
    SHARE,
    STANDARDIZE,
    Rule,
    generator,
    one_of,
)
from ..._runtime.progress import progress_bar
from ..._runtime.records import Stored
from ..._runtime.types import Floats, Seed
from ..._targets.classes import Classes
from ..._targets.witness import Side, solve_sides
from ..classifier import BagClassifier
from ..explanation import Explaining
from ..inputs import WEIGHTS
from .cccp import Problem
from .collapse import mended
from .many_bags import are_many, solve_many
from .model import K, SoftBagModel, top_counts
from .solving import solve_all
from .space import Space
from .starts import STARTS
from .weights import GMMWeights, WeightFunction, weigh


class SoftBagSVM(BagClassifier, Explaining):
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
    kernel : {"rbf", "linear", "chi2"}, default="rbf"
        "chi2" is exp(-gamma * sum((x - y)² / (x + y))), for histograms.
    gamma : float, optional
        On the features after `standardize`. By default 1 / their total variance for "rbf", and
        1 / the mean distance between instances for "chi2".
    n_components : int, default=400
        The most points through which the kernel is approximated.
    keep_instances : bool, default=False
        If True, those points are training instances. By default each is the mean of nearby
        instances of five different bags or groups, so that the model holds nobody's data.
    weighting : "uniform", "gmm", GMMWeights or function, default="uniform"
        Weights in the mean, best large for negative instances. A function takes rows of instances
        as you gave them, and returns a positive weight for each. They multiply the bags' own
        `weights`.
    init : {"auto", "mean", "density"}, default="auto"
        Start from the bag means, or from the instances least like those of negative bags. "auto"
        tries further starts while bags are large and the fit is poor, and keeps the best.
    standardize : bool or "pareto", default=True
        Divide each feature by its standard deviation, or for "pareto" by the root of that, and
        make the variances sum to 1. Ignored by "chi2".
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

    _stored = Stored(
        "soft_bag_svm",
        2,
        model="_model",
        readout="_readout",
        inputs="_inputs",
        training="_training",
    )
    _uses = (WEIGHTS,)
    _model: SoftBagModel
    _rules: ClassVar = {
        "k": COUNT | SHARE | one_of("all"),
        "C": POSITIVE,
        "kernel": one_of("rbf", "linear", "chi2"),
        "gamma": NONE | POSITIVE,
        "n_components": COUNT,
        "keep_instances": FLAG,
        "weighting": one_of("uniform", "gmm")
        | Rule(lambda value: isinstance(value, GMMWeights), "GMMWeights")
        | FUNCTION,
        "init": one_of("auto", "mean", "density"),
        "standardize": STANDARDIZE,
        "tol": POSITIVE,
        "max_iter": COUNT,
    }

    def __init__(
        self,
        k: K = 1,
        *,
        C: float = 10.0,
        kernel: str = "rbf",
        gamma: float | None = None,
        n_components: int = 400,
        keep_instances: bool = False,
        weighting: str | GMMWeights | WeightFunction = "uniform",
        init: str = "auto",
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = 50,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.k = k
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.keep_instances = keep_instances
        self.weighting = weighting
        self.init = init
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _train(self, bags: Bags, target: Classes) -> SoftBagModel:
        rng = generator(self.random_state)
        seed = int(rng.integers(2**31))
        signs = np.where(target.member, 1.0, -1.0)
        k = top_counts(self.k, bags.sizes)
        d = bags.n_features if self.kernel == "linear" else self.n_components
        many = self.weighting == "uniform" and are_many(bags, self.k, d)
        if many and self.kernel != "chi2":
            statistics = Statistics.of_columns(bags)
        else:
            statistics = Statistics.of(bags)
        self._training = statistics.training_hashes
        space = Space(
            statistics,
            self.kernel,
            self.standardize,
            self.gamma,
            self.n_components,
            rng,
            keep_instances=self.keep_instances,
        )
        starts = STARTS if self.init == "auto" else [self.init]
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
            solve = partial(
                solve_many if many else solve_all,
                space=space,
                starts=starts,
                seed=seed,
                on_pass=progress.update,
            )
            witness, solutions = solve_sides(
                target, lambda sides: solve([problem(*s) for s in sides])
            )
            problems = [problem(column, int(side)) for column, side in enumerate(witness)]
            if space.whole.scaling.scale.any():  # else no feature varies, and w = 0 is right
                variance = 1.0 if space.nystroem else space.whole.total_variance
                solutions = mended(problems, solutions, solve, variance)
        if not all(solution.converged for solution in solutions):
            warn(
                f"SoftBagSVM did not converge to tol={self.tol} in max_iter={self.max_iter} "
                "rounds. Raise either, lower C, or standardize the features.",
                ConvergenceWarning,
            )
        self._record(target, [solution.history for solution in solutions])
        functions = [weighting[c, int(side)] for c, side in enumerate(witness) if weighting]
        scorer = space.scorer(
            np.array([s.w for s in solutions]), np.array([s.bias for s in solutions])
        )
        return SoftBagModel(scorer, witness, self.k, functions or None)

    def _weight_function(self, statistics: Statistics, sign: Floats, seed: int) -> WeightFunction:
        if callable(self.weighting):
            return self.weighting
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
        model, witness = self._model.scorer, self._model.witness
        if model.kernel is not None:
            raise AttributeError("coef_ and intercept_ exist only for kernel='linear'.")
        coef = model.coef * model.scaling.scale
        intercept = model.bias - coef @ model.scaling.center
        weights = self._readout.decisions(coef.T * witness)
        biases = self._readout.decisions(intercept * witness)
        return np.atleast_2d(weights.T), np.atleast_1d(biases)

"""Fu and Robles-Kelly (2009), "An instance selection approach to multiple instance learning"."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..._bags import Bags
from ..._passes.distances import Distance, nearest
from ..._passes.features import Statistics
from ..._passes.gauss import METHOD
from ..._passes.scaling import Standardize
from ..._runtime.parameters import COUNT, NONE, POSITIVE, generator, one_of
from ..._runtime.progress import progress_bar
from ..._runtime.records import Stored
from ..._runtime.types import Floats, Indices, Seed
from ..._targets.classes import Classes
from ..._targets.witness import solve_sides, witness_sides
from ..linear_svm import crammer_singer
from .alternation import Selection, alternate
from .candidates import Caps, Pool, make_pool
from .prototypes import PrototypeClassifier, PrototypeModel, similarity_rows


class ISMIL(PrototypeClassifier):
    """A linear SVM on each bag's similarity to prototypes, one chosen instance from each bag.

    Parameters
    ----------
    C : float, default=2.0
        The cost of a margin violation; lower values regularise more.
    gamma : float, optional
        A similarity is exp(-gamma * distance), on the features after `standardize`. By default
        1 / the mean distance between instances.
    metric : "euclidean", "sqeuclidean", "chi2" or function, default="euclidean"
        A function takes two arrays of instances as you gave them, and returns the matrix of
        distances between their rows, as `scipy.spatial.distance.cdist` does.
    prototypes : {"all", "positive"}, default="all"
        One set from all bags, shared by all classes, or for each class a set from its own bags.
    init : {"auto", "density", "ratio"}, default="auto"
        Start from the instance of least density in the other class (eq. 6), or of the greatest
        ratio of own to other (eq. 11). "auto" is eq. 6 for two classes with "positive" prototypes.
    update : {"primal", "dual"}, default="primal"
        "primal" lowers the objective every round. "dual" is the paper's eq. 9, which raises it.
    multiclass : {"ovr", "crammer_singer"}, default="ovr"
        With more than two classes: each against the rest, or, once the prototypes are chosen so,
        one SVM in which the classes compete, as the paper suggests.
    kde : {"auto", "exact", "ifgt"}, default="auto"
        How densities are summed; see `gauss_transform`. The same prototypes come of each.
    bandwidth : float, optional
        The densities' sigma, on the features after `standardize`. By default the root of their
        mean variance.
    standardize : bool or "pareto", default=True
        As for `SoftBagSVM`. "chi2" and functions get the raw features.
    max_prototypes, max_candidates, max_sources : int, optional
        Caps on the bags that give a prototype, on the instances of one bag that may become it, and
        on the instances behind the densities. By default only large inputs are capped.
    pos_label : label, optional
        Of two classes, the positive one, whose bags hold the witnesses. Without it, the witnesses
        are sought in each class in turn, which takes longer.
    class_weight : dict or "balanced", optional
    max_iter : int, default=5
        The most SVMs trained in turn. 1 keeps the initial prototypes.
    n_jobs : int, optional
        Threads; by default all cores. The model does not depend on it.
    random_state : int, generator or None, default=0
    verbose : bool, default=False
        Count the rounds on standard error.

    Attributes
    ----------
    classes_ : array
    pos_label_ : label
        The class that instance scores are evidence for, by the rule of `AutoMIL`.
    prototypes_ : array of shape (n_prototypes, 2)
        The bag and the row of each prototype in the training data.
    coef_, intercept_ : arrays
        `decision_function` is a bag's similarities to the prototypes `@ coef_.T + intercept_`.
    gamma_ : float
    objective_history_ : array, or a list with one for each of more than two classes
        Eq. 1 after each round. Classes that share prototypes lower its sum.
    n_iter_ : int

    Examples
    --------
    >>> from fastmil.datasets import make_mixture_bags
    >>> bags, y, is_witness = make_mixture_bags(return_instance_labels=True, random_state=0)
    >>> model = ISMIL(prototypes="positive").fit(bags, y)
    >>> all(is_witness[bag][row] for bag, row in model.prototypes_)
    True
    """

    _stored = Stored(
        "ismil", 2, model="_model", readout="_readout", inputs="_inputs", training="_training"
    )
    _rules: ClassVar = PrototypeClassifier._rules | {
        "prototypes": one_of("all", "positive"),
        "init": one_of("auto", "density", "ratio"),
        "update": one_of("primal", "dual"),
        "multiclass": one_of("ovr", "crammer_singer"),
        "kde": METHOD,
        "bandwidth": NONE | POSITIVE,
        "max_candidates": NONE | COUNT,
        "max_sources": NONE | COUNT,
        "max_iter": COUNT,
    }

    def __init__(
        self,
        C: float = 2.0,
        *,
        gamma: float | None = None,
        metric: Distance = "euclidean",
        prototypes: str = "all",
        init: str = "auto",
        update: str = "primal",
        multiclass: str = "ovr",
        kde: str = "auto",
        bandwidth: float | None = None,
        standardize: Standardize = True,
        max_prototypes: int | None = None,
        max_candidates: int | None = None,
        max_sources: int | None = None,
        pos_label: Any = None,
        class_weight: Any = None,
        max_iter: int = 5,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.metric = metric
        self.prototypes = prototypes
        self.init = init
        self.update = update
        self.multiclass = multiclass
        self.kde = kde
        self.bandwidth = bandwidth
        self.standardize = standardize
        self.max_prototypes = max_prototypes
        self.max_candidates = max_candidates
        self.max_sources = max_sources
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _train(self, bags: Bags, target: Classes) -> PrototypeModel:
        rng = generator(self.random_state)
        statistics = Statistics.of(bags)
        features, self._training = self._features(statistics), statistics.training_hashes
        self.gamma_ = self._choose_gamma(features, rng)
        pool = self._pool(statistics, target, rng)
        similarity, means = similarity_rows(
            nearest(features, features.take(pool.instances), self.metric), self.gamma_
        )
        cost, seed = self.C * target.signed_weights, rng.integers(2**31)

        with progress_bar("ISMIL", " rounds", self.verbose) as progress:

            def learn(own: Pool, columns: Any, max_iter: int = self.max_iter) -> Selection:
                rows = own.rows_in(pool)
                order = np.random.default_rng(seed)
                return alternate(
                    similarity[rows],
                    own,
                    cost[columns],
                    self.update,
                    max_iter,
                    order,
                    progress.update,
                )

            def from_side(column: int, side: int) -> Pool:
                return pool[np.flatnonzero(target.values[pool.bags, column] == side)]

            if self.prototypes == "positive":
                witness, selections = solve_sides(
                    target, lambda sides: [learn(from_side(*s), [s[0]]) for s in sides]
                )
            else:
                selections = [learn(pool, slice(None))]
                witness = _witness(target, from_side, learn)
        self._record(target, [list(row) for s in selections for row in s.history])
        instances, coef = _joined(selections)
        bias = np.concatenate([s.bias for s in selections])
        rows = np.searchsorted(pool.instances, instances)
        if self.multiclass == "crammer_singer" and target.exclusive:
            coef, bias = crammer_singer(
                similarity[rows].T, target.strata, self.C * target.weights[:, 0], int(seed)
            )
            witness = np.ones(target.n_columns)
        bias -= coef @ means[rows]
        return self._assemble(features, target, instances, coef, bias, witness)

    def _pool(self, statistics: Statistics, target: Classes, rng: np.random.Generator) -> Pool:
        one_sided = self.prototypes == "positive" and target.two_sided
        givers = np.arange(len(statistics.bags))
        if one_sided and target.witness:
            givers = np.flatnonzero(target.values[:, 0] == target.witness)
        candidates = 1 if self.max_iter == 1 else self.max_candidates  # no update needs more
        return make_pool(
            statistics.scaled(self.standardize),
            target,
            givers,
            Caps(self.max_prototypes, candidates, self.max_sources),
            ratio=self.init == "ratio" or (self.init == "auto" and not one_sided),
            sigma=self.bandwidth,
            method=self.kde,
            rng=rng,
        )


def _witness(
    target: Classes, from_side: Callable[[int, int], Pool], learn: Callable[..., Selection]
) -> Floats:
    """Prototypes from all bags favour no side, so each side's own, as many of each, must tell."""

    def misfit(side: int) -> float:
        few = np.arange(min(len(from_side(0, either).bags) for either in (1, -1)))
        return learn(from_side(0, side)[few], [0], 1).objective

    return witness_sides(target, misfit)


def _joined(selections: list[Selection]) -> tuple[Indices, Floats]:
    """All prototypes, and each problem's weights for them: zero for another's."""
    instances = np.unique(np.concatenate([s.instances for s in selections]))
    blocks = [np.zeros((len(s.coef), len(instances))) for s in selections]
    for block, s in zip(blocks, selections, strict=True):
        block[:, np.searchsorted(instances, s.instances)] = s.coef
    return instances, np.vstack(blocks)

"""Fu and Robles-Kelly (2009), "An instance selection approach to multiple instance learning"."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._models.linear import crammer_singer
from .._passes.gauss import METHOD
from .._passes.statistics import Statistics
from .._targets.classes import Classes
from .._targets.witness import positive_or_better_side, solve_sides
from .._util.messages import progress_bar
from .._util.parameters import COUNT, NONE, POSITIVE, VERBOSE, generator, one_of, parameter
from .._util.types import Floats, Indices
from .alternation import Selection, alternate
from .candidates import Caps, Pool, make_pool
from .similarity import PrototypeClassifier, similarity_rows


@dataclass(eq=False, repr=False)
class ISMIL(PrototypeClassifier, tag="ismil", version=3):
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

    C: float = parameter(2.0, POSITIVE)
    _: KW_ONLY
    prototypes: str = parameter("all", one_of("all", "positive"))
    init: str = parameter("auto", one_of("auto", "density", "ratio"))
    update: str = parameter("primal", one_of("primal", "dual"))
    multiclass: str = parameter("ovr", one_of("ovr", "crammer_singer"))
    kde: str = parameter("auto", METHOD)
    bandwidth: float | None = parameter(None, NONE | POSITIVE)
    max_candidates: int | None = parameter(None, NONE | COUNT)
    max_sources: int | None = parameter(None, NONE | COUNT)
    max_iter: int = parameter(5, COUNT)
    verbose: bool = parameter(False, VERBOSE)

    def _train(self, bags: Bags, target: Classes) -> None:
        rng, statistics = generator(self.random_state), Statistics.of(bags)
        features = self._features(statistics, rng)
        pool = self._pool(statistics, target, rng)
        similarity, means = similarity_rows(features, self._kernel(features, pool.instances))
        cost, seed = self.C * target.signed_weights, rng.integers(2**31)

        def learn(some: Pool, columns: Any, rounds: int = self.max_iter) -> Selection:
            rows, order = similarity[some.rows_in(pool)], np.random.default_rng(seed)
            return alternate(rows, some, cost[columns], self.update, rounds, order, progress.update)

        def from_side(column: int, side: int) -> Pool:
            return pool[np.flatnonzero(target.values[pool.bags, column] == side)]

        def misfit(side: int) -> float:
            """Try a side's own prototypes, as many as the other has: all together favour none."""
            few = np.arange(min(len(from_side(0, either).bags) for either in (1, -1)))
            return learn(from_side(0, side)[few], [0], 1).objective

        with progress_bar("ISMIL", " rounds", self.verbose) as progress:
            if self.prototypes == "positive":
                (witness, *_), selections = solve_sides(
                    target, lambda sides: [learn(from_side(*s), [s[0]]) for s in sides]
                )
            else:
                selections = [learn(pool, slice(None))]
                witness = positive_or_better_side(target, misfit)
        instances, coef = _joined(selections)
        bias = np.concatenate([s.bias for s in selections])
        rows = np.searchsorted(pool.instances, instances)
        if self.multiclass == "crammer_singer" and target.exclusive:
            costs = self.C * target.weights[:, 0]
            coef, bias = crammer_singer(similarity[rows].T, target.strata, costs, int(seed))
        bias -= coef @ means[rows]
        self._keep(self._assemble(features, target, instances, coef, bias), target, witness)
        self._keep_histories(target, [list(row) for s in selections for row in s.history])

    def _pool(self, statistics: Statistics, target: Classes, rng: np.random.Generator) -> Pool:
        one_sided = self.prototypes == "positive" and target.two_sided
        prototype_bags = np.arange(len(statistics.bags))
        if one_sided and target.witness:
            prototype_bags = np.flatnonzero(target.values[:, 0] == target.witness)
        candidates = 1 if self.max_iter == 1 else self.max_candidates  # no update needs more
        return make_pool(
            statistics.scaled(self.standardize),
            target,
            prototype_bags,
            Caps(self.max_prototypes, candidates, self.max_sources),
            ratio=self.init == "ratio" or (self.init == "auto" and not one_sided),
            sigma=self.bandwidth,
            method=self.kde,
            rng=rng,
        )


def _joined(selections: list[Selection]) -> tuple[Indices, Floats]:
    """Return all prototypes, and each problem's weights for them: zero for another's."""
    instances = np.unique(np.concatenate([s.instances for s in selections]))
    blocks = [np.zeros((len(s.coef), len(instances))) for s in selections]
    for block, s in zip(blocks, selections, strict=True):
        block[:, np.searchsorted(instances, s.instances)] = s.coef
    return instances, np.vstack(blocks)

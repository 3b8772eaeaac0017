"""Trains soft-bag SVMs for a search: all folds, classes and values of C in shared passes."""

import threading
from typing import NamedTuple

import numpy as np

from ..._models.soft_bag.cccp import Problem, Steps
from ..._models.soft_bag.model import K, SoftBagModel, top_counts
from ..._models.soft_bag.shortlist import Shortlist, pays
from ..._models.soft_bag.solving import Solution, run, solve
from ..._models.soft_bag.space import Space
from ..._models.soft_bag.starts import STARTS
from ..._models.soft_bag.weights import GMMWeights, WeightFunction, weigh
from ..._passes.features import UNIFORM
from ..search import Candidate, Search

CS = (2, 8, 32)  # for a kernel, and twice what suits linear features of unit total variance
TOL, MAX_ITER, LANDMARKS, COMPONENTS = 2e-2, 8, 400, 4
MEAN_VARIANCE = 0.15  # what CS expects of bag means, as a share of the instances' variance
FULL_PASSES = 4  # that confirm solutions found on a shortlist


class Setting(NamedTuple):
    kernel: str
    standardize: bool
    gamma: float = 1  # times the default
    k: K = 1
    side: int = 1
    weighted: bool = False

    @property
    def space(self) -> tuple[str, bool, float]:
        return self.kernel, self.standardize, self.gamma


class Trials:
    """Keeps the feature spaces and the shortlist that settings share."""

    def __init__(self, search: Search, sides: tuple[int, ...]) -> None:
        self.search, self.sides, self.sizes = search, sides, search.bags.sizes
        self.costs = search.costs.reshape(-1, len(self.sizes))
        powers = (1, 2, 4, 8, 16, 32)
        paying = [k for k in powers if pays(search.bags, top_counts(k, self.sizes))]
        self.shortlist_k = max(paying, default=0)
        # One job then keeps all threads busy, and one kernel map is all that should be held.
        self.large = bool(paying) or self.sizes.sum() > 50_000
        self._spaces: dict[tuple[str, bool, float], Space] = {}
        self._shortlist: Shortlist | None = None
        self._lock = threading.Lock()

    def is_shortlisted(self, setting: Setting) -> bool:
        return isinstance(setting.k, int) and setting.k <= self.shortlist_k

    def time(self, settings: list[Setting]) -> float:
        """A rough prediction for `run`, in nanoseconds."""
        bags, first, short = self.search.bags, settings[0], self.is_shortlisted(settings[0])
        linear, whole, d = first.kernel == "linear", first.k == "all", bags.n_features
        if not (bags._in_memory or (linear and whole) or (short and not first.weighted)):
            return np.inf  # it would read all files many times
        n = int(np.minimum(self.sizes, 400).sum() if short else self.sizes.sum())
        each = (100.0 + (d if linear else LANDMARKS)) * (
            30 * len(bags) if whole else 70 * len(bags) + 5 * n
        )
        if first.weighted:
            each += (30.0 * self.sizes.sum() + 5e5) * (d + 10)
        pair = (0.1 if first.kernel == "chi2" else 0.02) * d + 0.02 * LANDMARKS
        return (0 if linear else n * LANDMARKS * pair) + len(settings) * len(self.costs) * each

    def run(self, settings: list[Setting], confirm: bool) -> dict[Candidate, Setting]:
        space = self._space(settings[0])
        unit = _unit_of_cost(space, settings[0].k)
        prepared = [self._solvers(setting, space, unit, confirm) for setting in settings]
        paths = run(space, [solver for solvers, _ in prepared for solver in solvers])
        found = {}
        for number, (setting, (solvers, weighting)) in enumerate(
            zip(settings, prepared, strict=True)
        ):
            own = paths[number * len(solvers) : (number + 1) * len(solvers)]
            for C, solutions in zip(CS, zip(*own, strict=True), strict=True):
                candidate = self._candidate(setting, C * unit, space, list(solutions), weighting)
                candidate.eligible = confirm or space.shortlist is None
                found[candidate] = setting
        return found

    def _solvers(
        self, setting: Setting, space: Space, unit: float, confirm: bool
    ) -> tuple[list[Steps[list[Solution]]], list[WeightFunction]]:
        """One for each fold and class, and their weight functions."""
        search, k = self.search, top_counts(setting.k, self.sizes)
        starts = STARTS if setting.k == 1 and setting.standardize else STARTS[:2]
        factors, passes = np.divide(CS[1:], CS[:-1]).tolist(), FULL_PASSES * confirm
        solvers = []
        weighting: list[WeightFunction] = []
        for cost in setting.side * self.costs:
            weights = UNIFORM
            if setting.weighted:
                positives = search.bags[cost > 0] if cost.max() > 0 else search.bags
                weighting.append(GMMWeights(COMPONENTS)._fit(positives, search.rng()))
                weights = weigh(search.bags, weighting[-1])
            sign, size = np.where(cost > 0, 1.0, -1.0), CS[0] * unit * np.abs(cost)
            problem = Problem(sign, size, k, weights, TOL, MAX_ITER)
            solvers.append(solve(problem, space, starts, search.seed, factors, passes))
        return solvers, weighting

    def _candidate(
        self,
        setting: Setting,
        C: float,
        space: Space,
        solutions: list[Solution],
        weighting: list[WeightFunction],
    ) -> Candidate:
        columns = self.search.costs.shape[1]
        scores = setting.side * self.search.held_out(np.array([s.scores for s in solutions]))
        final, witness = solutions[-columns:], np.full(columns, float(setting.side))
        scorer = space.scorer(np.array([s.w for s in final]), np.array([s.bias for s in final]))
        model = SoftBagModel(scorer, witness, setting.k, weighting[-columns:] or None)
        params = {
            "k": setting.k,
            "C": C,
            "kernel": setting.kernel,
            "gamma": space.gamma,
            "standardize": setting.standardize,
            "weighting": GMMWeights(COMPONENTS) if setting.weighted else "uniform",
        }
        return Candidate("soft_bag", params, scores, model, setting.side)

    def _space(self, setting: Setting) -> Space:
        search, (kernel, standardize, factor) = self.search, setting.space
        with self._lock:
            if (space := self._spaces.get(setting.space)) is None:
                default = None if factor == 1 else self._spaces[kernel, standardize, 1].gamma
                options = default and factor * default, LANDMARKS, search.rng()
                space = Space(search.statistics, kernel, standardize, *options)
                self._spaces[setting.space] = space
            for other in self._spaces.values():
                if self.large and other is not space:
                    other.release()
            short = self.is_shortlisted(setting)
            if short and self._shortlist is None:
                costs = np.vstack([side * self.costs for side in self.sides])
                k = top_counts(self.shortlist_k, self.sizes)
                self._shortlist = Shortlist(space.whole, costs, k, True, search.rng())
            space.shortlist = self._shortlist if short else None
            _ = space.features.bag_means  # mapped once, not by each thread
        return space


def _unit_of_cost(space: Space, k: K) -> float:
    """The factor on CS. Means of many instances lie close together, and so need a larger C."""
    variance = space.whole.total_variance if space.nystroem is None else 1.0
    spread = 1.0 if isinstance(k, int) else space.features.bag_means.var(axis=0).sum() / variance
    boost = float(np.clip(MEAN_VARIANCE / max(spread, 1e-9), 1, 30))
    return boost * (0.5 if space.nystroem is None else 1) / variance

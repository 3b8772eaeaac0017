"""The soft-bag family, in stages: the spaces and sides first, then k, then the finer points."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._features import UNIFORM
from .._soft_bag.cccp import Problem
from .._soft_bag.model import K, SoftBagModel, top_counts
from .._soft_bag.shortlist import Shortlist, pays
from .._soft_bag.solving import run, solve
from .._soft_bag.space import Space
from .._soft_bag.starts import STARTS
from .._soft_bag.weights import GMMWeights, weigh
from .search import STAGE_TIME, Candidate, Job, Search

CS = (2, 8, 32)  # for features of unit total variance
TOL, MAX_ITER, LANDMARKS, COMPONENTS = 2e-2, 8, 400, 4
DECISIVE = 0.6  # a side whose log loss is below this share of the other's holds the witnesses
FULL_PASSES = 4  # that confirm a job on a shortlist


class Setting(NamedTuple):
    kernel: str
    standardize: bool
    gamma: float = 1  # times the default
    k: K = 1
    side: int = 1
    weighted: bool = False


class SoftBagSearch:
    """On large bags most settings are only tried on a shortlist, and the best then confirmed."""

    def __init__(self, search: Search, sides: tuple[int, ...]) -> None:
        self.search, self.sides, self.sizes = search, sides, search.bags.sizes
        self.settings: dict[Candidate, Setting] = {}
        # Up to this k, models are trained on a shortlist.
        powers = (1, 2, 4, 8, 16, 32)
        paying = [k for k in powers if pays(search.bags, top_counts(k, self.sizes), dear=True)]
        self.shortlist_k = max(paying, default=0)
        self._spaces: dict[tuple[str, bool, float], Space] = {}
        self._shortlist: Shortlist | None = None
        self._lock = threading.Lock()

    def begin(self) -> None:
        """The cheapest model that gives instance scores: a linear one on the bag means."""
        self._try([[Setting("linear", True, k="all", side=self.sides[0])]], needed=1)

    def find_side(self) -> None:
        """Linear models of single witnesses. On large bags, they also fill the shortlist."""
        settings = [Setting("linear", True, side=side) for side in self.sides]
        self._try([settings], confirm=True)
        if sharp := [c for c, setting in self.settings.items() if setting.k == 1]:
            losses = {side: min(c.loss for c in sharp if c.side == side) for side in self.sides}
            self.sides = tuple(s for s in losses if DECISIVE * losses[s] <= min(losses.values()))

    def widen(self) -> None:
        spaces = [Setting("rbf", True), Setting("rbf", False), Setting("linear", False)]
        if self.search.statistics.lowest.min() >= 0:
            spaces.insert(2, Setting("chi2", False))
        groups = []
        for space in spaces:
            if not self.shortlisted and self.sizes.max() > 1:
                groups.append([space._replace(k="all", side=self.sides[0])])
            groups.append([space._replace(side=side) for side in self.sides])
        if not self._ranked(lambda s: s.k == 1):
            groups.append([Setting("linear", True, side=side) for side in self.sides])
        self._try(groups)

        side = (self._ranked(lambda s: s.k == 1) or self._ranked())[0].side
        best = list(dict.fromkeys(Setting(*s[:3], side=side) for s in self._ranked()))[:2]
        counts = [self._counts(), self._counts()[:3]]
        self._try([[s._replace(k=k)] for s, own in zip(best, counts, strict=False) for k in own])

        best_of_all, top = self._ranked()[0], self._ranked(lambda s: s.k != 1 and s.k != "all")
        kernel = self._ranked(lambda s: s.kernel != "linear")
        finer = [s._replace(gamma=gamma) for s in kernel[:1] for gamma in (2.5, 0.4)]
        if isinstance(k := best_of_all.k, int) and k > 2:
            near = {round(k * 0.75), min(self.largest_k, round(k * 1.4))} - {k}
            finer += [best_of_all._replace(k=count) for count in sorted(near)]
        if (
            not self.shortlisted
        ):  # a mixture's weights for every tile would take passes of their own
            finer += [s._replace(weighted=True) for s in top[:1]]
        self._try([[setting] for setting in finer])
        if self.shortlisted:
            self._confirm_the_best()

    def _counts(self) -> list[K]:
        """Values of k between one instance and the whole bag, the most telling first."""
        counts: list[K] = [k for k in (4, 16, 2, 64, 8, 256) if k <= np.median(self.sizes)]
        counts = [k for k in counts if k != self.sizes.max()]
        return counts if self.sizes.max() < 3 else [*counts[:2], 0.5, *counts[2:], 0.25, 0.75]

    def _narrow(self, setting: Setting) -> bool:
        return isinstance(setting.k, int) and setting.k <= self.shortlist_k

    def _confirm_the_best(self) -> None:
        """The best linear settings share their passes. A kernel's are dear, so it must be better."""
        if not (linear := self._ranked(lambda s: s.kernel == "linear" and s.k != "all")):
            return
        same_space = [s for s in linear if s[:3] == linear[0][:3]]
        finalists = [same_space[:2]]
        losses = {s: c.loss for c, s in sorted(self.settings.items(), key=lambda i: -i[0].loss)}
        if losses[best := self._ranked(lambda s: s.k != "all")[0]] < 0.9 * losses[linear[0]] - 0.01:
            finalists.insert(0, [best])
        for settings in finalists:
            self._try([settings], confirm=True)

    def _ranked(self, wanted: Callable[[Setting], bool] = lambda _: True) -> list[Setting]:
        ranked = sorted(self.settings.items(), key=lambda item: item[0].loss)
        return list(dict.fromkeys(setting for _, setting in ranked if wanted(setting)))

    def _try(self, groups: list[list[Setting]], needed: int = 0, confirm: bool = False) -> None:
        """A group's settings lie in one space, and share their passes."""
        made: dict[Candidate, Setting] = {}

        def work(settings: list[Setting]) -> list[Candidate]:
            made.update(found := self._solve(settings, confirm))
            return list(found)

        jobs = [Job(self._time(group), partial(work, group)) for group in groups]
        large = self.shortlisted or self.sizes.sum() > 50_000  # one job then keeps all threads busy
        if confirm:  # whatever the size of the data, only these can find rare witnesses
            jobs = [job._replace(time=min(job.time, STAGE_TIME)) for job in jobs]
        for candidate in self.search.run(jobs, needed=needed, serial=large):
            self.settings[candidate] = made[candidate]

    def _time(self, settings: list[Setting]) -> float:
        bags, linear = self.search.bags, settings[0].kernel == "linear"
        n = int(np.minimum(self.sizes, 400).sum() if self.shortlisted else self.sizes.sum())
        dimension, problems = (
            bags.n_features if linear else LANDMARKS,
            self.search.costs.size // len(bags),
        )
        mapping = 0 if linear else 0.02 * n * LANDMARKS * (bags.n_features + LANDMARKS / 2)
        if settings[0].k == "all":
            return mapping + problems * (dimension + 100) * 30.0 * len(bags)
        return mapping + len(settings) * problems * (dimension + 100) * (70.0 * len(bags) + 5 * n)

    def _space(self, setting: Setting) -> Space:
        search, (kernel, standardize, gamma) = self.search, setting[:3]
        with self._lock:
            if (space := self._spaces.get(setting[:3])) is None:
                default = None if gamma == 1 else self._spaces[kernel, standardize, 1].gamma
                scaled = default and gamma * default
                space = Space(
                    search.statistics, kernel, standardize, scaled, LANDMARKS, search.rng()
                )
                self._spaces[kernel, standardize, gamma] = space
            narrow = self.shortlisted and setting.k != "all"
            if narrow and self._shortlist is None:
                costs = np.vstack(
                    [side * search.costs.reshape(-1, len(self.sizes)) for side in self.sides]
                )
                k = top_counts(self.largest_k, self.sizes)
                self._shortlist = Shortlist(space.whole, costs, k, search.rng())
            space.shortlist = self._shortlist if narrow else None
            if self.sizes.sum() > 50_000:  # hold one kernel map at a time
                for other in self._spaces.values():
                    if other is not space:
                        other.release()
            _ = space.features.bag_means
        return space

    def _solve(self, settings: list[Setting], confirm: bool) -> dict[Candidate, Setting]:
        search, space = self.search, self._space(settings[0])
        unit = 0.5 / space.whole.total_variance if space.nystroem is None else 1.0
        factors, passes = np.divide(CS[1:], CS[:-1]).tolist(), FULL_PASSES * confirm
        solvers, weightings = [], []
        for setting in settings:
            k, functions = top_counts(setting.k, self.sizes), []
            starts = STARTS if setting.k == 1 and setting.standardize else STARTS[:2]
            for cost in setting.side * search.costs.reshape(-1, len(k)):
                weights = UNIFORM
                if setting.weighted:
                    positives = search.bags[cost > 0] if cost.max() > 0 else search.bags
                    functions.append(GMMWeights(COMPONENTS)._fit(positives, search.rng()))
                    weights = weigh(search.bags, functions[-1])
                sign, size = np.where(cost > 0, 1.0, -1.0), CS[0] * unit * np.abs(cost)
                problem = Problem(sign, size, k, weights, TOL, MAX_ITER)
                solvers.append(solve(problem, space, starts, search.seed, factors, passes))
            weightings.append(functions)

        found, paths, columns = {}, run(space, solvers), search.costs.shape[1]
        each = len(paths) // len(settings)
        for number, (setting, functions) in enumerate(zip(settings, weightings, strict=True)):
            for step, C in enumerate(CS):
                solutions = [path[step] for path in paths[number * each : (number + 1) * each]]
                scores = setting.side * search.held_out(np.array([s.scores for s in solutions]))
                final = solutions[-columns:]
                scorer = space.scorer(
                    np.array([s.w for s in final]), np.array([s.bias for s in final])
                )
                witness = np.full(columns, float(setting.side))
                model = SoftBagModel(scorer, witness, setting.k, functions[-columns:] or None)
                params = {
                    "k": setting.k,
                    "C": C * unit,
                    "kernel": setting.kernel,
                    "gamma": space.gamma,
                    "standardize": setting.standardize,
                    "weighting": GMMWeights(COMPONENTS) if setting.weighted else "uniform",
                }
                eligible = confirm or space.shortlist is None
                found[Candidate("soft_bag", params, scores, model, setting.side, eligible)] = (
                    setting
                )
        return found

"""The soft-bag family, in stages: the side and the space first, then k, then the finer points."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..._models.classifier import BagClassifier
from ..._models.soft_bag.estimator import SoftBagSVM
from ..._models.soft_bag.model import K
from ..._targets.witness import plausible_sides
from ..family import Family
from ..search import STAGE_TIME, Candidate, Job, Search
from .soft_bag_trials import TOL, Setting, Trials


class SoftBagSearch:
    """On large bags most settings are only tried on a shortlist, and the best then confirmed."""

    def __init__(self, search: Search, sides: tuple[int, ...]) -> None:
        self.search, self.sides, self.sizes = search, sides, search.bags.sizes
        self.trials = Trials(search, sides)
        self.losses: dict[Setting, float] = {}  # at the best C
        self.confirmed: set[Setting] = set()

    def begin(self) -> None:
        """The cheapest model that gives instance scores: a linear one on the bag means."""
        self._try([[Setting("linear", True, k="all", side=self.sides[0])]], needed=1)

    def find_side(self) -> None:
        """Linear models of single witnesses. On large bags, they also fill the shortlist."""
        settings = self._each_side(Setting("linear", True))
        self._try([settings], confirm=True)
        if settings[0] in self.losses:
            self.sides = plausible_sides({s.side: self.losses[s] for s in settings})

    def widen(self) -> None:
        spaces = [Setting("rbf", True), Setting("rbf", False)]
        spaces += [Setting("chi2", False)] * bool(self.search.statistics.lowest.min() >= 0)
        groups = []
        for space in (*spaces, Setting("linear", False), Setting("linear", True)):
            if self.sizes.max() > 1:
                groups.append([space._replace(k="all", side=self.sides[0])])
            groups.append(self._each_side(space))
        self._try(groups)

        side = (self._ranked(lambda s: s.k == 1) or self._ranked())[0].side
        best = list(dict.fromkeys(Setting(*s.space, side=side) for s in self._ranked()))[:2]
        counts = [self._counts(), self._counts()[:3]]
        self._try([[s._replace(k=k)] for s, own in zip(best, counts, strict=False) for k in own])

        kernel, top = self._ranked(lambda s: s.kernel != "linear"), self._ranked()[0]
        finer = [s._replace(gamma=gamma) for s in kernel[:1] for gamma in (2.5, 0.4)]
        if isinstance(top.k, int) and top.k > 2:
            finer += [top._replace(k=round(top.k * factor)) for factor in (0.75, 1.4)]
        finer += [
            s._replace(weighted=True) for s in self._ranked(lambda s: s.k not in (1, "all"))[:1]
        ]
        self._try([[setting] for setting in finer])
        self._confirm_the_best()

    def _each_side(self, setting: Setting) -> list[Setting]:
        return [setting._replace(side=side) for side in self.sides]

    def _counts(self) -> list[K]:
        """Values of k between one instance and the whole bag, the most telling first."""
        largest = min(np.median(self.sizes), self.sizes.max() - 1)
        counts: list[K] = [k for k in (4, 16, 2, 64, 8, 256) if k <= largest]
        return counts if self.sizes.max() < 3 else [*counts[:2], 0.5, *counts[2:], 0.25, 0.75]

    def _confirm_the_best(self) -> None:
        """The best linear settings share passes. A kernel's are dear, so it must be better."""
        ranked = self._ranked(self.trials.is_shortlisted)
        if not (linear := [s for s in ranked if s.kernel == "linear"]):
            return
        if self.losses[ranked[0]] < 0.9 * self.losses[linear[0]] - 0.01:
            self._try([ranked[:1]], confirm=True)
        self._try([[s for s in linear if s.space == linear[0].space][:2]], confirm=True)

    def _ranked(self, wanted: Callable[[Setting], bool] = lambda _: True) -> list[Setting]:
        return sorted(filter(wanted, self.losses), key=self.losses.__getitem__)

    def _try(self, groups: list[list[Setting]], needed: int = 0, confirm: bool = False) -> None:
        """A group's settings lie in one space, and share their passes."""
        made: dict[Candidate, Setting] = {}

        def work(settings: list[Setting]) -> list[Candidate]:
            made.update(found := self.trials.run(settings, confirm))
            return list(found)

        jobs, done = [], self.confirmed if confirm else self.losses
        for group in groups:
            if settings := [setting for setting in group if setting not in done]:
                # Only confirmed models can find rare witnesses, so they run whatever they cost.
                time = min(self.trials.time(settings), STAGE_TIME if confirm else np.inf)
                jobs.append(Job(time, partial(work, settings)))
        found = self.search.run(jobs, needed=needed, serial=self.trials.large)
        self.losses |= {made[c]: c.loss for c in sorted(found, key=lambda c: -c.loss)}
        self.confirmed |= {made[c] for c in found if c.eligible}


def stages(search: Search) -> Iterator[list[Job]]:
    """Each stage depends on the last one's results, so it runs its jobs itself."""
    own = SoftBagSearch(search, search.sides)
    own.begin()
    yield []
    large = own.trials.shortlist_k or not search.bags._in_memory
    if large or search.target.two_sided or search.method != "auto":
        own.find_side()
    yield []
    if search.method in ("auto", "soft_bag"):
        own.widen()


def refit(candidate: Candidate, seed: int) -> BagClassifier | None:
    if candidate.params["kernel"] == "chi2":
        return None  # only the sample is known to be free of negative values
    return SoftBagSVM(**candidate.params, tol=TOL, random_state=seed)


SOFT_BAG = Family("soft_bag", stages, explains=True, estimator=refit, always=True)

"""What the three `AutoMIL` estimators share: they run one search, and show what it found."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._bags import Bags, BagsLike
from .._models.explanation import Explaining
from .._models.inputs import COVARIATES, GAPS, WEIGHTS
from .._passes.shift import Profile
from .._passes.views import hashes_of
from .._runtime.choices import EFFORTS, METHODS
from .._runtime.parameters import FLAG, NONE, POSITIVE, Rule, generator, one_of
from .._runtime.progress import progress_bar
from .._targets.base import Target
from .._targets.folds import CV
from .candidates import Effort
from .families import FAMILIES
from .leaderboard import tried
from .schedule import explore
from .search import Search, Settings
from .survey import Groundwork

# Of a time budget: the share for trying models, and that by which the blend must be chosen.
TRYING_SHARE, CHOOSING_SHARE = 0.85, 0.95


class Searcher(Explaining):
    leaderboard_: list[dict[str, Any]]
    best_k_: Any
    _profile: Profile | None = None
    _groundwork: Groundwork  # `evaluate` may leave it for the next fit
    _uses = (WEIGHTS, COVARIATES, GAPS)
    _rules: ClassVar[Mapping[str, Rule]] = {
        "method": one_of(*METHODS),
        "effort": one_of(*EFFORTS),
        "keep_instances": FLAG,
        "cv": CV,
        "time_budget": NONE | POSITIVE,
    }

    def _prepare(
        self, bags: Bags, target: Target, sides: tuple[int, ...], monotone: bool = False
    ) -> Search:
        begin, budget = time.perf_counter(), self.time_budget or np.inf
        seed = int(generator(self.random_state).integers(2**31))
        settings = Settings(
            self.method,
            Effort[self.effort],
            monotone,
            bool(self.keep_instances),
            getattr(self, "class_weight", None),
            sides,
            seed,
            deadline=begin + TRYING_SHARE * budget,
            choosing_deadline=begin + CHOOSING_SHARE * budget,
        )
        shared = self.__dict__.pop("_groundwork", None)
        search = Search(bags, target, self.cv, settings, shared and shared.some(target.places))
        hashes = hashes_of(bags) if search.view else search.statistics.hashes
        self._training = np.sort(hashes[np.unique(search.target.originals)])
        self._coding = search.coding
        self._profile = Profile.of(search.statistics, search.view, search.rng())
        return search

    def _explore(self, search: Search) -> None:
        with progress_bar(type(self).__name__, " steps", self.verbose, total=0) as progress:
            explore(search, FAMILIES, progress)
        if not search.eligible:
            reasons = {reason for family, _, reason in search.untried if family == self.method}
            raise ValueError(
                f"method={self.method!r} has no model to offer: "
                f"{', '.join(reasons) or 'it is for another kind of label'}."
            )

    def _whole(self, bags: BagsLike) -> Bags:
        whole = super()._whole(bags)
        if self._profile:
            self._profile.warn_of_shift(whole)
        return whole

    @property
    def blend_(self) -> list[dict[str, Any]]:
        return sorted((r for r in self.leaderboard_ if r["weight"]), key=lambda r: -r["weight"])

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        text = str(super().__repr__(N_CHAR_MAX))
        if not hasattr(self, "leaderboard_"):
            return text
        shares: Counter[str] = Counter()
        for row in self.blend_:
            shares[row["family"]] += round(100 * row["weight"])
        mix = ", ".join(f"{share}% {family}" for family, share in shares.most_common())
        count = f"{len(self.blend_)} of {len(tried(self.leaderboard_))} models"
        k = "" if self.best_k_ is None else f"; best k: {self.best_k_}"
        return f"<{text}: a blend of {count} ({mix}){k}>"

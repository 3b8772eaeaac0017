"""What the families of models share in a search: the bags, the folds and the results so far."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._models.ridge import Ridge
from .._passes.centres import MIN_PATIENTS
from .._passes.coding import Coding
from .._passes.copies import find_copies
from .._passes.statistics import Statistics
from .._passes.summaries import sparse_gaps
from .._passes.views import Chosen, Filled, View, zero_filled
from .._targets.classes import Classes
from .._targets.folds import Folds, make_folds
from .._targets.grouping import grouped, with_largest_site_split
from .._targets.target import Target
from .._util.parameters import legacy_state
from .._util.types import Indices
from .jobs import Candidate, Effort, Untried
from .shortlist import SearchShortlist, quota_for
from .survey import SharedPasses, Survey, first_pass, passes_are_expensive

PROBED_BAGS = 100  # fewer cannot tell a gain from luck
# Distances between sparse instances take the features that vary most: so many for each value that
# an instance stores.
DENSE_COLUMNS_PER_NONZERO, MIN_DENSE, MAX_DENSE = 4, 64, 256


@dataclass(frozen=True)
class Settings:
    """What the user has asked of a search."""

    method: str
    effort: Effort
    monotone: bool
    keep_instances: bool
    class_weight: Any
    sides: tuple[int, ...]  # on which witnesses may lie
    seed: int
    deadline: float  # on the clock of `time.perf_counter`
    choosing_deadline: float  # and for choosing the blend


class Search:
    column = 0  # of y, for which a blend is being chosen, if each gets its own

    def __init__(
        self, bags: Bags, target: Target, cv: Any, settings: Settings, shared: SharedPasses | None
    ) -> None:
        self.given, self.settings = bags, settings
        self.gapped = sparse_gaps(bags)
        self.sparse = Statistics.of(zero_filled(bags, self.gapped)) if bags.is_sparse else None
        self.view = self._choose_view()
        self.bags = self.view(bags) if self.view else bags  # dense, and without gaps
        if shared:
            self.quantiles, pooled, self.survey = shared
        else:
            self.quantiles, pooled = first_pass(self.bags)
        self.statistics = Statistics.of(self.bags, pooled)
        self.quota = shared.survey.quota if shared else quota_for(self.bags)
        self.expensive = bool(shared) or passes_are_expensive(self.bags)

        self.mean_weight = float(target.weights.mean())
        target = replace(target, weights=target.weights / self.mean_weight)
        target = grouped(target, bags, find_copies(bags, (self.sparse or self.statistics).pooled))
        self.target = target = with_largest_site_split(target)
        splits = make_folds(cv, target, bags.groups, legacy_state(settings.seed), rough=True)
        self.folds = Folds(splits, len(bags))
        self.held_out = target[self.folds.tested]  # the target that rates held-out scores
        units = target.blocks if isinstance(cv, Integral) else None
        self.ridge = Ridge(target, self.folds, units, self.rng())
        self.candidates: list[Candidate] = []
        self.untried: list[Untried] = []

    def _choose_view(self) -> View | None:
        if self.sparse:
            stored = self.sparse.bag_means.nnz // int(self.given.sizes.sum())
            width = MAX_DENSE
            if self.given.n_features > MAX_DENSE:
                width = int(np.clip(DENSE_COLUMNS_PER_NONZERO * stored, MIN_DENSE, MAX_DENSE))
            return Chosen.fit(self.sparse, width, self.gapped, dense=True)
        if self.given.missing == "skip":
            return Filled.fit(self.given, by_bag=not self.settings.monotone)
        return None

    @cached_property
    def coding(self) -> Coding | None:
        if self.given.covariates is None:
            return None
        fewest = 1 if self.settings.keep_instances else MIN_PATIENTS
        return Coding.fit(self.given, self.target.units, fewest)

    def for_column(self, number: int) -> "Search":
        """Return the search as if y had this column alone, to choose a blend from."""
        some, alone = slice(number, number + 1), copy.copy(self)
        alone.column, alone.target = number, self.target.columns(some)
        alone.held_out = self.held_out.columns(some)
        alone.candidates = [copy.copy(candidate) for candidate in self.candidates]
        for c in alone.candidates:
            c.scores, c.slope, c.offset = c.scores[:, some], c.slope[some], c.offset[some]
            c.loss = float(alone.held_out.loss(c.outputs))
        return alone

    def rng(self) -> np.random.Generator:
        """Return the same numbers for every job, whichever thread runs it and when."""
        return np.random.default_rng(self.settings.seed)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.statistics, self.settings.keep_instances, self.rng())

    @cached_property
    def shortlist(self) -> SearchShortlist | None:
        if not self.quota:
            return None
        return SearchShortlist(self.bags, self.quota, self.survey.seeds, self.survey.seed_rows)

    @property
    def shortlisted(self) -> Bags:
        """The bags on which many passes are affordable: their shortlists, if they are large."""
        return self.shortlist.bags if self.shortlist else self.bags

    @property
    def probed_folds(self) -> int:
        """A probe is tested on so many of the first folds."""
        totals = np.cumsum([len(test) for test in self.folds.tests])
        return min(len(totals), 1 + int(np.searchsorted(totals, PROBED_BAGS)))

    @property
    def probed(self) -> Indices:
        """The places of their bags among the held-out ones."""
        return np.arange(sum(len(test) for test in self.folds.tests[: self.probed_folds]))

    @property
    def races(self) -> bool:
        """Whether jobs are raced. On few small bags, a probe would be nearly the work itself."""
        few_folds = 2 * self.probed_folds <= len(self.folds.tests)
        return self.settings.effort < Effort.thorough and (few_folds or self.quota > 0)

    @property
    def scouting(self) -> bool:
        """Whether the fast soft-bag models only choose settings for CCCP, which is for classes."""
        return self.settings.method == "soft_bag" and isinstance(self.target, Classes)

    @property
    def eligible(self) -> list[Candidate]:
        """The candidates that may join the blend."""
        method = self.settings.method
        return [c for c in self.candidates if method in ("auto", c.family) and not c.scout]

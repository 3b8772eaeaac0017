"""What the families of models share in a search: the bags, the folds and the results so far."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, cast

import numpy as np

from .._bags import Bags
from .._models.ridge.solver import Ridge
from .._models.scoring import BagScorer
from .._passes.centres import MIN_PATIENTS
from .._passes.copies import find_copies
from .._passes.covariates import Coding
from .._passes.features import Statistics
from .._passes.pooling import sparse_gaps
from .._passes.views import Chosen, Filled, View, zero_filled
from .._runtime.parameters import legacy_state
from .._runtime.types import Indices
from .._targets.base import Target
from .._targets.classes import Classes
from .._targets.folds import Folds, make_folds
from .._targets.grouping import grouped, with_largest_site_split
from .blend import Column
from .candidates import Candidate, Effort, Untried
from .shortlist import SearchShortlist, quota_for
from .survey import Groundwork, Survey, are_dear, quantiles_for

PROBED_BAGS = 100  # fewer cannot tell a gain from luck
# Distances between sparse instances take the features that vary most: so many for each value that
# an instance stores.
DENSE_A_STORED, LEAST_DENSE, MOST_DENSE = 4, 64, 256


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
    def __init__(
        self,
        bags: Bags,
        target: Target,
        cv: Any,
        settings: Settings,
        shared: Groundwork | None = None,
    ) -> None:
        self.given, self.settings = bags, settings
        self.gapped = sparse_gaps(bags)
        self.sparse = Statistics.of(zero_filled(bags, self.gapped)) if bags._sparse else None
        self.view = self._choose_view()
        self.bags = self.view(bags) if self.view else bags  # dense, and without gaps
        if shared:
            self.quantiles, self.survey = shared.quantiles, shared.survey
            self.statistics = Statistics.from_pooled(self.bags, shared.pooled)
        else:
            self.quantiles = quantiles_for(self.bags)
            self.statistics = Statistics.of(self.bags, True, self.quantiles)
        self.quota = shared.survey.quota if shared else quota_for(self.bags)
        self.dear = bool(shared) or are_dear(self.bags)

        summaries = self.sparse.bag_means if self.sparse else self.statistics.pooled
        self.mean_weight = float(target.weights.mean())
        target = replace(target, weights=target.weights / self.mean_weight)
        target = grouped(target, bags, find_copies(bags, summaries))
        self.target = target = with_largest_site_split(target)
        splits = make_folds(cv, target, bags.groups, legacy_state(settings.seed), rough=True)
        self.folds = folds = Folds(splits, len(bags))
        self.held_out_target = target[folds.tested]  # rates held-out scores
        self.ridge = Ridge(
            target, folds, target.blocks if isinstance(cv, Integral) else None, self.rng()
        )
        self.candidates: list[Candidate] = []
        self.untried: list[Untried] = []

    def _choose_view(self) -> View | None:
        if self.sparse:
            stored = self.sparse.bag_means.nnz // int(self.given.sizes.sum())
            width = MOST_DENSE
            if self.given.n_features > MOST_DENSE:
                width = int(np.clip(DENSE_A_STORED * stored, LEAST_DENSE, MOST_DENSE))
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

    def column(self, number: int) -> "Search":
        """The search as if y had this column alone, to choose a blend from."""
        some, alone = slice(number, number + 1), copy.copy(self)
        alone.target = self.target.columns(some)
        alone.held_out_target = self.held_out_target.columns(some)
        alone.candidates = [copy.copy(candidate) for candidate in self.candidates]
        for c in alone.candidates:
            c.scores, c.slope, c.offset = c.scores[:, some], c.slope[some], c.offset[some]
            c.model = cast(BagScorer, Column(c.model, number))
            c.loss = float(alone.held_out_target.loss(c.outputs))
        return alone

    def rng(self) -> np.random.Generator:
        """The same numbers for every job, whichever thread runs it and when."""
        return np.random.default_rng(self.settings.seed)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.statistics, self.settings.keep_instances, self.rng())

    @cached_property
    def shortlist(self) -> SearchShortlist | None:
        if not self.quota:
            return None
        return SearchShortlist(self.bags, self.quota, self.survey.anchors, self.survey.anchor_rows)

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
        return [
            c for c in self.candidates if self.settings.method in ("auto", c.family) and not c.scout
        ]

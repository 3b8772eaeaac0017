"""What the families of models share in a search: the bags, the folds and the results so far."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from .._bags.bags import Bags
from .._models.ridge import Ridge
from .._passes.centres import MIN_PATIENTS
from .._passes.coding import Coding
from .._passes.copies import find_copies
from .._passes.shortlist import Shortlist
from .._passes.statistics import Statistics
from .._passes.summaries import sparse_gaps
from .._passes.views import Chosen, Filled, View, zero_filled
from .._targets.folds import Folds, make_folds
from .._targets.grouping import grouped, with_largest_site_split
from .._targets.target import Target
from .._util.constants import CONSTANTS
from .._util.parameters import legacy_state
from .._util.types import Indices
from .batches import find_batches
from .jobs import Candidate, Effort, Untried
from .survey import Landmarks, Survey, passes_are_expensive

# Distances between sparse instances take the features that vary most: so many for each value that
# an instance stores.
DENSE_COLUMNS_PER_NONZERO, MIN_DENSE, MAX_DENSE = 4, 64, 256
MAX_SPARSE_FEATURES = 1 << 15  # those that vary most. The others are too rare to learn from

C = TypeVar("C", bound=Candidate)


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
        self, bags: Bags, target: Target, cv: Any, settings: Settings, shared: Survey | None
    ) -> None:
        self.given, self.settings = bags, settings
        self.gapped = sparse_gaps(bags)
        self.sparse = Statistics.of(zero_filled(bags, self.gapped)) if bags.is_sparse else None
        self.view = self._choose_view()
        self.bags = self.view(bags) if self.view else bags  # dense, and without gaps
        self.survey: Survey = shared or Survey.of(self.bags, self.rng())
        self.statistics = Statistics.of(self.bags, self.survey.pooled)
        self.shortlist = Shortlist(self.bags, 0, self.rng()) if self.survey.quota else None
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
    def landmarks(self) -> Landmarks:
        return Landmarks(self.statistics, self.expensive, self.settings.keep_instances, self.rng())

    @cached_property
    def wide_view(self) -> Chosen | None:
        """A view of the sparse bags, if the dense one leaves some of their features out."""
        if self.sparse is None or self.sparse.varying.sum() <= self.bags.n_features:
            return None
        return Chosen.fit(self.sparse, MAX_SPARSE_FEATURES, self.gapped, dense=False)

    @cached_property
    def batches(self) -> Indices | None:
        """Those that the bags' own means show, if their features are as wide as an encoder's."""
        return None if self.survey.quantiles else find_batches(self.statistics, self.rng())

    def calibrated(self, candidates: list[C]) -> list[C]:
        """Set the candidates' slopes, offsets and losses, and return them."""
        slopes, offsets = self.held_out.calibrate(np.array([c.scores for c in candidates]))
        for candidate, (slope,), (offset,) in zip(candidates, slopes, offsets, strict=True):
            candidate.slope, candidate.offset = slope, offset
            candidate.loss = float(self.held_out.loss(candidate.outputs))
        return candidates

    def evidence(self, candidates: Sequence[Candidate]) -> float:
        """Return that of the best of some candidates."""
        return self.held_out.evidence(min(candidates, key=lambda c: c.loss).outputs)

    def lags(self, some: Sequence[Candidate], others: Sequence[Candidate]) -> bool:
        """Tell whether the best of the others is ahead of all these, and by more than chance."""
        best = self.evidence(others)
        return best - self.evidence(some) > max(CONSTANTS.null_evidence, CONSTANTS.lag * best)

    @property
    def eligible(self) -> list[Candidate]:
        """The candidates that may join the blend."""
        method = self.settings.method
        return [c for c in self.candidates if method in ("auto", c.family)]

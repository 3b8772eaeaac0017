"""What the families of models share in a search: the bags, the folds and the results so far."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from .._bags import Bags
from .._models.ridge.solver import Ridge
from .._passes.copies import find_copies
from .._passes.covariates import Coding
from .._passes.features import Statistics
from .._passes.pooling import sparse_gaps
from .._passes.views import Chosen, Filled, View, zero_filled
from .._runtime.parameters import legacy_state
from .._runtime.types import Indices
from .._targets.base import Target
from .._targets.folds import Folds, make_folds
from .._targets.grouping import grouped
from .._targets.survival import FEWEST_PATIENTS
from .blend import Column
from .candidates import Candidate, Effort, Untried
from .shortlist import SearchShortlist
from .survey import Survey

PROBED_BAGS = 100  # fewer cannot tell a gain from luck
# Distances between sparse instances take the features that vary most: so many for each value that
# an instance stores.
DENSE_A_STORED, LEAST_DENSE, MOST_DENSE = 4, 64, 256


@dataclass(frozen=True)
class Plan:
    """What the user has asked of a search."""

    method: str
    effort: Effort
    monotone: bool
    keep_instances: bool
    sides: tuple[int, ...]  # on which witnesses may lie
    seed: int
    deadline: float  # on the clock of `time.perf_counter`
    choosing_deadline: float  # and for choosing the blend


class Search:
    def __init__(self, bags: Bags, target: Target, cv: Any, plan: Plan) -> None:
        self.given, self.plan = bags, plan
        self.gapped = sparse_gaps(bags)
        self.sparse = Statistics.of(zero_filled(bags, self.gapped)) if bags._sparse else None
        self.view = self._choose_view()
        self.bags = self.view(bags) if self.view else bags  # dense, and without gaps
        self.statistics = Statistics.of(self.bags, pooled=True)

        summaries = self.sparse.bag_means if self.sparse else self.statistics.pooled
        target = replace(target, weights=target.weights / target.weights.mean())
        self.target = target = grouped(target, bags, find_copies(bags, summaries))
        splits = make_folds(cv, target, bags.groups, legacy_state(plan.seed), rough=True)
        self.folds = folds = Folds(splits, len(bags))
        self.judge = target[folds.tested]  # rates held-out scores
        self.ridge = Ridge(
            target, folds, target.units if isinstance(cv, Integral) else None, self.rng()
        )
        self.candidates: list[Candidate] = []
        self.untried: list[Untried] = []
        self.starts: dict[Candidate, Any] = {}  # from which a later tier can go on

    def _choose_view(self) -> View | None:
        if self.sparse:
            stored = self.sparse.bag_means.nnz // int(self.given.sizes.sum())
            width = MOST_DENSE
            if self.given.n_features > MOST_DENSE:
                width = int(np.clip(DENSE_A_STORED * stored, LEAST_DENSE, MOST_DENSE))
            return Chosen.fit(self.sparse, width, self.gapped, dense=True)
        if self.given.missing == "skip":
            return Filled.fit(self.given, by_bag=not self.plan.monotone)
        return None

    @cached_property
    def coding(self) -> Coding | None:
        if self.given.covariates is None:
            return None
        fewest = 1 if self.plan.keep_instances else FEWEST_PATIENTS
        return Coding.fit(self.given, self.target.units, fewest)

    def column(self, number: int) -> "Search":
        """The search as if y had this column alone, to choose a blend from."""
        some, alone = slice(number, number + 1), copy.copy(self)
        alone.target = self.target.columns(some)
        alone.judge = self.judge.columns(some)
        alone.candidates = [copy.copy(candidate) for candidate in self.candidates]
        for c in alone.candidates:
            c.scores, c.slope, c.offset = c.scores[:, some], c.slope[some], c.offset[some]
            c.model = Column(c.model, number)
            c.loss = float(alone.judge.loss(c.outputs))
        return alone

    def rng(self) -> np.random.Generator:
        """The same numbers for every job, whichever thread runs it and when."""
        return np.random.default_rng(self.plan.seed)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.statistics, self.target, self.folds, self.rng())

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
        """On few small bags, a probe of most of the folds would be nearly the work itself."""
        few_folds = 2 * self.probed_folds <= len(self.folds.tests)
        return self.plan.effort < Effort.thorough and (few_folds or SearchShortlist.pays(self.bags))

    @property
    def eligible(self) -> list[Candidate]:
        """The candidates that may join the blend."""
        return [c for c in self.candidates if self.plan.method in ("auto", c.family)]

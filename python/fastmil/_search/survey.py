"""The search's second pass over the instances, which serves all later tiers and uses no label."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import bags_in, join
from .._bags.store import Part, offsets_of, ranges
from .._passes.centres import draw_centres
from .._passes.distances import Nystroem
from .._passes.features import Features
from .._passes.plan import Plan, summarize
from .._passes.sampling import spread_over_each, thinned, top_of_each
from .._passes.statistics import Statistics
from .._passes.summaries import STATISTICS, MeanKernel, Nearest, Pooled
from .._passes.whitening import Whitening
from .._util.types import Floats, Indices
from .shortlist import SEED_SHARE, quota_for

# There are as many landmarks, and axes of the covariance, as WORK multiply-adds a pass allow.
WORK, MIN_WIDTH, MAX_WIDTH = 1 << 36, 64, 256
SAMPLES_PER_FEATURE, MIN_SAMPLE, MAX_SAMPLE = 16, 4096, 8192  # instances behind the covariance
ODD_PER_BAG = 2  # of its oddest instances are kept
MIN_EXPENSIVE_VALUES = 1 << 27
EXPENSIVE_SAMPLE = 256  # instances of a bag meet the landmarks, where passes are expensive
QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
# They are taken of bags of some size and of few features, as far as so many values can be sorted.
MIN_SIZE, MAX_FEATURES, MAX_SORTED = 16, 128, 1 << 28


def passes_are_expensive(bags: Bags) -> bool:
    """Tell whether bags are large, and so many that a pass takes a noticeable time."""
    return bool(quota_for(bags) and bags.sizes.sum() * bags.n_features > MIN_EXPENSIVE_VALUES)


def first_pass(bags: Bags) -> tuple[tuple[float, ...], Floats]:
    """Return the quantiles that suit the bags, and each bag's statistics with those."""
    few = bags.n_features <= MAX_FEATURES and bags.sizes.sum() * bags.n_features <= MAX_SORTED
    quantiles = QUANTILES if few and np.median(bags.sizes) >= MIN_SIZE else ()
    return quantiles, summarize(bags, Pooled([*STATISTICS, *quantiles]))


class Survey:
    """Each bag beside some landmarks, its oddest instances, and its shortlist's seeds."""

    def __init__(
        self, statistics: Statistics, keep_instances: bool, rng: np.random.Generator
    ) -> None:
        bags, d = statistics.bags, statistics.bags.n_features
        self.scaling = scaling = statistics.scaled(True).scaling
        self.quota = quota = quota_for(bags)
        affordable = WORK // (int(bags.sizes.sum()) * d)
        self.width = int(np.clip(affordable, MIN_WIDTH, MAX_WIDTH))
        if bags.sizes.sum() <= 2 * self.width:
            self.width *= 2  # all instances are landmarks, and chance has no say
        n_sampled = int(np.clip(SAMPLES_PER_FEATURE * d, MIN_SAMPLE, MAX_SAMPLE))
        sample, patients = statistics.sample_with_patients(n_sampled, rng)
        self.whitening = Whitening.fit(scaling(sample), self.width, rng)
        if expensive := passes_are_expensive(bags):
            self.whitening = self.whitening.without_faint_axes()

        # Between raw and standardised features, since either may be the right one for a distance.
        spread = statistics.scaled("pareto")
        self.landmark_scaling = spread.scaling
        if keep_instances:
            landmarks = spread.scaling(sample[rng.permutation(len(sample))[: self.width]])
        else:
            landmarks = draw_centres(spread.scaling(sample), patients, self.width, rng)
        self.nystroem = Nystroem.fit(landmarks, "sqeuclidean", 1 / spread.total_variance)
        whitening, kernel = self.whitening, self.nystroem.kernel
        plan = Plan([Nearest(spread.scaling, kernel), MeanKernel(spread.scaling, kernel)])

        def look(part: Part) -> tuple[Any, ...]:
            some, rows = bags_in(part), part.rows()
            oddness = whitening.oddness(Features(some, scaling))
            oddest = [part.X[rows[places]] for places in _oddest(oddness, part.sizes)]
            seeds = _seeds(oddness, part.sizes, int(SEED_SHARE * quota))
            return (
                *plan(thinned(some, EXPENSIVE_SAMPLE) if expensive else some),
                np.stack(oddest, axis=1),
                part.X[rows[seeds]],
                seeds + part.instances.start,
            )

        tables = [join(pieces) for pieces in zip(*bags._map(look), strict=True)]
        self.least, self.mean = tables[:2]  # bags × landmarks
        self.oddest = tables[2]  # bags × ODD_PER_BAG × raw features
        self.seed_rows, self.seeds = tables[3:]  # the latter among all the instances
        self._sizes = bags.sizes

    def __getitem__(self, bags: Indices) -> "Survey":
        """Return the survey of some bags. The landmarks and the covariance stay those of all."""
        some, offsets = copy.copy(self), offsets_of(self._sizes)
        some.least, some.mean, some.oddest = self.least[bags], self.mean[bags], self.oddest[bags]
        some._sizes = self._sizes[bags]
        borders = np.searchsorted(self.seeds, offsets)
        counts = np.diff(borders)[bags]
        kept = ranges(borders[bags], counts)
        moves = offsets_of(some._sizes)[:-1] - offsets[bags]
        some.seeds = self.seeds[kept] + np.repeat(moves, counts)
        some.seed_rows = self.seed_rows[kept]
        return some


class SharedPasses(NamedTuple):
    """The two passes that use no label, which a study's folds share if passes are expensive."""

    quantiles: tuple[float, ...]
    pooled: Floats
    survey: Survey

    @classmethod
    def of(cls, bags: Bags, keep_instances: bool) -> "SharedPasses":
        quantiles, pooled = first_pass(bags)
        survey = Survey(Statistics.of(bags, pooled), keep_instances, np.random.default_rng(0))
        return cls(quantiles, pooled, survey)

    def some(self, bags: Indices) -> "SharedPasses":
        return SharedPasses(self.quantiles, self.pooled[bags], self.survey[bags])


def _oddest(oddness: Floats, sizes: Indices) -> Iterator[Indices]:
    """Yield each bag's oddest instance, then its next, and so on. Small bags repeat theirs."""
    left = oddness.copy()
    for _ in range(ODD_PER_BAG):
        places = np.flatnonzero(top_of_each(left, sizes))
        left[places] = -1
        yield places


def _seeds(oddness: Floats, sizes: Indices, count: int) -> Indices:
    """Return so many odd instances of each bag, and as many ordinary ones."""
    if count == 0:
        return np.empty(0, np.int64)
    odd = np.flatnonzero(top_of_each(oddness, sizes, np.minimum(sizes, count)))
    return np.union1d(odd, spread_over_each(sizes, count))

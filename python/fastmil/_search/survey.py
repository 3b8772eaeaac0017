"""The search's second pass over the instances, which serves all later tiers and uses no label."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._bags import Bags
from .._passes.centres import draw_centres
from .._passes.features import Features, Statistics
from .._passes.kernel import Nystroem
from .._passes.parts import bags_in, join
from .._passes.plan import MeanKernel, Nearest, Plan
from .._passes.sampling import spread_over_each, thinned, top_of_each
from .._passes.whitening import Whitening
from .._runtime.types import Floats, Indices
from .._stores.base import Part, offsets_of, ranges
from .shortlist import ANCHOR_SHARE, quota_for

# There are as many landmarks, and axes of the covariance, as WORK multiply-adds a pass allow.
WORK, LEAST_WIDTH, MOST_WIDTH = 1 << 36, 64, 256
SAMPLE_A_FEATURE, LEAST_SAMPLE, MOST_SAMPLE = 16, 4096, 8192  # instances behind the covariance
ODD_A_BAG = 2  # of its oddest instances are kept
DEAR_VALUES = 1 << 27
DEAR_SAMPLE = 256  # instances of a dear bag meet the landmarks
QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
# They are taken of bags of some size and of few features, as far as so many values can be sorted.
LEAST_SIZE, MOST_FEATURES, MOST_SORTED = 16, 128, 1 << 28


def are_dear(bags: Bags) -> bool:
    """Whether bags are large, and so many that a pass takes a noticeable time."""
    return bool(quota_for(bags) and bags.sizes.sum() * bags.n_features > DEAR_VALUES)


def quantiles_for(bags: Bags) -> tuple[float, ...]:
    few = bags.n_features <= MOST_FEATURES and bags.sizes.sum() * bags.n_features <= MOST_SORTED
    return QUANTILES if few and np.median(bags.sizes) >= LEAST_SIZE else ()


class Survey:
    """Each bag beside some landmarks, its oddest instances, and its shortlist's anchors."""

    def __init__(
        self, statistics: Statistics, keep_instances: bool, rng: np.random.Generator
    ) -> None:
        bags, d = statistics.bags, statistics.bags.n_features
        self.scaling = scaling = statistics.scaled(True).scaling
        self.quota = quota = quota_for(bags)
        affordable = WORK // (int(bags.sizes.sum()) * d)
        self.width = int(np.clip(affordable, LEAST_WIDTH, MOST_WIDTH))
        if bags.sizes.sum() <= 2 * self.width:
            self.width *= 2  # all instances are landmarks, and chance has no say
        n_sampled = int(np.clip(SAMPLE_A_FEATURE * d, LEAST_SAMPLE, MOST_SAMPLE))
        sample, patients = statistics.sample_with_patients(n_sampled, rng)
        self.whitening = Whitening.fit(scaling(sample), self.width, rng)
        if dear := are_dear(bags):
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
            anchors = _anchors(oddness, part.sizes, int(ANCHOR_SHARE * quota))
            return (
                *plan(thinned(some, DEAR_SAMPLE) if dear else some),
                np.stack(oddest, axis=1),
                part.X[rows[anchors]],
                anchors + part.instances.start,
            )

        found = [join(own) for own in zip(*bags._map(look), strict=True)]
        self.least, self.mean = found[:2]  # bags × landmarks
        self.oddest = found[2]  # bags × ODD_A_BAG × raw features
        self.anchor_rows, self.anchors = found[3:]  # the latter among all the instances
        self._sizes = bags.sizes

    def __getitem__(self, bags: Indices) -> "Survey":
        """Of some of the bags. The landmarks and the covariance stay those of all."""
        some, offsets = copy.copy(self), offsets_of(self._sizes)
        some.least, some.mean, some.oddest = self.least[bags], self.mean[bags], self.oddest[bags]
        some._sizes = self._sizes[bags]
        borders = np.searchsorted(self.anchors, offsets)
        counts = np.diff(borders)[bags]
        kept = ranges(borders[bags], counts)
        moves = offsets_of(some._sizes)[:-1] - offsets[bags]
        some.anchors = self.anchors[kept] + np.repeat(moves, counts)
        some.anchor_rows = self.anchor_rows[kept]
        return some


class Groundwork(NamedTuple):
    """The two passes that use no label, which the folds of a study share if the bags are dear."""

    quantiles: tuple[float, ...]
    pooled: Floats
    survey: Survey

    @classmethod
    def of(cls, bags: Bags, keep_instances: bool) -> "Groundwork":
        statistics = Statistics.of(bags, True, quantiles := quantiles_for(bags))
        assert statistics.pooled is not None
        survey = Survey(statistics, keep_instances, np.random.default_rng(0))
        return cls(quantiles, statistics.pooled, survey)

    def some(self, bags: Indices) -> "Groundwork":
        return Groundwork(self.quantiles, self.pooled[bags], self.survey[bags])


def _oddest(oddness: Floats, sizes: Indices) -> Iterator[Indices]:
    """Each bag's oddest instance, then its next, and so on. A small bag repeats itself."""
    left = oddness.copy()
    for _ in range(ODD_A_BAG):
        places = np.flatnonzero(top_of_each(left, sizes))
        left[places] = -1
        yield places


def _anchors(oddness: Floats, sizes: Indices, count: int) -> Indices:
    """So many odd instances of each bag, and as many ordinary ones."""
    if count == 0:
        return np.empty(0, np.int64)
    odd = np.flatnonzero(top_of_each(oddness, sizes, np.minimum(sizes, count)))
    return np.union1d(odd, spread_over_each(sizes, count))

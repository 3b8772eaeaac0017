"""What a search learns of the bags without their labels."""

from typing import NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import join
from .._passes.centres import ROWS_PER_CENTRE, draw_centres
from .._passes.distances import VALUES_AT_ONCE, Nystroem
from .._passes.plan import Plan, summarize
from .._passes.sampling import thinned
from .._passes.sketch import MAX_WIDTH, Sketch, affordable_width
from .._passes.statistics import Statistics
from .._passes.summaries import STATISTICS, MeanKernel, Nearest, Pooled
from .._soft_bag.shortlist import quota_for
from .._util.constants import CONSTANTS
from .._util.types import Floats, Indices

MIN_EXPENSIVE_VALUES = 1 << 25
EXPENSIVE_SAMPLE = 96  # instances of a bag meet the landmarks, where passes are expensive
QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
MIN_SIZE = 16  # instances of the usual bag, from which on it has quantiles
MAX_FEATURES, MAX_SORTED = 128, 1 << 28  # that get quantiles, and the values to be sorted for them


def passes_are_expensive(bags: Bags) -> bool:
    """Tell whether bags are large, and so many that a pass takes a noticeable time."""
    return bool(quota_for(bags) and bags.sizes.sum() * bags.n_features > MIN_EXPENSIVE_VALUES)


class Survey(NamedTuple):
    """The first read. A study's folds share it, if passes are expensive."""

    quantiles: tuple[float, ...]
    pooled: Floats  # each bag's `STATISTICS`, and then its quantiles
    sketch: Sketch | None  # of large bags
    quota: int  # of a shortlist, or 0

    @classmethod
    def of(cls, bags: Bags, rng: np.random.Generator) -> "Survey":
        quota, size = quota_for(bags), np.median(bags.sizes)
        few = bags.n_features <= MAX_FEATURES and bags.sizes.sum() * bags.n_features <= MAX_SORTED
        quantiles = QUANTILES if few and size >= MIN_SIZE else ()
        pooled = Pooled([*STATISTICS, *quantiles])
        if not quota and (size < CONSTANTS.large_bag or bags.n_features > MAX_WIDTH):
            return cls(quantiles, summarize(bags, pooled), None, 0)
        sketch = Sketch(bags, pooled, rng)
        return cls(quantiles, sketch.pooled, sketch, quota)

    def some(self, bags: Indices) -> "Survey":
        return self._replace(pooled=self.pooled[bags], sketch=self.sketch and self.sketch[bags])


class Landmarks:
    """Points among the instances, and how near each bag comes to them."""

    def __init__(
        self, statistics: Statistics, thin: bool, keep_instances: bool, rng: np.random.Generator
    ) -> None:
        bags, count = statistics.bags, affordable_width(statistics.bags)
        if bags.sizes.sum() <= 2 * count:
            count *= 2  # all instances are landmarks, and chance has no say
        # Between raw and standardised features, since either may be the right one for a distance.
        spread = statistics.scaled("pareto")
        self.scaling = spread.scaling
        sample, patients = statistics.sample_with_patients(ROWS_PER_CENTRE * count, rng)
        if keep_instances:
            points = self.scaling(sample[rng.permutation(len(sample))[:count]])
        else:
            points = draw_centres(self.scaling(sample), patients, count, rng)
        self.nystroem = Nystroem.fit(points, "sqeuclidean", 1 / spread.total_variance)
        self.nearest = Nearest(self.scaling, self.nystroem.kernel)
        self.mean_kernel = MeanKernel(self.scaling, self.nystroem.kernel)
        plan = Plan([self.nearest, self.mean_kernel])
        if thin:
            step = max(1, VALUES_AT_ONCE // (EXPENSIVE_SAMPLE * bags.n_features))
            runs = (bags[first : first + step] for first in range(0, len(bags), step))
            tables = list(
                map(join, zip(*(plan(thinned(run, EXPENSIVE_SAMPLE)) for run in runs), strict=True))
            )
        else:
            tables = plan(bags)
        self.least, self.mean = tables  # bags × landmarks

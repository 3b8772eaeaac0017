"""The search's second pass over the instances, which serves all later tiers at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._bags import Bags
from .._models.soft_bag.batch import Variant, fold_batch
from .._models.soft_bag.model import Scorer
from .._passes.features import Features, Statistics
from .._passes.kernel import Nystroem
from .._passes.parts import bags_in, join
from .._passes.plan import MeanKernel, Nearest, Plan
from .._passes.sampling import sample_evenly, top_of_each
from .._passes.whitening import Whitening
from .._runtime.types import Floats, Indices
from .._stores.base import Part
from .._targets.base import Target
from .._targets.folds import Folds
from .shortlist import SearchShortlist

# There are as many landmarks, and axes of the covariance, as WORK multiply-adds a pass allow.
WORK, LEAST_WIDTH, MOST_WIDTH = 1 << 36, 64, 256
SAMPLE_A_FEATURE, LEAST_SAMPLE, MOST_SAMPLE = 16, 4096, 8192  # instances behind the covariance
ODD_A_BAG = 2  # of its oddest instances are kept


class Survey:
    """Each bag beside some landmarks, its oddest instances, and for large bags a shortlist."""

    def __init__(
        self,
        statistics: Statistics,
        target: Target,
        folds: Folds,
        rng: np.random.Generator,
    ) -> None:
        bags, d = statistics.bags, statistics.bags.n_features
        self.features = statistics.scaled(True)
        affordable = WORK // (int(bags.sizes.sum()) * d)
        self.width = int(np.clip(affordable, LEAST_WIDTH, MOST_WIDTH))
        if bags.sizes.sum() <= 2 * self.width:
            self.width *= 2  # all instances are landmarks, and chance has no say
        n_sampled = int(np.clip(SAMPLE_A_FEATURE * d, LEAST_SAMPLE, MOST_SAMPLE))
        sample = bags._take(sample_evenly(bags.sizes, n_sampled, rng))
        self.whitening = whitening = Whitening.fit(self.features.scaling(sample), self.width, rng)

        # Between raw and standardised features, since either may be the right one for a distance.
        spread = statistics.scaled("pareto")
        self.landmark_scaling = spread.scaling
        landmarks = spread.scaling(sample[rng.permutation(len(sample))[: self.width]])
        self.nystroem = Nystroem.fit(landmarks, "sqeuclidean", 1 / spread.total_variance)
        self.shortlist = SearchShortlist(self.features, rng) if SearchShortlist.pays(bags) else None

        scaling, kernel = self.features.scaling, self.nystroem.kernel
        plan = Plan([Nearest(spread.scaling, kernel), MeanKernel(spread.scaling, kernel)])
        choose = self.shortlist and self.shortlist.chooser(self._contrasts(target, folds))

        def look(part: Part) -> tuple[Any, ...]:
            some = bags_in(part)
            oddness = whitening.oddness(Features(some, scaling))
            oddest = [part.X[part.rows()[places]] for places in _oddest(oddness, part.sizes)]
            return *plan(some), np.stack(oddest, axis=1), choose and choose(part, oddness)

        least, mean, oddest, chosen = zip(*bags._map(look), strict=True)
        self.least, self.mean = join(least), join(mean)  # bags × landmarks
        self.oddest = join(oddest)  # bags × ODD_A_BAG × raw features
        if self.shortlist:
            self.shortlist.keep_listed(chosen)

    @property
    def shortlisted(self) -> Bags:
        """The bags on which many passes are affordable: their shortlists, if they are large."""
        return self.shortlist.bags if self.shortlist else self.features.bags

    def _contrasts(self, target: Target, folds: Folds) -> Scorer:
        """For each fold, column and side, the direction in which the bag means differ."""
        sides = (1, -1) if target.two_sided else (1,)
        batch = fold_batch(target, folds.trains, [Variant(side, 1) for side in sides], 1.0)
        means = self.features.bag_means
        W = batch.contrast(self.whitening, means, means)
        return Scorer(self.features.scaling, None, W, np.zeros(len(W)))


def _oddest(oddness: Floats, sizes: Indices) -> Iterator[Indices]:
    """Each bag's oddest instance, then its next, and so on. A small bag repeats itself."""
    left = oddness.copy()
    for _ in range(ODD_A_BAG):
        places = np.flatnonzero(top_of_each(left, sizes))
        left[places] = -1
        yield places

"""For large bags: the few instances of each on which the search's many passes are made.

A full pass renews them. Scores that reach the leaderboard always come from whole bags.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from .._bags import Bags
from .._models.soft_bag.model import Scorer
from .._models.soft_bag.shortlist import COPIES
from .._passes.features import Features
from .._passes.parts import bags_in, bags_of, join, stack
from .._passes.sampling import sample_from_each, top_of_each
from .._runtime.memory import allowance
from .._runtime.types import Floats, Indices, Mask
from .._stores.base import INSTANCE_BYTES, UNIFORM, Part, places_in_bags

# Instances a bag. Bags that are not SHORTER times longer are not worth listing.
LEAST_QUOTA, MOST_QUOTA, SHORTER = 16, 192, 4
ANCHOR_SHARE = 1 / 8  # of the quota goes to the oddest instances, and as much to random ones
TOP_SHARE = 1 / 4  # of the quota: the most that one model may nominate
MODELS_AT_ONCE = 64

Listed = tuple[Floats, Floats, Indices]  # of a part: rows, their weights, and the anchors' places


class SearchShortlist:
    """Anchors stay for good. The other places go to the top instances of the latest models."""

    bags: Bags

    def __init__(self, features: Features, rng: np.random.Generator) -> None:
        self.full, self.quota = features.bags, self.quota_for(features.bags)
        counts = np.minimum(features.sizes, int(ANCHOR_SHARE * self.quota))
        self.anchors = sample_from_each(features.sizes, counts, rng)

    @staticmethod
    def quota_for(bags: Bags) -> int:
        """By the limit for files wherever the bags are, so that the store changes no model."""
        row_bytes = bags.n_features * bags.dtype.itemsize + INSTANCE_BYTES
        return min(MOST_QUOTA, allowance() // (COPIES * row_bytes * len(bags)))

    @classmethod
    def pays(cls, bags: Bags) -> bool:
        quota = cls.quota_for(bags)
        return quota >= LEAST_QUOTA and bool(bags.sizes.mean() >= SHORTER * quota)

    def chooser(self, scorer: Scorer) -> Callable[[Part, Floats | None], Listed]:
        """A function for a pass. Given the part's oddness, it also anchors the oddest instances."""
        quota, anchors = self.quota, self.anchors

        def choose(part: Part, oddness: Floats | None) -> Listed:
            def top(merit: Floats, share: float) -> Mask:
                counts = np.minimum(part.sizes, int(share * quota))
                return top_of_each(merit, part.sizes, counts)

            first, last = np.searchsorted(anchors, [part.instances.start, part.instances.stop])
            anchored = np.zeros(part.sizes.sum(), bool)
            anchored[anchors[first:last] - part.instances.start] = True
            if oddness is not None:
                anchored |= top(oddness, ANCHOR_SHARE)
            # An instance's merit is its best rank under any model, negated.
            merit = np.where(anchored, 1.0, -float(quota))
            owners = np.repeat(np.arange(len(part.sizes)), part.sizes)
            for scores in _each_model(scorer, bags_in(part)):
                places = np.flatnonzero(top(scores, TOP_SHARE))
                places = places[np.lexsort([-scores[places], owners[places]])]
                ranks = places_in_bags(np.bincount(owners[places]))
                merit[places] = np.maximum(merit[places], -ranks)
            listed = top(merit, 1)
            weights = part.weights[listed] if len(part.weights) else UNIFORM
            rows = part.X[part.rows()[listed]]
            return rows, weights, np.flatnonzero(anchored) + part.instances.start

        return choose

    def keep(self, parts: Iterable[Listed]) -> None:
        sizes = np.minimum(self.full.sizes, self.quota)
        weights = []
        anchors = []

        def rows() -> Iterator[Floats]:
            for own_rows, own_weights, own_anchors in parts:
                weights.append(own_weights)
                anchors.append(own_anchors)
                yield own_rows

        self.bags = bags_of(stack(rows(), int(sizes.sum())), sizes, join(weights))
        self.anchors = join(anchors)

    def renew(self, scorer: Scorer) -> None:
        """One pass over the whole bags."""
        choose = self.chooser(scorer)
        self.keep(self.full._map(lambda part: choose(part, None)))


def _each_model(scorer: Scorer, bags: Bags) -> Iterator[Floats]:
    for first in range(0, len(scorer.coef), MODELS_AT_ONCE):
        some = slice(first, first + MODELS_AT_ONCE)
        yield from replace(scorer, coef=scorer.coef[some], bias=scorer.bias[some])(bags)

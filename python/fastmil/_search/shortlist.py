"""Which instances the search shortlists: odd ones, random ones, and its models' top ones.

A full pass renews them. Scores that reach the leaderboard always come from whole bags.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from .. import _core
from .._bags import Bags
from .._models.soft_bag.model import Scorer
from .._passes.features import Features
from .._passes.parts import bags_in, join
from .._passes.sampling import sample_from_each, top_of_each
from .._passes.shortlist import Gathered, Shortlist, room_for
from .._runtime.memory import allowance
from .._runtime.threads import workers
from .._runtime.types import Floats, Indices, Mask
from .._stores.base import Part

# Instances a bag. Bags that are not SHORTER times longer are not worth listing.
LEAST_QUOTA, MOST_QUOTA, SHORTER = 16, 192, 4
ANCHOR_SHARE = 1 / 8  # of the quota goes to the oddest instances, and as much to random ones
TOP_SHARE = 1 / 4  # of the quota: the most that one model may nominate
MODELS_AT_ONCE = 64

Listed = tuple[Gathered, Indices]  # of a part: what the shortlist keeps, and the anchors' places


class SearchShortlist(Shortlist):
    """It holds a quota of each bag. The odd and the random instances are *anchors*, which stay."""

    def __init__(self, features: Features, rng: np.random.Generator) -> None:
        super().__init__(features.bags, 0, rng)
        self.quota = self.quota_for(features.bags)
        counts = np.minimum(features.sizes, int(ANCHOR_SHARE * self.quota))
        self.anchors = sample_from_each(features.sizes, counts, rng)

    @staticmethod
    def quota_for(bags: Bags) -> int:
        """Instances a bag. It goes by the limit for files, so that the store changes no model."""
        return min(MOST_QUOTA, room_for(bags, allowance()) // len(bags))

    @classmethod
    def pays(cls, bags: Bags) -> bool:
        quota = cls.quota_for(bags)
        return quota >= LEAST_QUOTA and bool(bags.sizes.mean() >= SHORTER * quota)

    def chooser(self, scorer: Scorer) -> Callable[[Part, Floats | None], Listed]:
        """A function for a pass. Given the part's oddness, it also anchors the oddest instances."""
        quota, anchors, gather = self.quota, self.anchors, self.gatherer()

        def choose(part: Part, oddness: Floats | None) -> Listed:
            def top(merit: Floats, share: float) -> Mask:
                counts = np.minimum(part.sizes, int(share * quota))
                return top_of_each(merit, part.sizes, counts)

            first, last = np.searchsorted(anchors, [part.instances.start, part.instances.stop])
            anchored = np.zeros(part.sizes.sum(), bool)
            anchored[anchors[first:last] - part.instances.start] = True
            if oddness is not None:
                anchored |= top(oddness, ANCHOR_SHARE)
            ranks = np.min(
                list(_ranks(scorer, bags_in(part), max(1, int(TOP_SHARE * quota)))), axis=0
            )
            listed = top(np.where(anchored, 1.0, -ranks), 1)
            return gather(part, listed), np.flatnonzero(anchored) + part.instances.start

        return choose

    def keep_listed(self, parts: Iterable[Listed]) -> None:
        gathered, anchors = zip(*parts, strict=True)
        self.keep(gathered)
        self.anchors = join(anchors)

    def follow(self, scorer: Scorer) -> None:
        """Give the other places to these models' top instances, in one pass over the whole bags."""
        choose = self.chooser(scorer)
        self.keep_listed(self.full._map(lambda part: choose(part, None)))


def _ranks(scorer: Scorer, bags: Bags, count: int) -> Iterator[Indices]:
    """Each instance's best rank in its bag, for some of the models at a time."""
    for first in range(0, len(scorer.coef), MODELS_AT_ONCE):
        some = slice(first, first + MODELS_AT_ONCE)
        scores = replace(scorer, coef=scorer.coef[some], bias=scorer.bias[some])(bags)
        yield _core.best_ranks(scores, bags.sizes, count, workers())

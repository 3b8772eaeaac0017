"""Which instances the search shortlists: odd ones, ordinary ones, and its models' top ones.

A bag's instances are nominated only by models that did not train on it. So its list owes nothing to
its label, and held-out scores on the lists can be trusted until the whole bags are scored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import _core
from .._bags import Bags
from .._models.soft_bag.model import Scorer
from .._passes.parts import bags_in
from .._passes.sampling import top_of_each
from .._passes.shortlist import Gathered, Shortlist, room_for
from .._runtime.memory import allowance
from .._runtime.threads import workers
from .._runtime.types import Floats, Indices
from .._stores.base import Part

# Instances a bag. Bags that are not SHORTER times longer are not worth listing.
LEAST_QUOTA, SPILLED_QUOTA, MOST_QUOTA, SHORTER = 16, 64, 192, 4
ANCHOR_SHARE = 1 / 8  # of the quota goes to the oddest instances, and as much to ordinary ones
TOP_SHARE = 1 / 2  # of the quota: the most that one model may nominate
MODELS_AT_ONCE = 64


def quota_for(bags: Bags) -> int:
    """Instances a bag, or 0 if no list pays. Where memory is short, a list goes to a file.

    It goes by the limit for files, so that the store changes no model.
    """
    longest = int(bags.sizes.mean() / SHORTER)
    room = room_for(bags, allowance()) // len(bags)
    quota = min(MOST_QUOTA, max(room, min(SPILLED_QUOTA, longest)))
    return quota if LEAST_QUOTA <= quota <= longest else 0


class SearchShortlist(Shortlist):
    """It holds a quota of each bag. It starts with the survey's *anchors* alone, which stay."""

    def __init__(self, bags: Bags, quota: int, anchors: Indices, rows: Floats) -> None:
        super().__init__(bags, 0, np.random.default_rng(0))
        self.quota, self.anchors, self.has_followed = quota, anchors, False
        self.keep([(anchors, rows)])

    def follow(self, scorers: Sequence[Scorer], folds: Indices) -> None:
        """In one pass, fill bag b's other places with its top instances by `scorers[folds[b]]`."""
        quota, anchors, gather = self.quota, self.anchors, self.gatherer()

        def choose(part: Part) -> Gathered:
            bags, own = bags_in(part), folds[part.bags]
            merit = np.empty(part.sizes.sum())
            for fold in np.unique(own):
                ranks = _ranks(scorers[fold], bags[own == fold], int(TOP_SHARE * quota))
                merit[np.repeat(own == fold, part.sizes)] = -np.min(list(ranks), axis=0)
            first, last = np.searchsorted(anchors, [part.instances.start, part.instances.stop])
            merit[anchors[first:last] - part.instances.start] = 1
            return gather(part, top_of_each(merit, part.sizes, np.minimum(part.sizes, quota)))

        self.keep(self.full._map(choose))
        self.has_followed = True


def _ranks(scorer: Scorer, bags: Bags, count: int) -> Iterator[Indices]:
    """Each instance's best rank in its bag, for some of the models at a time."""
    for first in range(0, len(scorer.coef), MODELS_AT_ONCE):
        some = slice(first, first + MODELS_AT_ONCE)
        scores = replace(scorer, coef=scorer.coef[some], bias=scorer.bias[some])(bags)
        yield _core.best_ranks(scores, bags.sizes, count, workers())

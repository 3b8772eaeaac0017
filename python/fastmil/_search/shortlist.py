"""Which instances the search shortlists: odd ones, ordinary ones, and its models' top ones.

A bag's instances are nominated only by models that did not train on it. So its list owes nothing to
its label, and held-out scores on the lists can be trusted until the whole bags are scored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import _core
from .._bags.bags import Bags
from .._bags.derived import bags_in
from .._bags.store import Part
from .._models.fitted import Scorer
from .._passes.sampling import top_of_each
from .._passes.shortlist import Shortlist, room_for
from .._util.memory import allowance
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask

# Instances a bag. Bags that are not MIN_SIZE_RATIO times longer are not worth listing.
MIN_QUOTA, SPILLED_QUOTA, MAX_QUOTA, MIN_SIZE_RATIO = 16, 64, 192, 4
SEED_SHARE = 1 / 8  # of the quota goes to the oddest instances, and as much to ordinary ones
TOP_SHARE = 1 / 2  # of the quota: the most that one model may nominate
MODELS_AT_ONCE = 64


def quota_for(bags: Bags) -> int:
    """Return the instances a bag, or 0 if no list pays. Short of memory, it goes to a file.

    It goes by the limit for files, so that the store changes no model.
    """
    longest = int(bags.sizes.mean() / MIN_SIZE_RATIO)
    room = room_for(bags, allowance()) // len(bags)
    quota = min(MAX_QUOTA, max(room, min(SPILLED_QUOTA, longest)))
    return quota if MIN_QUOTA <= quota <= longest else 0


class SearchShortlist(Shortlist):
    """It holds a quota of each bag. It starts with the survey's *seeds* alone, which stay."""

    def __init__(self, bags: Bags, quota: int, seeds: Indices, rows: Floats) -> None:
        super().__init__(bags, 0, np.random.default_rng(0))
        self.quota, self.seeds, self.has_followed = quota, seeds, False
        self.keep([(seeds, rows)])

    def follow(self, scorers: Sequence[Scorer], folds: Indices) -> None:
        """In one pass, fill bag b's other places with its top instances by `scorers[folds[b]]`."""
        quota, seeds = self.quota, self.seeds

        def choose(part: Part) -> Mask:
            bags, fold_of = bags_in(part), folds[part.bags]
            merit = np.empty(part.sizes.sum())
            for fold in np.unique(fold_of):
                ranks = _ranks(scorers[fold], bags[fold_of == fold], int(TOP_SHARE * quota))
                merit[np.repeat(fold_of == fold, part.sizes)] = -np.min(list(ranks), axis=0)
            first, last = np.searchsorted(seeds, [part.instances.start, part.instances.stop])
            merit[seeds[first:last] - part.instances.start] = 1
            return top_of_each(merit, part.sizes, np.minimum(part.sizes, quota))

        self.renew(choose)
        self.has_followed = True


def _ranks(scorer: Scorer, bags: Bags, count: int) -> Iterator[Indices]:
    """Yield each instance's best rank in its bag, for some of the models at a time."""
    for first in range(0, len(scorer.coef), MODELS_AT_ONCE):
        some = slice(first, first + MODELS_AT_ONCE)
        scores = replace(scorer, coef=scorer.coef[some], bias=scorer.bias[some])(bags)
        yield _core.best_ranks(scores, bags.sizes, count, workers())

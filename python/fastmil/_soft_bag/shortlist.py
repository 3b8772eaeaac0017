"""Which instances of large bags a soft-bag model trains on.

The sketch chooses a first list: each bag's top instances, its oddest ones, and ordinary ones.
CCCP's passes then add the top instances by all features.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from .. import _core
from .._bags.bags import Bags
from .._bags.derived import bags_in, join
from .._bags.store import Part
from .._passes.sampling import spread_over_each, top_of_each
from .._passes.shortlist import COPIES, Shortlist, room_for
from .._passes.sketch import MAX_WIDTH, Sketch, as_floats
from .._util.constants import CONSTANTS
from .._util.memory import allowance
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask
from .space import Space

MIN_INSTANCES = 1 << 15  # in memory, fewer are read so fast that a shortlist saves nothing
MIN_QUOTA, SPILLED_QUOTA = 16, 64  # instances a bag
MIN_SIZE_RATIO = 2  # bags that are not so many times longer than their lists are not worth listing
ODD_SHARE = 1 / 4  # of the quota goes to the oddest instances
TOP_SHARE = 1 / 2  # of the quota: the most that one model may nominate
SPARE = 32  # instances of a bag beyond its top k that a pass of CCCP adds
TOPS_PER_TOP = 12  # CCCP's list grows to about so many times k
MAX_SPARE, MIN_SPARE = 8 * SPARE, 2  # that one pass adds to a bag: in all, and for a ranking
RANKINGS_PER_SHARE = 3  # the rankings of one pass mostly agree, so this many count as one


class Ranking(NamedTuple):
    """A request that the shortlist hold every bag's top instances under w."""

    w: Floats
    k: Indices
    weights: Floats


def quota_for(bags: Bags) -> int:
    """Return the instances a bag, or 0 if no list pays. Short of memory, it goes to a file.

    It goes by the limit for files, so that the store changes no model.
    """
    longest = int(bags.sizes.mean() / MIN_SIZE_RATIO)
    room = room_for(bags, allowance()) // len(bags)
    quota = min(CONSTANTS.shortlist, max(room, min(SPILLED_QUOTA, longest)))
    return quota if MIN_QUOTA <= quota <= longest and bags.n_features <= MAX_WIDTH else 0


def list_by_sketch(
    shortlist: Shortlist, sketch: Sketch, directions: Floats, folds: Indices, quotas: Indices
) -> None:
    """List bag b's oddest instances, and its top ones along the rows of `directions[folds[b]]`.

    A search gives each bag the models that did not train on it. So its list owes nothing to its
    label, and held-out scores on the lists can be trusted until the whole bags are scored.
    """
    chosen, count = [], int(TOP_SHARE * quotas.max())
    for bags, instances in sketch.runs():
        some, quota = sketch[bags], quotas[bags]
        merit = np.empty(some.sizes.sum())
        for fold in np.unique(folds[bags]):
            of_fold = some[np.flatnonzero(tested := folds[bags] == fold)]
            scores = directions[fold].astype(np.float32) @ as_floats(of_fold.bytes()).T
            ranks = _core.best_ranks(scores.astype(float), of_fold.sizes, count, workers())
            merit[np.repeat(tested, some.sizes)] = -ranks
        merit[spread_over_each(some.sizes, int(quota.min()))] += 0.5
        n_odd = np.minimum(some.sizes, ODD_SHARE * quota).astype(np.int64)
        merit[top_of_each(some.oddness(), some.sizes, n_odd)] = 1
        marks = top_of_each(merit, some.sizes, np.minimum(some.sizes, quota))
        chosen.append(instances.start + np.flatnonzero(marks))
    shortlist.fetch(join(chosen))


def pays_for_cccp(bags: Bags, k: Indices) -> bool:
    """Tell whether to train on a list that must hold k instances of each bag."""
    n, needed = int(bags.sizes.sum()), TOPS_PER_TOP * int(k.sum())
    large = (n >= MIN_INSTANCES or not bags._in_memory) and quota_for(bags) > 0
    fits = needed <= min(n // MIN_SIZE_RATIO, COPIES * room_for(bags, allowance(bags._in_memory)))
    return large and fits and not bags.is_sparse


def extend(space: Space, rankings: Sequence[Ranking]) -> None:
    """Add the top instances under each ranking. What falls out lives on in the solvers' cuts."""
    shortlist = cast(Shortlist, space.shortlist)
    space.release()
    scorer = space.scorer(np.array([ranking.w for ranking in rankings]), np.zeros(len(rankings)))
    room = min(shortlist.room // len(shortlist.full), MAX_SPARE)
    shares = 2 + len(rankings) // RANKINGS_PER_SHARE  # two are kept for the instances it has
    spare = int(np.clip(room // shares, MIN_SPARE, SPARE))

    def choose(part: Part) -> Mask:
        marks = np.zeros(part.sizes.sum(), bool)
        for row, (_, k, weights) in zip(scorer(bags_in(part)), rankings, strict=True):
            of_part = weights[part.instances]
            marks |= _core.mark_top(row, part.sizes, k[part.bags], spare, of_part, workers())
        return marks

    shortlist.renew(choose)

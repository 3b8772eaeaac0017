"""The parts of models on the chamfer distance between bags, which no search fits any more.

That is the mean distance from an instance of one bag to the nearest of the other, plus the same the
other way round.
"""

from dataclasses import dataclass

import numpy as np

from ..._bags.bags import Bags
from ..._bags.derived import bags_of, join
from ..._bags.store import cut_into_parts, locate, offsets_of
from ..._passes.distances import VALUES_AT_ONCE, Kernel
from ..._passes.effects import Effects
from ..._passes.features import Scaling
from ..._passes.plan import summarize
from ..._passes.summaries import Nearest, Summary
from ..._util.types import Floats, Indices

BAGS_AT_ONCE = 1024
MIN_POINTS = 256  # in a pass: fewer do not repay loading the instances


@dataclass(frozen=True, eq=False)
class Chamfer(Summary, tag="chamfer_distances"):
    """A bag's distance to each of some training bags."""

    scaling: Scaling
    instances: Floats  # of the training bags, as they were given
    sizes: Indices
    weights: Floats

    def __post_init__(self) -> None:
        if not 0 < self.sizes.min() <= self.sizes.max() <= self.sizes.sum() == len(self.instances):
            raise ValueError("the bags' sizes do not add up to their instances")

    @property
    def bags(self) -> Bags:
        return bags_of(self.instances, self.sizes, self.weights)

    def pool(self, bags: Bags) -> Floats:
        blocks = (bags[b : b + BAGS_AT_ONCE] for b in range(0, len(bags), BAGS_AT_ONCE))
        return join(
            self.one_way(self.bags, some) + self.one_way(some, self.bags).T for some in blocks
        )

    def one_way(self, sources: Bags, others: Bags) -> Floats:
        """Return others × sources: the mean distance from a source's instances to the other bag."""
        total, sums = int(sources.sizes.sum()), np.zeros((len(others), len(sources)))
        step = max(MIN_POINTS, VALUES_AT_ONCE // max(len(others), BAGS_AT_ONCE))
        for first in range(0, total, step):
            instances = np.arange(first, min(first + step, total))
            owners, starts = np.unique(locate(sources.sizes, instances)[0], return_index=True)
            least = summarize(others, self._nearest_to(sources._take(instances)))
            if sources._weights.size:
                least = least * sources._weights[instances]
            sums[:, owners] += np.add.reduceat(least, starts, axis=1, dtype=float)
        return sums / sources._totals

    def backward(self, effects: Effects, rows: Floats, gradient: Floats) -> None:
        owners, shares = _owners_and_shares(effects.bags)
        gradient = np.broadcast_to(gradient, (len(rows), *gradient.shape[1:]))
        room = max(1, VALUES_AT_ONCE // len(owners))
        for run, instances in cut_into_parts(self.sizes, self.sizes, room):
            nearest, by_bag = self._nearest_to(self.instances[instances]), gradient[..., run]
            point_owners, point_shares = _owners_and_shares(self.bags[run])
            effects.add_nearest(nearest, by_bag[..., point_owners] * point_shares)
            starts = offsets_of(self.sizes[run])[:-1]
            to_bags = np.minimum.reduceat(effects.distances.pop(nearest), starts, axis=1)
            effects.instances += shares * np.einsum("icb,ib->ci", by_bag[owners], to_bags)

    def _nearest_to(self, instances: Floats) -> Nearest:
        return Nearest(self.scaling, Kernel(self.scaling(instances), "euclidean", 0.0))


def _owners_and_shares(bags: Bags) -> tuple[Indices, Floats]:
    owners = np.repeat(np.arange(len(bags)), bags.sizes)
    return owners, (bags._weights if bags._weights.size else 1) / bags._totals[owners]

"""A kernel machine on how far each instance of a bag is from the nearest of another.

The distance between two bags is the mean of that over the instances of one, plus the mean over
those of the other. exp(-distance) need not be a positive definite kernel.
"""

from dataclasses import dataclass

import numpy as np

from ..._bags import Bags
from ..._passes.distances import VALUES_AT_ONCE, nearest
from ..._passes.effects import Tally
from ..._passes.features import Features
from ..._passes.kernel import Kernel
from ..._passes.parts import bags_of, join
from ..._passes.scaling import Scaling
from ..._runtime.records import Fields, Record, Stored
from ..._runtime.types import Floats, Indices
from ..._stores.base import UNIFORM, cut_into_parts, offsets_of
from ..scoring import score_bags

BAGS_AT_ONCE = 1024
LEAST_POINTS = 256  # in a pass: fewer do not repay loading the instances


def one_way(sources: Features, others: Features) -> Floats:
    """Others × sources: the mean distance from a source bag's instances to the other bag."""
    total = int(sources.sizes.sum())
    step = max(LEAST_POINTS, VALUES_AT_ONCE // max(len(others.sizes), BAGS_AT_ONCE))
    owners = np.repeat(np.arange(len(sources.sizes)), sources.sizes)
    sums = np.zeros((len(others.sizes), len(sources.sizes)))
    for first in range(0, total, step):
        instances = np.arange(first, min(first + step, total))
        bags, starts = np.unique(owners[instances], return_index=True)
        found = nearest(others, sources.take(instances), "euclidean")
        if sources.bags._weighted:
            found = found * sources.bags._weights[instances]
        sums[:, bags] += np.add.reduceat(found, starts, axis=1, dtype=float)
    return sums / sources.bags._totals


def _both_ways(bags: Bags, others: Features) -> Floats:
    features = Features(bags, others.scaling)
    return one_way(others, features) + one_way(features, others).T


def chamfer_distances(bags: Bags, others: Features) -> Floats:
    """Bags × others, in one pass."""

    def one_part(some: Bags) -> Floats:
        firsts = range(0, len(some), BAGS_AT_ONCE)
        return join(_both_ways(some[b : b + BAGS_AT_ONCE], others).astype("f4") for b in firsts)

    return score_bags(one_part, bags)


@dataclass(frozen=True)
class ChamferModel(Record):
    _stored = Stored("chamfer", 2, "scaling instances sizes weights gamma dual bias")

    scaling: Scaling
    instances: Floats  # of the training bags, as they were given
    sizes: Indices
    weights: Floats
    gamma: float
    dual: Floats
    bias: Floats

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        return fields | {"weights": UNIFORM}

    def __post_init__(self) -> None:
        if not 0 < self.sizes.min() <= self.sizes.max() <= self.sizes.sum() == len(self.instances):
            raise ValueError("the bags' sizes do not add up to their instances")

    def bag_scores(self, bags: Bags) -> Floats:
        own = Features(bags_of(self.instances, self.sizes, self.weights), self.scaling)
        blocks = (bags[b : b + BAGS_AT_ONCE] for b in range(0, len(bags), BAGS_AT_ONCE))
        kernels = (np.exp(-self.gamma * _both_ways(block, own)) for block in blocks)
        return np.asarray(join(kernel @ self.dual.T for kernel in kernels) + self.bias)

    def add_effects(self, tally: Tally, scores: Floats, slopes: Floats) -> None:
        own = Features(bags_of(self.instances, self.sizes, self.weights), self.scaling)
        kernels = np.exp(-self.gamma * _both_ways(tally.bags, own))
        gradient = -self.gamma * (slopes[:, None] * self.dual)[:, None] * kernels
        room = VALUES_AT_ONCE // len(tally.owners)
        for others, instances in cut_into_parts(self.sizes, self.sizes, max(1, room)):
            some, part = Tally(own.bags[others], 0), Tally(tally.bags, len(slopes))
            kernel = Kernel(self.scaling(self.instances[instances]), "euclidean", 0.0)
            by_bag = gradient[..., others]
            part.add_nearest(self.scaling, kernel, by_bag[..., some.owners] * some.shares)
            starts = offsets_of(some.sizes)[:-1]
            nearest_of_each = np.minimum.reduceat(part.distances(self.scaling, kernel), starts, 1)
            own_way = (by_bag[:, tally.owners] * nearest_of_each).sum(axis=2)
            tally.instances += part.instances + tally.shares * own_way
            tally.features += part.features

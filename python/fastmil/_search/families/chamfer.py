"""Ridge models on the chamfer distance between bags.

That is the mean distance from an instance of one bag to the nearest of the other, plus the same the
other way round. exp(-distance) need not be a positive definite kernel.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..._bags.bags import Bags
from ..._bags.derived import bags_of, join, rows_of
from ..._bags.store import cut_into_parts, locate, offsets_of
from ..._models.ridge import Ridge
from ..._models.steps import Decay
from ..._passes.distances import VALUES_AT_ONCE, Kernel, decayed, usual_gamma
from ..._passes.effects import Effects
from ..._passes.features import Scaling
from ..._passes.plan import summarize
from ..._passes.summaries import Nearest, Summary
from ..._targets.folds import Folds
from ..._util.types import Floats, Indices
from ..jobs import Candidate, Effort, Job, Probe, Tier, family
from ..rows import Rows, along, usual_penalties
from ..search import Search

# Every pair of instances is compared, so a pair of bags costs the square of their size.
SMALL_BAG = {Effort.standard: 16, Effort.thorough: 128}
BASIS_INSTANCES = 1 << 15  # bags are compared with a sample of others, so the cost is linear
CHAMFER_PENALTY = 0.3  # more than other kernels', since this one is not quite positive definite
SHARPNESS = (1, 3)  # gamma, times the mean distance
PARAMS = {"standardize": "pareto"}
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


@family("chamfer", Tier.raced)
def _jobs(search: Search) -> list[Job]:
    ridge, sizes = search.ridge, search.bags.sizes
    basis, room = ridge.basis, max(2, int(BASIS_INSTANCES / sizes.mean()))
    if len(basis) > room:
        basis = search.target.sample(basis, room, search.rng())
    partly = len(basis) < len(sizes)

    @cache
    def among_basis() -> tuple[Chamfer, Floats]:
        bags, scaling = search.bags[basis], search.statistics.scaled("pareto").scaling
        summary = Chamfer(scaling, rows_of(bags), bags.sizes, bags._weights)
        matrix = summary.one_way(summary.bags, summary.bags)
        return summary, (matrix + matrix.T).astype(np.float32)

    def at_sharpness(between: Floats, sharpness: float) -> list[Candidate]:
        summary, matrix = among_basis()
        gamma = usual_gamma(matrix, sharpness)
        kernel, rows = (
            decayed(between.astype(np.float32), gamma),
            Rows(summary, between, search.bags),
        )
        path = ridge.on_kernel(kernel.__getitem__, kernel[basis], basis)
        penalties, params = usual_penalties(search, CHAMFER_PENALTY), PARAMS | {"gamma": gamma}
        return along(
            ridge, path, penalties, params, lambda fit: rows.model(fit.coef, fit.bias, Decay(gamma))
        )

    def work() -> list[Candidate]:
        summary, matrix = among_basis()
        between = summarize(search.bags, summary) if partly else matrix
        return [c for sharpness in SHARPNESS for c in at_sharpness(between, sharpness)]

    def probe() -> Probe:
        """Fit to the basis alone, each of whose groups is left out in turn."""
        _, matrix = among_basis()
        places = np.flatnonzero(np.isin(search.folds.tested, basis))
        tested = np.searchsorted(basis, search.folds.tested[places])
        folds = Folds([(np.arange(0), tested)], len(basis))
        alone = Ridge(search.target[basis], folds, search.target.blocks[basis], search.rng())
        gram = decayed(matrix.copy(), usual_gamma(matrix))
        fit = alone.on_kernel(gram.__getitem__, gram, basis)(CHAMFER_PENALTY)
        return Probe(places, fit.held_out[None])

    job = Job(PARAMS, work, Effort.standard, probe=probe if partly else None, keeps=True)
    if sizes.mean() > SMALL_BAG[max(search.settings.effort, Effort.standard)]:
        return [job._replace(skip_reason="its cost grows with the square of the bags' size")]
    return [job]

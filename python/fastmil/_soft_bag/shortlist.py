"""Which instances `SoftBagSVM` shortlists: each bag's likely top ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.linear_model import ridge_regression

from .. import _core
from .._bags.bags import Bags
from .._bags.derived import bags_in
from .._bags.store import UNIFORM, Part
from .._passes.features import Features
from .._passes.sampling import sample_from_each
from .._passes.shortlist import COPIES, Shortlist, room_for
from .._passes.statistics import MeasuredFeatures
from .._util.memory import allowance
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask
from .space import Space

MIN_INSTANCES = 1 << 15  # in memory, fewer are read so fast that a shortlist saves nothing
SPARE = 32  # instances of a bag beyond its top k that one pass adds
TOPS_PER_TOP, SPARES_PER_BAG = 12, 4  # a shortlist grows to about so many times k, and SPARE, a bag
MAX_SPARE, MIN_SPARE = 8 * SPARE, 2  # that one pass adds to a bag: in all, and for a ranking
RANKINGS_PER_SHARE = 3  # the rankings of one pass mostly agree, so this many count as one
# Novel instances are those far from some sources: as many as NOVELTY_WORK multiply-adds allow.
NOVELTY_WORK, MAX_SOURCES, MIN_SOURCES = 1 << 38, 256, 16
CONTRAST_TOL = 1e-8  # of the iterative solver for sparse bags


class Ranking(NamedTuple):
    """A request that the shortlist hold every bag's top instances under w."""

    w: Floats
    k: Indices
    weights: Floats


def shortlist_pays(bags: Bags, k: Indices) -> bool:
    n, needed = int(bags.sizes.sum()), int(k.sum())
    large = n >= MIN_INSTANCES or not bags._in_memory
    shorter = n >= TOPS_PER_TOP * needed + SPARES_PER_BAG * SPARE * len(bags)
    fits = TOPS_PER_TOP * needed <= COPIES * room_for(bags, allowance(bags._in_memory))
    return large and shorter and fits and not bags.is_sparse


def contrast(features: MeasuredFeatures, signed_cost: Floats) -> Floats:
    """Return the direction in which two classes' bag means differ most, beside their spread.

    Rare witnesses move a bag's mean by little, and an SVM on the means does not notice.
    """
    used = signed_cost != 0
    means, sign = features.bag_means[used], np.sign(signed_cost[used])
    noise = features.total_variance / means.shape[1] * np.sum(1 / features.sizes[used])
    if sparse.issparse(means):
        ridge = linear_model.Ridge(noise, solver="lsqr", tol=CONTRAST_TOL)
        return np.asarray(ridge.fit(means, sign).coef_)
    return np.asarray(ridge_regression(means - means.mean(axis=0), sign - sign.mean(), noise))


class TopShortlist(Shortlist):
    """It holds at least k instances a bag. What falls out of it lives on in the solvers' cuts."""

    def __init__(
        self,
        inputs: MeasuredFeatures,
        signed_costs: Floats,
        k: Indices,
        novel: bool,
        rng: np.random.Generator,
    ) -> None:
        """Make one pass, which finds a random sample and what stands out by `contrast`.

        If `novel`, it also finds what is least like each class, which costs far more.
        """
        super().__init__(inputs.bags, room_for(inputs.bags, allowance(inputs.bags._in_memory)), rng)
        sizes, scaling = inputs.sizes, inputs.scaling
        directions = np.array([contrast(inputs, row) for row in signed_costs])
        n_sources = min(MAX_SOURCES, NOVELTY_WORK // (2 * int(sizes.sum()) * self.full.n_features))
        classes = [mask for mask in (signed_costs[-1] > 0, signed_costs[-1] < 0) if mask.any()]
        sources = [
            inputs[mask].sample(n_sources, rng)
            for mask in classes
            if novel and n_sources >= MIN_SOURCES
        ]
        gamma = self.full.n_features / inputs.total_variance / 2
        spare = self._spare(2 + len(sources) + len(directions) // RANKINGS_PER_SHARE)
        sample = np.zeros(sizes.sum(), bool)
        sample[sample_from_each(sizes, np.minimum(sizes, k + spare // 2), rng)] = True

        def scores(some: Bags) -> Iterator[Floats]:
            features = Features(some, scaling)
            yield from features.scores(directions)
            yield from (-features.log_density(points, gamma) for points in sources)

        def choose(part: Part) -> Mask:
            marks = sample[part.instances].copy()
            for row in scores(bags_in(part)):
                marks |= _core.mark_top(
                    row, part.sizes, k[part.bags], spare // 2, UNIFORM, workers()
                )
            return marks

        self.renew(choose)

    def extend(self, space: Space, rankings: Sequence[Ranking]) -> None:
        """Add the top instances under each ranking, in one pass."""
        space.release()
        scorer = space.scorer(
            np.array([ranking.w for ranking in rankings]), np.zeros(len(rankings))
        )
        spare = self._spare(2 + len(rankings) // RANKINGS_PER_SHARE)

        def choose(part: Part) -> Mask:
            marks = np.zeros(part.sizes.sum(), bool)
            for row, (_, k, weights) in zip(scorer(bags_in(part)), rankings, strict=True):
                of_part = weights[part.instances]
                marks |= _core.mark_top(row, part.sizes, k[part.bags], spare, of_part, workers())
            return marks

        self.renew(choose)

    def _spare(self, shares: int) -> int:
        """Return each share's part of a bag's room. Two are kept for the instances it has."""
        room = min(self.room // len(self.full), MAX_SPARE)
        return int(np.clip(room // shares, MIN_SPARE, SPARE))

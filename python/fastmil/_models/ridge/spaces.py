"""Ways to sum a bag up as one row of numbers. Each can also start from a pass already made."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..._bags import Bags
from ..._passes.covariates import Coding
from ..._passes.distances import embed
from ..._passes.features import Features
from ..._passes.kernel import Kernel
from ..._passes.parts import stack
from ..._passes.pooling import pool
from ..._passes.scaling import Scaling, varies
from ..._passes.top_gradient import top_means
from ..._runtime.records import Fields, Record, Stored
from ..._runtime.types import Array, Floats, Matrix

KNOTS = 16  # that stand for a column when values are ranked
ROWS_AT_ONCE = 4096
CLIPPED = 3.0  # deviations
FAR = 1e15  # in scaled units: float32 can still add up the squares


class RowSpace(Protocol):
    def __call__(self, bags: Bags) -> Matrix:
        """Bags × numbers in float32, and centred unless they are sparse."""


@dataclass(frozen=True)
class PooledSpace(Record):
    """Scaled statistics of each feature. If there are knots, a value is its rank among them."""

    _stored = Stored("pooled_space", 2, "statistics knots scaling limit")

    statistics: list[str]
    knots: Floats
    scaling: Scaling
    limit: float  # on the size of a scaled value

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        return fields | {"limit": FAR}

    @classmethod
    def fit(cls, sample: Floats, statistics: list[str], scaling: str) -> "PooledSpace":
        """From pooled rows. `scaling` is "std", "clipped", "range", "rank" or "none"."""
        knots, values = sample[:0].copy(), sample
        if scaling == "rank":
            places = np.linspace(0, len(sample) - 1, min(KNOTS, len(sample))).round().astype(int)
            knots = np.sort(sample, axis=0)[places]
            values = _ranks(knots, knots)
        low = values.min(axis=0).astype(float)
        high = values.max(axis=0).astype(float)
        if scaling in ("std", "clipped"):
            spread = values.std(axis=0)
        elif scaling == "range":
            spread = high - low
        else:
            spread = np.full(len(low), np.max(high - low))
        scale = np.divide(1, spread, out=np.zeros_like(low), where=varies(low, high, low.dtype))
        return cls(
            statistics,
            knots,
            Scaling(values.mean(axis=0), scale),
            CLIPPED if scaling == "clipped" else FAR,
        )

    def __call__(self, bags: Bags) -> Floats:
        return self.rows(pool(bags, self.statistics))

    def rows(self, pooled: Floats) -> Floats:
        def scaled(block: Floats) -> Floats:
            values = self.scaling(_ranks(block, self.knots))
            return np.compress(self.scaling.scale > 0, _narrow(values, self.limit), axis=1)

        firsts = range(0, len(pooled), ROWS_AT_ONCE)
        return stack((scaled(pooled[b : b + ROWS_AT_ONCE]) for b in firsts), len(pooled))


def _ranks(pooled: Floats, knots: Floats) -> Array:
    """Twice the number of knots below each value, and once those equal to it."""
    if not len(knots):
        return pooled
    ranks = np.zeros(pooled.shape, np.uint8)
    for knot in knots:
        ranks += (pooled > knot).view(np.uint8)
        ranks += (pooled >= knot).view(np.uint8)
    return ranks


def _narrow(values: Floats, limit: float = FAR) -> Floats:
    return np.asarray(values.clip(-limit, limit), np.float32)


@dataclass(frozen=True)
class LandmarkSpace(Record):
    """A bag beside some instances, the landmarks, which are the kernel's points.

    For the `statistic` "nearest", that is its distance from each. For "mean" and "sum", it is that
    of the instances' kernel values, whitened so that rows' products are those of the set kernel.
    """

    _stored = Stored("landmark_space", 1, "statistic scaling kernel whitening center")

    statistic: str
    scaling: Scaling
    kernel: Kernel
    whitening: Floats | None
    center: Floats

    def __call__(self, bags: Bags) -> Floats:
        features = Features(bags, self.scaling)
        return self.rows(*embed(features, self.kernel.points, self.kernel.gamma), bags._totals)

    def rows(self, least: Floats, mean: Floats, sizes: Floats) -> Floats:
        if self.whitening is None:
            return _narrow(np.sqrt(least) - self.center)
        totals = mean * sizes[:, None] if self.statistic == "sum" else mean
        return _narrow(totals @ self.whitening.T - self.center)


@dataclass(frozen=True)
class ConceptSpace(Record):
    """How far a bag's instances reach along each of some directions."""

    _stored = Stored("concept_space", 1, "scaling directions center")

    scaling: Scaling
    directions: Floats
    center: Floats

    def __call__(self, bags: Bags) -> Floats:
        ones = np.ones(len(self.directions), np.int64)
        return _narrow(top_means(Features(bags, self.scaling), self.directions, -self.center, ones))


@dataclass(frozen=True)
class SparseSpace(Record):
    """One statistic of each feature, as a sparse row. If `unit`, that has length 1."""

    _stored = Stored("sparse_space", 1, "statistic unit")

    statistic: str
    unit: bool

    def __call__(self, bags: Bags) -> Matrix:
        rows = sparse.csr_array(pool(bags, [self.statistic]), dtype=np.float32)
        rows.eliminate_zeros()
        return sparse.csr_array(normalize(rows)) if self.unit else rows


@dataclass(frozen=True)
class CovariateSpace(Record):
    """A bag's covariates times a factor, after its row in any other space."""

    _stored = Stored("covariate_space", 1, "space coding factor")

    space: RowSpace | None
    coding: Coding
    factor: float

    def __call__(self, bags: Bags) -> Floats:
        facts = self.factor * self.coding(bags.covariates)
        return facts if self.space is None else np.hstack([self.space(bags), facts])

"""A kernel machine on statistics of each bag."""

from dataclasses import dataclass

import numpy as np

from .._bags import Bags
from .._passes.distances import distances
from .._passes.pooling import pool
from .._passes.scaling import Scaling, varies
from .._runtime.records import Record, Stored
from .._runtime.types import Floats

KNOTS = 64  # that stand for a column when values are ranked
FAR = 1e15  # in scaled units: float32 can still add up the squares
BAGS_AT_ONCE = 1024


@dataclass(frozen=True)
class PooledSpace(Record):
    """Scales pooled rows; first, if there are knots, a value becomes its rank among them."""

    _stored = Stored("pooled_space", 1, "statistics knots scaling")

    statistics: list[str]
    knots: Floats
    scaling: Scaling

    @classmethod
    def fit(cls, pooled: Floats, statistics: list[str], scaling: str) -> "PooledSpace":
        knots = pooled[:0]
        if scaling == "rank":
            places = np.linspace(0, len(pooled) - 1, min(KNOTS, len(pooled))).round().astype(int)
            knots = np.sort(pooled, axis=0)[places]
        values = _ranks(pooled, knots)
        spread = np.ptp(values, axis=0)
        varying = varies(values.min(axis=0), values.max(axis=0), values.dtype)
        if scaling != "range":
            spread = values.std(axis=0) if scaling == "std" else np.full(len(spread), spread.max())
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=varying)
        return cls(statistics, knots, Scaling(values.mean(axis=0), scale))

    def __call__(self, pooled: Floats) -> Floats:
        return self.scaling(_ranks(pooled, self.knots))[:, self.scaling.scale > 0]


def _ranks(pooled: Floats, knots: Floats) -> Floats:
    if not len(knots):
        return pooled
    ranks = np.zeros(pooled.shape, np.uint8)
    for knot in knots:
        ranks += pooled > knot
        ranks += pooled >= knot
    return ranks.astype(float)


def pooled_distances(rows: Floats, points: Floats, metric: str) -> Floats:
    if rows.shape[1] == 0:  # no statistic varies
        return np.zeros((len(rows), len(points)))
    return distances(rows.clip(-FAR, FAR).astype(np.float32), points, metric).astype(float)


@dataclass(frozen=True)
class PooledModel(Record):
    _stored = Stored("pooled", 1, "space points metric gamma dual bias")

    space: PooledSpace
    points: Floats  # the training bags in that space
    metric: str
    gamma: float
    dual: Floats
    bias: Floats

    def bag_scores(self, bags: Bags) -> Floats:
        rows = self.space(pool(bags, self.space.statistics))
        blocks = np.array_split(rows, 1 + len(rows) // BAGS_AT_ONCE)
        kernels = (
            np.exp(-self.gamma * pooled_distances(b, self.points, self.metric)) for b in blocks
        )
        return np.asarray(np.vstack([kernel @ self.dual.T for kernel in kernels]) + self.bias)

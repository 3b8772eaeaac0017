"""The pooled family: a kernel SVM on statistics of each bag."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._bags import Bags
from .._distances import distances
from .._features import Scaling
from .._pooling import STATISTICS, pool
from .._types import Floats
from .search import Candidate, Job, Search

CS = (1, 10)
KNOTS = 64
# Statistics, scaling, metric and gammas, the most useful first. The Manhattan distance and ranks
# both tame features with heavy tails, as a forest would.
VARIANTS = [
    (STATISTICS, "range", "manhattan", (1,)),
    (STATISTICS, "rank", "sqeuclidean", (1,)),
    (STATISTICS, "none", "manhattan", (1,)),
    (STATISTICS, "std", "sqeuclidean", (1, 3)),
    (("mean",), "std", "sqeuclidean", (1, 3)),
    (("mean",), "none", "manhattan", (1,)),
    (("mean",), "std", "manhattan", (1,)),
    (STATISTICS, "std", "manhattan", (1,)),
]


@dataclass(frozen=True)
class PooledSpace:
    """Scales pooled rows; first, if there are knots, a value becomes its rank among them."""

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
        varies = spread > 1e-12 * np.abs(values).max(axis=0)
        if scaling != "range":
            spread = values.std(axis=0) if scaling == "std" else np.full(len(spread), spread.max())
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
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


def _distances(rows: Floats, points: Floats, metric: str) -> Floats:
    if rows.shape[1] == 0:  # no statistic varies
        return np.zeros((len(rows), len(points)))
    return distances(rows.clip(-1e15, 1e15).astype(np.float32), points, metric).astype(float)


@dataclass(frozen=True)
class PooledModel:
    space: PooledSpace
    points: Floats  # the training bags in that space
    metric: str
    gamma: float
    dual: Floats
    bias: Floats

    def bag_scores(self, bags: Bags) -> Floats:
        rows = self.space(pool(bags, self.space.statistics))
        blocks = np.array_split(rows, 1 + len(rows) // 1024)
        kernels = (np.exp(-self.gamma * _distances(b, self.points, self.metric)) for b in blocks)
        return np.asarray(np.vstack([kernel @ self.dual.T for kernel in kernels]) + self.bias)


def jobs(search: Search) -> list[Job]:
    n, d = len(search.bags), search.bags.n_features
    everything = pool(search.bags)

    def work(
        statistics: Sequence[str], scaling: str, metric: str, gammas: Sequence[int]
    ) -> list[Candidate]:
        pooled = everything[:, : len(statistics) * d]
        space = PooledSpace.fit(pooled, list(statistics), scaling)
        points = space(pooled).astype(np.float32)
        matrix, found = _distances(points, points, metric), []
        for factor in gammas:
            gamma = factor / (float(matrix.mean()) or 1.0)
            path = search.svm_path(np.exp(-gamma * matrix), CS)
            for C, (scores, dual, bias) in zip(CS, path, strict=True):
                params = {"statistics": list(statistics), "scaling": scaling, "metric": metric}
                model = PooledModel(space, points, metric, gamma, dual, bias)
                found.append(Candidate("pooled", {**params, "gamma": gamma, "C": C}, scores, model))
        return found

    return [
        Job(0.04 * n * n * d * len(v[0]) + len(v[3]) * search.svm_time, partial(work, *v))
        for v in VARIANTS
    ]

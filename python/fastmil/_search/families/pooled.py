"""The pooled family: a kernel SVM on statistics of each bag."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..._models.pooled import PooledModel, PooledSpace, pooled_distances
from ..._passes.pooling import STATISTICS, pool
from ..family import Family
from ..search import Candidate, Job, Search

CS = (1, 10)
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


def jobs(search: Search) -> list[Job]:
    n, d = len(search.bags), search.bags.n_features
    everything = pool(search.bags)

    def work(
        statistics: Sequence[str], scaling: str, metric: str, gammas: Sequence[int]
    ) -> list[Candidate]:
        pooled = everything[:, : len(statistics) * d]
        space = PooledSpace.fit(pooled, list(statistics), scaling)
        points = space(pooled).astype(np.float32)
        matrix, found = pooled_distances(points, points, metric), []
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


POOLED = Family("pooled", lambda search: [jobs(search)])

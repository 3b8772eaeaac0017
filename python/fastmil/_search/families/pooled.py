"""Ridge models on the mean, deviation, minimum and maximum of each feature in a bag."""

from functools import partial
from typing import Any

from ..._models.ridge.spaces import PooledSpace
from ..._passes.pooling import STATISTICS
from ..candidates import Candidate, Effort, Job
from ..family import Family, Tier
from ..search import Search
from .rows import row_candidates

SAMPLE = 4096  # bags, from which each statistic's scale is taken
# The Manhattan distance and ranks both tame features with heavy tails, as a forest would.
VARIANTS = [
    (STATISTICS, "rank", "sqeuclidean", Effort.quick),
    (("mean",), "none", "euclidean", Effort.quick),
    (STATISTICS, "range", "manhattan", Effort.standard),
    (("mean",), "std", "euclidean", Effort.standard),
    (("mean",), "none", "manhattan", Effort.standard),
    (STATISTICS, "none", "manhattan", Effort.thorough),
    (STATISTICS, "std", "euclidean", Effort.thorough),
]


def jobs(search: Search) -> list[Job]:
    def work(params: dict[str, Any]) -> list[Candidate]:
        assert search.statistics.pooled is not None
        pooled = search.statistics.pooled[:, : len(params["statistics"]) * search.bags.n_features]
        sample = pooled
        if len(pooled) > SAMPLE:
            sample = pooled[search.rng().choice(len(pooled), SAMPLE, replace=False)]
        space = PooledSpace.fit(sample, params["statistics"], params["scaling"])
        return row_candidates(search, space, space.rows(pooled), params)

    found = []
    for statistics, scaling, metric, effort in VARIANTS:
        params = {"statistics": list(statistics), "scaling": scaling, "metric": metric}
        found.append(Job(params, partial(work, params), effort, passes=False))
    return found


POOLED = Family("pooled", Tier.means, jobs)

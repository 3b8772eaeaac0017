"""Ridge models on the mean, deviation, minimum and maximum of each feature in a bag."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._models.ridge.spaces import CovariateSpace, PooledSpace
from ..._passes.pooling import STATISTICS
from ..._passes.scaling import Scaling
from ..._passes.views import Filled
from ..._runtime.types import Floats
from ..candidates import Effort, Job
from ..family import Family, Tier
from ..search import Search
from .rows import TUNED_BAGS, Rows, row_job

SAMPLE = 4096  # bags, from which each statistic's scale is taken
LEAST_COVARIATE_RATIO = 0.1  # of their part in a distance to that of the instances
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
QUANTITY_VARIANTS = [
    (("sum", "size"), "std", "sqeuclidean", Effort.quick),
    (("mean", "min", "max", "sum", "size"), "rank", "manhattan", Effort.standard),
    (("mean",), "none", "sqeuclidean", Effort.standard),
]
LINEAR_VARIANTS = [
    (STATISTICS, "std", "linear", Effort.quick),
    (("mean",), "std", "linear", Effort.quick),
]


def _pooled(search: Search, statistics: list[str]) -> Floats:
    """As `pool` gives them, without its pass."""
    table = search.statistics.pooled
    d = search.bags.n_features
    totals = search.bags._totals[:, None]
    assert table is not None
    if tuple(statistics) == STATISTICS[: len(statistics)]:
        return table[:, : len(statistics) * d]
    columns = dict(zip(STATISTICS, np.hsplit(table, len(STATISTICS)), strict=True))
    columns |= {"sum": columns["mean"] * totals, "size": totals}
    return np.hstack([columns[name] for name in statistics])


def _without_flags(space: PooledSpace, d: int, width: int) -> PooledSpace:
    """Of the features from d on, which mark measured values, the first statistic says it all."""
    column = np.arange(len(space.scaling.scale))
    kept = (column < width) | (column % width < d)
    return replace(space, scaling=Scaling(space.scaling.center, space.scaling.scale * kept))


def _with_covariates(search: Search, space: PooledSpace, rows: Floats, metric: str) -> Rows:
    """A covariate counts in a distance as much as a feature does, or more if features are many."""
    assert search.coding is not None
    facts = search.coding(search.given.covariates)
    power = 1 if metric == "manhattan" else 2
    of_facts = float(np.sum(np.abs(facts[:SAMPLE]) ** power)) or 1.0
    of_rows = float(np.sum(np.abs(rows[:SAMPLE]) ** power)) or 1.0
    ratio = max(LEAST_COVARIATE_RATIO, len(search.coding.categories) / search.given.n_features)
    factor = float((ratio * of_rows / of_facts) ** (1 / power))
    return Rows(CovariateSpace(space, search.coding, factor), np.hstack([rows, factor * facts]))


def jobs(search: Search) -> list[Job]:
    def make(statistics: list[str], scaling: str, metric: str) -> Rows:
        sample = pooled = _pooled(search, statistics)
        if len(pooled) > SAMPLE:
            sample = pooled[search.rng().choice(len(pooled), SAMPLE, replace=False)]
        space = PooledSpace.fit(sample, statistics, scaling)
        if isinstance(search.view, Filled):
            space = _without_flags(space, search.given.n_features, search.bags.n_features)
        rows = space.rows(pooled, search.bags)
        return _with_covariates(search, space, rows, metric) if search.coding else Rows(space, rows)

    found = []
    variants = list(VARIANTS)
    if not search.settings.keep_instances:
        variants += LINEAR_VARIANTS
    if search.target.quantity:
        variants += QUANTITY_VARIANTS
    if len(search.target) > TUNED_BAGS:
        variants.append((STATISTICS, "clipped", "manhattan", Effort.standard))
    for statistics, scaling, metric, effort in variants:
        params: dict[str, Any] = {"statistics": list(statistics), "scaling": scaling}
        if search.coding:
            params["covariates"] = True
        found.append(
            row_job(
                search, partial(make, list(statistics), scaling, metric), metric, params, effort
            )
        )
    return found


POOLED = Family("pooled", Tier.means, jobs)

"""Ridge models on statistics of each feature in a bag: moments, extremes and quantiles."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._models.ridge.spaces import CovariateSpace, PooledSpace
from ..._passes.pooling import STATISTICS, Statistic
from ..._passes.scaling import Scaling
from ..._passes.views import Filled
from ..._runtime.types import Floats
from ..candidates import Candidate, Effort, Job, Needs
from ..family import Family, Tier
from ..search import Search
from .rows import LINEAR_PENALTY, TUNED_BAGS, Rows, ridge_candidates, row_job

SAMPLE = 4096  # bags, from which each statistic's scale is taken
LEAST_COVARIATE_RATIO = 0.1  # of their part in a distance to that of the instances
# The Manhattan distance and ranks both tame features with heavy tails, as a forest would.
VARIANTS = [
    (STATISTICS, "rank", "sqeuclidean", Effort.quick),
    (("mean",), "none", "euclidean", Effort.quick),
    (STATISTICS, "rank", "manhattan", Effort.standard),
    (("mean",), "std", "euclidean", Effort.standard),
    (("mean",), "none", "manhattan", Effort.standard),
    (STATISTICS, "none", "manhattan", Effort.thorough),
]
QUANTITY_VARIANTS = [
    (("sum", "size"), "std", "sqeuclidean", Effort.quick),
    (("mean", "min", "max", "sum", "size"), "rank", "manhattan", Effort.standard),
]
ANCHORED_SIZE = (
    32  # instances in the usual bag, from which the linear model on quantiles is the anchor
)


def _pooled(search: Search, statistics: list[Statistic]) -> Floats:
    """The rows that `pool` would give, from the search's first pass."""
    table = search.statistics.pooled
    d = search.bags.n_features
    totals = search.bags._totals[:, None]
    assert table is not None
    known = (*STATISTICS, *search.quantiles)
    if tuple(statistics) == known[: len(statistics)]:
        return table[:, : len(statistics) * d]
    columns = dict(zip(known, np.hsplit(table, len(known)), strict=True))
    columns |= {"sum": columns["mean"] * totals, "size": totals}
    return np.hstack([columns[name] for name in statistics])


def _without_flags(space: PooledSpace, d: int, width: int) -> PooledSpace:
    """The space with only the first statistic of the features from d on, which mark gaps."""
    column = np.arange(len(space.scaling.scale))
    kept = (column < width) | (column % width < d)
    return replace(space, scaling=Scaling(space.scaling.center, space.scaling.scale * kept))


def _with_covariates(search: Search, space: PooledSpace, rows: Floats, metric: str) -> Rows:
    """The rows with the covariates, each of which counts as a feature does or more."""
    assert search.coding is not None
    facts = search.coding(search.given.covariates)
    power = 1 if metric == "manhattan" else 2
    of_facts = float(np.sum(np.abs(facts[:SAMPLE]) ** power)) or 1.0
    of_rows = float(np.sum(np.abs(rows[:SAMPLE]) ** power)) or 1.0
    ratio = max(LEAST_COVARIATE_RATIO, len(search.coding.categories) / search.given.n_features)
    factor = float((ratio * of_rows / of_facts) ** (1 / power))
    return Rows(CovariateSpace(space, search.coding, factor), np.hstack([rows, factor * facts]))


def pooled_rows(
    search: Search, statistics: list[Statistic], scaling: str, metric: str | None
) -> Rows:
    """Scaled statistics, and any covariates as a `metric` should weigh them."""
    sample = pooled = _pooled(search, statistics)
    if len(pooled) > SAMPLE:
        sample = pooled[search.rng().choice(len(pooled), SAMPLE, replace=False)]
    space = PooledSpace.fit(sample, statistics, scaling)
    if isinstance(search.view, Filled):
        space = _without_flags(space, search.given.n_features, search.bags.n_features)
    rows = space.rows(pooled, search.bags)
    if search.coding and metric:
        return _with_covariates(search, space, rows, metric)
    return Rows(space, rows)


def jobs(search: Search) -> list[Job]:
    found = []
    variants = list(VARIANTS)
    if search.target.quantity:
        variants += QUANTITY_VARIANTS
    if len(search.target) > TUNED_BAGS:
        variants.append((STATISTICS, "clipped", "manhattan", Effort.standard))
    distribution: list[Statistic] = [*STATISTICS, *search.quantiles, "size"]
    for names, scaling, metric, effort in variants:
        statistics: list[Statistic] = (
            distribution if search.quantiles and names == STATISTICS else list(names)
        )
        params: dict[str, Any] = {"statistics": list(statistics), "scaling": scaling}
        if search.coding:
            params["covariates"] = True
        found.append(
            row_job(
                search,
                partial(pooled_rows, search, list(statistics), scaling, metric),
                metric,
                params,
                effort,
            )
        )
    return [*found, _quantile_job(search, distribution)] if search.quantiles else found


def _quantile_job(search: Search, statistics: list[Statistic]) -> Job:
    """A linear model with a tuned penalty. On large bags it is hard to beat, and so the anchor."""
    params = {"statistics": statistics, "scaling": "clipped", "metric": "linear"}

    def work() -> list[Candidate]:
        table = pooled_rows(search, statistics, "clipped", None)
        (found,) = ridge_candidates(search, search.ridge, table, "linear", params, LINEAR_PENALTY)
        large = np.median(search.bags.sizes) >= ANCHORED_SIZE
        found.anchor = bool(large) and search.target.task != "survival"  # which has its own
        return [found]

    return Job(params, work, Effort.quick, Needs.statistics)


POOLED = Family("pooled", Tier.means, jobs)

"""Ridge models on rows that are adapted to the labels, and so anew in each fold."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from ..._models.ridge.adapting import column_weights, site_axes
from ..._models.ridge.solver import Ridge
from ..._models.ridge.spaces import DampedSpace, WeightedSpace
from ..._passes.pooling import STATISTICS, Statistic
from ..._runtime.threads import parallel_map
from ..._runtime.types import Indices
from ..._targets.folds import Folds
from ..candidates import Candidate, Effort, Job, Needs, Probe
from ..family import Family, Tier
from ..search import Search
from .landmarks import landmark_rows
from .pooled import pooled_rows
from .rows import PENALTY, Rows, ridge_candidates

DAMPED_LINEAR_PENALTIES, DAMPED_PENALTIES = [3.0, 15.0], [2.5]  # lower ones learn the sites
WEIGHING_BAGS, WIDEST = 400, 320  # weights are learnt from so many bags, for so many columns

Adapt = Callable[[Indices], Rows]  # the rows of all bags, as some training bags shape them


def _candidates(
    search: Search,
    adapt: Adapt,
    metric: str,
    params: dict[str, Any],
    penalties: list[float],
    probing: bool = False,
) -> list[Candidate]:
    """A model for each penalty. A probe has only the first folds."""
    folds, n = search.folds, len(search.target)
    splits = list(zip(map(np.flatnonzero, folds.trains), folds.tests, strict=False))

    def fitted(split: tuple[Indices, Indices] | None) -> list[Candidate]:
        table = adapt(split[0] if split else np.arange(n))
        if table.rows.shape[1] == 0:
            raise np.linalg.LinAlgError("no feature varies")
        ridge = Ridge(search.target, Folds([split or splits[0]], n), None, search.rng())
        return ridge_candidates(search, ridge, table, metric, params, penalties)

    wanted = splits[: search.probed_folds] if probing else [*splits, None]
    return [
        Candidate(own[-1].params, np.vstack([c.scores for c in own[: len(splits)]]), own[-1].model)
        for own in zip(*parallel_map(fitted, wanted), strict=True)
    ]


def _damped_jobs(search: Search) -> list[Job]:
    """Models that damp the differences between sites, beside the others, which do not."""
    if search.target.sites is None:
        return []

    def job(
        make: Callable[[], Rows], statistics: list[Statistic], metric: str, penalties: list[float]
    ) -> Job:
        table, params = cache(make), {"statistics": statistics, "metric": metric, "damped": True}

        def adapt(train: Indices) -> Rows:
            space, rows = table()
            damped = DampedSpace(space, *site_axes(rows[train], search.target[train]))
            return Rows(damped, damped.damp(rows))

        def work() -> list[Candidate]:
            table()
            return _candidates(search, adapt, metric, params, penalties)

        return Job(params, work)

    moments: list[Statistic] = [*STATISTICS]
    pooled = partial(pooled_rows, search, moments, "std", "sqeuclidean")
    statistic = "mean" if search.dear else "nearest"
    landmarks = partial(landmark_rows, search, statistic)
    return [
        job(landmarks, [f"landmark {statistic}"], "linear", DAMPED_LINEAR_PENALTIES),
        job(pooled, moments, "sqeuclidean", DAMPED_PENALTIES),
    ]


def _weighted_jobs(search: Search) -> list[Job]:
    """A kernel in which the statistics that matter count for more, on as many as are few enough."""
    options: list[list[Statistic]] = [
        [*STATISTICS, *search.quantiles[1::2]],
        [*STATISTICS],
        ["mean"],
    ]
    if search.bags.sizes.max() == 1:
        options = options[-1:]
    fitting = [own for own in options if len(own) * search.bags.n_features <= WIDEST]
    statistics = [*(fitting or options)[0], "size"]
    params = {"statistics": statistics, "metric": "sqeuclidean", "feature_weights": True}
    table = cache(partial(pooled_rows, search, statistics, "clipped", "sqeuclidean"))

    def adapt(train: Indices) -> Rows:
        space, rows = table()
        some = (
            train
            if len(train) <= WEIGHING_BAGS
            else search.target.sample(train, WEIGHING_BAGS, search.rng())
        )
        weights = column_weights(rows[some], search.target[some]) if rows.size else np.ones(0)
        return Rows(WeightedSpace(space, weights), rows * weights)

    def work(probing: bool = False) -> list[Candidate]:
        table()
        return _candidates(search, adapt, "sqeuclidean", params, [PENALTY], probing)

    def probe() -> Probe:
        return Probe(search.probed, np.array([c.scores for c in work(probing=True)]))

    reason = None if fitting else "the features are too many to weigh"
    return [Job(params, work, Effort.standard, Needs.instances, probe, reason)]


DAMPED = Family("pooled", Tier.summaries, _damped_jobs)
FEATURE_WEIGHTS = Family("pooled", Tier.raced, _weighted_jobs)

"""Ridge models on one row a bag, for the families that make such rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from ..._bags import Bags
from ..._models.ridge.anonymous import MAX_CENTRES, expand
from ..._models.ridge.model import RowModel, row_distances
from ..._models.ridge.solver import RANK, REFIT_BAGS, Fit, PenaltyPath, Ridge
from ..._models.ridge.spaces import RowSpace
from ..._models.scoring import Viewed
from ..._passes.distances import decayed, usual_gamma
from ..._passes.views import View
from ..._runtime.types import Floats, Indices, Matrix
from ..candidates import Candidate, Effort, Job, Needs, Probe
from ..family import Family, Tier
from ..search import Search

# For kernels of unit variance. A linear kernel has few directions, and so bears more.
PENALTY, LINEAR_PENALTY = 0.06, 1.0
TUNED_BAGS = 2048  # past so many, the penalty is tuned for classes too
REFITS = 3  # of the models on a sample of the bags
THOROUGH_FACTORS = (1, 10)  # on the penalty
SITE_FACTORS = (7, 50)  # the same with sites, which a low penalty lets a model learn by heart

Penalties = list[float] | float


def fits(ridge: Ridge, path: PenaltyPath, penalties: Penalties) -> list[tuple[float, Fit]]:
    """The fits at some penalties, or the one that is tuned from a single penalty."""
    if isinstance(penalties, float):
        return [ridge.tuned(path, penalties)]
    return [(penalty, path(penalty)) for penalty in penalties]


def usual_penalties(search: Search, usual: float) -> Penalties:
    """The penalties to try, or for numbers and for many bags the one to tune from."""
    if search.target.quantity or len(search.target) > TUNED_BAGS:
        return usual
    if search.target.sites is not None and usual < LINEAR_PENALTY:
        return [usual * factor for factor in SITE_FACTORS]
    return [
        usual * factor
        for factor in (THOROUGH_FACTORS if search.settings.effort == Effort.thorough else (1,))
    ]


class Rows(NamedTuple):
    """The training bags in some space."""

    space: RowSpace
    rows: Matrix


def row_probe(search: Search, rows: Rows, metric: str) -> Probe:
    """What cheaper rows score on all the held-out bags, as a test of whether the true ones pay."""
    scores = [candidate.scores for candidate in row_candidates(search, rows, metric, {})]
    return Probe(np.arange(len(search.held_out_target)), np.array(scores))


def row_job(
    search: Search,
    make: Callable[[], Rows],
    metric: str,
    params: dict[str, Any],
    effort: Effort = Effort.quick,
    needs: Needs = Needs.statistics,
    view: View | Literal["search"] | None = "search",
) -> Job:
    """The job of fitting ridge models to the rows that `make` gives of the bags' `view`."""
    params = params | {"metric": metric}

    def work() -> list[Candidate]:
        found = row_candidates(search, make(), metric, params)
        if view == "search":
            return found
        return [
            Candidate(c.params, c.scores, Viewed(view, c.model) if view else c.model, viewed=False)
            for c in found
        ]

    return Job(params, work, effort, needs)


def centred(space: Any, values: Floats, bags: Bags) -> Rows:
    """The rows of a space whose `center` is still zero, once that is set to their mean."""
    rows = space.rows(values, bags)
    center = rows.mean(axis=0, dtype=float).astype(np.float32)
    return Rows(replace(space, center=center), rows - center)


def row_candidates(
    search: Search, table: Rows, metric: str, params: dict[str, Any]
) -> list[Candidate]:
    """Ridge models on some rows. Those on a sample of the bags can be refitted on all."""
    ridge = search.ridge
    penalties = usual_penalties(search, LINEAR_PENALTY if metric == "linear" else PENALTY)
    found = ridge_candidates(search, ridge, table, metric, params, penalties)
    sampled = search.settings.keep_instances or table.rows.shape[1] + MAX_CENTRES > RANK
    if metric != "linear" and sampled and not ridge.exact and len(search.target) <= REFIT_BAGS:
        exactly = Ridge(search.target, search.folds, None, search.rng(), REFIT_BAGS)
        for c in found:
            again = (
                search,
                exactly,
                table,
                metric,
                params | {"exact": True},
                [cast(float, c.penalty)],
            )
            c.refit = partial(ridge_candidates, *again)
    return found


def ridge_candidates(
    search: Search,
    ridge: Ridge,
    table: Rows,
    metric: str,
    params: dict[str, Any],
    penalties: Penalties,
) -> list[Candidate]:
    """A model for each penalty. A kernel's gamma is 1 / the mean distance between bags."""
    space, rows = table
    model: Callable[[Floats, Floats], RowModel]
    if metric == "linear":
        path, model = ridge.on_features(rows), partial(RowModel.linear, space)
    elif not search.settings.keep_instances and rows.shape[1]:
        expanded = expand(space, rows, search.statistics.patients, metric, search.rng())
        path, model = expanded.path(ridge), expanded.model
        params = params | {"gamma": expanded.gamma}
    else:
        points = rows[ridge.basis]
        between = row_distances(points, points, metric)
        gamma = usual_gamma(between)

        def kernel(bags: Indices) -> Floats:
            return decayed(row_distances(rows[bags], points, metric), gamma)

        path = ridge.on_kernel(kernel, decayed(between, gamma), ridge.basis)
        model, params = partial(RowModel, space, points, metric, gamma), params | {"gamma": gamma}
    return [
        Candidate(
            params | {"penalty": penalty}, fit.held_out, model(fit.coef, fit.bias), penalty=penalty
        )
        for penalty, fit in fits(ridge, path, penalties)
    ]


def _refit_jobs(search: Search) -> list[Job]:
    best = sorted((c for c in search.eligible if c.refit), key=lambda c: c.loss)[:REFITS]
    return [
        Job(c.params | {"exact": True}, c.refit, Effort.standard, Needs.statistics)
        for c in best
        if c.refit
    ]


REFITTED = Family("pooled", Tier.finer, _refit_jobs)

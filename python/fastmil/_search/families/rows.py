"""Ridge models on one row a bag, for the families that make such rows."""

from functools import partial
from typing import Any

from ..._models.ridge.model import RowModel, row_distances
from ..._models.ridge.solver import REFIT_BAGS, Fit, PenaltyPath, Ridge
from ..._models.ridge.spaces import RowSpace
from ..._passes.distances import decayed, usual_gamma
from ..._runtime.types import Floats, Indices, Matrix
from ..candidates import Candidate, Effort, Job
from ..family import Family, Tier
from ..search import Search

# For kernels of unit variance. A linear kernel has few directions, and so bears more.
PENALTY, LINEAR_PENALTY = 0.06, 1.0
TUNED_BAGS = 2048  # past so many, the penalty is tuned for classes too
REFITS = 3  # of the models on a sample of the bags
THOROUGH_FACTORS = (1, 10)  # on the penalty


def fits(search: Search, path: PenaltyPath, usual: float) -> list[tuple[float, Fit]]:
    """Numbers may be all noise or none, and many bags can tell how much: the penalty is tuned."""
    if search.target.quantity or len(search.target) > TUNED_BAGS:
        return [search.ridge.tuned(path, usual)]
    factors = THOROUGH_FACTORS if search.plan.effort == Effort.thorough else (1,)
    return [(usual * factor, path(usual * factor)) for factor in factors]


def row_candidates(
    search: Search, space: RowSpace, rows: Matrix, params: dict[str, Any]
) -> list[Candidate]:
    """`params` name the metric. A kernel's gamma is 1 / the mean distance between bags."""
    if params["metric"] != "linear":
        return _kernel_candidates(search, search.ridge, space, rows, params, None)
    found = []
    for penalty, fit in fits(search, search.ridge.on_features(rows), LINEAR_PENALTY):
        model = RowModel.linear(space, fit.dual, fit.bias)
        found.append(Candidate(params | {"penalty": penalty}, fit.held_out, model))
    return found


def _kernel_candidates(
    search: Search,
    ridge: Ridge,
    space: RowSpace,
    rows: Matrix,
    params: dict[str, Any],
    penalty: float | None,
) -> list[Candidate]:
    points, metric = rows[ridge.basis], params["metric"]
    between = row_distances(points, points, metric)
    gamma = usual_gamma(between)

    def kernel(bags: Indices) -> Floats:
        return decayed(row_distances(rows[bags], points, metric), gamma)

    path = ridge.on_kernel(kernel, decayed(between, gamma), ridge.basis)
    solved = [(penalty, path(penalty))] if penalty else fits(search, path, PENALTY)
    found = []
    for own, fit in solved:
        model = RowModel(space, points, metric, gamma, fit.dual, fit.bias)
        found.append(Candidate(params | {"gamma": gamma, "penalty": own}, fit.held_out, model))
        if not ridge.exact and len(search.target) <= REFIT_BAGS:
            exactly = Ridge(search.target, search.folds, None, search.rng(), REFIT_BAGS)
            found[-1].refit = partial(
                _kernel_candidates, search, exactly, space, rows, params | {"exact": True}, own
            )
    return found


def _refit_jobs(search: Search) -> list[Job]:
    best = sorted((c for c in search.eligible if c.refit), key=lambda c: c.loss)[:REFITS]
    return [
        Job(c.params | {"exact": True}, c.refit, Effort.standard, passes=False)
        for c in best
        if c.refit
    ]


REFITTED = Family("pooled", Tier.finer, _refit_jobs)

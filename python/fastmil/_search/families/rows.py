"""Ridge models on one row a bag, for the families that make such rows."""

from typing import Any

import numpy as np

from ..._models.ridge.model import RowModel, row_distances
from ..._models.ridge.spaces import RowSpace
from ..._passes.distances import decayed
from ..._runtime.types import Floats, Indices, Matrix
from ..candidates import Candidate, Effort
from ..search import Search

# For kernels of unit variance. A linear kernel has few directions, and so bears more.
PENALTY, LINEAR_PENALTY = 0.06, 1.0
THOROUGH_FACTORS = (1, 10)  # on the penalty


def penalties(search: Search, usual: float) -> list[float]:
    factors = THOROUGH_FACTORS if search.plan.effort == Effort.thorough else (1,)
    return [usual * factor for factor in factors]


def row_candidates(
    search: Search, space: RowSpace, rows: Matrix, params: dict[str, Any]
) -> list[Candidate]:
    """`params` name the metric. A kernel's gamma is 1 / the mean distance between bags."""
    ridge, metric, found = search.ridge, params["metric"], []
    if metric == "linear":
        for penalty in penalties(search, LINEAR_PENALTY):
            fit = ridge.on_features(rows, penalty)
            model = RowModel(space, np.empty((0, 0)), metric, 0.0, fit.dual, fit.bias)
            found.append(Candidate(params | {"penalty": penalty}, fit.held_out, model))
        return found
    points = rows[ridge.basis]
    between = row_distances(points, points, metric)
    gamma = 1 / (float(between.mean(dtype=float)) or 1.0)
    gram = decayed(between, gamma)

    def kernel(bags: Indices) -> Floats:
        return decayed(row_distances(rows[bags], points, metric), gamma)

    for penalty in penalties(search, PENALTY):
        fit = ridge.on_kernel(kernel, gram, ridge.basis, penalty)
        model = RowModel(space, points, metric, gamma, fit.dual, fit.bias)
        found.append(Candidate(params | {"gamma": gamma, "penalty": penalty}, fit.held_out, model))
    return found

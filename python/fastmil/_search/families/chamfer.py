"""Ridge models on the chamfer distance between bags."""

from functools import cache

import numpy as np

from ..._models.ridge.chamfer import ChamferModel, chamfer_distances, one_way
from ..._models.ridge.solver import Ridge
from ..._passes.distances import decayed, usual_gamma
from ..._passes.features import Features
from ..._runtime.types import Floats
from ..._targets.folds import Folds
from ..candidates import Candidate, Effort, Job, Probe
from ..family import Family, Tier
from ..search import Search
from .rows import fits, usual_penalties

# Every pair of instances is compared, so a pair of bags costs the square of their size.
SMALL_BAG = {Effort.standard: 16, Effort.thorough: 128}
BASIS_INSTANCES = 1 << 15  # bags are compared with a sample of others, so the cost is linear
PENALTY = 0.3  # more than other kernels', since this one is not quite positive definite
SHARPNESS = (1, 3)  # gamma, times the mean distance
PARAMS = {"standardize": "pareto"}


def jobs(search: Search) -> list[Job]:
    ridge, sizes = search.ridge, search.bags.sizes
    basis = ridge.basis
    room = max(2, int(BASIS_INSTANCES / sizes.mean()))
    if len(basis) > room:
        basis = search.target.sample(basis, room, search.rng())

    @cache
    def among_basis() -> tuple[Features, Floats]:
        features = search.statistics.scaled("pareto")[basis]
        own = features.subset(np.arange(features.sizes.sum()))  # in memory
        matrix = one_way(own, own)
        return own, (matrix + matrix.T).astype(np.float32)

    def work() -> list[Candidate]:
        own, matrix = among_basis()
        whole = len(basis) == len(sizes)
        between = matrix if whole else chamfer_distances(search.bags, own)
        instances = own.bags._take(np.arange(own.sizes.sum()))
        found = []
        for sharpness in SHARPNESS:
            gamma = usual_gamma(matrix, sharpness)
            kernel = decayed(between.copy(), gamma)
            path = ridge.on_kernel(kernel.__getitem__, kernel[basis], basis)
            for penalty, fit in fits(ridge, path, usual_penalties(search, PENALTY)):
                model = ChamferModel(
                    own.scaling, instances, own.sizes, own.bags._weights, gamma, fit.coef, fit.bias
                )
                params = PARAMS | {"gamma": gamma, "penalty": penalty}
                found.append(Candidate(params, fit.held_out, model))
        return found

    def probe() -> Probe:
        """On the basis alone, each of whose groups is left out in turn."""
        _, matrix = among_basis()
        places = np.flatnonzero(np.isin(search.folds.tested, basis))
        tested = np.searchsorted(basis, search.folds.tested[places])
        folds = Folds([(np.arange(0), tested)], len(basis))
        alone = Ridge(search.target[basis], folds, search.target.blocks[basis], search.rng())
        gram = decayed(matrix.copy(), usual_gamma(matrix))
        fit = alone.on_kernel(gram.__getitem__, gram, basis)(PENALTY)
        return Probe(places, fit.held_out[None])

    skip_reason = None
    if sizes.mean() > SMALL_BAG[max(search.settings.effort, Effort.standard)]:
        skip_reason = "its cost grows with the square of the bags' size"
    partly = len(basis) < len(sizes)
    return [
        Job(
            PARAMS,
            work,
            Effort.standard,
            probe=probe if partly else None,
            skip_reason=skip_reason,
            keeps=True,
        )
    ]


CHAMFER = Family("chamfer", Tier.raced, jobs)

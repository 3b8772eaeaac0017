"""The chamfer family: an SVM on the chamfer distance between bags."""

from functools import partial

import numpy as np

from ..._models.chamfer import ChamferModel, one_way
from ..family import Family
from ..search import MANY, Candidate, Job, Search

CS, GAMMAS = (1, 10), (1, 3)


def jobs(search: Search) -> list[Job]:
    sizes = search.bags.sizes
    n_instances = int(sizes.sum())

    def work(standardize: bool) -> list[Candidate]:
        features, found = search.statistics.scaled(standardize), []
        instances = search.bags._take(np.arange(n_instances))
        matrix = one_way(features, features)
        matrix += matrix.T
        for factor in GAMMAS:
            gamma = factor / (float(matrix.mean()) or 1.0)
            path = search.svm_path(np.exp(-gamma * matrix), CS)
            for C, (scores, dual, bias) in zip(CS, path, strict=True):
                model = ChamferModel(features.scaling, instances, sizes, gamma, dual, bias)
                params = {"standardize": standardize, "gamma": gamma, "C": C}
                found.append(Candidate("chamfer", params, scores, model))
        return found

    time = 0.02 * n_instances**2 * (search.bags.n_features + 16) + len(GAMMAS) * search.svm_time
    return [Job(time, partial(work, standardize), MANY) for standardize in (True, False)]


CHAMFER = Family("chamfer", lambda search: [[], jobs(search)])

"""The IS-MIL family. It keeps the initial prototypes: updates hardly change accuracy."""

from typing import Any

import numpy as np

from ..._models.classifier import BagClassifier
from ..._models.ismil.candidates import Caps, make_pool
from ..._models.ismil.estimator import ISMIL
from ..._models.ismil.prototypes import GAMMA_SAMPLE, PrototypeModel
from ..._models.linear_svm import LinearSvm
from ..._passes.distances import inverse_mean_distance, nearest
from ..._passes.kernel import Kernel
from ..._runtime.types import Floats
from ..family import Family
from ..search import MANY, SMO_TOL, Candidate, Job, Search

CS, GAMMAS = (0.5, 4), (1, 2)
CAPS = Caps(prototypes=1000, candidates=1, sources=1024)


def jobs(search: Search) -> list[Job]:
    def work() -> list[Candidate]:
        features, rng, prototypes = search.statistics.scaled(True), search.rng(), []
        for train in search.trains:  # a fold's prototypes are chosen from its own bags and labels
            options: dict[str, Any] = {"ratio": True, "sigma": None, "method": "exact", "rng": rng}
            givers = np.arange(train.sum())
            pool = make_pool(features[train], search.target[train], givers, CAPS, **options)
            prototypes.append(np.flatnonzero(np.repeat(train, features.sizes))[pool.instances])
        union = np.unique(np.concatenate(prototypes))
        matrix = nearest(features, features.take(union), "euclidean")
        unit = inverse_mean_distance(features.sample(GAMMA_SAMPLE, rng), "euclidean")
        points, found = features.take(prototypes[-1]), []
        for gamma in unit * np.array(GAMMAS):
            scores: dict[float, list[Floats]] = {C: [] for C in CS}
            weights = {}
            for costs, own in zip(search.costs, prototypes, strict=True):
                svm = LinearSvm(np.exp(-gamma * matrix[:, np.searchsorted(union, own)]), SMO_TOL)
                dual = None
                for C in CS:
                    solved = svm.solve(C * costs, dual)
                    dual, weights[C] = solved.dual, svm.weights(solved)
                    scores[C].append(solved.scores)
            for C in CS:
                kernel, witness = Kernel(points, "euclidean", float(gamma)), np.ones(len(costs))
                model = PrototypeModel(features.scaling, kernel, *weights[C], witness)
                params = {"gamma": float(gamma), "C": C, "max_iter": 1}
                found.append(
                    Candidate("ismil", params, search.held_out(np.array(scores[C])), model)
                )
        return found

    n, folds, values = len(search.bags), len(search.trains), int(search.bags.sizes.sum())
    distances = 0.02 * values * (search.bags.n_features + 16) * folds * (1024 + min(n, 1000) / 2)
    return [Job(distances + len(GAMMAS) * (search.svm_time + 20.0 * folds * n * n), work, MANY)]


def refit(candidate: Candidate, seed: int) -> BagClassifier:
    return ISMIL(**candidate.params, random_state=seed)


PROTOTYPES = Family("ismil", lambda search: [[], jobs(search)], explains=True, estimator=refit)

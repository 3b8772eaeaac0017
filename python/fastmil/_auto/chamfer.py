"""The chamfer family: an SVM on how far each instance of a bag is from the nearest of another.

The distance between two bags is the mean of that over the instances of one, plus the mean over
those of the other. exp(-distance) need not be a positive definite kernel; SMO does not mind.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._bags import Bags
from .._distances import VALUES_AT_ONCE, nearest
from .._features import Features, Scaling, bags_of
from .._types import Floats, Indices
from .search import Candidate, Job, Search

CS, GAMMAS = (1, 10), (1, 3)


def _one_way(sources: Features, others: Features) -> Floats:
    """Others × sources: the mean distance from a source bag's instances to the other bag."""
    total, step = int(sources.sizes.sum()), max(256, VALUES_AT_ONCE // max(len(others.sizes), 1024))
    owners = np.repeat(np.arange(len(sources.sizes)), sources.sizes)
    sums = np.zeros((len(others.sizes), len(sources.sizes)))
    for first in range(0, total, step):
        instances = np.arange(first, min(first + step, total))
        bags, starts = np.unique(owners[instances], return_index=True)
        found = nearest(others, sources.take(instances), "euclidean")
        sums[:, bags] += np.add.reduceat(found, starts, axis=1, dtype=float)
    return sums / sources.sizes


@dataclass(frozen=True)
class ChamferModel:
    scaling: Scaling
    instances: Floats  # of the training bags, as they were given
    sizes: Indices
    gamma: float
    dual: Floats
    bias: Floats

    def __post_init__(self) -> None:
        if not 0 < self.sizes.min() <= self.sizes.max() <= self.sizes.sum() == len(self.instances):
            raise ValueError("the bags' sizes do not add up to their instances")

    def bag_scores(self, bags: Bags) -> Floats:
        own, scores = Features(bags_of(self.instances, self.sizes), self.scaling), []
        for first in range(0, len(bags), 1024):
            new = Features(bags[first : first + 1024], self.scaling)
            scores.append(np.exp(-self.gamma * (_one_way(own, new) + _one_way(new, own).T)))
            scores[-1] = scores[-1] @ self.dual.T
        return np.asarray(np.vstack(scores) + self.bias)


def jobs(search: Search) -> list[Job]:
    sizes = search.bags.sizes
    n_instances = int(sizes.sum())

    def work(standardize: bool) -> list[Candidate]:
        features, found = search.statistics.scaled(standardize), []
        instances = search.bags._take(np.arange(n_instances))
        matrix = _one_way(features, features)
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
    return [Job(time, partial(work, standardize)) for standardize in (True, False)]

"""Where CCCP starts. Its optimum is local, so the start decides if rare witnesses are found."""

import numpy as np

from . import _core
from ._cccp import Problem, Solution, Steps, descend, means_of, start_from_cuts, start_from_means
from ._features import UNIFORM
from ._soft_bag_model import Space
from ._threads import workers
from ._types import Floats

DENSITY_SOURCES = 512
RARE = 16  # witnesses can hide from the bag means if bags have this many times k instances
POOR_FIT = 0.15  # an objective above this share of that of w = 0


def solve(problem: Problem, space: Space, init: str, seed: int) -> Steps[Solution]:
    """Train from the start that `init` names; "auto" keeps the better of the two."""
    if problem.trivial_objective == 0:  # a label column that is the same for every bag
        return Solution(np.zeros(space.features.bags.n_features), problem.sign[0], [0.0], True)
    means = means_of(space.features, problem.weights)
    solutions = []
    if init != "density":
        bundle = yield from start_from_means(problem, means)
        solutions.append((yield from descend(problem, bundle)))
    if init == "density" or (init == "auto" and _may_have_missed(problem, space, solutions[0])):
        cuts = _least_negative(problem, space, means, np.random.default_rng(seed))
        solutions.append((yield from descend(problem, start_from_cuts(problem, cuts))))
    return min(solutions, key=lambda solution: solution.objective)


def _may_have_missed(problem: Problem, space: Space, solution: Solution) -> bool:
    # Judged by the first round, so that a larger max_iter never leads to a worse model.
    poor = solution.history[0] > POOR_FIT * problem.trivial_objective
    return bool(poor and space.features.sizes.sum() >= RARE * problem.k.sum())


def _least_negative(
    problem: Problem, space: Space, means: Floats, rng: np.random.Generator
) -> Floats:
    """The means, but for each positive bag that of its k instances least like negative bags'."""
    positive, negative = ((problem.sign == side) & (problem.cost > 0) for side in (1, -1))
    sources = space.inputs[negative].sample(DENSITY_SOURCES, rng)
    gamma = 0.5 / space.inputs.total_variance
    density = space.inputs[positive].log_density(sources, gamma)
    features, k = space.features[positive], problem.k[positive]
    chosen = np.flatnonzero(_core.mark_top(-density, features.sizes, k, 0, UNIFORM, workers()))
    weights = problem.weights
    if len(weights):
        weights = weights[np.repeat(positive, space.features.sizes)][chosen]
    cuts = means.copy()
    cuts[positive] = means_of(features.subset(chosen), weights)
    return cuts

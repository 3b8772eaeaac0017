"""Starts CCCP: the witnesses of its first round, and the bundle that holds them."""

from collections.abc import Callable, Sequence

import numpy as np

from .._core import Bundle
from .._passes.features import Query
from .._passes.sampling import top_of_each
from .._passes.statistics import MeasuredFeatures
from .._util.threads import workers
from .._util.types import Floats, Matrix
from .cccp import Descent, Problem, Steps
from .space import Space

CUT_BYTES = 1 << 28  # past this, the cuts of each bag are merged
DENSITY_SOURCES = 512
WIDEST_DENSITY = 1 << 15  # features of sparse bags: the sources are dense
START_TOL = 0.01  # a start need not be exact
COLLAPSED = 0.99  # w = 0 is a local optimum, which traps the means of unbalanced bags
POOR_FIT = 0.15  # of the objective at w = 0: above it, a further start may find missed witnesses

# "mean" or "density", or a function that gives a direction under which to choose witnesses.
Start = str | Callable[[], Floats]


def best_descent(
    problem: Problem, space: Space, starts: Sequence[Start], seed: int
) -> Steps[Descent]:
    """Train from the first start, and from the next while the fit is poor. Return the best."""
    means = means_of(space.features, space.narrow(problem.weights))
    positive, descents = problem.signed_cost > 0, []
    too_wide = space.inputs.bags.is_sparse and space.inputs.bags.n_features > WIDEST_DENSITY
    enough = POOR_FIT if "density" in starts else COLLAPSED
    for start in starts:
        bundle = _bundle_at_zero(problem, means, space.features.origin)
        if start == "mean" or (start == "density" and too_wide):
            w = bundle.ask(START_TOL, workers())  # the paper's: that of an SVM on whole bags
            bundle.restart(w, *(yield problem.query(w, True)))
        else:
            if isinstance(start, str):
                witnesses = _least_negative(problem, space, np.random.default_rng(seed))
            else:
                _, _, witnesses = yield problem.query(start(), positive)
            bundle.restart(bundle.w, np.zeros(len(positive)), np.flatnonzero(positive), witnesses)
        descents.append(Descent(problem, bundle))
        yield from descents[-1].descend()
        # Judged by the first round, so that a larger max_iter never leads to a worse model.
        if descents[-1].history[0] <= enough * problem.trivial_objective:
            break
    return min(descents, key=lambda descent: descent.history[-1])


def means_of(features: MeasuredFeatures, weights: Floats) -> Matrix:
    """Return the weighted mean of each bag: eq. 10 with h = 1."""
    if len(weights) == 0:
        return features.bag_means
    w = np.zeros(features.bags.n_features)
    floors = np.full(len(features.sizes), -np.inf)
    ((_, _, means),) = features.top_pass([Query(w, features.sizes, floors, weights)])
    return means


def _bundle_at_zero(problem: Problem, cuts: Matrix, origin: Floats) -> Bundle:
    """Return a bundle at w = 0 with one cut a bag. The mean of any k instances is a cut."""
    d = cuts.shape[1]
    max_cuts = CUT_BYTES * cuts.shape[0] // (8 * max(1, cuts.size))
    bundle = Bundle(problem.sign, problem.cost, d, max_cuts, origin)
    used = np.flatnonzero(problem.cost)
    cuts = cuts if len(used) == cuts.shape[0] else cuts[used]
    bundle.restart(np.zeros(d), np.zeros(len(problem.sign)), used, cuts)
    return bundle


def _least_negative(problem: Problem, space: Space, rng: np.random.Generator) -> Matrix:
    """Return each positive bag's mean of the k instances that are least like negative bags'."""
    positive = problem.signed_cost > 0
    sources = space.inputs[problem.signed_cost < 0].sample(DENSITY_SOURCES, rng)
    density = space.inputs[positive].log_density(sources, 0.5 / space.whole.total_variance)
    features, k = space.features[positive], problem.k[positive]
    chosen = np.flatnonzero(top_of_each(-density, features.sizes, k))
    if len(weights := space.narrow(problem.weights)):
        weights = weights[np.repeat(positive, space.features.sizes)][chosen]
    witnesses = features.subset(chosen)
    return means_of(MeasuredFeatures(witnesses.bags, witnesses.scaling), weights)

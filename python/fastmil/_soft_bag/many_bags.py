"""Eq. 16 for very many bags, on which the bundle method would keep a cut for each.

A sample of the bags is solved as usual. Over so many more bags than features, the hinges add up to
a nearly smooth function, and a few steps of L-BFGS on all bags finish the work, a pass each.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._bags.array_store import ArrayStore
from .._bags.bags import Bags
from .._bags.derived import bags_of, loaded
from .._bags.store import offsets_of
from .._core import Loss
from .._passes.features import Features
from .._passes.statistics import MeasuredFeatures, Statistics
from .._passes.whitening import Covariance
from .._util.types import Floats, Indices
from .batch import Batch, scores_of, split_solution
from .cccp import Problem
from .solving import Solution, solve_all
from .space import Space
from .top_model import K

MIN_BAGS, BAGS_PER_FEATURE = 1 << 15, 256
SAMPLES_PER_FEATURE, MIN_SAMPLE = 64, 4096  # bags
MAX_K = 32  # the pass takes k steps an instance
MERGED_BAGS = 256  # that `column_statistics` takes as one


def are_many(bags: Bags, k: K, d: int) -> bool:
    """Tell whether the bags are so many, for features of d dimensions."""
    small_k = isinstance(k, Integral) and int(k) <= MAX_K
    return small_k and not bags.is_sparse and len(bags) >= max(MIN_BAGS, BAGS_PER_FEATURE * d)


def column_statistics(bags: Bags) -> Statistics:
    """Return statistics without a row for each bag, which would cost more than the pass."""
    store, starts = bags._store, offsets_of(bags.sizes)[:-1]
    if not isinstance(store, ArrayStore) or not store.in_memory:
        return Statistics.of(bags)
    if not np.array_equal(store.starts[bags._numbers], starts):
        return Statistics.of(bags)
    sizes = np.add.reduceat(bags.sizes, np.arange(0, len(bags), MERGED_BAGS))
    merged = Statistics.of(bags_of(store.X, sizes, bags._weights))
    return replace(merged, bags=bags, bag_means=merged.bag_means[:0], hashes=merged.hashes[:0])


def solve_many(
    problems: list[Problem],
    space: Space,
    init: str,
    seed: int,
    on_pass: Callable[[], Any],
) -> list[Solution]:
    rng, features = np.random.default_rng(seed), space.features
    d = features.bags.n_features
    covariance = space.covariance
    solutions = []
    for problem in problems:
        chosen, factors = _sample(problem, max(MIN_SAMPLE, SAMPLES_PER_FEATURE * d), rng)
        some = copy.copy(space)
        some.whole = MeasuredFeatures(loaded(space.whole.bags[chosen]), space.whole.scaling)
        small = replace(
            problem,
            sign=problem.sign[chosen],
            cost=problem.cost[chosen] * factors,
            k=problem.k[chosen],
            weights=some.whole.bags._weights,
        )
        (start,) = solve_all([small], some, init, seed, lambda: None)
        solutions.append(_finish(problem, features, covariance, start, on_pass))
    return solutions


def _sample(problem: Problem, n: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Draw half from each side, with factors that keep the sides' shares of the cost."""
    sides = [np.flatnonzero(problem.sign == sign) for sign in (1, -1)]
    drawn = [rng.permutation(side)[: n // 2] for side in sides]
    chosen = np.sort(np.concatenate(drawn))
    high, low = (len(side) / max(1, len(few)) for side, few in zip(sides, drawn, strict=True))
    return chosen, np.where(problem.sign[chosen] > 0, high, low) * len(chosen) / len(problem.sign)


def _finish(
    problem: Problem,
    features: Features,
    covariance: Covariance,
    start: Solution,
    on_pass: Callable[[], Any],
) -> Solution:
    k = problem.k.max(keepdims=True)
    batch = Batch(problem.sign[:, None], problem.cost[:, None], k, Loss.hinge)
    first = np.append(start.w, start.bias)[None]
    final, history = batch.descend(
        features, covariance, first, problem.max_iter, problem.tol, on_pass
    )
    (w,), (bias,) = W, biases = split_solution(final)
    scores = scores_of(features, W, biases, k)[:, 0]
    converged = len(history) <= problem.max_iter
    return Solution(w, float(bias), scores, [float(values[0]) for values in history], converged)

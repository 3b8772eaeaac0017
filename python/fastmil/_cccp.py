"""The concave-convex procedure that trains the soft-bag SVM (the paper's section 5.2).

    minimise  |w|² / 2 + sum over bags of cost * max(0, 1 - sign * (f_w(bag) + b))        (eq. 16)

A solver here is a generator: it yields a `Query` whenever it needs a pass over the instances, and
is sent the answer. So `run` can serve many classes, folds or candidates from the same passes.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ._core import Bundle
from ._features import Answer, Features, Query
from ._threads import parallel_map, workers
from ._types import Floats, Indices

R = TypeVar("R")
Steps = Generator[Query, Answer, R]

MAX_PASSES = 500  # in one round
CUT_BYTES = 1 << 28  # past this, the cuts of each bag are merged


@dataclass(frozen=True)
class Problem:
    """One binary problem. A bag of zero cost takes no part, which makes a fold."""

    sign: Floats  # +1 for the bags that hold witnesses
    cost: Floats
    k: Indices
    weights: Floats
    tol: float
    max_iter: int

    def query(self, w: Floats, bags: Any) -> Query:
        """Ask for the score and the cut of the bags in a mask."""
        return Query(w, self.k, np.where(bags & (self.cost > 0), -np.inf, np.inf), self.weights)

    @property
    def trivial_objective(self) -> float:
        """Eq. 16 at w = 0."""
        return 2 * float(min(self.cost[self.sign > 0].sum(), self.cost[self.sign < 0].sum()))


@dataclass(frozen=True)
class Solution:
    w: Floats
    bias: float
    history: list[float]  # eq. 16 after each round
    converged: bool

    @property
    def objective(self) -> float:
        return self.history[-1]


def descend(problem: Problem, bundle: Bundle) -> Steps[Solution]:
    """Alternate the two steps of CCCP, from the point that the bundle holds."""
    history: list[float] = []
    converged = False
    while not converged and len(history) < problem.max_iter:
        before = bundle.upper
        solved = yield from _convex_step(problem, bundle)
        # The concave part: the positive bags choose their top instances anew.
        bundle.restart(bundle.w, *(yield problem.query(bundle.w, problem.sign > 0)))
        history.append(bundle.upper)
        converged = solved and before - bundle.upper <= problem.tol * bundle.upper
    return Solution(bundle.w, bundle.bias, history, converged)


def _convex_step(problem: Problem, bundle: Bundle) -> Steps[bool]:
    """Minimise the upper bound of eq. 17 by the bundle method. False if the passes ran out.

    The bundle keeps its best point, so the objective cannot rise however early this stops. While
    rounds still gain much, a gap that is small beside the gain is enough.
    """
    before = bundle.upper
    slack = 0.1 * before
    for _ in range(MAX_PASSES):
        final = 0.25 * problem.tol
        w = bundle.ask(0.0, min(0.1, max(final, slack / bundle.upper)), workers())
        new_cuts = bundle.tell(*(yield Query(w, problem.k, bundle.floors(), problem.weights)))
        gap = bundle.upper - bundle.lower
        if gap <= max(problem.tol * bundle.upper, 0.3 * (before - bundle.upper)):
            return True
        if new_cuts == 0 and slack <= final * bundle.upper:
            return True  # what is left of the gap is rounding error
        slack = 0.2 * (gap if new_cuts else min(gap, slack))
    return False


def means_of(features: Features, weights: Floats) -> Floats:
    """Eq. 10 with h = 1: the weighted mean of each bag."""
    if len(weights) == 0:
        return features.bag_means
    w, floors = np.zeros(features.bags.n_features), np.full(len(features.sizes), -np.inf)
    ((_, _, means),) = features.top_pass([Query(w, features.sizes, floors, weights)])
    return means


def start_from_cuts(problem: Problem, cuts: Floats) -> Bundle:
    """A bundle at w = 0 that knows one cut a bag. The mean of any k or more instances is one."""
    d = cuts.shape[1]
    bundle = Bundle(problem.sign, problem.cost, d, CUT_BYTES // (8 * d))
    used = np.flatnonzero(problem.cost)
    cuts = cuts if len(used) == len(cuts) else cuts[used]
    bundle.restart(np.zeros(d), np.zeros(len(problem.sign)), used, cuts)
    return bundle


def start_from_means(problem: Problem, means: Floats) -> Steps[Bundle]:
    """The paper's start: the w of an SVM on whole bags."""
    bundle = start_from_cuts(problem, means)
    w = bundle.ask(0.0, 0.01, workers())
    bundle.restart(w, *(yield problem.query(w, True)))
    return bundle


def run(
    features: Features, solvers: Sequence[Steps[R]], on_pass: Callable[[], Any] = lambda: None
) -> list[R]:
    """Drive solvers to their ends, answering all their queries in shared passes."""
    results: dict[int, R] = {}

    def resume(job: tuple[int, Any]) -> Query | None:
        number, answer = job
        try:
            return solvers[number].send(answer)
        except StopIteration as stop:
            results[number] = stop.value
            return None

    # Threads repay their start only if a solver's own step takes a millisecond or so.
    threaded = len(features.sizes) * features.bags.n_features > 50_000
    jobs: list[tuple[int, Any]] = [(number, None) for number in range(len(solvers))]
    while True:
        asked = parallel_map(resume, jobs) if threaded else list(map(resume, jobs))
        queries = {job[0]: q for job, q in zip(jobs, asked, strict=True) if q is not None}
        if not queries:
            return [results[number] for number in range(len(solvers))]
        jobs = list(zip(queries, features.top_pass(list(queries.values())), strict=True))
        on_pass()

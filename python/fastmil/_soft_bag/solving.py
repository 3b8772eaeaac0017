"""Takes soft-bag problems from start to finish, many at once in shared passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .._features import Query
from .._threads import parallel_map
from .._types import Floats
from .cccp import Descent, Problem, Steps
from .shortlist import Ranking
from .space import Space
from .starts import best_descent

R = TypeVar("R")
NO_CUT = np.finfo(float).max  # a floor that asks for a bag's score alone


@dataclass(frozen=True)
class Solution:
    w: Floats
    bias: float
    scores: Floats  # of every bag, also those of no cost
    history: list[float]
    converged: bool

    @property
    def objective(self) -> float:
        return self.history[-1]


def solve(
    problem: Problem,
    space: Space,
    init: str,
    seed: int,
    factors: Sequence[float] = (),
    full_passes: int = 0,
) -> Steps[list[Solution]]:
    """Solve the problem, and again after multiplying its costs by each factor in turn.

    On a shortlist, up to `full_passes` passes over all the data confirm or correct the solutions.
    """
    if problem.trivial_objective == 0:  # the bags are all of one class
        w, bias = np.zeros(space.features.bags.n_features), np.sign(problem.signed_cost.sum())
        return [Solution(w, bias, np.full(len(problem.k), bias), [0.0], True)] * (1 + len(factors))
    descents = [(yield from best_descent(problem, space, init, seed))]
    for factor in factors:
        descents.append(descents[-1].with_costs_times(factor))
        yield from descents[-1].descend()
    if space.shortlist and full_passes:
        return (yield from _confirm(descents, full_passes))
    solutions = []
    for descent in descents:
        solutions.append((yield from _solution(descent)))
    return solutions


def _solution(descent: Descent) -> Steps[Solution]:
    problem, w, bias = descent.problem, descent.bundle.w, descent.bundle.bias
    scores, _, _ = yield Query(w, problem.k, np.full(len(problem.k), NO_CUT), problem.weights)
    return Solution(w, bias, scores + bias, descent.history, descent.converged)


def _confirm(descents: list[Descent], full_passes: int) -> Steps[list[Solution]]:
    """Add each solution's true top instances to the shortlist, and go on until none matters.

    A history then holds the least objective on all the data so far, after each full pass.
    """
    best: dict[Descent, Solution] = {}
    unsettled = list(descents)
    for passes_left in reversed(range(full_passes)):
        yield [Ranking(d.bundle.w, d.problem.k, d.problem.weights) for d in unsettled]
        for descent in list(unsettled):
            problem, bundle = descent.problem, descent.bundle
            bundle.restart(bundle.w, *(yield problem.query(bundle.w, True)))
            settled = abs(bundle.upper - descent.history[-1]) <= problem.tol * bundle.upper
            history = best[descent].history if descent in best else []
            if not history or bundle.upper < history[-1]:
                best[descent] = yield from _solution(descent)
            history = [*history, min([bundle.upper, *history])]
            converged = settled and descent.converged
            best[descent] = replace(best[descent], history=history, converged=converged)
            if settled:
                unsettled.remove(descent)
            elif passes_left:
                yield from descent.descend()
        if not unsettled:
            break
    return [best[descent] for descent in descents]


def run(
    space: Space, solvers: Sequence[Steps[R]], on_pass: Callable[[], Any] = lambda: None
) -> list[R]:
    """Drive solvers to their ends. A full pass waits until no solver can go on without one."""
    results: dict[int, R] = {}
    waiting: dict[int, list[Ranking]] = {}

    def resume(job: tuple[int, Any]) -> Query | None:
        number, answer = job
        try:
            request = solvers[number].send(answer)
        except StopIteration as stop:
            results[number] = stop.value
            return None
        if isinstance(request, Query):
            return request._replace(weights=space.narrow(request.weights))
        waiting[number] = request
        return None

    # Threads repay their start only if a solver's own step takes a millisecond or so.
    threaded = space.features.bag_means.size > 50_000
    jobs: list[tuple[int, Any]] = [(number, None) for number in range(len(solvers))]
    while True:
        asked = parallel_map(resume, jobs) if threaded else list(map(resume, jobs))
        queries = {job[0]: q for job, q in zip(jobs, asked, strict=True) if q is not None}
        if queries:
            jobs = list(zip(queries, space.features.top_pass(list(queries.values())), strict=True))
        elif waiting:
            jobs = [(number, None) for number in sorted(waiting)]
            space.confirm([ranking for number, _ in jobs for ranking in waiting.pop(number)])
        else:
            return [results[number] for number in range(len(solvers))]
        on_pass()

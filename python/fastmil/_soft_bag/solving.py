"""Takes soft-bag problems from start to finish, many at once in shared passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np

from .._passes.features import Query
from .._passes.shortlist import Shortlist, room_for
from .._passes.sketch import Sketch
from .._passes.summaries import Pooled
from .._util.memory import allowance
from .._util.threads import parallel_map
from .._util.types import Floats, Matrix
from .cccp import Descent, Problem, Steps
from .first_round import Start, best_descent, means_of
from .shortlist import Ranking, extend, list_by_sketch, pays_for_cccp, quota_for
from .space import Space
from .starts import start_in_full, start_on_shortlist, start_on_sketch

R = TypeVar("R")
INNER_ROUNDS = 50  # on a shortlist, between full passes
NO_CUT = np.finfo(float).max  # a floor that asks for a bag's score alone
THREADED_VALUES = 50_000  # of the bag means: a solver's step is then long enough to repay a thread
SOLVER_BYTES = 48  # for each of those values, since a solver holds a few cuts a bag in float64
MIN_AT_ONCE = 12  # solvers on small bags, which gain little from sharing a pass
MIN_SIZE, MIN_SIZE_OVER_K = 20, 8  # of the usual bag, if witnesses are to hide from its mean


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


def solve_all(
    problems: list[Problem], space: Space, init: str, seed: int, on_pass: Callable[[], Any]
) -> list[Solution]:
    """Solve problems of one k, on a shortlist if that pays. A round is then a full pass."""
    solvers = []
    for problem, starts in zip(problems, _prepare(problems, space, init, seed), strict=True):
        if space.shortlist:
            inner = replace(problem, max_iter=INNER_ROUNDS)
            solvers.append(solve(inner, space, starts, seed, full_passes=problem.max_iter))
        else:
            solvers.append(solve(problem, space, starts, seed))
    return run(space, solvers, on_pass)


def _prepare(problems: list[Problem], space: Space, init: str, seed: int) -> list[list[Start]]:
    """Give the space any shortlist, and return each problem's starts."""
    rng, bags, k = np.random.default_rng(seed), space.whole.bags, problems[0].k
    signs = np.column_stack([problem.sign for problem in problems])
    costs = np.column_stack([problem.cost for problem in problems])
    space.shortlist = None
    space.release()
    if pays_for_cccp(bags, k):
        sketch = Sketch(bags, Pooled(["mean"]), rng)
        found = start_on_sketch(sketch, sketch.pooled, signs, costs, 1, rng)
        space.shortlist = Shortlist(bags, room_for(bags, allowance(bags._in_memory)), rng)
        quotas, one_fold = np.maximum(quota_for(bags), k), np.zeros_like(k)
        list_by_sketch(space.shortlist, sketch, found.directions[None], one_fold, quotas)
    if init != "auto":
        return [[init] for _ in problems]

    @cache
    def directions() -> Floats:
        if space.shortlist and not space.nystroem:
            return start_on_shortlist(
                space, sketch, found, signs, costs, 1, np.random.default_rng(seed)
            )
        return start_in_full(space, signs, costs, 1, np.random.default_rng(seed)).directions

    def direction(number: int) -> Floats:
        return np.asarray(directions()[number])

    small = np.median(bags.sizes) < MIN_SIZE or np.median(bags.sizes / k) < MIN_SIZE_OVER_K
    if small or bags.is_sparse:
        return [["mean", partial(direction, number)] for number in range(len(problems))]
    directions()  # on all threads, before the solvers take one each
    # A kernel's features can be too many for few bags to show their witnesses. Density needs none.
    then: list[Start] = ["density", "mean"] if space.nystroem else ["mean"]
    return [[partial(direction, number), *then] for number in range(len(problems))]


def solve(
    problem: Problem, space: Space, starts: Sequence[Start], seed: int, full_passes: int = 0
) -> Steps[Solution]:
    """Solve one problem. On a shortlist, `full_passes` over all data confirm or correct it."""
    if problem.trivial_objective == 0:  # the bags are all of one class
        w = np.zeros(space.features.bags.n_features)
        bias = np.sign(problem.signed_cost.sum())
        return Solution(w, bias, np.full(len(problem.k), bias), [0.0], True)
    steps = _train(problem, space, starts, seed, full_passes)
    if space.shortlist is None and np.array_equal(problem.k, space.whole.sizes):
        return _on_means(steps, means_of(space.features, problem.weights))
    return (yield from steps)


def _on_means(steps: Steps[R], means: Matrix) -> R:
    """Answer a solver's queries without a pass: a whole bag's only cut is its mean."""
    answer: Any = None
    while True:
        try:
            query = cast(Query, steps.send(answer))
        except StopIteration as stop:
            return cast(R, stop.value)
        scores = np.where(query.floors < np.inf, means @ query.w, np.nan)
        above = np.flatnonzero(scores > query.floors)
        answer = scores, above, means[above]


def _train(
    problem: Problem, space: Space, starts: Sequence[Start], seed: int, full_passes: int
) -> Steps[Solution]:
    descent = yield from best_descent(problem, space, starts, seed)
    if space.shortlist and full_passes:
        return (yield from _confirm(descent, full_passes))
    return (yield from _solution(descent))


def _solution(descent: Descent) -> Steps[Solution]:
    problem, w, bias = descent.problem, descent.bundle.w, descent.bundle.bias
    scores, _, _ = yield Query(w, problem.k, np.full(len(problem.k), NO_CUT), problem.weights)
    return Solution(w, bias, scores + bias, descent.history, descent.converged)


def _confirm(descent: Descent, full_passes: int) -> Steps[Solution]:
    """Add the solution's true top instances to the shortlist, and go on until none matters.

    The history then holds the least objective on all the data so far, after each full pass.
    """
    problem, bundle = descent.problem, descent.bundle
    history: list[float] = []
    for passes_left in reversed(range(full_passes)):
        yield [Ranking(bundle.w, problem.k, problem.weights)]
        bundle.restart(bundle.w, *(yield problem.query(bundle.w, True)))
        settled = abs(bundle.upper - descent.history[-1]) <= problem.tol * bundle.upper
        if not history or bundle.upper < history[-1]:
            best = yield from _solution(descent)
        history.append(min([bundle.upper, *history]))
        if settled or not passes_left:
            break
        yield from descent.descend()
    return replace(best, history=history, converged=settled and descent.converged)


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

    size = space.features.bag_means.size
    threaded = size > THREADED_VALUES
    solver_bytes = SOLVER_BYTES * (size + space.features.bags.n_features)
    at_once = max(1, allowance(space.whole.bags._in_memory) // solver_bytes)
    if space.features.bags._in_memory and space.shortlist is None:
        at_once = min(at_once, max(MIN_AT_ONCE, int(space.features.sizes.mean())))
    jobs: list[tuple[int, Any]] = []
    started = 0
    while len(results) < len(solvers):
        fresh = range(started, min(len(solvers), len(results) + at_once))
        jobs = [*jobs, *((number, None) for number in fresh)]
        started = max(started, fresh.stop)
        if not jobs:
            jobs = [(number, None) for number in sorted(waiting)]
            rankings = [ranking for number, _ in jobs for ranking in waiting.pop(number)]
            extend(space, rankings)
            on_pass()
        asked = parallel_map(resume, jobs) if threaded else list(map(resume, jobs))
        queries = {job[0]: q for job, q in zip(jobs, asked, strict=True) if q is not None}
        jobs = []
        if queries:
            jobs = list(zip(queries, space.features.top_pass(list(queries.values())), strict=True))
            on_pass()
    return [results[number] for number in range(len(solvers))]

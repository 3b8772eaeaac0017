"""Fits that end at w = 0, and what is done about them.

Any k instances of a negative bag can be its top ones. With many negative bags and a small k, their
means surround the positive bags' witnesses, so that no hyperplane costs less than calling every bag
negative: w = 0 is then the optimum of eq. 16, and no start escapes it. Equal total costs for the
two classes bring the direction back, and the bias is then fitted to the costs that were asked for.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._util.messages import warn
from .cccp import Problem
from .solving import Solution

NO_GAIN = 0.99  # of the objective at w = 0
ABOUT_EQUAL = 0.99  # the ratio of the classes' total costs past which balancing changes nothing
# A small C also gains little, but its w is the sum of the costs times a difference of means. This
# share of what chance gives that difference is no w.
NO_DIRECTION = 0.05


def has_collapsed(problem: Problem, solution: Solution, variance: float) -> bool:
    """Tell whether a solution is w = 0, for features of this total variance."""
    trivial = problem.trivial_objective
    if trivial == 0 or solution.objective < NO_GAIN * trivial:
        return False
    fewer = min(np.sum(problem.signed_cost > 0), np.sum(problem.signed_cost < 0))
    by_chance = np.sqrt(variance / fewer)
    return bool(np.linalg.norm(solution.w) < NO_DIRECTION * trivial / 2 * by_chance)


def balanced(problem: Problem) -> Problem | None:
    """Lower the costlier class's costs to the other's. Return None if they are about equal."""
    high, low = problem.cost[problem.sign > 0].sum(), problem.cost[problem.sign < 0].sum()
    class_costs = np.where(problem.sign > 0, high, low)
    if class_costs.min() > ABOUT_EQUAL * class_costs.max():
        return None
    return replace(problem, cost=problem.cost * class_costs.min() / class_costs)


def with_bias_for(problem: Problem, solution: Solution) -> Solution:
    """Fit the bias to a problem's costs. The hinge loss is least at one of its kinks."""
    kinks = problem.sign - solution.scores
    order = np.argsort(kinks)
    slopes = np.cumsum(problem.cost[order]) - problem.cost[problem.sign > 0].sum()
    shift = float(kinks[order[np.argmax(slopes >= 0)]])
    return replace(solution, bias=solution.bias + shift, scores=solution.scores + shift)


def retry_collapsed(
    problems: list[Problem],
    solutions: list[Solution],
    solve: Callable[[list[Problem]], list[Solution]],
    variance: float,
) -> list[Solution]:
    """Solve again the problems that collapsed, and warn of any that stay so."""
    solutions = list(solutions)
    collapsed = {
        c for c, problem in enumerate(problems) if has_collapsed(problem, solutions[c], variance)
    }
    again = {c: even for c in sorted(collapsed) if (even := balanced(problems[c]))}
    retried = solve(list(again.values())) if again else []
    for (c, even), solution in zip(again.items(), retried, strict=True):
        if not has_collapsed(even, solution, variance):
            solutions[c] = with_bias_for(problems[c], solution)
            collapsed.remove(c)
    if collapsed:
        which = f" for {len(collapsed)} of {len(problems)} classes" if len(problems) > 1 else ""
        warn(
            f"SoftBagSVM ended at w ≈ 0{which}, so its scores tell nothing. Try a larger k, "
            "another kernel or pos_label, or fastmil.fit."
        )
    return solutions

"""The concave-convex procedure that trains the soft-bag SVM (the paper's section 5.2).

    minimise  |w|² / 2 + sum over bags of cost * max(0, 1 - sign * (f_w(bag) + b))        (eq. 16)

A solver here is a generator: it yields a `Query` whenever it needs a pass over the instances, and
is sent the answer. So `solving.run` can serve many problems from one pass.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._core import Bundle
from .._passes.features import Answer, Query
from .._util.threads import workers
from .._util.types import Floats, Indices
from .shortlist import Ranking

R = TypeVar("R")
Steps = Generator[Query | list[Ranking], Answer, R]

MAX_PASSES = 500  # in one round
# A round's first QPs are solved loosely, since their cuts are soon outdated. The relative gap
# starts at LOOSEST, follows the bundle's own gap down by TIGHTEN, and ends at FINEST times tol.
LOOSEST, TIGHTEN, FINEST = 0.1, 0.2, 0.25
GAP_BESIDE_GAIN = 0.3  # a round may stop once its gap is this share of what it has gained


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
    def signed_cost(self) -> Floats:
        return self.sign * self.cost

    @property
    def trivial_objective(self) -> float:
        """Eq. 16 at w = 0."""
        return 2 * float(min(self.cost[self.sign > 0].sum(), self.cost[self.sign < 0].sum()))


class Descent:
    """CCCP on one problem, from the point that the bundle holds."""

    def __init__(self, problem: Problem, bundle: Bundle) -> None:
        self.problem, self.bundle = problem, bundle
        self.history: list[float] = []  # eq. 16 after each round
        self.converged = False

    def descend(self) -> Steps[None]:
        problem, bundle = self.problem, self.bundle
        self.history, self.converged = [], False
        while not self.converged and len(self.history) < problem.max_iter:
            before = bundle.upper
            solved = yield from self._convex_step()
            # The concave part: the positive bags choose their top instances anew.
            bundle.restart(bundle.w, *(yield problem.query(bundle.w, problem.sign > 0)))
            self.history.append(bundle.upper)
            self.converged = solved and before - bundle.upper <= problem.tol * bundle.upper

    def _convex_step(self) -> Steps[bool]:
        """Minimise the upper bound of eq. 17 by the bundle method. False if the passes ran out.

        The bundle keeps its best point, so the objective cannot rise however early this stops.
        While rounds still gain much, a gap that is small beside the gain is enough.
        """
        problem, bundle = self.problem, self.bundle
        before, final = bundle.upper, FINEST * problem.tol
        slack = LOOSEST * before
        for _ in range(MAX_PASSES):
            w = bundle.ask(min(LOOSEST, max(final, slack / bundle.upper)), workers())
            new_cuts = bundle.tell(*(yield Query(w, problem.k, bundle.floors(), problem.weights)))
            gap = bundle.upper - bundle.lower
            if gap <= max(problem.tol * bundle.upper, GAP_BESIDE_GAIN * (before - bundle.upper)):
                return True
            if new_cuts == 0 and slack <= final * bundle.upper:
                return True  # what is left of the gap is rounding error
            slack = TIGHTEN * (gap if new_cuts else min(gap, slack))
        return False

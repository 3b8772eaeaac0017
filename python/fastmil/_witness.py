"""Which side of each binary problem holds the witnesses. MIL is not symmetric."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from ._labels import Targets
from ._types import Floats


class Solved(Protocol):
    @property
    def objective(self) -> float: ...


S = TypeVar("S", bound=Solved)
Side = tuple[int, int]  # a column, and 1 for its class or -1 for the other bags


def solve_sides(targets: Targets, solve: Callable[[list[Side]], list[S]]) -> tuple[Floats, list[S]]:
    """Solve every column, and return each one's witness side and solution.

    Where the labels do not tell the side, the lower objective does. Of many classes one may be
    plain background, with no witnesses of its own, so the one that fits worst is tried backwards.
    """
    n_columns = targets.member.shape[1]
    witness = np.full(n_columns, float(targets.witness or 1))
    sides = [(column, int(witness[column])) for column in range(n_columns)]
    if targets.task == "binary" and targets.witness is None:
        *solutions, backwards = solve([*sides, (0, -1)])
        doubtful = 0
    elif targets.task == "multiclass" and targets.witness is None:
        solutions = solve(sides)
        class_costs = (targets.weights * targets.member).sum(axis=0)
        doubtful = int(np.argmax([s.objective for s in solutions] / class_costs))
        (backwards,) = solve([(doubtful, -1)])
    else:
        return witness, solve(sides)
    if backwards.objective < solutions[doubtful].objective:
        witness[doubtful], solutions[doubtful] = -1, backwards
    return witness, solutions

"""L-BFGS on many problems in step, under a fixed preconditioner: see cpp/solvers/lbfgs.hpp."""

from collections.abc import Callable

from .._core import Lbfgs
from .types import Floats

Objective = Callable[[Floats], tuple[Floats, Floats]]  # problems × variables to values, gradients


def minimize_together(
    objective: Objective,
    precondition: Callable[[Floats], Floats],
    x: Floats,
    steps: int,
    done: Callable[[], bool] = lambda: False,
) -> Floats:
    """The best point of each problem after some steps, or once `done` says so."""
    solver = Lbfgs(x)
    for _ in range(1 + steps):
        values, gradients = objective(solver.ask())
        solver.tell(values, gradients, precondition(gradients))
        if done():
            break
    return solver.best()

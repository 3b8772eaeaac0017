"""L-BFGS on many problems in step, so that one call of the objective serves them all."""

from collections.abc import Callable

import numpy as np

from .types import Floats

HISTORY = 6  # steps that are remembered
FIRST_STEP = 0.2  # times the preconditioned gradient, until a step has shown the curvature
LEAST_CURVATURE = 1e-10  # of the objective: a step that finds less teaches nothing

Objective = Callable[[Floats], tuple[Floats, Floats]]  # problems × variables to values, gradients


def minimize_together(
    objective: Objective,
    precondition: Callable[[Floats], Floats],
    x: Floats,
    steps: int,
    done: Callable[[], bool] = lambda: False,
) -> Floats:
    """The best point of each problem after some steps, or once `done` says so.

    There is no line search: a step that fails is not taken, and the next is half as long.
    """
    x, (value, gradient) = x.copy(), objective(x)
    history: list[tuple[Floats, Floats, Floats]] = []
    scale, length = np.full(len(x), FIRST_STEP), np.ones(len(x))
    for _ in range(steps):
        direction, shares = gradient.copy(), []
        for step, change, inverse in reversed(history):
            shares.append(inverse * _dot(step, direction))
            direction -= shares[-1][:, None] * change
        direction = scale[:, None] * precondition(direction)
        for (step, change, inverse), share in zip(history, reversed(shares), strict=True):
            direction += (share - inverse * _dot(change, direction))[:, None] * step

        step = -length[:, None] * direction
        new_value, new_gradient = objective(x + step)
        change = new_gradient - gradient
        curvature = _dot(step, change)
        convex = curvature > LEAST_CURVATURE * value
        inverse = np.divide(1, curvature, out=np.zeros(len(x)), where=convex)
        history = [*history, (step, change, inverse)][-HISTORY:]
        np.divide(curvature, _dot(change, precondition(change)), out=scale, where=convex)

        better = new_value < value
        x[better] += step[better]
        value[better], gradient[better] = new_value[better], new_gradient[better]
        length = np.where(better, 1, length / 2)
        if done():
            break
    return x


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("pd,pd->p", a, b))

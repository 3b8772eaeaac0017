"""The outer loop of IS-MIL (the paper's Figure 2): train an SVM, reselect prototypes, repeat.

    minimise  |w|² / 2 + sum over bags of cost * max(0, 1 - sign * (w · z(bag) + b))       (eq. 1)

Here z(bag) is the bag's similarity to each prototype, and both w and the prototypes are chosen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._models.linear import MAX_GRAM_BAGS, LinearSvm
from .._util.threads import workers
from .._util.types import Floats, Indices
from .candidates import Pool

GRAM_BAGS_A_PROBLEM = 512  # the Gram matrix takes cubic time, which only many problems repay


@dataclass(frozen=True)
class Selection:
    """Prototypes, and the SVM of each problem that shares them."""

    instances: Indices
    coef: Floats
    bias: Floats
    history: Floats  # problems × rounds: eq. 1

    @property
    def objective(self) -> float:
        return float(self.history[:, -1].sum())


def alternate(
    similarity: Floats,
    pool: Pool,
    signed_cost: Floats,
    update: str,
    max_iter: int,
    rng: np.random.Generator,
    on_round: Callable[[], Any],
) -> Selection:
    """Run the loop, on a `similarity` of candidates × bags and costs of problems × bags.

    Its rows are centred, so the bias follows a new prototype's mean similarity. That leaves eq. 1
    as it is, and lets the primal rule find more moves.
    """
    if not len(pool.bags):  # a label that no bag has
        zeros = np.zeros((1, 1))
        return Selection(pool.instances, zeros[:, :0], np.sign(signed_cost[:, 0]), zeros)
    chosen, dual = pool.start, None
    gram_rows = min(GRAM_BAGS_A_PROBLEM * len(signed_cost), MAX_GRAM_BAGS)
    history: list[Floats] = []
    while True:
        svm = LinearSvm(similarity[chosen].T, gram_rows=gram_rows)
        solved = svm.solve(signed_cost, dual)
        if update == "primal" and history and solved.objective.sum() >= history[-1].sum():
            break  # the moves gained less than the solver's tolerance, so the last round stands
        prototypes = pool.instances[chosen]
        dual = solved.dual
        (coef, bias) = svm.weights(solved)
        history.append(solved.objective)
        on_round()
        if len(history) == max_iter:
            break
        if update == "primal":
            order = rng.permutation(len(chosen))
            chosen, deltas = _core.update_primal(
                similarity, pool.offsets, chosen, order, coef, solved.scores, signed_cost, workers()
            )
        else:
            chosen, deltas = _core.update_dual(similarity, pool.offsets, chosen, dual, workers())
        if not deltas.any():
            break
    return Selection(prototypes, coef, bias, np.transpose(history))

"""Many linear soft-bag models at once, such as those of all classes and folds.

    minimise  |w|² / 2 + sum over bags of cost * loss(value, f_w(bag) + b)

This is the paper's eq. 16 with a squared hinge, or for numbers a squared error. That makes it
smooth enough for L-BFGS, in which a step of every model costs one shared pass. `SoftBagSVM` solves
the paper's own objective to a stated tolerance; this is the rough and fast form for a search.

A *solution* is a row for each problem: its w, and last its b.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core import Loss
from ..._passes.features import Features
from ..._passes.top_gradient import top_gradient
from ..._passes.whitening import Covariance
from ..._runtime.lbfgs import minimize_together
from ..._runtime.types import Floats, Indices, Mask, Matrix
from ..._targets.base import Target

EFFECT_PENALTY = 5.0  # on a covariate's coefficient, in bags
LEAST_SPREAD = 0.02  # of a start's bag scores: at w = 0, all instances would tie


@dataclass(frozen=True)
class Batch:
    """Problems on the same bags. A bag of zero cost takes no part, which makes a fold."""

    values: Floats  # bags × problems
    costs: Floats
    k: Indices  # of each problem
    loss: Loss
    offsets: Floats | None = None  # what each bag's covariates add to its scores

    def __getitem__(self, problems: Indices) -> "Batch":
        values = self.values.take(problems, axis=1)
        costs = self.costs.take(problems, axis=1)
        offsets = None if self.offsets is None else self.offsets.take(problems, axis=1)
        return Batch(values, costs, self.k[problems], self.loss, offsets)

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        """The weights of a mean over the bags of high values, and of one over the others."""
        centred = self.costs * (self.values - self._mean(self.values))
        high, low = np.maximum(centred, 0), np.maximum(-centred, 0)
        total = high.sum(axis=0)
        total[total == 0] = 1
        return high / total, low / total

    def contrast(self, whitening: Covariance, witnesses: Matrix, means: Matrix) -> Floats:
        """w = C⁻¹ (the positive bags' witnesses - the negative bags' means), for a row a bag."""
        high, low = self._shares
        return whitening.times(high.T @ witnesses - low.T @ means, -1)

    def witness_round(
        self, features: Features, whitening: Covariance, W: Floats, means: Matrix
    ) -> Floats:
        """`contrast` again, with each positive bag's top instances under W as its witnesses."""
        (high, low), bias = self._shares, np.zeros(len(W))
        _, sums = top_gradient(features, W, bias, self.k, np.ones_like(high), high, Loss.linear)
        return whitening.times(-sums[:, :-2] - low.T @ means, -1)

    def along(self, W: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """The factor and the bias that fit W's bag scores best, and the objective there."""
        total, norms = self.costs.sum(axis=0), np.sum(W**2, axis=1)
        centred = scores - self._mean(scores)
        variance = self._mean(centred**2)
        variance[variance == 0] = np.inf  # so a direction that tells nothing gets a factor of 0
        factor = self._mean(centred * self.values) / (variance + norms / total)
        factor = np.maximum(factor, LEAST_SPREAD / np.sqrt(variance))
        bias = self._mean(self.values - factor * scores)
        errors = self._mean((factor * scores + bias - self.values) ** 2)
        return factor, bias, (factor**2 * norms + total * errors) / 2

    def effects(self, facts: Floats, scores: Floats | None = None) -> Floats:
        """Problems × covariates: their coefficients by least squares, beside any bag scores."""
        found = []
        for p, (values, costs) in enumerate(zip(self.values.T, self.costs.T, strict=True)):
            X = np.column_stack(
                [facts, np.ones(len(facts)), *([] if scores is None else [scores[:, p]])]
            )
            weighted = X.T * (costs / costs.max())
            penalty = np.where(np.arange(X.shape[1]) < facts.shape[1], EFFECT_PENALTY, 1e-6)
            found.append(np.linalg.solve(weighted @ X + np.diag(penalty), weighted @ values))
        return np.array(found)[:, : facts.shape[1]]

    def descend(
        self,
        features: Features,
        whitening: Covariance,
        solution: Floats,
        steps: int,
        enough: Callable[[Floats, Floats], bool] | None = None,
    ) -> Floats:
        """`enough` sees each pass's objectives and bag scores, and may end the steps."""
        done = False
        totals = self.costs.sum(axis=0)[:, None]

        def objective(x: Floats) -> tuple[Floats, Floats]:
            nonlocal done
            W, bias = _split(x)
            scores, sums = top_gradient(
                features, W, bias, self.k, self.values, self.costs, self.loss, self.offsets
            )
            sums[:, :-2] += W
            values = sums[:, -1] + np.sum(W**2, axis=1) / 2
            done = enough is not None and enough(values, scores)
            return values, sums[:, :-1]

        def precondition(gradient: Floats) -> Floats:
            whitened = whitening.times(gradient[:, :-1], -1)
            return np.asarray(np.column_stack([whitened, gradient[:, -1]]) / totals)

        return minimize_together(objective, precondition, solution, steps, lambda: done)

    def _mean(self, table: Floats) -> Floats:
        return np.asarray(np.einsum("bp,bp->p", self.costs, table) / self.costs.sum(axis=0))


def _split(solution: Floats) -> tuple[Floats, Floats]:
    return np.ascontiguousarray(solution[:, :-1]), np.ascontiguousarray(solution[:, -1])


class Variant(NamedTuple):
    side: int  # 1 if the bags of high values hold the witnesses, and -1 if the others do
    k: int


def fold_batch(target: Target, trains: Mask, variants: Sequence[Variant], C: float) -> Batch:
    """A problem for each variant, within that for each row of `trains`, and then each column."""
    n = len(target)
    shape = (len(target), len(variants), len(trains), target.n_columns)
    sides, k = np.array(variants).T
    values = np.broadcast_to(sides[:, None, None] * target.values[:, None, None], shape)
    costs = np.broadcast_to(C * trains.T[:, None, :, None] * target.weights[:, None, None], shape)
    return Batch(
        np.ascontiguousarray(values.reshape(n, -1)),
        np.ascontiguousarray(costs.reshape(n, -1)),
        np.repeat(k, shape[2] * shape[3]),
        target.fitting_loss,
    )

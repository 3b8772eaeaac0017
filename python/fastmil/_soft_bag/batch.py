"""Many linear soft-bag models at once, such as those of all classes and folds.

    minimise  |w|² / 2 + sum over bags of cost * loss(value, f_w(bag) + b)

This is the paper's eq. 16 with a squared hinge, or for numbers a squared error. That makes it
smooth enough for L-BFGS, in which a step of every model costs one shared pass. `SoftBagSVM` solves
the paper's own objective to a stated tolerance; this is the rough and fast form for a search.

A *solution* is a row for each problem: its w, and last its b.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._bags.derived import join
from .._bags.store import Part
from .._core import Block, Loss
from .._models.linear import minimize_together
from .._passes.features import Features
from .._passes.whitening import Covariance
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask

EFFECT_PENALTY = 5.0  # on a covariate's coefficient, in bags
PATIENCE = 3  # passes, over which the gain is judged
MIN_START_SPREAD = 0.02  # of a start's bag scores: at w = 0, all instances would tie


@dataclass(frozen=True)
class Batch:
    """Problems on the same bags. A bag of zero cost takes no part, which makes a fold."""

    values: Floats  # bags × problems
    costs: Floats
    k: Indices  # of each problem
    loss: Loss
    whitened: Mask | None = None  # the problems in which |w|² is that for whitened features
    offsets: Floats | None = None  # what each bag's covariates add to its scores

    def __getitem__(self, problems: Indices) -> "Batch":
        values, costs = self.values.take(problems, axis=1), self.costs.take(problems, axis=1)
        whitened = None if self.whitened is None else self.whitened[problems]
        offsets = None if self.offsets is None else self.offsets.take(problems, axis=1)
        return Batch(values, costs, self.k[problems], self.loss, whitened, offsets)

    def along(self, features: Features, W: Floats) -> tuple[Floats, Floats]:
        """Return the solution in W's directions that fits best by least squares, and its scores."""
        values = self.values if self.offsets is None else self.values - self.offsets
        scores = scores_of(features, W, np.zeros(len(W)), self.k)
        centred = scores - self._mean(scores)
        variance = self._mean(centred**2)
        variance[variance == 0] = np.inf  # so a direction that tells nothing gets a factor of 0
        penalty = np.sum(W**2, axis=1) / self.costs.sum(axis=0)
        factor = self._mean(centred * values) / (variance + penalty)
        factor = np.maximum(factor, MIN_START_SPREAD / np.sqrt(variance))
        bias = self._mean(values - factor * scores)
        return np.column_stack([factor[:, None] * W, bias]), factor * scores + bias

    def beyond(self, covariates: Floats) -> "Batch":
        """Return the problems of what the covariates leave unexplained."""
        return replace(self, values=self.values - covariates @ self.covariate_coef(covariates).T)

    def covariate_coef(self, covariates: Floats, scores: Floats | None = None) -> Floats:
        """Fit the covariates by least squares, beside any bag scores: problems × covariates."""
        if not covariates.size:
            return np.empty((len(self.k), 0))
        solutions = []
        for p, (values, costs) in enumerate(zip(self.values.T, self.costs.T, strict=True)):
            X = np.column_stack(
                [covariates, np.ones(len(covariates)), *([] if scores is None else [scores[:, p]])]
            )
            weighted = X.T * (costs / costs.max())
            penalty = np.where(np.arange(X.shape[1]) < covariates.shape[1], EFFECT_PENALTY, 1e-6)
            solutions.append(np.linalg.solve(weighted @ X + np.diag(penalty), weighted @ values))
        return np.array(solutions)[:, : covariates.shape[1]]

    def gradient(self, features: Features, W: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """Make one pass for all problems: see cpp/passes/top_gradient.hpp.

        Return bags × problems of scores, and each problem's gradient by w and b, and its loss.
        """

        def of_part(block: Block, part: Part) -> tuple[Floats, Floats]:
            values, costs = self.values[part.bags], self.costs[part.bags]
            offsets = np.empty((0, 0)) if self.offsets is None else self.offsets[part.bags]
            return block.top_gradient(W, bias, self.k, values, costs, self.loss, workers(), offsets)

        scores, sums = [], np.zeros((len(W), W.shape[1] + 2))
        for part_scores, part_sums in features.map(of_part):
            scores.append(part_scores)
            sums += part_sums
        return join(scores), sums

    def descend(
        self,
        features: Features,
        covariance: Covariance,
        solution: Floats,
        max_passes: int,
        tol: float,
        on_pass: Callable[[], Any] = lambda: None,
    ) -> tuple[Floats, list[Floats]]:
        """Take steps of L-BFGS. A problem ends once some gain under `tol` of its objective.

        Return the best solution, and each problem's least objective after each pass.
        """
        totals, active = self.costs.sum(axis=0)[:, None], np.arange(len(solution))
        history: list[Floats] = []

        def objective(x: Floats) -> tuple[Floats, Floats]:
            values, gradients = np.full(len(x), np.inf), np.zeros_like(x)
            values[active], gradients[active] = self[active]._objective(
                features, covariance, x[active]
            )
            history.append(np.minimum(values, history[-1]) if history else values)
            on_pass()
            return values, gradients

        def precondition(gradients: Floats) -> Floats:
            steps = gradients.copy()
            steps[active, :-1] = covariance.times(gradients[active, :-1], -1)
            return np.asarray(steps / totals)

        def converged() -> bool:
            nonlocal active
            if len(history) > PATIENCE:
                gains = history[-1 - PATIENCE] - history[-1]
                active = active[gains[active] > tol * history[-1][active]]
            return not len(active)

        return minimize_together(objective, precondition, solution, max_passes, converged), history

    def _objective(
        self, features: Features, covariance: Covariance, solution: Floats
    ) -> tuple[Floats, Floats]:
        W, bias = split_solution(solution)
        _, sums = self.gradient(features, W, bias)
        by_penalty = W.copy()
        if self.whitened is not None:
            by_penalty[self.whitened] = covariance.times(W[self.whitened], 1) / covariance.mean
        sums[:, :-2] += by_penalty
        return sums[:, -1] + np.sum(W * by_penalty, axis=1) / 2, sums[:, :-1]

    def _mean(self, table: Floats) -> Floats:
        return np.asarray(np.einsum("bp,bp->p", self.costs, table) / self.costs.sum(axis=0))


def split_solution(solution: Floats) -> tuple[Floats, Floats]:
    return solution[:, :-1].copy(), solution[:, -1].copy()


def scores_of(features: Features, W: Floats, bias: Floats, k: Indices) -> Floats:
    """Return bags × rows of W: the mean of the k highest instance scores."""
    none = np.zeros((len(features.sizes), len(W)))
    return Batch(none, none, k, Loss.linear).gradient(features, W, bias)[0]

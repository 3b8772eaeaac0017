"""Many linear soft-bag models at once, such as those of all classes and folds.

    minimise  |w|² / 2 + sum over bags of cost * loss(value, f_w(bag) + b)

This is the paper's eq. 16 with a squared hinge, or for numbers a squared error. That makes it
smooth enough for L-BFGS, in which a step of every model costs one shared pass. `SoftBagSVM` solves
the paper's own objective to a stated tolerance; this is the rough and fast form for a search.

A *solution* is a row for each problem: its w, and last its b.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._bags.derived import join
from .._bags.store import Part
from .._core import Block, Loss
from .._models.linear import minimize_together
from .._passes.features import Features
from .._passes.whitening import Covariance
from .._util.threads import workers
from .._util.types import Floats, Indices, Matrix

EFFECT_PENALTY = 5.0  # on a covariate's coefficient, in bags
MIN_START_SPREAD = 0.02  # of a start's bag scores: at w = 0, all instances would tie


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
        """Return w = C⁻¹ (positive bags' witnesses - negative bags' means), from a row a bag."""
        high, low = self._shares
        return whitening.times(high.T @ witnesses - low.T @ means, -1)

    def witness_round(
        self, features: Features, whitening: Covariance, W: Floats, means: Matrix
    ) -> Floats:
        """Return `contrast` again, with each positive bag's top instances under W as witnesses."""
        high, low = self._shares
        of_witnesses = Batch(np.ones_like(high), high, self.k, Loss.linear)
        _, sums = of_witnesses.gradient(features, W, np.zeros(len(W)))
        return whitening.times(-sums[:, :-2] - low.T @ means, -1)

    def along(self, W: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the factor and the bias that fit W's bag scores best, and the objective there."""
        total, norms = self.costs.sum(axis=0), np.sum(W**2, axis=1)
        centred = scores - self._mean(scores)
        variance = self._mean(centred**2)
        variance[variance == 0] = np.inf  # so a direction that tells nothing gets a factor of 0
        factor = self._mean(centred * self.values) / (variance + norms / total)
        factor = np.maximum(factor, MIN_START_SPREAD / np.sqrt(variance))
        bias = self._mean(self.values - factor * scores)
        errors = self._mean((factor * scores + bias - self.values) ** 2)
        return factor, bias, (factor**2 * norms + total * errors) / 2

    def covariate_coef(self, covariates: Floats, scores: Floats | None = None) -> Floats:
        """Fit the covariates by least squares, beside any bag scores: problems × covariates."""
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
        whitening: Covariance,
        solution: Floats,
        steps: int,
        enough: Callable[[Floats, Floats], bool] | None = None,
    ) -> Floats:
        """Take steps of L-BFGS. `enough` sees objectives and scores, and may end them."""
        done = False
        totals = self.costs.sum(axis=0)[:, None]

        def objective(x: Floats) -> tuple[Floats, Floats]:
            nonlocal done
            W, bias = split_solution(x)
            scores, sums = self.gradient(features, W, bias)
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


def split_solution(solution: Floats) -> tuple[Floats, Floats]:
    return solution[:, :-1].copy(), solution[:, -1].copy()


def scores_of(features: Features, W: Floats, bias: Floats, k: Indices) -> Floats:
    """Return bags × rows of W: the mean of the k highest instance scores."""
    none = np.zeros((len(features.sizes), len(W)))
    return Batch(none, none, k, Loss.linear).gradient(features, W, bias)[0]

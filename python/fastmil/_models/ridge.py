"""Kernel ridge regression with a free bias, and the scores of held-out bags:

    minimise  penalty * |f|² + sum over bags of weight * (value - f(bag) - b)²

Columns that are known for the same bags share a factorisation. Kernels are scaled so that bags have
unit variance. Held-out scores are those of a fold's f with the bias that suits all bags: see
`Folds.held_out`.
"""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from sklearn import linear_model

from .. import _core
from .._bags.convert import to_dense
from .._bags.derived import stack
from .._bags.store import borders_of_runs, offsets_of
from .._targets.folds import Folds
from .._targets.target import Target
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask, Matrix

EXACT_BAGS = 2048  # up to so many, the whole kernel matrix is factorised, at a cubic cost
RANK = 1024  # past that, f is a sum over so many bags, and the cost is linear
ROWS_AT_ONCE = 2048
KEPT_VALUES = 1 << 24  # of a kernel: more are computed again when they are needed
STEP, MAX_STEPS, MIN_GAIN = 5.0, 4, 0.01  # of a walk along the penalties
ITERATIVE_TOL = 1e-3
# These two keep the matrix within what float32 can factorise.
MIN_VARIANCE = 0.05  # of a kernel, as a share of its diagonal
MAX_WEIGHT = 20  # times the mean

RowGetter = Callable[
    [Indices], Floats
]  # of a matrix with a row a bag, computed when they are needed


class Fit(NamedTuple):
    held_out: Floats  # tested bags × columns
    coef: Floats  # columns × the bags of the basis, or × features
    bias: Floats


PenaltyPath = Callable[[float], Fit]  # the fit at a penalty; what all penalties share is done


class Ridge:
    """Fits one target, on any kernel.

    With `units`, each bag's group as a number, few bags are held out a unit at a time instead of by
    the folds. That costs no more, trains on more, and leaves nothing to chance.
    """

    def __init__(
        self,
        target: Target,
        folds: Folds,
        units: Indices | None,
        rng: np.random.Generator,
        exact_bags: int | None = None,
    ) -> None:
        self.target, self.values, self.folds = target, target.values, folds
        self.weights = _capped(target.weights)
        self.basis = np.arange(len(target))
        self.exact = len(target) <= (exact_bags or EXACT_BAGS)
        if not self.exact:
            self.basis = target.sample(self.basis, RANK, rng)
        self._left_out = _left_out(folds, units) if self.exact else None

    def on_kernel(self, rows: RowGetter, gram: Floats, basis: Indices) -> PenaltyPath:
        """Prepare fits from the kernel values with the basis' bags, and the `gram` among those."""
        return self._by_pattern(lambda part: part._on_kernel(rows, gram, basis))

    def on_features(self, X: Matrix) -> PenaltyPath:
        """Prepare linear fits on centred or sparse features, with one `coef` a feature."""
        return self._by_pattern(lambda part: part._on_features(X))

    def _by_pattern(self, prepare: Callable[["Ridge"], PenaltyPath]) -> PenaltyPath:
        """Fit the columns that are known for the same bags together, and on those bags alone."""
        known = self.target.known
        if known.all():
            return prepare(self)
        patterns = np.unique(known, axis=1, return_inverse=True)[1].ravel()
        paths = []
        for pattern in range(patterns.max() + 1):
            part, columns = copy.copy(self), patterns == pattern
            part.values = self.values[:, columns]
            part.weights = _capped(self.target.weights[:, columns], known[:, columns.argmax()])
            paths.append(prepare(part))
        order = np.argsort(np.argsort(patterns, kind="stable"))

        def fit(penalty: float) -> Fit:
            held_out, coef, bias = zip(*(path(penalty) for path in paths), strict=True)
            return Fit(
                np.hstack(held_out)[:, order], np.vstack(coef)[order], np.hstack(bias)[order]
            )

        return fit

    def _on_kernel(self, rows: RowGetter, gram: Floats, basis: Indices) -> PenaltyPath:
        if not np.isfinite(gram).all():
            raise np.linalg.LinAlgError("the kernel is not finite")
        if np.ptp(gram[0]) == 0 and np.ptp(gram) == 0:  # the bias does its work, without rounding
            gram = np.zeros_like(gram)
        diagonal = float(gram.diagonal().mean(dtype=float))
        variance = max(diagonal - float(gram.mean(dtype=float)), MIN_VARIANCE * diagonal) or 1.0
        if len(basis) == len(self.values):
            return lambda penalty: self._exactly(gram, penalty * variance)
        solve = self._by_folds(rows, len(basis))

        def fit(penalty: float) -> Fit:
            # The least that keeps the system definite where the kernel is not, and as much again.
            jitter = (penalty * variance) ** 2 / 2 * len(basis) / len(self.values)
            return solve(penalty * variance * gram + jitter * np.eye(len(gram)))

        return fit

    def _on_features(self, X: Matrix) -> PenaltyPath:
        if not self.exact and sparse.issparse(X):
            return partial(self._iteratively, X)
        if not self.exact and X.shape[1] <= RANK:
            variance = float(np.einsum("ij,ij->", X, X, dtype=float)) / len(X) or 1.0
            solve = self._by_folds(X.__getitem__, X.shape[1])
            return lambda penalty: solve(penalty * variance * np.eye(X.shape[1]))
        points = X[self.basis]
        path = self._on_kernel(
            lambda bags: X[bags] @ points.T, to_dense(points @ points.T), self.basis
        )

        def fit(penalty: float) -> Fit:
            dual = path(penalty)
            return dual._replace(coef=dual.coef @ points)

        return fit

    def tuned(self, fit: PenaltyPath, penalty: float) -> tuple[float, Fit]:
        """Walk up or down from a penalty, while the held-out error falls."""
        fits = {0: fit(penalty)}
        errors = {0: self._error(fits[0])}
        for direction in (-1, 1):
            for step in range(direction, direction * (MAX_STEPS + 1), direction):
                try:
                    fits[step] = fit(penalty * STEP**step)
                except np.linalg.LinAlgError:
                    break
                errors[step] = self._error(fits[step])
                if errors[step] > (1 - MIN_GAIN) * errors[step - direction]:
                    break
            if errors.get(direction, np.inf) < errors[0]:
                break
        best = min(errors, key=errors.__getitem__)
        return penalty * STEP**best, fits[best]

    def _error(self, fit: Fit) -> float:
        tested = self.folds.tested
        errors = self.target[tested].comparable(fit.held_out - self.values[tested])
        return float(np.sum(self.weights[tested] @ (self.target.known[tested] * errors**2)))

    def _exactly(self, gram: Floats, penalty: float) -> Fit:
        """Solve on the whole kernel matrix: see cpp/solvers/ridge.hpp."""
        assert self._left_out is not None
        members, borders, tested = self._left_out
        scores, dual, bias = _core.kernel_ridge(
            gram, penalty, self.weights, self.values, members, borders, workers()
        )
        return Fit(scores[tested], dual, bias)

    def _iteratively(self, X: Matrix, penalty: float) -> Fit:
        """Solve for sparse rows. They have little in common, so no sample spans the others."""
        variance = float(np.sum(X.data**2) / X.shape[0] - np.sum(X.mean(axis=0) ** 2)) or 1.0
        model = linear_model.Ridge(penalty * variance, solver="lsqr", tol=ITERATIVE_TOL)
        scores = []
        for train in self.folds.trains:
            workers().check()
            model.fit(X[train], self.values[train], self.weights[train])
            coef = np.atleast_2d(model.coef_).astype(float)
            scores.append(X @ coef.T + model.intercept_)
        bias = np.atleast_1d(model.intercept_).astype(float)
        return Fit(self.folds.held_out(scores), coef, bias)

    def _by_folds(self, rows: RowGetter, width: int) -> Callable[[Floats], Fit]:
        """Sum the normal equations in one sweep, and return a solver for any penalty matrix."""
        trains, m = self.folds.trains, width + 1  # the last feature is the bias
        if len(self.values) * width <= KEPT_VALUES:
            kept = stack(map(rows, _blocks(np.arange(len(self.values)))), len(self.values))
            rows = kept.__getitem__
        left = np.zeros((len(trains), m, m))
        right = np.zeros((len(trains), m, self.values.shape[1]))
        for bags in self.folds.cells:
            cell_left = np.zeros(left.shape[1:])
            cell_right = np.zeros(right.shape[1:])
            for block in _blocks(bags):
                roots = np.sqrt(self.weights[block, None])
                Z = np.hstack([rows(block) * roots, roots])
                cell_left += Z.T @ Z
                cell_right += Z.T @ (self.values[block] * roots)
            for fold in np.flatnonzero(trains[:, bags[0]]):
                left[fold] += cell_left
                right[fold] += cell_right

        def solve(penalty: Floats) -> Fit:
            held_out, padded = [], np.pad(penalty, (0, 1))
            for A, B, test in zip(left, right, [*self.folds.tests, np.empty(0, int)], strict=True):
                factor = cho_factor((A + padded).T, overwrite_a=True, check_finite=False)
                solution = cho_solve(factor, B, check_finite=False)
                # The last row of the normal equations holds the sums over all bags.
                bias = solution[-1] + (right[-1, -1] - left[-1, -1] @ solution) / left[-1, -1, -1]
                held_out += [rows(block) @ solution[:-1] + bias for block in _blocks(test)]
            return Fit(np.vstack(held_out), solution[:-1].T.copy(), solution[-1])

        return solve


def _capped(weights: Floats, known: Mask | slice = slice(None)) -> Floats:
    """Return one weight a bag, which is 1 on average over the known ones."""
    mean = weights.mean(axis=1)
    return np.asarray(np.minimum(mean / mean[known].mean(), MAX_WEIGHT))


def _blocks(bags: Indices) -> Iterator[Indices]:
    for first in range(0, len(bags), ROWS_AT_ONCE):
        workers().check()
        yield bags[first : first + ROWS_AT_ONCE]


def _left_out(folds: Folds, units: Indices | None) -> tuple[Indices, Indices, Indices]:
    """Return the members and borders of the left-out sets, and the tested bags' places."""
    if units is not None:
        members = np.argsort(units, kind="stable")
        return members, borders_of_runs(units[members]), np.argsort(members)[folds.tested]
    sets = [np.flatnonzero(~train) for train in folds.trains[:-1]]
    borders = offsets_of(np.array(list(map(len, sets))))
    places = [
        first + np.searchsorted(left, test)
        for first, left, test in zip(borders, sets, folds.tests, strict=False)
    ]
    return np.concatenate(sets), borders, np.concatenate(places)

"""Platt scaling: from scores to log odds."""

import numpy as np
from scipy.optimize import minimize

from .._runtime.types import Array, Floats, Mask

# Weak priors, for scores of unit spread. They decide only where bags are very few.
SLOPE_PRIOR, SLOPE_PRECISION, OFFSET_PRECISION, LEAST_SLOPE = 1.5, 0.1, 0.1, 0.01


class Platt:
    """The log loss of scores for the held-out bags. Scores are models × bags × columns."""

    def __init__(self, member: Mask, weights: Floats, joint: bool) -> None:
        self.member, self.joint, self.n = member, joint, len(member)
        self.weights = weights / weights.mean(axis=0)
        # Platt's aims stop short of 0 and 1, which keeps the slope finite on separable data.
        ones = member.sum(axis=0)
        if self.joint:
            doubt = 1 / (member @ ones + 2)[:, None]
            self.aims = np.where(member, 1 - doubt, doubt / (member.shape[1] - 1))
        else:
            self.aims = np.where(member, (ones + 1) / (ones + 2), 1 / (self.n - ones + 2))

    def loss(self, log_odds: Floats) -> Floats:
        """The mean log loss of each model."""
        total, _ = self._loss(log_odds, self.member)
        return total / (self.n * (1 if self.joint else log_odds.shape[-1]))

    def _loss(self, z: Floats, aims: Array) -> tuple[Floats, Floats]:
        """Each model's summed loss, and its gradient."""
        if self.joint:
            z = z - z.max(axis=-1, keepdims=True)
            p = np.exp(z)
            total = p.sum(axis=-1, keepdims=True)
            losses, p = aims * (np.log(total) - z), p / total
        else:
            small = np.exp(-np.abs(z))
            losses = np.maximum(z, 0) + np.log1p(small) - aims * z
            p = np.where(z > 0, 1, small) / (1 + small)
        return (losses * self.weights).sum(axis=(-2, -1)), (p - aims) * self.weights

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Slopes and offsets, each models × 1 × columns, that turn scores into log odds.

        Classes that compete in a softmax share a slope.
        """
        shared = (1, 2) if self.joint else (1,)
        mean = scores.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean((scores - mean) ** 2, shared, keepdims=True)) + 1e-3
        x, n_slopes = (scores - mean) / spread, spread.size

        def unpack(v: Floats) -> tuple[Floats, Floats]:
            return v[:n_slopes].reshape(spread.shape), v[n_slopes:].reshape(mean.shape)

        def objective(v: Floats) -> tuple[float, Floats]:
            a, b = unpack(v)
            losses, gradient = self._loss(a * x + b, self.aims)
            slope = np.r_[(gradient * x).sum(shared).ravel(), gradient.sum(axis=1).ravel()]
            pull = precision * (v - prior)
            return float(losses.sum() + pull @ (v - prior) / 2) / self.n, (slope + pull) / self.n

        is_slope = np.arange(n_slopes + mean.size) < n_slopes
        prior = np.where(is_slope, SLOPE_PRIOR, 0.0)
        precision = np.where(is_slope, SLOPE_PRECISION, OFFSET_PRECISION)
        bounds = np.column_stack(
            [np.where(is_slope, LEAST_SLOPE, -np.inf), np.full(len(prior), np.inf)]
        )
        options = {"gtol": 2e-4, "ftol": 1e-7, "maxiter": 100}
        a, b = unpack(minimize(objective, prior, jac=True, bounds=bounds, options=options).x)
        slopes = np.broadcast_to(a / spread, mean.shape)
        return slopes, b - slopes * mean

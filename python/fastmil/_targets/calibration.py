"""Platt scaling: from scores to log odds."""

import numpy as np

from .._runtime.threads import workers
from .._runtime.types import Floats, Mask

# Weak priors, for scores of unit spread. They decide only where bags are very few.
SLOPE_PRIOR, SLOPE_PRECISION, OFFSET_PRECISION, LEAST_SLOPE = 1.5, 0.1, 0.1, 0.01
LEAST_SPREAD = 1e-3  # scores are fitted to ±1, so less than this is rounding
MAX_STEPS, LONGEST_STEP, SHORTEST_STEP = 30, 2.0, 0.02  # of Newton's method
LEAST_EXPONENT = -60  # exp is slow where float32 underflows


class Platt:
    """The log loss of scores for the held-out bags. Scores are models × bags × columns.

    `joint` columns are classes that compete in a softmax. They share a slope.
    """

    def __init__(self, member: Mask, weights: Floats, joint: bool) -> None:
        self.member = member.astype(np.float32)
        self.joint = joint
        n = len(member)
        self.weights = (weights / weights.mean(axis=0)).astype(np.float32)
        # Platt's aims stop short of 0 and 1, which keeps the slope finite on separable data.
        ones = member.sum(axis=0)
        if joint:
            doubt = 1 / (member @ ones + 2)[:, None]
            aims = np.where(member, 1 - doubt, doubt / (member.shape[1] - 1))
        else:
            aims = np.where(member, (ones + 1) / (ones + 2), 1 / (n - ones + 2))
        self.aims = aims.astype(np.float32)
        self.n_terms = n if joint else member.size

    def loss(self, log_odds: Floats) -> Floats:
        """The mean log loss of each model."""
        losses, _ = self._losses(np.asarray(log_odds, np.float32), self.member)
        return np.asarray(losses.sum(axis=(-2, -1), dtype=float) / self.n_terms)

    def _losses(self, z: Floats, aims: Floats) -> tuple[Floats, Floats]:
        """The weighted loss of each bag and column, and the probabilities."""
        if self.joint:
            z = z - z.max(axis=-1, keepdims=True)
            p = np.exp(np.maximum(z, LEAST_EXPONENT))
            total = p.sum(axis=-1, keepdims=True)
            return aims * self.weights * (np.log(total) - z), p / total
        small = np.exp(np.maximum(-np.abs(z), LEAST_EXPONENT))
        losses = np.maximum(z, 0) + np.log1p(small) - aims * z
        return losses * self.weights, np.where(z > 0, 1, small) / (1 + small)

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Slopes and offsets, each models × 1 × columns, that turn scores into log odds."""
        mean = scores.mean(axis=1, keepdims=True, dtype=float)
        x = (scores - mean).astype(np.float32)
        spread = np.sqrt(self._sum(x**2) / (x[0].size if self.joint else x.shape[1])) + LEAST_SPREAD
        x /= spread.astype(np.float32)
        slope = np.full(spread.shape, SLOPE_PRIOR)
        offset = np.zeros(mean.shape)
        value, by_slope, by_offset = self._newton(x, slope, offset)
        for _ in range(MAX_STEPS):
            if max(np.abs(by_slope).max(), np.abs(by_offset).max()) < SHORTEST_STEP:
                break
            workers().check()
            new_value, *new_steps = self._newton(x, slope + by_slope, offset + by_offset)
            better = new_value < value  # where it is not, half the step is tried
            slope, offset = slope + better * by_slope, offset + better * by_offset
            value = np.minimum(value, new_value)
            by_slope = np.where(better, new_steps[0], by_slope / 2)
            by_offset = np.where(better, new_steps[1], by_offset / 2)
        slopes = np.broadcast_to((slope + by_slope) / spread, mean.shape)
        return slopes, offset + by_offset - slopes * mean

    def _newton(self, x: Floats, slope: Floats, offset: Floats) -> tuple[Floats, Floats, Floats]:
        """The objective, and the steps. A softmax's offsets are treated as if they were apart."""
        log_odds = slope.astype(np.float32) * x + offset.astype(np.float32)
        losses, p = self._losses(log_odds, self.aims)
        slope_penalty = SLOPE_PRECISION * (slope - SLOPE_PRIOR) ** 2
        priors = slope_penalty + OFFSET_PRECISION * self._sum(offset**2)
        errors, curvature = (p - self.aims) * self.weights, p * self.weights
        if self.joint:
            x = x - np.sum(p * x, axis=-1, keepdims=True)
            apart = curvature * np.minimum(1, 2 * (1 - p))  # either bounds the true curvature
        else:
            apart = curvature = curvature * (1 - p)
        g_slope = self._sum(errors * x) + SLOPE_PRECISION * (slope - SLOPE_PRIOR)
        g_offset = errors.sum(axis=1, keepdims=True) + OFFSET_PRECISION * offset
        h_offset = apart.sum(axis=1, keepdims=True, dtype=float) + OFFSET_PRECISION
        curvature = curvature * x
        h_both = curvature.sum(axis=1, keepdims=True)
        h_slope = self._sum(curvature * x)
        h_slope = np.maximum(h_slope - self._sum(h_both**2 / h_offset), 0) + SLOPE_PRECISION
        by_slope = (self._sum(h_both * g_offset / h_offset) - g_slope) / h_slope
        by_slope = by_slope.clip(np.maximum(-LONGEST_STEP, LEAST_SLOPE - slope), LONGEST_STEP)
        by_offset = -(g_offset + h_both * by_slope) / h_offset
        return self._sum(losses) + priors / 2, by_slope, by_offset.clip(-LONGEST_STEP, LONGEST_STEP)

    def _sum(self, terms: Floats) -> Floats:
        """Over all that share a slope."""
        return np.asarray(terms.sum((1, 2) if self.joint else 1, float, keepdims=True))

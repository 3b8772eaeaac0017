"""Cox's partial likelihood, with Breslow's rule for tied times."""

import numpy as np

from .._runtime.types import Floats, Mask

SLOPE_PRECISION = 1.0  # a prior on the log hazard ratio for one deviation of the scores
NEWTON_STEPS, LONGEST_STEP, SHORTEST_STEP = 30, 1.0, 1e-3
LEAST_LOG_RISK = -100  # below the highest: sums of risks stay above zero


class RiskSets:
    """Who is still at risk at each event. Log risks and weights are models × bags."""

    def __init__(self, event: Mask, time: Floats) -> None:
        self.order = np.argsort(-time, kind="stable")  # so that those at risk are a prefix
        self.back = np.argsort(self.order)
        self.event, self.time = event[self.order], time[self.order]
        self.last_tied = np.searchsorted(-self.time, -self.time, "right") - 1
        self.first_tied = np.searchsorted(-self.time, -self.time, "left")

    def fit_of(self, log_risks: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The negative log likelihood, and its derivative: minus the martingale residuals."""
        z, risks, at_risk, deaths = self._terms(log_risks, weights)
        value = np.sum(deaths * (np.log(at_risk) - z), axis=-1)
        hazard = np.cumsum((deaths / at_risk)[..., ::-1], axis=-1)[..., ::-1]
        return value, (risks * hazard[..., self.first_tied] - deaths)[..., self.back]

    def baseline(self, log_risks: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The times of events, and the cumulative hazard at each for a log risk of 0."""
        _, _, at_risk, deaths = self._terms(log_risks, weights)
        times, places = np.unique(self.time[self.event], return_inverse=True)
        steps = np.bincount(places, (deaths / at_risk)[self.event])
        return times, np.cumsum(steps) * np.exp(-log_risks.max())

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        """The factor that fits each row of standardised scores best, by Newton's method."""
        slopes, ordered = np.zeros((len(x), 1)), x[:, self.order]
        for _ in range(NEWTON_STEPS):
            _, risks, at_risk, deaths = self._terms(slopes * x, weights)
            mean, square = (self._at_risk(risks * ordered**power) / at_risk for power in (1, 2))
            rise = np.sum(deaths * (ordered - mean), 1, keepdims=True) - SLOPE_PRECISION * slopes
            curvature = np.sum(deaths * (square - mean**2), 1, keepdims=True) + SLOPE_PRECISION
            step = np.clip(rise / curvature, -LONGEST_STEP, LONGEST_STEP)
            slopes += step
            if np.abs(step).max() < SHORTEST_STEP:
                break
        return slopes

    def _terms(self, log_risks: Floats, weights: Floats) -> tuple[Floats, ...]:
        """In order: log risks of at most 0, weighted risks, their sums, and weighted events."""
        z = log_risks[..., self.order].astype(float)
        weights = weights[..., self.order]
        z = np.maximum(z - z.max(axis=-1, keepdims=True), LEAST_LOG_RISK)
        risks = weights * np.exp(z)
        at_risk = self._at_risk(risks)
        return z, risks, np.where(at_risk > 0, at_risk, 1), weights * self.event

    def _at_risk(self, terms: Floats) -> Floats:
        return np.asarray(np.cumsum(terms, axis=-1)[..., self.last_tied])

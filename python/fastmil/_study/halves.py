"""Survival in the riskier half of the patients against the rest: curves, test and hazard ratio."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from .._bags.bags import Bags
from .._core import RiskSets
from .._passes.coding import Coding
from .._util.messages import ignoring
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask
from .baseline import with_splines
from .held_out import HeldOut, Metrics
from .intervals import TAIL, Interval
from .quantity_tasks import SurvivalTask

MAX_STEPS, SETTLED, NUDGE = 50, 1e-7, 1e-4  # of Newton's method, and of its finite differences
LARGEST = 10.0  # log hazard ratio: past it, the likelihood has no maximum
UNDEFINED = {"value": np.nan, "low": np.nan, "high": np.nan}


@dataclass(frozen=True)
class Halves:
    """A row for each patient."""

    event: Mask
    time: Floats
    riskier: Mask
    covariates: Floats | None
    blocks: Indices  # rows of one number are not independent
    variance_factor: float

    @classmethod
    def of(cls, rows: HeldOut, bags: Bags) -> "Halves | None":
        """A patient is riskier if their risk is on average above their models' thresholds.

        None if the thresholds are not known, or if the labels are no survival times.
        """
        if not isinstance(rows.target, SurvivalTask) or np.isnan(rows.predicted.threshold).any():
            return None
        first, patient = rows.units(np.zeros_like(rows.repeat))
        if rows.per_group is None:  # each bag is a patient, whatever group it is in
            first, patient = np.unique(
                rows.target.originals, return_index=True, return_inverse=True
            )[1:]
        above = np.bincount(patient, rows.predicted.scores[:, 0] - rows.predicted.threshold)
        target, covariates = rows.target[first], None
        if bags.covariates is not None:
            own = bags[target.places]
            covariates = with_splines(Coding.fit(own)(own.covariates, farthest=np.inf))
        # Bags of a group that differ in their labels, as biopsies do in time, are still alike.
        blocks = np.unique(rows.blocks[first], return_inverse=True)[1]
        return cls(target.event, target.time, above > 0, covariates, blocks, rows.variance_factor)

    def times_of(self, riskier: bool) -> Any:
        """Of one half, as SciPy takes them."""
        own = self.riskier == riskier
        return stats.CensoredData.right_censored(self.time[own], ~self.event[own])

    @property
    def log_rank(self) -> dict[str, float]:
        if self.riskier.all() or not self.riskier.any() or not self.event.any():
            return {"chi2": np.nan, "p": np.nan}
        with np.errstate(invalid="ignore"):
            test = stats.logrank(self.times_of(True), self.times_of(False))
        chi2 = float(test.statistic**2)
        if self._are_clustered:
            sums = self._residuals(self.riskier[:, None] * 1.0, np.zeros(1))[:, 0]
            with ignoring():  # all blocks may pull alike
                chi2 = float(np.fmin(chi2, stats.chi2.isf(stats.ttest_1samp(sums, 0).pvalue, 1)))
        chi2 /= self.variance_factor
        return {"chi2": chi2, "p": float(stats.chi2.sf(chi2, 1))}

    @property
    def hazard_ratios(self) -> Metrics:
        found = {"hazard_ratio": self._hazard_ratio(self.riskier[:, None] * 1.0)}
        if self.covariates is not None:
            columns = np.column_stack([self.riskier, self.covariates])
            found["adjusted_hazard_ratio"] = self._hazard_ratio(columns)
        return found

    def _hazard_ratio(self, columns: Floats) -> Interval:
        """Of the first column in Cox's model, with Wald's interval. Blocks get a sandwich.

        It is undefined if it grows without end, as when a half has no events, or if the other
        columns tell the halves apart.
        """
        columns = columns - columns.mean(axis=0)
        half, others = columns[:, 0], columns[:, 1:]
        if np.allclose(others @ np.linalg.lstsq(others, half, rcond=SETTLED)[0], half, atol=NUDGE):
            return dict(UNDEFINED)
        risk_sets, weights = RiskSets(self.event, self.time), np.ones((1, len(columns)))
        coef, step, least = np.zeros(columns.shape[1]), np.zeros(columns.shape[1]), np.inf
        for _ in range(MAX_STEPS):
            nudged = columns @ (coef + step) + NUDGE * np.r_[0 * weights, columns.T, -columns.T]
            losses, by_patient = risk_sets.loss(nudged, weights, workers())
            if not losses[0] <= least + SETTLED:  # the step was too long
                step /= 2
                continue
            coef, least, gradients = coef + step, losses[0], by_patient @ columns
            above, below = np.split(gradients[1:], 2)
            covariance = np.linalg.pinv((above - below) / (2 * NUDGE), SETTLED)
            step = -covariance @ gradients[0]
            if abs(step[0]) < SETTLED and abs(coef[0]) < LARGEST and covariance[0, 0] > 0:
                reach = self._reach(columns, coef, covariance[0])
                value, low, high = np.exp(coef[0] + np.array([0, -reach, reach])).tolist()
                return {"value": value, "low": low, "high": high}
        return dict(UNDEFINED)

    def _reach(self, columns: Floats, coef: Floats, covariances: Floats) -> float:
        """Return half the interval's width, given the first row of the inverse information."""
        squared = stats.norm.isf(TAIL) ** 2 * covariances[0]
        if self._are_clustered:
            pulls = self._residuals(columns, coef) @ covariances
            # A block that holds much of the data hides its own pull, as in the jackknife.
            pulls /= 1 - np.bincount(self.blocks) / len(self.blocks)
            squared = max(squared, stats.t.isf(TAIL, len(pulls) - 1) ** 2 * (pulls @ pulls))
        return float(np.sqrt(self.variance_factor * squared))

    @property
    def _are_clustered(self) -> bool:
        return bool(0 < self.blocks.max() < len(self.blocks) - 1)

    def _residuals(self, columns: Floats, coef: Floats) -> Floats:
        """Return each block's part in the gradient of Cox's likelihood (Lin and Wei, 1989)."""
        _, moment = np.unique(self.time, return_inverse=True)
        risks = np.exp(columns @ coef)[:, None]
        sums = np.zeros((moment.max() + 1, 1 + len(coef)))
        np.add.at(sums, moment, np.hstack([risks, risks * columns]))
        at_risk = np.cumsum(sums[::-1], axis=0)[::-1]
        means = at_risk[:, 1:] / at_risk[:, :1]
        hazards = np.bincount(moment, self.event)[:, None] / at_risk[:, :1]
        expected = (
            columns * hazards.cumsum(axis=0)[moment] - (means * hazards).cumsum(axis=0)[moment]
        )
        residuals = np.zeros((self.blocks.max() + 1, len(coef)))
        np.add.at(
            residuals,
            self.blocks,
            self.event[:, None] * (columns - means[moment]) - risks * expected,
        )
        return residuals

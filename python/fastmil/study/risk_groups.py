"""Survival in the riskier half of the patients against the rest: curves, test and hazard ratio."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .._core import RiskSets
from .._util.messages import ignoring
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask
from .baselines import with_splines
from .intervals import TAIL, Interval, Metrics, student
from .predictions import Predictions

MAX_STEPS, SETTLED, NUDGE = 50, 1e-7, 1e-4  # of Newton's method, and of its finite differences
LARGEST = 10.0  # log hazard ratio: past it, the likelihood has no maximum
UNDEFINED = {"value": np.nan, "low": np.nan, "high": np.nan}


@dataclass(frozen=True)
class RiskGroups:
    """A row for each patient."""

    event: Mask
    time: Floats
    riskier: Mask
    covariates: Floats | None
    blocks: Indices  # rows of one number are not independent
    variance_factor: float  # NaN if no variance can be told

    @classmethod
    def of(cls, table: Predictions) -> "RiskGroups | None":
        """Divide the patients by whether their risk is on average above their models' thresholds.

        Return None if the thresholds are not known, or if the labels are no survival times.
        """
        if table.event is None or np.isnan(table.threshold).any():
            return None
        first, patient = table.patients(0 * table.repeat)
        if table.per_group is None:  # each bag is a patient, whatever group it is in
            _, first, patient = np.unique(table.original, return_index=True, return_inverse=True)
        above = np.bincount(patient, table.scores[:, 0] - table.threshold)
        covariates = None if table.covariates is None else with_splines(table.covariates[first])
        # Bags of a group that differ in their labels, as biopsies do in time, are still alike.
        blocks = np.unique(table.blocks[first], return_inverse=True)[1]
        factor = np.nan if table.has_too_few_sites else table.variance_factor
        return cls(table.event[first], table.truth[first, 0], above > 0, covariates, blocks, factor)

    def curve(self, riskier: bool) -> dict[str, Array]:
        """Return one half's Kaplan–Meier curve, with Greenwood's band on the log-log scale."""
        half = self.riskier == riskier
        times, moment = np.unique(self.time[half], return_inverse=True)
        events, at_risk = (
            np.bincount(moment, self.event[half]),
            np.bincount(moment)[::-1].cumsum()[::-1],
        )
        share = np.cumprod(1 - events / at_risk)
        reach = stats.norm.isf(TAIL)
        if self._are_clustered:  # by Kish's design effect on the events beyond those expected
            excess = self.event[half] - np.cumsum(events / at_risk)[moment]
            sums, n = np.bincount(self.blocks[half], excess), len(np.unique(self.blocks[half]))
            effect = (sums @ sums) / (excess @ excess or 1) * n / max(n - 1, 1)
            reach = student(n) * np.sqrt(max(effect, 1))
        with np.errstate(divide="ignore", invalid="ignore"):  # there is no band at 0
            variance = self.variance_factor * np.cumsum(events / at_risk / (at_risk - events))
            spread = np.exp(np.where(share < 1, reach * np.sqrt(variance) / -np.log(share), 0))
        columns = {
            "time": times,
            "share": share,
            "low": share**spread,
            "high": share ** (1 / spread),
        }
        columns |= {"at risk": at_risk, "censored": np.bincount(moment, ~self.event[half])}
        start = 0, 1, 1, 1, half.sum(), 0
        return {name: np.r_[one, columns[name]] for name, one in zip(columns, start, strict=True)}

    @property
    def log_rank(self) -> dict[str, float]:
        if self.riskier.all() or not self.riskier.any() or not self.event.any():
            return {"chi2": np.nan, "p": np.nan}
        halves = (
            stats.CensoredData.right_censored(self.time[half], ~self.event[half])
            for half in (self.riskier, ~self.riskier)
        )
        with np.errstate(invalid="ignore"):
            chi2 = float(stats.logrank(*halves).statistic ** 2)
        if self._are_clustered:
            sums = self._residuals(self.riskier[:, None] * 1.0, np.zeros(1))[:, 0]
            with ignoring():  # all blocks may pull alike
                chi2 = float(np.fmin(chi2, stats.chi2.isf(stats.ttest_1samp(sums, 0).pvalue, 1)))
        chi2 /= self.variance_factor
        return {"chi2": chi2, "p": float(stats.chi2.sf(chi2, 1))}

    @property
    def hazard_ratios(self) -> Metrics:
        ratios = {"hazard_ratio": self._hazard_ratio(self.riskier[:, None] * 1.0)}
        if self.covariates is not None:
            columns = np.column_stack([self.riskier, self.covariates])
            ratios["adjusted_hazard_ratio"] = self._hazard_ratio(columns)
        return ratios

    def _hazard_ratio(self, columns: Floats) -> Interval:
        """Fit Cox's model, and return the first column's ratio with Wald's interval.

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

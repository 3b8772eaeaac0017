"""Times to an event, of which some are censored: the event had not come when watching ended."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import LEAST_SLOPE, LEAST_SPREAD, Loss, RiskSets
from .._passes.centres import MIN_PATIENTS
from .._util.records import Record
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask
from .target import Readout, Target

MAX_LOG_RISK = 100  # keeps exp finite


@dataclass(frozen=True)
class SurvivalReadout(Readout, tag="survival", version=2):
    times: Floats  # of the events, ascending
    hazard: Floats  # cumulative, for a risk of 0
    median: float  # of the training bags' held-out risks
    names: list[str] | None = None

    def decisions(self, columns: Floats) -> Floats:
        return columns[..., 0]

    def titles(self, pos_label: Any) -> list[str]:
        return ["high risk"]

    def anonymous(self, target: "Survival") -> Self:
        """Make the curve step once for every few patients' events, at their mean time."""
        pairs = np.column_stack([target.time, target.units])[target.event]
        times, counts = np.unique(np.unique(pairs, axis=0)[:, 0], return_counts=True)
        steps: list[tuple[float, float]] = []
        first = 0
        for last in range(len(times)):
            run = slice(first, last + 1)
            if counts[run].sum() >= MIN_PATIENTS or (last + 1 == len(times) and not steps):
                beyond_first = np.average(times[run] - times[first], weights=counts[run])
                steps.append((times[first] + beyond_first, self.hazard[last]))
                first = last + 1
        times, hazard = np.transpose(steps)
        return replace(self, times=times, hazard=hazard)

    def survival(self, risks: Floats, times: ArrayLike) -> Floats:
        """Return the probability of no event yet, as risks × times."""
        times = np.atleast_1d(np.asarray(times, float))
        if times.ndim != 1 or not (times >= 0).all():
            raise ValueError("times must be a list of numbers of at least 0.")
        hazard = np.r_[0, self.hazard][np.searchsorted(self.times, times, "right")]
        return np.asarray(np.exp(-np.outer(np.exp(np.minimum(risks, MAX_LOG_RISK)), hazard)))


@dataclass(frozen=True)
class SurvivalCurve(Record, tag="survival_curve"):
    """One bag's probability of no event yet, as a step function of the time."""

    risk: float
    readout: SurvivalReadout = field(repr=False)

    @property
    def x(self) -> Floats:
        return self.readout.times

    @property
    def y(self) -> Floats:
        return self(self.x)

    def __call__(self, times: ArrayLike) -> Floats:
        return self.readout.survival(np.array([self.risk]), times).reshape(np.shape(times))


@dataclass(frozen=True)
class Survival(Target):
    """`values` say how much sooner than expected each event came. Outputs are log risks.

    They are the martingale residuals of a model without features, standardised. Least squares on
    them is the first Newton step of Cox's model.
    """

    event: Mask
    time: Floats

    task = "survival"
    shrinking = 0.2
    fitting_loss = Loss.squared
    per_bag = (*Target.per_bag, "event", "time")

    @property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.event, self.time)

    @property
    def y(self) -> Array:
        return survival_array(self.event, self.time)

    @property
    def strata(self) -> Indices:
        return self.event.astype(np.int64)

    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        if self.event.sum() < 2:
            raise ValueError("Folds need two events or more, but y has one.")
        return self.strata, int(self.event.sum())

    def can_train_on(self, bags: Indices) -> bool:
        return bool(self.event[bags].any())

    def is_confounded(self, sites: Indices) -> bool:
        return len(np.unique(sites[self.event])) == 1

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        mean = scores.mean(axis=1)
        spread = scores.std(axis=1) + LEAST_SPREAD
        slopes = self.risk_sets.slopes((scores[..., 0] - mean) / spread, self._weights, workers())
        slopes = np.maximum(slopes[:, None], LEAST_SLOPE) / spread
        return slopes[:, None], -(slopes * mean)[:, None]

    def loss(self, outputs: Floats) -> Floats:
        """Return the likelihood of a guess over that of the outputs, for an average event."""
        n_events = max(1.0, float(self._weights @ self.event))
        return np.asarray(np.exp(-self._gain(outputs) / n_events))

    def evidence(self, outputs: Floats) -> float:
        return float(self._gain(outputs)) / self.repeats

    def score(self, outputs: Floats) -> float:
        (index,) = c_index(self.event, self.time, outputs[:, 0], self._weights[None])
        return 0.5 if np.isnan(index) else float(index)

    def readout(self, outputs: Floats) -> SurvivalReadout:
        """Return what a fitted model keeps of the labels, given its held-out log risks."""
        times, hazard = self.risk_sets.baseline(outputs[:, 0], self._weights)
        return SurvivalReadout(times, hazard, float(np.median(outputs)))

    @property
    def _weights(self) -> Floats:
        return np.asarray(self.weights[:, 0] / self.weights.mean())

    def _gain(self, outputs: Floats) -> Floats:
        """Return the gain in log likelihood over equal risks for all."""
        return self._log_likelihood(outputs) - self._log_likelihood(np.zeros(self.values.shape))

    def _log_likelihood(self, outputs: Floats) -> Floats:
        rows = outputs.reshape(-1, len(self))
        losses, _ = self.risk_sets.loss(rows, self._weights[None], workers())
        return -losses.reshape(outputs.shape[:-2])


def survival_array(event: Array, time: Array) -> Array:
    y = np.empty(len(time), [("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    return y


def c_index(event: Mask, time: Floats, risk: Floats, counts: Floats) -> Floats:
    """Return Harrell's index for each row of the bags' counts: see cpp/solvers/concordance.hpp."""
    ranks = (np.unique(values, return_inverse=True)[1] for values in (time, risk))
    return _core.concordance(event, next(ranks), next(ranks), counts, workers())


def read_survival(event: Mask, time: Floats, weights: Floats) -> Survival:
    """Make the target of the bags that have a weight."""
    used, n_given = np.flatnonzero(weights), len(weights)
    event, time, weights = event[used], time[used], weights[used]
    if not event.any():
        raise ValueError(
            "y has no events: every bag is censored. Are event and censoring mixed up?"
        )
    _, (gradient,) = RiskSets(event, time).loss(np.zeros((1, len(time))), weights[None], workers())
    residuals = -gradient[:, None] / weights[:, None]
    if residuals.std() < LEAST_SPREAD:
        raise ValueError("y is constant: no bag is known to outlast another.")
    return Survival(residuals / residuals.std(), weights[:, None], used, n_given, None, event, time)

"""Times to an event, of which some are censored: the event had not come when watching ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from .._core import LEAST_SLOPE, LEAST_SPREAD, Loss, RiskSets
from .._passes.centres import MIN_PATIENTS
from .._runtime.parameters import last_step
from .._runtime.records import Fields, Stored
from .._runtime.threads import workers
from .._runtime.types import Array, Floats, Indices, Mask
from . import metrics
from .base import Label, Predicted, Readout, Target
from .censoring import Censoring
from .metrics import AUC_AT

MOST_LOG_RISK = 100  # keeps exp finite
GRID_POINTS = 51


@dataclass(frozen=True)
class SurvivalReadout(Readout):
    _stored = Stored("survival", 2, "times hazard median names")

    times: Floats  # of the events, ascending
    hazard: Floats  # cumulative, for a risk of 0
    median: float  # of the training bags' held-out risks
    names: list[str] | None = None

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        return fields | {"median": 0.0}  # which was their mean

    @property
    def decision_shape(self) -> tuple[int, ...]:
        return ()

    def decisions(self, columns: Floats) -> Floats:
        return columns[..., 0]

    def titles(self, pos_label: Any) -> list[str]:
        return ["high risk"]

    def anonymous(self, held_out: Target) -> Self:
        """The curve steps once for every few patients' events, at their mean time."""
        target = cast(Survival, held_out)
        pairs = np.column_stack([target.time, target.units])[target.event]
        times, counts = np.unique(np.unique(pairs, axis=0)[:, 0], return_counts=True)
        steps: list[tuple[float, float]] = []
        first = 0
        for last in range(len(times)):
            own = slice(first, last + 1)
            if counts[own].sum() >= MIN_PATIENTS or (last + 1 == len(times) and not steps):
                beyond_first = np.average(times[own] - times[first], weights=counts[own])
                steps.append((times[first] + beyond_first, self.hazard[last]))
                first = last + 1
        times, hazard = np.transpose(steps)
        return replace(self, times=times, hazard=hazard)

    def survival(self, risks: Floats, times: ArrayLike) -> Floats:
        """Risks × times."""
        times = np.atleast_1d(np.asarray(times, float))
        if times.ndim != 1 or not (times >= 0).all():
            raise ValueError("times must be a list of numbers of at least 0.")
        hazard = np.r_[0, self.hazard][np.searchsorted(self.times, times, "right")]
        return np.asarray(np.exp(-np.outer(np.exp(np.minimum(risks, MOST_LOG_RISK)), hazard)))


@dataclass(frozen=True)
class SurvivalCurve:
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
    horizons: tuple[float, ...] = ()  # the times at which a study rates predictions, ascending

    task = "survival"
    two_sided = True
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
        """The likelihood of a guess over that of the outputs, for an average event."""
        n_events = max(1.0, float(self._weights @ self.event))
        return np.asarray(np.exp(-self._gain(outputs) / n_events))

    def evidence(self, outputs: Floats) -> float:
        return float(self._gain(outputs)) / self.repeats

    def score(self, outputs: Floats) -> float:
        (index,) = metrics.c_index(self.event, self.time, outputs[:, 0], self._weights[None])
        return 0.5 if np.isnan(index) else float(index)

    def readout_of(self, outputs: Floats, names: list[str] | None) -> SurvivalReadout:
        """From held-out log risks, which are no surer than those of new bags."""
        times, hazard = self.risk_sets.baseline(outputs[:, 0], self._weights)
        return SurvivalReadout(times, hazard, float(np.median(outputs)))

    def ask(self, model: Any, bags: Any) -> Predicted:
        """The risks. Our own models also know their curves, and the risk that halves a cohort."""
        inner = last_step(model)
        # Some of scikit-survival's models predict a time, and say so as this reads it.
        sign = 1 if getattr(inner, "_predict_risk_score", True) else -1
        risks = sign * np.asarray(model.predict(bags), float)[:, None]
        readout = getattr(inner, "_readout", None)
        if not isinstance(readout, SurvivalReadout):
            return Predicted(risks, risks, threshold=np.nan)
        curves = readout.survival(risks[:, 0], self.grid) if self.horizons else None
        return Predicted(risks, risks, threshold=readout.median, curves=curves)

    def rated_at(self, times: ArrayLike | None) -> Self:
        """With these `horizons`, or by default the quartiles of the events' times, rounded."""
        if times is None:
            quartiles = np.quantile(self.time[self.event], [0.25, 0.5, 0.75])
            moments = np.unique([float(f"{time:.2g}") for time in quartiles])
            return replace(self, horizons=tuple(moments[self._is_inside(moments)].tolist()))
        moments = np.unique(np.asarray(times, float))
        if (odd := moments[~self._is_inside(moments)]).size:
            raise ValueError(
                f"times= must lie from the first event, at {self.time[self.event].min():g}, to "
                f"before the end of the follow-up, at {self.time.max():g}. One is {odd[0]:g}."
            )
        return replace(self, horizons=tuple(moments.tolist()))

    def has_events_and_survivors_at(self, times: list[float]) -> bool:
        return bool(times and self._is_inside(np.array(times)).all())

    def _is_inside(self, times: Floats) -> Mask:
        return np.asarray((self.time[self.event].min() <= times) & (times < self.time.max()))

    @property
    def grid(self) -> Floats:
        """The times over which the Brier score is integrated."""
        return np.linspace(0, self.horizons[-1], GRID_POINTS)

    def influence(self, metric: str) -> Floats:
        """Every pair that is compared holds an event."""
        if metric.startswith(AUC_AT):
            time = float(metric.removeprefix(AUC_AT))
            return metrics.shares(
                np.column_stack([self.event & (self.time <= time), self.time > time])
            )
        return (metrics.shares(self.event[:, None]) + 1 / len(self)) / 2

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        risks = predicted.scores[:, 0]
        found = {"c_index": metrics.c_index(self.event, self.time, risks, counts)}
        for time in self.horizons:
            weighted = counts * self._censoring.weights(np.array([time])).T
            areas = metrics.of_rankings((self.time <= time)[:, None], risks[:, None], weighted)
            found[f"{AUC_AT}{time:g}"] = areas["auc"]
        if predicted.curves is not None:
            errors = self._censoring.integrated_errors(predicted.curves, self.grid)
            found["integrated_brier"] = metrics.mean(errors, counts)
        return found

    @cached_property
    def _censoring(self) -> Censoring:
        return Censoring(self.event, self.time)

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        yield Label("risk", np.arange(len(self)), self, predicted)

    def misses(self, predicted: Predicted) -> Floats:
        """An early event at a low risk, or none for long at a high one."""
        risks = predicted.scores[:, 0]
        return np.asarray(-self.values[:, 0] * (risks - risks.mean()))

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        """The truth is the time, and the prediction a risk."""
        return {
            "truth": self.time,
            "event": self.event.astype(int),
            "prediction": predicted.scores[:, 0],
        }

    @property
    def _weights(self) -> Floats:
        return np.asarray(self.weights[:, 0] / self.weights.mean())

    def _gain(self, outputs: Floats) -> Floats:
        """In log likelihood, over equal risks for all."""
        return self._log_likelihood(outputs) - self._log_likelihood(np.zeros(self.values.shape))

    def _log_likelihood(self, outputs: Floats) -> Floats:
        rows = outputs.reshape(-1, len(self))
        losses, _ = self.risk_sets.loss(rows, self._weights[None], workers())
        return -losses.reshape(outputs.shape[:-2])


def survival_array(event: Array, time: Array) -> Array:
    y = np.empty(len(time), [("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    return y


def read_survival(event: Mask, time: Floats, weights: Floats, used: Mask) -> Survival:
    """From one value a bag of each."""
    event = event[used]
    time = time[used]
    weights = weights[used]
    if not event.any():
        raise ValueError(
            "y has no events: every bag is censored. Are event and censoring mixed up?"
        )
    _, (gradient,) = RiskSets(event, time).loss(np.zeros((1, len(time))), weights[None], workers())
    residuals = -gradient / weights
    if residuals.std() < LEAST_SPREAD:
        raise ValueError("y is constant: no bag is known to outlast another.")
    values = residuals[:, None] / residuals.std()
    return Survival(values, weights[:, None], np.flatnonzero(used), len(used), None, event, time)

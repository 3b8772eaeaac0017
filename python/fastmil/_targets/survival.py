"""Times to an event, of which some are censored: the event had not come when watching ended."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core import Loss
from .._runtime.messages import name_bag, warn
from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from . import metrics
from .base import Predicted, Readout, Target
from .calibration import LEAST_SLOPE, LEAST_SPREAD
from .cox import LEAST_LOG_RISK, RiskSets


@dataclass(frozen=True)
class SurvivalReadout(Readout):
    _stored = Stored("survival", 1, "times hazard names")

    times: Floats  # of the events, ascending
    hazard: Floats  # cumulative, for a risk of 0
    names: list[str] | None = None

    @property
    def decision_shape(self) -> tuple[int, ...]:
        return ()

    def decisions(self, columns: Floats) -> Floats:
        return columns[..., 0]

    def titles(self, witness: Floats) -> list[str]:
        return ["high risk"]

    def survival(self, risks: Floats, times: Floats) -> Floats:
        hazard = np.r_[0, self.hazard][np.searchsorted(self.times, times, "right")]
        return np.asarray(np.exp(-np.outer(np.exp(np.minimum(risks, -LEAST_LOG_RISK)), hazard)))


@dataclass(frozen=True)
class Survival(Target):
    """`values` say how much sooner than expected each event came. Outputs are log risks.

    They are the martingale residuals of a model without features, standardised. Least squares on
    them is the first Newton step of Cox's model.
    """

    event: Mask
    time: Floats

    task = "survival"
    two_sided = True
    fitting_loss = Loss.squared
    per_bag = (*Target.per_bag, "event", "time")

    @cached_property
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

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        mean = scores.mean(axis=1)
        spread = scores.std(axis=1) + LEAST_SPREAD
        slopes = self.risk_sets.slopes((scores[..., 0] - mean) / spread, self._weights)
        slopes = np.maximum(slopes, LEAST_SLOPE) / spread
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
        return SurvivalReadout(*self.risk_sets.baseline(outputs[:, 0], self._weights))

    def ask(self, model: Any, bags: Any) -> Predicted:
        risks = np.asarray(model.predict(bags), float)[:, None]
        return Predicted(risks, risks)

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        return {"c_index": metrics.c_index(self.event, self.time, predicted.scores[:, 0], counts)}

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
        return -self.risk_sets.fit_of(outputs[..., 0], self._weights)[0]


def is_survival(y: Array) -> bool:
    """Whether it is an array of (event, time), as scikit-survival makes it."""
    kinds = [y.dtype[name].kind for name in y.dtype.names or ()]
    return len(kinds) == 2 and set(kinds) <= set("biuf") and not set(kinds).isdisjoint("bf")


def survival_array(event: Array, time: Array) -> Array:
    y = np.empty(len(time), [("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    return y


def read_survival(y: Array, weights: Floats, used: Mask, ids: Array | None) -> Survival:
    """From a y of one row a bag."""
    if not is_survival(y):
        raise ValueError(
            "For survival, y must be a structured array of whether the event came, and the time: "
            'np.rec.fromarrays([event, time], names="event,time"). fastmil.read makes one with '
            "time=."
        )
    first, second = y.dtype.names or ()
    if y.dtype[second].kind == "b" or first == "time":
        first, second = second, first
    if "censor" in first.casefold():
        warn(f"y's field {first!r} is taken to say who had the event, not who was censored.")
    event, time = y[first], y[second].astype(float)
    if (odd := np.flatnonzero((event != 0) & (event != 1))).size:
        raise ValueError(
            f"y's field {first!r} must be true or false, but is {event[odd[0]]} for "
            f"{name_bag(odd[0], ids)}."
        )
    if (odd := np.flatnonzero(~np.isfinite(time) | (time < 0))).size:
        raise ValueError(
            f"Times must be finite and not negative, but {name_bag(odd[0], ids)} has "
            f"{time[odd[0]]}."
        )
    event = event[used].astype(bool)
    time = time[used]
    weights = weights[used]
    if not event.any():
        raise ValueError(
            "y has no events: every bag is censored. Are event and censoring mixed up?"
        )
    residuals = -RiskSets(event, time).fit_of(np.zeros(len(time)), weights)[1] / weights
    if residuals.std() < LEAST_SPREAD:
        raise ValueError("y is constant: no bag is known to outlast another.")
    values = residuals[:, None] / residuals.std()
    return Survival(values, weights[:, None], np.flatnonzero(used), len(used), None, event, time)

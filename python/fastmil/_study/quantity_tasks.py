"""The tasks of a study of numbers, and of survival times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._targets.quantities import Numbers
from .._targets.survival_times import Survival, SurvivalReadout, c_index
from .._util.parameters import last_step
from .._util.types import Array, Floats, Mask
from . import metrics
from .censoring import Censoring
from .metrics import AUC_AT
from .tasks import Label, Predicted, Task, named_columns

GRID_POINTS = 51
UNSEEN_ERROR = 1.5  # times the largest: heavy tails hide such a one from most samples


class NumberTask(Numbers, Task):
    def answer(self, outputs: Floats) -> Predicted:
        return super().answer(outputs * self.spread + self.center)

    def ask(self, model: Any, bags: Any) -> Predicted:
        numbers = np.asarray(model.predict(bags), float).reshape(len(bags), -1)
        return Predicted(numbers, numbers)

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        """Each is a mean over the columns."""
        each = [
            _metrics(own.target.y, own.predicted.scores[:, 0], counts.take(own.bags, axis=1))
            for own in self.each_label(predicted, None)
        ]
        return {name: metrics.macro(own[name] for own in each) for name in each[0]}

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for column, known in enumerate(self.known.T):
            if (bags := np.flatnonzero(known)).size:
                own = self.columns(slice(column, column + 1))[bags]
                scores = predicted.scores[:, [column]]
                alone = Predicted(scores, scores).rows(bags)
                name = names[column] if names else column
                yield Label(name, bags, replace(own, numbers=own.numbers[:, 0]), alone)

    def with_unseen_error(self, metric: str, predicted: Predicted) -> float:
        if metric == "spearman":
            return 1.0
        power, errors = (
            1 if metric == "mae" else 2,
            predicted.scores - self.numbers.reshape(len(self), -1),
        )
        terms = np.abs(np.nan_to_num(errors)) ** power
        unseen = UNSEEN_ERROR**power * self.repeats * terms.max(axis=0)
        factor = 1 + float(np.mean(np.nan_to_num(metrics.ratio(unseen, terms.sum(axis=0)))))
        return factor**0.5 if metric == "rmse" else factor

    def misses(self, predicted: Predicted) -> Floats:
        standardised = (predicted.scores - self.center) / self.spread
        return np.asarray(np.max(np.abs(standardised - self.values) * self.known, axis=1))

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        if self.n_columns == 1:
            return {"truth": self.numbers.ravel(), "prediction": predicted.scores[:, 0]}
        return named_columns({"truth": self.numbers, "prediction": predicted.scores}, names)


def _metrics(truth: Floats, predicted: Floats, counts: Floats) -> dict[str, Floats]:
    return {
        "r2": metrics.r2(truth, predicted, counts),
        "rmse": metrics.mean((truth - predicted) ** 2, counts) ** 0.5,
        "mae": metrics.mean(np.abs(truth - predicted), counts),
        "spearman": metrics.spearman(truth, predicted, counts),
    }


@dataclass(frozen=True)
class SurvivalTask(Survival, Task):
    horizons: tuple[float, ...] = ()  # the times at which a study rates predictions, ascending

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
        found = {"c_index": c_index(self.event, self.time, risks, counts)}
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

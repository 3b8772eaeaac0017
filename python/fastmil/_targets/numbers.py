"""One or several numbers a bag."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._core import LEAST_SLOPE, LEAST_SPREAD, Loss
from .._passes.scaling import varies
from .._runtime.messages import name_bag
from .._runtime.numbers import is_numeric
from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from .._runtime.values import are_absent
from . import metrics
from .base import Label, Predicted, Readout, Target, named_columns, with_unknowns

MOST_STRATA = 8  # ranges of the first number, which folds keep in proportion
ROUNDING = 1e-9  # 0.9 / (1 - 0.9) is a hair above 9
FITTED = 3  # parameters that choosing and calibrating a blend are worth: see bench/claims.py
LEVELS = np.linspace(0, 1, 401)  # at which a model keeps the quantiles of its held-out errors


@dataclass(frozen=True)
class NumberReadout(Readout):
    _stored = Stored("numbers", 1, "center spread flat errors n_errors names")

    center: Floats
    spread: Floats
    flat: bool  # whether y was a vector
    errors: Floats  # LEVELS × columns, absolute
    n_errors: int
    names: list[str] | None

    @property
    def decision_shape(self) -> tuple[int, ...]:
        return () if self.flat else (len(self.center),)

    def decisions(self, columns: Floats) -> Floats:
        numbers = columns * self.spread + self.center
        return numbers[..., 0] if self.flat else numbers

    def titles(self, pos_label: Any) -> list[str]:
        return [f"high {name}" for name in self.names or ["value"] * len(self.center)]

    def covers(self, coverage: float) -> bool:
        return self._rank(coverage) <= self.n_errors

    def half_width(self, coverage: float) -> Floats:
        """The error that a new bag stays within at this rate, as in split conformal prediction."""
        if not self.covers(coverage):
            needed = math.ceil(coverage / (1 - coverage) - ROUNDING)
            raise ValueError(
                f"A coverage of {coverage} needs {needed} training bags, but the model had "
                f"{self.n_errors}."
            )
        level = (self._rank(coverage) - 1) / max(1, self.n_errors - 1)
        widths = np.array([np.interp(level, LEVELS, column) for column in self.errors.T])
        return np.asarray(widths[0] if self.flat else widths)

    def _rank(self, coverage: float) -> int:
        return math.ceil((self.n_errors + 1) * coverage - ROUNDING)


@dataclass(frozen=True)
class Numbers(Target):
    """`values` are the numbers, standardised. So are outputs; the loss is their squared error."""

    numbers: Floats  # as they were given: a vector, or bags × columns
    center: Floats
    spread: Floats

    task = "regression"
    two_sided = quantity = True
    fitting_loss = Loss.squared
    per_bag = (*Target.per_bag, "numbers")

    @property
    def y(self) -> Array:
        return self.numbers

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.numbers.reshape(len(self), -1))

    @property
    def zero(self) -> Floats:
        return -self.center / self.spread

    def columns(self, some: slice) -> Self:
        own = replace(super().columns(some), center=self.center[some], spread=self.spread[some])
        return replace(own, numbers=self.numbers.reshape(len(self), -1)[:, some])

    @property
    def strata(self) -> Indices:
        return _ranges(self.values[:, 0], MOST_STRATA)

    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        return _ranges(self.values[:, 0], min(MOST_STRATA, max(1, len(self) // n_folds))), len(self)

    def is_confounded(self, sites: Indices) -> bool:
        return any(np.ptp(self.values[sites != site]) == 0 for site in np.unique(sites)[:2])

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Least squares. Scores that fall as the numbers rise do so by chance, and get no say."""
        mean, level = self._mean(scores), self._mean(self.values)
        variance = self._mean((scores - mean) ** 2) + LEAST_SPREAD**2
        slopes = np.maximum(self._mean((scores - mean) * self.values) / variance, LEAST_SLOPE)
        return slopes, level - slopes * mean

    def loss(self, outputs: Floats) -> Floats:
        return np.asarray(self._mean((outputs - self.values) ** 2).mean(axis=(-2, -1)))

    def evidence(self, outputs: Floats) -> float:
        """For errors that are normal."""
        blind = float(self.loss(self.uninformed)) + LEAST_SPREAD**2
        own = float(self.loss(outputs)) + LEAST_SPREAD**2
        return int(self.known.sum()) / self.repeats / 2 * math.log(blind / own)

    def score(self, outputs: Floats) -> float:
        return 1 - float(self.loss(outputs)) / (float(self.loss(self.uninformed)) or 1)

    def readout_of(self, outputs: Floats, names: list[str] | None) -> NumberReadout:
        errors = np.where(self.known, np.abs(outputs - self.values) * self.spread, np.nan)
        count = min(len(np.unique(self.originals[known])) for known in self.known.T)
        # These errors chose the model, and so are too small, as in Akaike's final prediction error.
        n = min(count, metrics.effective_count(outputs[:, 0] - self.values[:, 0], self.blocks))
        widening = np.sqrt((n + FITTED) / max(n - FITTED, 1))
        quantiles = widening * np.nanquantile(errors, LEVELS, axis=0)
        return NumberReadout(
            self.center, self.spread, self.numbers.ndim == 1, quantiles, count, names
        )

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

    def misses(self, predicted: Predicted) -> Floats:
        standardised = (predicted.scores - self.center) / self.spread
        return np.asarray(np.max(np.abs(standardised - self.values) * self.known, axis=1))

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        if self.n_columns == 1:
            return {"truth": self.numbers.ravel(), "prediction": predicted.scores[:, 0]}
        return named_columns({"truth": self.numbers, "prediction": predicted.scores}, names)

    def _mean(self, table: Floats) -> Floats:
        """Over the bags, which are the last axis but one."""
        shares = self.weights / self.weights.sum(axis=0)
        return np.asarray(np.sum(table * shares, axis=-2, keepdims=True))


def _metrics(truth: Floats, predicted: Floats, counts: Floats) -> dict[str, Floats]:
    return {
        "r2": metrics.r2(truth, predicted, counts),
        "rmse": metrics.mean((truth - predicted) ** 2, counts) ** 0.5,
        "mae": metrics.mean(np.abs(truth - predicted), counts),
        "spearman": metrics.spearman(truth, predicted, counts),
    }


def _ranges(values: Floats, count: int) -> Indices:
    """Each value's place among so many ranges that hold equally many."""
    return np.argsort(np.argsort(values, kind="stable")) * count // len(values)


def _as_numbers(y: Array, ids: Array | None) -> Floats:
    numbers = np.empty(y.shape)
    try:
        if y.dtype == object:
            numbers[:] = np.where(are_absent(y.ravel()).reshape(y.shape), np.nan, y)
        else:
            numbers[:] = y
    except (TypeError, ValueError):
        bag, cell = next(
            (b, c) for b, row in enumerate(y) for c in np.ravel(row).tolist() if not is_numeric(c)
        )
        raise ValueError(
            f"Regression needs numbers, but {name_bag(bag, ids)} has {cell!r}."
        ) from None
    partly_known = y.ndim == 2 and y.shape[1] > 1
    if (odd := np.argwhere(np.isinf(numbers) if partly_known else ~np.isfinite(numbers))).size:
        raise ValueError(
            f"y is {numbers[tuple(odd[0])]} for {name_bag(odd[0, 0], ids)}. Leave that bag out."
        )
    return numbers


def read_numbers(y: Array, weights: Floats, used: Mask, ids: Array | None) -> Numbers:
    """From a y of one row a bag."""
    numbers = _as_numbers(y, ids)
    given = numbers[used].reshape(used.sum(), -1)
    table, table_weights = with_unknowns(given, weights[used, None])
    constant = np.flatnonzero(
        ~varies(np.nanmin(given, axis=0), np.nanmax(given, axis=0), given.dtype)
    )
    if constant.size:
        which = "y" if y.ndim == 1 else f"Column {constant[0]} of y"
        raise ValueError(f"{which} is constant: it is {table[0, constant[0]]:g} for every bag.")
    center, spread = np.nanmean(given, axis=0), np.nanstd(given, axis=0)
    return Numbers(
        values=(table - center) / spread,
        weights=table_weights,
        places=np.flatnonzero(used),
        n_given=len(used),
        witness=None,
        numbers=numbers[used],
        center=center,
        spread=spread,
    )

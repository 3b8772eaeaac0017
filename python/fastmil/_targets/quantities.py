"""One or several numbers a bag."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core import LEAST_SLOPE, LEAST_SPREAD, Loss
from .._passes.features import varies
from .._util.messages import name_bag
from .._util.numbers import is_numeric
from .._util.types import Array, Floats, Indices, Mask
from .._util.values import are_absent
from .grouping import effective_count
from .target import Readout, Target, with_unknowns

MAX_STRATA = 8  # ranges of the first number, which folds keep in proportion
FEW_BLOCKS, MIN_BLOCK = 10, 8  # groups or sites, and bags in each on average: see `_few_blocks`
ROUNDING = 1e-9  # 0.9 / (1 - 0.9) is a hair above 9
FITTED = 3  # parameters that choosing and calibrating a blend are worth: see bench/claims.py
LEVELS = np.linspace(0, 1, 401)  # at which a model keeps the quantiles of its held-out errors


@dataclass(frozen=True)
class NumberReadout(Readout, tag="numbers"):
    center: Floats
    spread: Floats
    flat: bool  # whether y was a vector
    errors: Floats  # LEVELS × columns, absolute
    n_errors: int
    names: list[str] | None

    def decisions(self, columns: Floats) -> Floats:
        numbers = columns * self.spread + self.center
        return numbers[..., 0] if self.flat else numbers

    def titles(self, pos_label: Any) -> list[str]:
        return [f"high {name}" for name in self.names or ["value"] * len(self.center)]

    def covers(self, coverage: float) -> bool:
        return self._rank(coverage) <= self.n_errors

    def half_width(self, coverage: float) -> Floats:
        """Return the error that new bags stay within at this rate, as in conformal prediction."""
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
    quantity = True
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
        chosen = replace(super().columns(some), center=self.center[some], spread=self.spread[some])
        return replace(chosen, numbers=self.numbers.reshape(len(self), -1)[:, some])

    @property
    def strata(self) -> Indices:
        return _ranges(self.values[:, 0], MAX_STRATA)

    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        return _ranges(self.values[:, 0], min(MAX_STRATA, max(1, len(self) // n_folds))), len(self)

    def is_confounded(self, sites: Indices) -> bool:
        return any(np.ptp(self.values[sites != site]) == 0 for site in np.unique(sites)[:2])

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Fit by least squares. Scores that fall as the numbers rise get no say."""
        mean, level = self._mean(scores), self._mean(self.values)
        centred = self.comparable(scores - mean)
        variance = self._mean(centred**2) + LEAST_SPREAD**2
        slopes = np.maximum(self._mean(centred * self.values) / variance, LEAST_SLOPE)
        # A model of all groups lies at their level, wherever a held-out group's scores do.
        return slopes, level - slopes * (mean if self._few_blocks is None else level)

    def comparable(self, errors: Floats) -> Floats:
        if (members := self._few_blocks) is None:
            return errors
        weighted = members @ (errors * self.weights)
        return np.asarray(errors - members.T @ (weighted / (members @ self.weights)))

    @cached_property
    def _few_blocks(self) -> Floats | None:
        """Blocks × bags of 0 and 1, if the bags are of a few large groups or sites.

        So few cannot show whether a model finds a new group's level, and their luck with that would
        drown all else. Held-out scores are then rated within each, if the numbers vary there.
        """
        blocks = np.unique(self.blocks)
        if not 1 < len(blocks) <= min(FEW_BLOCKS, len(self) // MIN_BLOCK):
            return None
        members = blocks[:, None] == self.blocks
        spans = np.array([np.ptp(self.values[bags], axis=0) for bags in members])
        return members * 1.0 if spans.any(axis=0).all() else None

    def loss(self, outputs: Floats) -> Floats:
        return np.asarray(
            self._mean(self.comparable(outputs - self.values) ** 2).mean(axis=(-2, -1))
        )

    def evidence(self, outputs: Floats) -> float:
        """Take the errors to be normally distributed."""
        blind = float(self.loss(self.uninformed)) + LEAST_SPREAD**2
        informed = float(self.loss(outputs)) + LEAST_SPREAD**2
        return int(self.known.sum()) / self.repeats / 2 * math.log(blind / informed)

    def score(self, outputs: Floats) -> float:
        return 1 - float(self.loss(outputs)) / (float(self.loss(self.uninformed)) or 1)

    def readout(self, outputs: Floats) -> NumberReadout:
        """Return what a fitted model keeps of the labels, given its held-out outputs."""
        errors = np.where(self.known, np.abs(outputs - self.values) * self.spread, np.nan)
        count = min(len(np.unique(self.originals[known])) for known in self.known.T)
        # These errors chose the model, and so are too small, as in Akaike's final prediction error.
        n = min(count, effective_count(outputs[:, 0] - self.values[:, 0], self.blocks))
        widening = np.sqrt((n + FITTED) / max(n - FITTED, 1))
        quantiles = widening * np.nanquantile(errors, LEVELS, axis=0)
        flat = self.numbers.ndim == 1
        return NumberReadout(self.center, self.spread, flat, quantiles, count, self.names)

    def _mean(self, table: Floats) -> Floats:
        """Average over the bags, which are the last axis but one."""
        shares = self.weights / self.weights.sum(axis=0)
        return np.asarray(np.sum(table * shares, axis=-2, keepdims=True))


def _ranges(values: Floats, count: int) -> Indices:
    """Return each value's place among so many ranges that hold equally many."""
    return np.argsort(np.argsort(values, kind="stable")) * count // len(values)


def _as_numbers(y: Array, ids: Array | None) -> Floats:
    if y.dtype == object:
        y = np.where(are_absent(y.ravel()).reshape(y.shape), np.nan, y)
    for place, cell in np.ndenumerate(y.astype(object)) if y.dtype.kind in "OUS" else ():
        if not is_numeric(cell):
            raise ValueError(
                f"Regression needs numbers, but {name_bag(place[0], ids)} has {cell!r}."
            )
    numbers = y.astype(float)
    partly_known = y.ndim == 2 and y.shape[1] > 1
    if (odd := np.argwhere(np.isinf(numbers) if partly_known else ~np.isfinite(numbers))).size:
        raise ValueError(
            f"y is {numbers[tuple(odd[0])]} for {name_bag(odd[0, 0], ids)}. Leave that bag out."
        )
    return numbers


def read_numbers(y: Array, weights: Floats, ids: Array | None) -> Numbers:
    """Make the target of the bags that have a weight, from a y of one row a bag."""
    used = np.flatnonzero(weights)
    numbers = _as_numbers(y, ids)[used]
    given = numbers.reshape(len(used), -1)
    table, weights = with_unknowns(given, weights[used, None])
    varying = varies(np.nanmin(given, axis=0), np.nanmax(given, axis=0), given.dtype)
    if (constant := np.flatnonzero(~varying)).size:
        which = "y" if y.ndim == 1 else f"Column {constant[0]} of y"
        raise ValueError(f"{which} is constant: it is {table[0, constant[0]]:g} for every bag.")
    center, spread = np.nanmean(given, axis=0), np.nanstd(given, axis=0)
    return Numbers((table - center) / spread, weights, used, len(y), None, numbers, center, spread)

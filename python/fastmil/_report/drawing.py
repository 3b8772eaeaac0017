"""The two kinds of chart, each with its numbers as a table and its layout for an SVG template."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._passes.sampling import evenly_spaced
from .._study.intervals import Interval
from .._util.types import Floats
from .tables import Row

MAX_POINTS, MAX_DOTS = 400, 2000  # that are drawn of one series
MIN_STEPS, MAX_STEPS = 3, 6  # between the ticks of an axis
MARGIN = 0.04  # of the range of some values, on each side


class Axis(NamedTuple):
    label: str
    low: float = 0
    high: float = 1

    @classmethod
    def around(cls, label: str, values: Any) -> "Axis":
        low, high = np.nanmin(values), np.nanmax(values)
        margin = MARGIN * ((high - low) or 1)
        return cls(label, float(low - margin), float(high + margin))

    def place(self, values: Any) -> Floats:
        """From 0 to 100."""
        return np.asarray(np.interp(values, (self.low, self.high), (0, 100)).round(1))

    @property
    def ticks(self) -> Floats:
        """Round values."""
        span = self.high - self.low
        unit = 10 ** math.floor(math.log10(span / MIN_STEPS))
        steps = [unit * factor for factor in (1, 2, 5, 10)]
        step = next(step for step in steps if span / step <= MAX_STEPS)
        first, last = math.ceil(self.low / step), math.floor(self.high / step + 1e-9)
        return np.asarray(step * np.arange(first, last + 1), float)


class Series(NamedTuple):
    label: str
    x: Floats
    y: Floats
    style: str = "line"  # or "steps", "dots", "both", "guide"
    band: tuple[Floats, Floats] | None = None  # below and above y
    at_risk: Floats | None = None  # how many patients are left at each x


@dataclass(frozen=True)
class Chart:
    """Lines and dots on two axes."""

    title: str
    x: Axis
    y: Axis
    series: list[Series]
    note: str = ""

    template = "chart.svg"

    def points(self, series: Series, y: Floats) -> list[list[float]]:
        """From 0 to 100, with y downwards."""
        most = MAX_DOTS if series.style == "dots" else MAX_POINTS
        points = np.column_stack([self.x.place(series.x), self.y.place(y)])
        points = np.round(points * [1, -1] + [0, 100], 1)[evenly_spaced(len(y), most)]
        if series.style == "steps":  # level up to each x, and then straight to its y
            corners = np.repeat(points, 2, axis=0)
            points = np.column_stack([corners[1:, 0], corners[:-1, 1]])
        return list(points.tolist())

    def at_risk(self, series: Series) -> list[int]:
        """At each tick."""
        counts = np.r_[series.at_risk, 0]
        return list(counts[np.searchsorted(series.x, self.x.ticks)].tolist())

    def table(self) -> list[Row]:
        rows: list[Row] = []
        for own in self.series:
            columns = {self.x.label: own.x, self.y.label: own.y}
            if own.band and own.at_risk is not None:
                columns |= {"low": own.band[0], "high": own.band[1], "at risk": own.at_risk}
            if own.style != "guide":
                rows = rows or [["series", *columns]]
                cells = zip(*(column.tolist() for column in columns.values()), strict=True)
                rows += [[own.label, *row] for row in cells]
        return rows


class Entry(NamedTuple):
    label: str
    interval: Interval
    tests: dict[str, float]  # p-values and the like, by their names


@dataclass(frozen=True)
class Forest:
    """Values with their intervals, one below the other."""

    title: str
    measure: str
    entries: list[Entry]
    null: float  # the value that stands for no effect

    template = "forest.svg"

    @property
    def x(self) -> Axis:
        ends = [end for own in self.entries for end in own.interval.values() if np.isfinite(end)]
        return Axis.around(self.measure, [self.null, *ends])

    def table(self) -> list[Row]:
        header = ["label", self.measure, "low", "high", *self.entries[0].tests]
        rows = [[own.label, *own.interval.values(), *own.tests.values()] for own in self.entries]
        return [header, *rows]

"""The one read that a search begins with: exact statistics, and a *sketch* of every instance.

A sketch is the instance's place along the main axes of the covariance, in a byte each, and its
*oddness*, which counts all directions. It uses no label. See cpp/passes/sketch.hpp.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import join
from .._bags.store import Part, cut_into_parts, locate, offsets_of, ranges, spilled
from .._util.constants import CONSTANTS
from .._util.memory import allowance
from .._util.threads import workers
from .._util.types import Array, Floats, Indices
from .distances import VALUES_AT_ONCE
from .features import Features, Scaling, block_of
from .sampling import sample_evenly
from .statistics import Statistics
from .summaries import Pooled
from .whitening import Whitening

SAMPLE = 4096  # instances behind the covariance
WORK, MIN_AXES, PANEL = 1 << 36, 64, 16  # there are as many axes as so many multiply-adds allow
FEATURE_UNITS, AXIS_UNITS, ZERO = 16, 8, 128  # a deviation in bytes, and the byte that stands for 0
MAX_WIDTH = 1 << 17  # features, whose products still add up in 32 bits
LIMIT_SHARE = 1 / 4  # of the memory limit. A larger sketch goes to a file


def affordable_width(bags: Bags) -> int:
    """Return how many axes or landmarks each instance of the bags may meet."""
    affordable = WORK // (int(bags.sizes.sum()) * bags.n_features) // (2 * PANEL) * 2 * PANEL
    return int(min(max(affordable, MIN_AXES), CONSTANTS.landmarks))


def as_floats(rows: Array) -> Floats:
    """Return a sketch's bytes as their places, in `AXIS_UNITS`. Floats stay as they are."""
    return np.subtract(rows, ZERO, dtype=np.float32) if rows.dtype == np.uint8 else rows


@dataclass(frozen=True)
class Axes:
    """The covariance of some dense bags' instances, from a sample, at a "bounded" scale."""

    scaling: Scaling
    whitening: Whitening

    @classmethod
    def fit(cls, bags: Bags, rng: np.random.Generator) -> "Axes":
        sample = Features.of_rows(bags._take(sample_evenly(bags.sizes, SAMPLE, rng))).bags
        scaling = Statistics.of(sample).scaled("bounded").scaling
        # A feature that is constant in the sample may still mark rare instances.
        unseen = scaling.scale == 0
        scaling.scale[unseen] = 1 if unseen.all() else np.median(scaling.scale[~unseen])
        rows = Features(sample, scaling).take(np.arange(sample.sizes[0]), np.float32)
        return cls(scaling, Whitening.fit(rows, affordable_width(bags), rng))

    @property
    def whitened(self) -> Floats:
        """The axes, each divided by the deviation along it."""
        return np.asarray(self.whitening.axes / np.sqrt(self.whitening.variances)[:, None])

    def of_part(self, pooled: Pooled, part: Part) -> tuple[Floats, Array, Floats]:
        """Return the part's statistics, its instances' bytes and their oddness."""
        whitening, d = self.whitening, len(self.scaling.scale)
        unit = FEATURE_UNITS * np.sqrt(d)  # the scaled features have a total variance of 1
        padding = -len(whitening.axes) % PANEL
        axes = np.pad(self.whitened * (AXIS_UNITS / unit), ((0, padding), (0, 0)))
        # So that the oddness is a multiple of the squared Mahalanobis distance from the centre.
        weights = (whitening.rest - whitening.variances) * (unit / AXIS_UNITS) ** 2
        block = block_of(part, Scaling(self.scaling.center, self.scaling.scale * unit))
        moments, places, oddness = block.sketch(axes, np.pad(weights, (0, padding)), workers())
        return pooled.from_moments(block, part, moments), places[:, : len(whitening.axes)], oddness


class Sketch:
    """Of some bags. `pooled` has each bag's statistics."""

    def __init__(self, bags: Bags, pooled: Pooled, rng: np.random.Generator) -> None:
        self.axes, self.sizes = Axes.fit(bags, rng), bags.sizes
        offsets, room = offsets_of(bags.sizes), int(LIMIT_SHARE * allowance(bags._in_memory))
        self._bytes = spilled((offsets[-1], len(self.axes.whitening.axes)), np.uint8, room)
        self._oddness = spilled((offsets[-1],), np.float32, room // 4)
        self._starts = offsets[:-1]
        tables, done = [], 0
        for table, places, oddness in bags._map(partial(self.axes.of_part, pooled)):
            some = slice(done, done := done + len(oddness))
            self._bytes[some], self._oddness[some] = places, oddness
            tables.append(table)
        self.pooled = join(tables)

    def __getitem__(self, bags: Indices | slice) -> "Sketch":
        """Return the sketch of some bags. The axes stay those of all."""
        some = copy.copy(self)
        some.sizes, some._starts, some.pooled = (
            self.sizes[bags],
            self._starts[bags],
            self.pooled[bags],
        )
        return some

    def bytes(self, instances: Indices | None = None) -> Array:
        """Return the instances' whitened places along the axes: see `as_floats`."""
        return self._bytes.take(self._rows(instances), axis=0)

    def oddness(self, instances: Indices | None = None) -> Floats:
        return self._oddness[self._rows(instances)].astype(float)

    def _rows(self, instances: Indices | None) -> Indices:
        if instances is None:
            return ranges(self._starts, self.sizes)
        bags, rows = locate(self.sizes, instances)
        return np.asarray(self._starts[bags] + rows)

    def runs(self) -> Iterator[tuple[slice, slice]]:
        """Yield the bags and the instances of runs whose floats stay in cache."""
        yield from cut_into_parts(self.sizes * self._bytes.shape[1], self.sizes, VALUES_AT_ONCE)

"""Ways to sum a bag up as one row of numbers. Each is a summary, and what is made of it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ... import _core
from ..._bags import Bags
from ..._passes.centres import MIN_PATIENTS
from ..._passes.covariates import Coding
from ..._passes.effects import Tally
from ..._passes.kernel import Kernel
from ..._passes.plan import MeanKernel, Nearest, Plan, Pooled, Summary, Top, Unplanned
from ..._passes.pooling import Statistic, pool
from ..._passes.scaling import Scaling, varies
from ..._runtime.records import Fields, Record, Stored
from ..._runtime.threads import workers
from ..._runtime.types import Floats, Matrix
from ..._stores.convert import to_dense
from .expansions import Centres, Waves

KNOTS = 16  # that stand for a column when values are ranked
CLIPPED = 3.0  # deviations
FAR = 1e15  # in scaled units: float32 can still add up the squares


class RowSpace(Record):
    """A space that declares no summary computes its rows in `__call__`, with a pass of its own."""

    @property
    def summary(self) -> Summary:
        return Unplanned(self)

    def rows(self, values: Matrix, bags: Bags, /) -> Matrix:
        """Bags × numbers in float32 from their summaries, and centred unless they are sparse."""
        return values

    def add_effects(self, tally: Tally, values: Matrix, gradient: Floats, /) -> None:
        """Pass a gradient by the rows on to the tally, as one by the summary."""
        raise NotImplementedError

    def __call__(self, bags: Bags) -> Matrix:
        return self.rows(Plan([self.summary])(bags)[0], bags)


@dataclass(frozen=True)
class PooledSpace(RowSpace):
    """Scaled statistics of each feature. If there are knots, a value is its rank among them."""

    _stored = Stored("pooled_space", 2, "statistics knots scaling limit")

    statistics: list[Statistic]
    knots: Floats
    scaling: Scaling
    limit: float  # on the size of a scaled value

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        return fields | {"limit": FAR}

    @classmethod
    def fit(cls, sample: Floats, statistics: list[Statistic], scaling: str) -> "PooledSpace":
        """From pooled rows. `scaling` is "std", "clipped", "rank" or "none"."""
        knots, values = sample[:0].copy(), sample
        if scaling == "rank":
            knots = _knots(sample)
            ones = np.ones(knots.shape[1])
            values = _core.scale_rows(knots, knots, 0 * ones, ones, FAR, workers()).astype(float)
        low = values.min(axis=0).astype(float)
        high = values.max(axis=0).astype(float)
        if scaling in ("std", "clipped"):
            spread = values.std(axis=0)
        else:
            spread = np.full(len(low), np.max(high - low))
        scale = np.divide(1, spread, out=np.zeros_like(low), where=varies(low, high, low.dtype))
        return cls(
            statistics,
            knots,
            Scaling(values.mean(axis=0), scale),
            CLIPPED if scaling == "clipped" else FAR,
        )

    @property
    def summary(self) -> Summary:
        return Pooled(self.statistics)

    def rows(self, pooled: Floats, bags: Bags) -> Floats:
        center, scale = self.scaling.center, self.scaling.scale
        return _core.scale_rows(pooled, self.knots, center, scale, self.limit, workers())

    def add_effects(self, tally: Tally, pooled: Floats, gradient: Floats) -> None:
        rows, kept = self.rows(pooled, tally.bags), self.scaling.scale > 0
        slopes = self.scaling.scale[kept] * (np.abs(rows) < self.limit)
        if len(self.knots):  # a rank rises by 2 at each knot, which is smoothed over three
            knots, center = self.knots[:, kept], self.scaling.center[kept]
            passed = np.rint(rows / self.scaling.scale[kept] + center).astype(int) // 2
            low, high = (np.clip(passed + step, 0, len(knots) - 1) for step in (-2, 1))
            spans = np.take_along_axis(knots, high, 0) - np.take_along_axis(knots, low, 0)
            slopes *= 2 * (high - low) / np.where(spans > 0, spans, np.inf)
        by_entry, parts = np.zeros((2, len(gradient), *pooled.shape), np.float32)
        by_entry[..., kept], parts[..., kept] = gradient * slopes, gradient * rows
        tally.add_pooled(self.statistics, by_entry, parts)


def _knots(sample: Floats) -> Floats:
    """Return values that divide each column evenly. Each is a mean, and so no one bag's value."""
    ordered, width = np.sort(sample, axis=0), min(MIN_PATIENTS, len(sample) // 2)
    firsts = np.linspace(0, len(sample) - width, min(KNOTS, len(sample) // width)).astype(int)
    runs = ordered[firsts[:, None] + np.arange(width)]
    return np.asarray(runs[:, 0] + (runs - runs[:, :1]).mean(axis=1))  # equal values stay exact


def _narrow(values: Floats) -> Floats:
    return np.asarray(values.clip(-FAR, FAR), np.float32)


@dataclass(frozen=True)
class LandmarkSpace(RowSpace):
    """A bag beside some instances, the landmarks, which are the kernel's points.

    For the `statistic` "nearest", that is its distance from each. For "mean" and "sum", it is that
    of the instances' kernel values, whitened so that rows' products are those of the set kernel.
    """

    _stored = Stored("landmark_space", 1, "statistic scaling kernel whitening center")

    statistic: str
    scaling: Scaling
    kernel: Kernel
    whitening: Floats | None
    center: Floats

    @property
    def summary(self) -> Summary:
        return (Nearest if self.whitening is None else MeanKernel)(self.scaling, self.kernel)

    def rows(self, values: Floats, bags: Bags) -> Floats:
        if self.whitening is None:
            return _narrow(np.sqrt(values) - self.center)
        totals = values * bags._totals[:, None] if self.statistic == "sum" else values
        return _narrow(totals @ self.whitening.T - self.center)

    def add_effects(self, tally: Tally, values: Floats, gradient: Floats) -> None:
        if self.whitening is None:  # the root is steep near 0, where a bag holds the landmark
            roots = np.maximum(np.sqrt(values), self.center / 2)
            by_value = gradient / (2 * np.where(roots > 0, roots, np.inf))
            tally.add_nearest(self.scaling, self.kernel, by_value)
        else:
            totals = tally.bags._totals[:, None] if self.statistic == "sum" else 1
            tally.add_mean_kernel(self.scaling, self.kernel, gradient @ self.whitening * totals)


@dataclass(frozen=True)
class ConceptSpace(RowSpace):
    """How far a bag's instances reach along each of some directions."""

    _stored = Stored("concept_space", 1, "scaling directions center")

    scaling: Scaling
    directions: Floats
    center: Floats

    @property
    def summary(self) -> Summary:
        return Top(self.scaling, None, self.directions, 1)

    def rows(self, highest: Floats, bags: Bags) -> Floats:
        return _narrow(highest - self.center)

    def add_effects(self, tally: Tally, highest: Floats, gradient: Floats) -> None:
        tally.add_top(Top(self.scaling, None, self.directions, 1), gradient)


@dataclass(frozen=True)
class SparseSpace(RowSpace):
    """One statistic of each feature, as a sparse row. If `unit`, that has length 1."""

    _stored = Stored("sparse_space", 1, "statistic unit")

    statistic: str
    unit: bool

    def __call__(self, bags: Bags) -> Matrix:
        rows = sparse.csr_array(pool(bags, [self.statistic]), dtype=np.float32)
        rows.eliminate_zeros()
        return sparse.csr_array(normalize(rows)) if self.unit else rows

    def add_effects(self, tally: Tally, values: Matrix, gradient: Floats) -> None:
        rows = to_dense(values)
        parts = gradient * rows
        if self.unit:
            lengths = np.linalg.norm(to_dense(pool(tally.bags, [self.statistic])), axis=1)
            across = gradient - parts.sum(axis=2, keepdims=True) * rows
            gradient = across / np.where(lengths > 0, lengths, np.inf)[:, None]
        tally.add_pooled([self.statistic], gradient, parts)


@dataclass(frozen=True)
class CovariateSpace(RowSpace):
    """A bag's covariates times a factor, after its row in any other space."""

    _stored = Stored("covariate_space", 1, "space coding factor")

    space: RowSpace | None
    coding: Coding
    factor: float

    @property
    def summary(self) -> Summary:
        return Unplanned(lambda _: None) if self.space is None else self.space.summary

    def rows(self, values: Matrix, bags: Bags) -> Floats:
        facts = self.factor * self.coding(bags.covariates)
        return facts if self.space is None else np.hstack([self.space.rows(values, bags), facts])

    def add_effects(self, tally: Tally, values: Matrix, gradient: Floats) -> None:
        of_bags, of_facts = np.split(gradient, [-len(self.coding.center)], axis=2)
        tally.add_covariates(self.coding, self.factor * of_facts)
        if self.space is not None:
            self.space.add_effects(tally, values, of_bags)


@dataclass(frozen=True)
class DampedSpace(RowSpace):
    """Another space's rows, less a share of their part along each of some orthonormal axes."""

    _stored = Stored("damped_space", 1, "space axes shares")

    space: RowSpace
    axes: Floats
    shares: Floats

    @property
    def summary(self) -> Summary:
        return self.space.summary

    def rows(self, values: Matrix, bags: Bags) -> Floats:
        return self.damp(self.space.rows(values, bags))

    def add_effects(self, tally: Tally, values: Matrix, gradient: Floats) -> None:
        self.space.add_effects(tally, values, self.damp(gradient))

    def damp(self, rows: Floats) -> Floats:
        return np.asarray(rows - (rows @ self.axes.T * self.shares) @ self.axes)


@dataclass(frozen=True)
class WeightedSpace(RowSpace):
    """Another space's rows, with a weight for each column."""

    _stored = Stored("weighted_space", 1, "space weights")

    space: RowSpace
    weights: Floats

    @property
    def summary(self) -> Summary:
        return self.space.summary

    def rows(self, values: Matrix, bags: Bags) -> Floats:
        return np.asarray(self.space.rows(values, bags) * self.weights)

    def add_effects(self, tally: Tally, values: Matrix, gradient: Floats) -> None:
        self.space.add_effects(tally, values, gradient * self.weights)


@dataclass(frozen=True)
class ExpandedSpace(RowSpace):
    """Another space's rows, after features whose products approximate a kernel."""

    _stored = Stored("expanded_space", 1, "space expansion")

    space: RowSpace
    expansion: Waves | Centres

    @property
    def summary(self) -> Summary:
        return self.space.summary

    def rows(self, values: Matrix, bags: Bags) -> Floats:
        rows = self.space.rows(values, bags)
        return np.hstack([self.expansion.forward(rows), rows])

    def add_effects(self, tally: Tally, values: Matrix, gradient: Floats) -> None:
        rows = self.space.rows(values, tally.bags)
        by_feature, by_row = np.split(gradient, [-rows.shape[1]], axis=2)
        self.space.add_effects(tally, values, by_row + self.expansion.backward(rows, by_feature))

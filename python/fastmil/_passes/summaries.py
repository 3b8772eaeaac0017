"""Summaries: what a model needs to know of each bag, as one row of numbers.

A summary only declares that. A `Plan` computes many of them in one pass.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import bags_in, densified, join
from .._bags.store import Part, offsets_of
from .._core import Block, Dependence
from .._util.records import Record
from .._util.threads import workers
from .._util.types import Floats, Indices, Matrix
from .distances import SPARSE_METRICS, distance_blocks
from .effects import Effects
from .features import Features, Scaling

STATISTICS = ("mean", "std", "min", "max")  # which the core finds; the others follow from them
MORE_STATISTICS = ("sum", "size", "observed", "median")
SPARSE_STATISTICS = (*STATISTICS, "sum", "size")
QUANTILE_STEP = 0.04  # to each side of a quantile, for the density there
TINY = 1e-12

Statistic = str | float  # a number between 0 and 1 is a quantile


class Summary(Record):
    """A subclass is a dataclass with `frozen=True, eq=False` and a tag."""

    def pool(self, bags: Bags, /) -> Matrix:
        """Return a row for each of some bags in memory. The core's own summaries need not."""
        raise NotImplementedError

    def backward(self, effects: Effects, rows: Matrix, gradient: Floats, /) -> None:
        """Add to the effects, given the rows of their bags and the gradient by those."""
        raise NotImplementedError

    def takes_sparse(self, bags: Bags, /) -> bool:
        """Tell whether these sparse bags may stay sparse."""
        return False


@dataclass(frozen=True, eq=False)
class Nothing(Summary, tag="nothing"):
    """An empty row, for models that use no instance."""

    def pool(self, bags: Bags) -> Floats:
        return np.empty((len(bags), 0), np.float32)

    def backward(self, effects: Effects, rows: Floats, gradient: Floats) -> None:
        pass

    def takes_sparse(self, bags: Bags) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Pooled(Summary, tag="statistics"):
    """Each statistic of every feature; "size" has a single column. Sparse bags give sparse rows."""

    statistics: Sequence[Statistic] = STATISTICS
    gaps: bool = False  # whether NaN is left out

    def takes_sparse(self, bags: Bags) -> bool:
        has_gaps = self.gaps and len(sparse_gaps(bags)) > 0
        return not has_gaps and all(name in SPARSE_STATISTICS for name in self.statistics)

    def pool(self, bags: Bags) -> Matrix:
        def of_part(block: Block, part: Part) -> Matrix:
            if bags.is_sparse:
                return self.from_moments(block, part, sparse_moments(block, part))
            if self.gaps:
                return self.from_moments(block, part, *block.summarize_observed(workers()))
            return self.from_moments(block, part, block.summarize(workers()))

        return join(Features(bags).map(of_part))

    def from_moments(
        self, block: Block, part: Part, moments: Sequence[Matrix], measured: Any = 1
    ) -> Matrix:
        """Return the rows, from the core's moments and each feature's measured share."""
        mean, variance, low, high = moments
        formulas: dict[Statistic, Callable[[], Matrix]] = {
            "mean": lambda: mean,
            "std": lambda: variance**0.5,
            "variance": lambda: variance,
            "min": lambda: low,
            "max": lambda: high,
            "sum": lambda: mean * (formulas["size"]() * measured),
            "size": lambda: bags_in(part)._totals[:, None],
            "observed": lambda: np.broadcast_to(measured, mean.shape),
        }
        levels = {s: 0.5 if s == "median" else s for s in self.statistics if s not in formulas}
        quantiles = {}
        if levels:
            table = block.quantiles(np.array([*levels.values()], float), self.gaps, workers())
            quantiles = dict(zip(levels, np.hsplit(table, len(levels)), strict=True))
        columns = [quantiles[s] if s in levels else formulas[s]() for s in self.statistics]
        if sparse.issparse(mean):
            return sparse.csr_array(sparse.hstack(list(map(sparse.csr_array, columns)), "csr"))
        return np.hstack(columns)

    def backward(self, effects: Effects, rows: Matrix, gradient: Floats) -> None:
        bags, rows = effects.bags, to_dense(rows)
        ends = offsets_of(
            np.array([1 if s == "size" else bags.n_features for s in self.statistics])
        )
        places = {s: slice(ends[n], ends[n + 1]) for n, s in enumerate(self.statistics)}
        slopes = self._quantile_slopes(bags)
        for statistic, place in places.items():
            values, by_value = rows[:, place], gradient[..., place]
            if statistic == "mean":
                effects.add_statistic(Dependence.linear, values, by_value)
            elif statistic == "sum":
                by_mean = by_value * bags._totals[:, None, None].astype("f4")
                effects.add_statistic(Dependence.linear, 0 * values, by_mean)
            elif statistic == "std":
                by_square = by_value / (2 * values[:, None] + TINY).astype("f4")
                effects.add_statistic(Dependence.square, rows[:, places["mean"]], by_square)
            elif statistic in ("min", "max"):
                extreme = Dependence.least if statistic == "min" else Dependence.greatest
                effects.add_statistic(extreme, values, by_value)
            elif statistic != "size":
                effects.add_statistic(Dependence.sign, values, by_value * slopes[statistic])

    def _quantile_slopes(self, bags: Bags) -> dict[Statistic, Floats]:
        """Return how far each quantile moves with the mean of the instances' signs about it."""
        if not (levels := [s for s in self.statistics if not isinstance(s, str)]):
            return {}
        around = [level + step for step in (-QUANTILE_STEP, QUANTILE_STEP) for level in levels]
        below, above = np.hsplit(Pooled(around).pool(densified(bags)), 2)
        slopes = ((above - below) / (4 * QUANTILE_STEP)).astype("f4")[:, None]
        return dict(zip(levels, np.split(slopes, len(levels), axis=2), strict=True))


@dataclass(frozen=True, eq=False)
class Mapped(Summary):
    """A pooling of scaled instances, or of their distances to a kernel's points, in the core."""

    scaling: Scaling
    kernel: Any  # a `Kernel`. `Top` may have None

    def takes_sparse(self, bags: Bags) -> bool:
        is_euclidean = self.kernel is None or self.kernel.metric in SPARSE_METRICS
        return is_euclidean and not self.scaling.center.any()


@dataclass(frozen=True, eq=False)
class Nearest(Mapped, tag="nearest"):
    """The distance from each point to the bag's nearest instance."""

    def pool(self, bags: Bags) -> Floats:
        """Use a metric of the user's own, which the core cannot call."""

        def of_part(part: Part) -> Floats:
            least = np.full((len(part.sizes), len(self.kernel.points)), np.inf)
            offsets, done = offsets_of(part.sizes), 0
            for values in distance_blocks(part, self.kernel.points, self.kernel.metric):
                first, last = np.searchsorted(offsets, [done, done + len(values) - 1], "right")
                lows = np.minimum.reduceat(values, np.maximum(offsets[first - 1 : last] - done, 0))
                least[first - 1 : last] = np.minimum(least[first - 1 : last], lows)
                done += len(values)
            return least

        return join(bags._map(of_part))

    def backward(self, effects: Effects, rows: Floats, gradient: Floats) -> None:
        effects.add_nearest(self, gradient)


@dataclass(frozen=True, eq=False)
class MeanKernel(Mapped, tag="mean_kernel"):
    """The mean over the bag's instances of their kernel value with each point."""

    def backward(self, effects: Effects, rows: Floats, gradient: Floats) -> None:
        effects.add_mean_kernel(self, gradient)


@dataclass(frozen=True, eq=False)
class Top(Mapped, tag="top"):
    """For each row of `coef`, the mean of the top scores of the features or kernel values."""

    coef: Floats
    top: float  # a count, a share if it is below 1, or infinity for all

    def backward(self, effects: Effects, rows: Floats, gradient: Floats) -> None:
        effects.add_top(self, gradient)


def sparse_moments(block: Block, part: Part) -> list[Matrix]:
    """Return each bag's mean, variance, minimum and maximum, as CSR arrays."""
    tables, columns, borders = block.summarize_sparse(workers())
    pattern = (columns, borders.astype(np.int32))
    shape = (len(part.sizes), part.X.shape[1])
    return [sparse.csr_array((values, *pattern), shape) for values in tables]


def sparse_gaps(bags: Bags) -> Indices:
    """Return the features in which sparse bags hold NaN."""
    if not bags.is_sparse or bags.missing != "skip":
        return np.empty(0, np.int64)
    parts = bags._map(lambda part: part.X[part.rows()])
    return np.unique(join(X.indices[np.isnan(X.data)] for X in parts)).astype(np.int64)

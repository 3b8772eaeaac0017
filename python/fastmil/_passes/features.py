"""Bags as the core sees them: centred and scaled as they are read, never in a copy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from .._bags import Bags
from .._core import Block
from .._runtime.messages import name_bag
from .._runtime.threads import workers
from .._runtime.types import Array, Floats, Indices, Mask
from .._stores.base import Part
from .._stores.memory import MemoryStore
from .sampling import sample_evenly
from .scaling import Scaling, Standardize, varies

R = TypeVar("R")
A = TypeVar("A", bound=Array)

UNIFORM: Floats = np.empty(0)  # instance weights that are all the same


@dataclass(frozen=True)
class Statistics:
    """What one pass tells of the stored values."""

    bags: Bags
    bag_means: Floats
    mean: Floats
    variance: Floats
    varying: Mask  # the columns that are not constant
    lowest: Floats  # of each bag
    pooled: Floats | None = None  # on request, each bag's mean, std, min and max side by side

    @classmethod
    def of(cls, bags: Bags, pooled: bool = False) -> "Statistics":
        def reduce(block: Block, part: Part) -> tuple[Floats, ...]:
            mean, variance, low, high = block.summarize(workers())
            kept = [mean, np.sqrt(variance), low, high] if pooled else [mean]
            return join(kept, axis=1), variance, low.min(axis=1), low.min(axis=0), high.max(axis=0)

        unscaled = Features(bags, Scaling.identity(bags.n_features))
        means, variances, lowest, lows, highs = zip(*unscaled.map(reduce), strict=True)
        rows = join(means)
        del means
        bag_means, shares = rows[:, : bags.n_features], bags.sizes / bags.sizes.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            spread = bag_means - bag_means[0]  # exactly zero in a constant column
            mean = shares @ spread
            spread -= mean
            np.square(spread, out=spread)
            first = 0
            for within_bags in variances:
                spread[first : first + len(within_bags)] += within_bags
                first += len(within_bags)
            variance = shares @ spread  # summed at once, so the size of the parts changes no bit
        if (odd := np.flatnonzero(~np.isfinite(variance))).size:
            raise ValueError(f"The values in column {odd[0]} are too large to square.")
        varying = varies(np.min(lows, axis=0), np.max(highs, axis=0), bags.dtype)
        return cls(
            bags,
            bag_means,
            bag_means[0] + mean,
            variance,
            varying,
            join(lowest),
            rows if pooled else None,
        )

    def scaled(self, standardize: Standardize) -> "Features":
        """The bags centred, and on request scaled to variances that sum to one.

        Constant columns are scaled to zero.
        """
        precision = np.promote_types(self.bags.dtype, np.float32)
        # The core subtracts the centre in the data's precision.
        center = self.mean.astype(precision).astype(float)
        scale = self.varying.astype(float)
        if standardize:
            power = -0.25 if standardize == "pareto" else -0.5
            scale[self.varying] = self.variance[self.varying] ** power
            scale /= np.sqrt(self.variance @ scale**2) or 1
        return Features(self.bags, Scaling(center, scale), self)

    def histograms(self) -> "Features":
        """The bags as they are, for the chi² distance."""
        if self.lowest.min() < 0:
            bag = int(np.argmax(self.lowest < 0))
            row, column = np.argwhere(self.bags[bag] < 0)[0]
            raise ValueError(
                f"chi2 needs features of at least 0, but {name_bag(bag, self.bags.ids)} has "
                f"{self.bags[bag][row, column]} in row {row}, column {column}."
            )
        return Features(self.bags, Scaling.identity(self.bags.n_features), self)


class Query(NamedTuple):
    """A question to a pass: see cpp/passes/top_instances.hpp."""

    w: Floats
    k: Indices
    floors: Floats
    weights: Floats


Answer = tuple[Floats, Indices, Floats]  # each bag's score, the bags that have a cut, their cuts


class Features:
    """Scaled bags, and the passes over them. Results for instances come bag after bag."""

    def __init__(self, bags: Bags, scaling: Scaling, statistics: Statistics | None = None) -> None:
        self.bags, self.scaling, self._statistics = bags, scaling, statistics
        self.sizes = bags.sizes

    @classmethod
    def of_rows(cls, X: Floats) -> "Features":
        """The rows as one bag, unscaled."""
        bag = bags_of(np.ascontiguousarray(X), np.array([len(X)]))
        return cls(bag, Scaling.identity(X.shape[1]))

    @cached_property
    def _moments(self) -> tuple[Floats, float]:
        statistics = self._statistics or Statistics.of(self.bags)
        variance = float(statistics.variance @ self.scaling.scale**2)
        return self.scaling(statistics.bag_means), variance or 1.0

    @property
    def bag_means(self) -> Floats:
        return self._moments[0]

    @property
    def total_variance(self) -> float:
        return self._moments[1]

    def __getitem__(self, bags: Array) -> "Features":
        return Features(self.bags[bags], self.scaling)

    def map(self, function: Callable[[Block, Part], R]) -> Iterator[R]:
        center, scale = self.scaling.center, self.scaling.scale
        return self.bags._map(lambda p: function(Block(p.X, p.starts, p.sizes, center, scale), p))

    def take(self, instances: Indices) -> Floats:
        return self.scaling(self.bags._take(instances))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.take(sample_evenly(self.sizes, n, rng))

    def subset(self, instances: Indices) -> "Features":
        """The bags with only these instances, in memory. Ascending, and at least one a bag."""
        sizes = np.bincount(self.bags._locate(instances)[0], minlength=len(self.sizes))
        return Features(bags_of(self.bags._take(instances), sizes), self.scaling)

    def scores(self, W: Floats) -> Floats:
        """Each row of W times each instance: rows × instances."""
        return join(self.map(lambda block, _: block.scores(W, workers())), axis=1)

    def top_pass(self, queries: Sequence[Query]) -> list[Answer]:
        def ask(block: Block, part: Part) -> list[Answer]:
            own = [(w, k[part.bags], f[part.bags], d[part.instances]) for w, k, f, d in queries]
            answers = block.top_pass(own, workers())
            return [(scores, bags + part.bags.start, cuts) for scores, bags, cuts in answers]

        parts = list(self.map(ask))
        if len(parts) == 1:
            return parts[0]
        pieces = (zip(*answers, strict=True) for answers in zip(*parts, strict=True))
        return [(join(scores), join(bags), join(cuts)) for scores, bags, cuts in pieces]

    def log_density(self, points: Floats, gamma: float) -> Floats:
        return join(self.map(lambda block, _: block.log_density(points, gamma, workers())))


def bags_of(X: Floats, sizes: Indices) -> Bags:
    """Bags over an array that the package made itself, and so need not check."""
    return Bags._over(MemoryStore(X, sizes))


def bags_in(part: Part) -> Bags:
    return Bags._over(MemoryStore(part.X, part.sizes, part.starts))


def stack(parts: Iterable[Floats], n_rows: int) -> Floats:
    """Like `join`, but without holding the parts beside the whole."""
    out, done = None, 0
    for part in parts:
        if len(part) == n_rows:
            return part
        out = np.empty((n_rows, *part.shape[1:]), part.dtype) if out is None else out
        out[done : done + len(part)] = part
        done += len(part)
    assert out is not None
    return out


def join(parts: Iterable[A], axis: int = 0) -> A:
    """Concatenate, without copying a single part."""
    arrays = list(parts)
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)  # type: ignore[return-value]

"""Bags as the core sees them: centred and scaled as they are read, never in a copy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from .._bags import Bags
from .._core import Block
from .._runtime.messages import name_bag
from .._runtime.threads import workers
from .._runtime.types import Array, Floats, Indices, Mask, Matrix
from .._runtime.values import category_codes, linked
from .._stores.base import UNIFORM, Part, offsets_of
from .._stores.memory import MemoryStore
from .copies import find_copies
from .derived import densified
from .fingerprints import hash_bags
from .parts import bags_of, join
from .sampling import sample_evenly
from .scaling import Scaling, Standardize, tempered, varies

R = TypeVar("R")

MERGED_BAGS = 256  # that `Statistics.of_columns` takes as one


@dataclass(frozen=True)
class Statistics:
    """What one pass tells of the stored values. Instances count by their weights."""

    bags: Bags
    bag_means: Matrix
    mean: Floats
    variance: Floats
    span: Floats  # of each column, from its least value to its greatest
    varying: Mask  # the columns that are not constant
    lowest: Floats  # of each bag
    hashes: Indices  # of each bag: see fingerprints.py
    pooled: Floats | None = None  # on request, each bag's mean, std, min, max and any quantiles

    @classmethod
    def of(cls, bags: Bags, pooled: bool = False, quantiles: Sequence[float] = ()) -> "Statistics":
        unscaled = Features(bags, Scaling.identity(bags.n_features))
        shares = bags._totals / bags._totals.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            if bags._sparse:
                found = _of_sparse(unscaled, shares)
            else:
                found = _of_dense(unscaled, shares, pooled, quantiles)
        rows, mean, variance, low, high, lowest, hashes = found
        if (odd := np.flatnonzero(~np.isfinite(variance))).size:
            raise ValueError(f"The values in column {odd[0]} are too large to square.")
        bag_means = rows[:, : bags.n_features] if pooled else rows
        varying = varies(low, high, bags.dtype)
        kept = rows if pooled else None
        return cls(bags, bag_means, mean, variance, high - low, varying, lowest, hashes, kept)

    @classmethod
    def from_pooled(cls, bags: Bags, pooled: Floats) -> "Statistics":
        """Of dense bags whose `pooled` rows are known, with no pass."""
        means, deviations, lows, highs = np.hsplit(pooled[:, : 4 * bags.n_features], 4)
        shares = bags._totals / bags._totals.sum()
        mean, low, high = shares @ means, lows.min(axis=0), highs.max(axis=0)
        variance = shares @ (deviations**2 + (means - mean) ** 2)
        varying = varies(low, high, bags.dtype)
        lowest, hashes = lows.min(axis=1), hash_bags(bags.sizes, means, lows, highs)
        return cls(bags, means, mean, variance, high - low, varying, lowest, hashes, pooled)

    @classmethod
    def of_columns(cls, bags: Bags) -> "Statistics":
        """For very many bags, a row for each would cost more than the pass. These have none."""
        store, starts = bags._store, offsets_of(bags.sizes)[:-1]
        if type(store) is not MemoryStore:
            return cls.of(bags)
        if not np.array_equal(store.starts[bags._numbers], starts):
            return cls.of(bags)
        sizes = np.add.reduceat(bags.sizes, np.arange(0, len(bags), MERGED_BAGS))
        merged = cls.of(bags_of(store.X, sizes, bags._weights))
        no_rows = np.empty((0, bags.n_features))
        no_hashes = np.empty(0, np.int64)
        return replace(merged, bags=bags, bag_means=no_rows, lowest=np.empty(0), hashes=no_hashes)

    @cached_property
    def originals(self) -> Indices:
        """The first bag of which each is a copy."""
        if len(np.unique(self.hashes)) == len(self.hashes):
            return np.arange(len(self.bags))
        return find_copies(self.bags, self.bag_means if self.pooled is None else self.pooled)

    @cached_property
    def patients(self) -> Indices:
        """A number for each bag, which it shares with its group and with its copies."""
        if self.bags.groups is None:
            return self.originals
        patients = linked([self.originals, category_codes(self.bags.groups)])
        return patients if patients.max() > 0 else self.originals

    @property
    def training_hashes(self) -> Indices:
        """What a model keeps: the sorted hashes, in which the copies of a bag count once."""
        return np.sort(self.hashes[np.unique(self.originals)[: len(self.hashes)]])

    def sample_with_patients(self, n: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """Return up to n instances as they are stored, and the number of each one's patient."""
        instances = sample_evenly(self.bags.sizes, n, rng)
        return self.bags._take(instances), self.patients[self.bags._locate(instances)[0]]

    def scaled(self, standardize: Standardize) -> "Features":
        """The bags centred unless they are sparse, and on request scaled to a total variance of 1.

        Constant columns are scaled to zero.
        """
        if self.bags._sparse:
            center = np.zeros(len(self.mean))
        else:  # the core subtracts the centre in the data's precision
            precision = np.promote_types(self.bags.dtype, np.float32)
            center = self.mean.astype(precision).astype(float)
        scale = self.varying.astype(float)
        if standardize:
            power = -0.25 if standardize == "pareto" else -0.5
            variance = tempered(self.variance, self.mean, self.span)
            scale[self.varying] = variance[self.varying] ** power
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


def _of_dense(
    unscaled: "Features", shares: Floats, pooled: bool, quantiles: Sequence[float]
) -> tuple[Matrix, ...]:
    """The bags' rows; each column's mean, variance and extremes; each bag's minimum and hash."""

    def reduce(block: Block, part: Part) -> tuple[Array, ...]:
        mean, variance, low, high = block.summarize(workers())
        kept = [mean, np.sqrt(variance), low, high] if pooled else [mean]
        if quantiles:
            kept.append(block.quantiles(np.array(quantiles), False, workers()))
        hashes = hash_bags(part.sizes, mean, low, high)
        extremes = low.min(axis=1), low.min(axis=0), high.max(axis=0)
        return join(kept, axis=1), variance, *extremes, hashes

    means, variances, lowest, lows, highs, hashes = zip(*unscaled.map(reduce), strict=True)
    rows = join(means)
    del means
    bag_means = rows[:, : unscaled.bags.n_features]
    spread = bag_means - bag_means[0]  # exactly zero in a constant column
    mean = shares @ spread
    spread -= mean
    np.square(spread, out=spread)
    first = 0
    for within_bags in variances:
        spread[first : first + len(within_bags)] += within_bags
        first += len(within_bags)
    variance = shares @ spread  # summed at once, so the size of the parts changes no bit
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    return rows, bag_means[0] + mean, variance, low, high, join(lowest), join(hashes)


def _of_sparse(unscaled: "Features", shares: Floats) -> tuple[Matrix, ...]:
    """The same. Most values are zero, so their squares can be summed about zero."""

    def reduce(block: Block, part: Part) -> tuple[Matrix, ...]:
        mean, variance, low, high = summarize_sparse(block, part)
        variance.data += mean.data**2
        # A column takes in zero unless every bag has values in it.
        whole = np.bincount(mean.indices, minlength=mean.shape[1]) == len(part.sizes)
        lows = np.where(whole, np.inf, 0)
        highs = np.where(whole, -np.inf, 0)
        np.minimum.at(lows, low.indices, low.data)
        np.maximum.at(highs, high.indices, high.data)
        lowest, hashes = low.min(axis=1).toarray().ravel(), hash_bags(part.sizes, mean, low, high)
        return mean, shares[part.bags] @ variance, lows, highs, lowest, hashes

    means, squares, lows, highs, lowest, hashes = zip(*unscaled.map(reduce), strict=True)
    bag_means = join(means)
    mean = shares @ bag_means
    variance = np.maximum(sum(squares) - mean**2, 0)
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    return bag_means, mean, variance, low, high, join(lowest), join(hashes)


def summarize_sparse(block: Block, part: Part) -> list[Matrix]:
    """Each bag's mean, variance, minimum and maximum, as CSR arrays."""
    tables, columns, borders = block.summarize_sparse(workers())
    pattern = (columns, borders.astype(np.int32))
    shape = (len(part.sizes), part.X.shape[1])
    return [sparse.csr_array((values, *pattern), shape) for values in tables]


class Query(NamedTuple):
    """A question to a pass: see cpp/passes/top_instances.hpp."""

    w: Floats
    k: Indices
    floors: Floats
    weights: Floats


Answer = tuple[Floats, Indices, Matrix]  # each bag's score, the bags that have a cut, their cuts


class Features:
    """Scaled bags, and the passes over them. Results for instances come bag after bag."""

    def __init__(self, bags: Bags, scaling: Scaling, statistics: Statistics | None = None) -> None:
        if bags._sparse and scaling.center.any():  # of a model that learnt from dense bags
            bags = densified(bags)
        self.bags, self.scaling, self._statistics = bags, scaling, statistics
        self.sizes = bags.sizes

    @classmethod
    def of_rows(cls, X: Matrix) -> "Features":
        """The rows as one bag, unscaled."""
        bag = bags_of(X if sparse.issparse(X) else np.ascontiguousarray(X), np.array([X.shape[0]]))
        return cls(bag, Scaling.identity(X.shape[1]))

    @cached_property
    def _moments(self) -> tuple[Matrix, float]:
        statistics = self._statistics or Statistics.of(self.bags)
        variance = float(statistics.variance @ self.scaling.scale**2)
        return self.scaling(statistics.bag_means), variance or 1.0

    @property
    def bag_means(self) -> Matrix:
        return self._moments[0]

    @property
    def total_variance(self) -> float:
        return self._moments[1]

    @property
    def origin(self) -> Floats:
        """The mean that sparse features keep, since they are not centred; else empty."""
        if not self.bags._sparse:
            return np.empty(0)
        return np.asarray(self.bags._totals @ self.bag_means / self.bags._totals.sum())

    def __getitem__(self, bags: Array) -> "Features":
        return Features(self.bags[bags], self.scaling)

    def map(self, function: Callable[[Block, Part], R]) -> Iterator[R]:
        """One pass, in which the function gets each part as the core takes it."""
        scaling = self.scaling
        return self.bags._map(lambda part: function(block_of(part, scaling), part))

    def dense(self) -> "Features":
        """For the passes that have no sparse form."""
        return Features(densified(self.bags), self.scaling) if self.bags._sparse else self

    def take(self, instances: Indices) -> Floats:
        return np.asarray(self.scaling(self.bags._take(instances)))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.take(sample_evenly(self.sizes, n, rng))

    def subset(self, instances: Indices) -> "Features":
        """The bags with only these instances, in memory. Ascending, and at least one a bag."""
        sizes = np.bincount(self.bags._locate(instances)[0], minlength=len(self.sizes))
        if self.bags._sparse:
            kept = np.zeros(self.sizes.sum())
            kept[instances] = self.bags._weights[instances] if self.bags._weighted else 1
            return Features(self.bags._replace(_weights=kept)._counted(), self.scaling)
        weights = self.bags._weights[instances] if self.bags._weighted else UNIFORM
        return Features(bags_of(self.bags._take(instances), sizes, weights), self.scaling)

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


def block_of(part: Part, scaling: Scaling) -> Block:
    X = part.X
    if sparse.issparse(X):
        X = X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64), X.shape[1]
    # Passes that score single instances also meet those of zero weight, and use no weights.
    weights = part.weights if part.weights.all() else UNIFORM
    return Block(X, part.starts, part.sizes, scaling.center, scaling.scale, weights)

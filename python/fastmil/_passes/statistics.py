"""What the first pass over the training bags tells of their features, and how to scale them."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import derive, join
from .._bags.store import Part, locate
from .._core import Block
from .._util.constants import CONSTANTS
from .._util.messages import name_bag
from .._util.types import Floats, Indices, Mask, Matrix
from .._util.values import category_codes, linked
from .copies import find_copies, hash_bags
from .distances import Nystroem
from .features import Features, Scaling, Standardize, tempered, varies
from .plan import summarize
from .sampling import sample_evenly
from .summaries import Pooled, sparse_moments


@dataclass(frozen=True)
class Statistics:
    """Of the stored values. Instances count by their weights."""

    bags: Bags
    bag_means: Matrix
    mean: Floats
    variance: Floats
    span: Floats  # of each column, from its least value to its greatest
    varying: Mask  # the columns that are not constant
    lowest: Floats  # of each bag
    hashes: Indices  # of each bag: see copies.py
    pooled: Matrix  # each bag's mean, and if they are dense its spread, min, max and any quantiles

    @classmethod
    def of(cls, bags: Bags, pooled: Floats | None = None) -> "Statistics":
        """Make the pass, unless the `pooled` rows of dense bags are known."""
        shares = bags._totals / bags._totals.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            if bags.is_sparse:
                pooled, mean, variance, low, high, lowest, hashes = _of_sparse(bags, shares)
                means = pooled
            else:
                if measured := pooled is None:
                    pooled = summarize(bags, Pooled(("mean", "variance", "min", "max")))
                means, spreads, lows, highs = np.hsplit(
                    cast(Floats, pooled)[:, : 4 * bags.n_features], 4
                )
                within = spreads if measured else spreads**2
                moved = means - means[0]  # exactly zero in a constant column
                shift = shares @ moved
                mean, variance = means[0] + shift, shares @ ((moved - shift) ** 2 + within)
                low, high, lowest = lows.min(axis=0), highs.max(axis=0), lows.min(axis=1)
                hashes = hash_bags(bags.sizes, means, lows, highs)
        if (odd := np.flatnonzero(~np.isfinite(variance))).size:
            raise ValueError(f"The values in column {odd[0]} are too large to square.")
        varying = varies(low, high, bags.dtype)
        return cls(bags, means, mean, variance, high - low, varying, lowest, hashes, pooled)

    @cached_property
    def originals(self) -> Indices:
        """The first bag of which each is a copy."""
        if len(np.unique(self.hashes)) == len(self.hashes):
            return np.arange(len(self.bags))
        return find_copies(self.bags, self.pooled)

    @cached_property
    def patients(self) -> Indices:
        """A number for each bag, which it shares with its group and with its copies."""
        if self.bags.groups is None:
            return self.originals
        patients = linked([self.originals, category_codes(self.bags.groups)])
        return patients if patients.max() > 0 else self.originals

    @property
    def are_counts(self) -> bool:
        """Whether most features are mostly zero, as those of words are. Scaling them would hurt."""
        return bool(self.lowest.min() >= 0 and np.mean(4 * self.mean**2 < self.variance) > 1 / 2)

    @property
    def training_hashes(self) -> Indices:
        """What a model keeps: the sorted hashes, in which the copies of a bag count once."""
        return np.sort(self.hashes[np.unique(self.originals)[: len(self.hashes)]])

    def sample_with_patients(self, n: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """Return up to n instances as they are stored, and the number of each one's patient."""
        instances = sample_evenly(self.bags.sizes, n, rng)
        return self.bags._take(instances), self.patients[locate(self.bags.sizes, instances)[0]]

    def scaled(self, standardize: Standardize) -> "MeasuredFeatures":
        """Centre the bags unless they are sparse, and on request scale them to a variance of 1.

        Constant columns are scaled to zero.
        """
        if self.bags.is_sparse:
            center = np.zeros(len(self.mean))
        else:  # the core subtracts the centre in the data's precision
            center = self.mean.astype(np.promote_types(self.bags.dtype, np.float32)).astype(float)
        scale = self.varying.astype(float)
        if standardize:
            spreads = np.sqrt(tempered(self.variance, self.mean, self.span)[self.varying])
            scale[self.varying] = _wanted_spreads(spreads, standardize) / spreads
            scale /= np.sqrt(self.variance @ scale**2) or 1
        return MeasuredFeatures(self.bags, Scaling(center, scale), self)

    def histograms(self) -> "MeasuredFeatures":
        """Return the bags as they are, for the chi² distance."""
        if self.lowest.min() < 0:
            bag = int(np.argmax(self.lowest < 0))
            row, column = np.argwhere(self.bags[bag] < 0)[0]
            raise ValueError(
                f"chi2 needs features of at least 0, but {name_bag(bag, self.bags.ids)} has "
                f"{self.bags[bag][row, column]} in row {row}, column {column}."
            )
        return MeasuredFeatures(self.bags, None, self)


def _wanted_spreads(spreads: Floats, standardize: Standardize) -> Floats | float:
    """Return the features' spreads after scaling, up to a factor.

    "bounded" leaves features of one scale as they are, so that an encoder's faint ones stay faint,
    and brings the others within a factor of the median.
    """
    if standardize == "bounded" and len(spreads):
        return np.clip(
            spreads / np.median(spreads), 1 / CONSTANTS.scale_bound, CONSTANTS.scale_bound
        )
    return np.sqrt(spreads) if standardize == "pareto" else 1.0


def _of_sparse(bags: Bags, shares: Floats) -> tuple[Matrix, ...]:
    """Return the bags' means; each column's moments and extremes; each bag's minimum and hash."""

    def reduce(block: Block, part: Part) -> tuple[Matrix, ...]:
        mean, variance, low, high = sparse_moments(block, part)
        variance.data += mean.data**2  # most values are zero, so squares can be summed about zero
        # A column takes in zero unless every bag has values in it.
        whole = np.bincount(mean.indices, minlength=mean.shape[1]) == len(part.sizes)
        lows, highs = np.where(whole, np.inf, 0), np.where(whole, -np.inf, 0)
        np.minimum.at(lows, low.indices, low.data)
        np.maximum.at(highs, high.indices, high.data)
        lowest, hashes = low.min(axis=1).toarray().ravel(), hash_bags(part.sizes, mean, low, high)
        return mean, shares[part.bags] @ variance, lows, highs, lowest, hashes

    means, squares, lows, highs, lowest, hashes = zip(*Features(bags).map(reduce), strict=True)
    bag_means = join(means)
    mean = shares @ bag_means
    variance = np.maximum(sum(squares) - mean**2, 0)
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    return bag_means, mean, variance, low, high, join(lowest), join(hashes)


class MeasuredFeatures(Features):
    """Features that know their moments. Without `statistics`, those take a pass when first used."""

    def __init__(self, bags: Bags, scaling: Scaling | None, statistics: Statistics | None = None):
        super().__init__(bags, scaling)
        self._statistics = statistics

    @cached_property
    def _moments(self) -> tuple[Matrix, Floats]:
        statistics = self._statistics or Statistics.of(self.bags)
        return self.scaling(statistics.bag_means), statistics.variance * self.scaling.scale**2

    @property
    def bag_means(self) -> Matrix:
        return self._moments[0]

    @property
    def variances(self) -> Floats:
        return self._moments[1]

    @property
    def total_variance(self) -> float:
        return float(self.variances.sum()) or 1.0

    @property
    def origin(self) -> Floats:
        """The mean that sparse features keep, since they are not centred; else empty."""
        if not self.bags.is_sparse:
            return np.empty(0)
        return np.asarray(self.bags._totals @ self.bag_means / self.bags._totals.sum())

    def mapped(self, nystroem: Nystroem | None) -> "MeasuredFeatures":
        """Map the bags by any kernel: in memory if they fit, and else anew in each pass."""
        if nystroem is None:
            return self
        scaling, kernel, whitening = self.scaling, nystroem.kernel, nystroem.whitening
        width = len(whitening)
        bags = derive(
            self.bags, lambda some: kernel.project(Features(some, scaling), whitening), width
        )
        return MeasuredFeatures(bags, Scaling(nystroem.center, np.ones(width)))

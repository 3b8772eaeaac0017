"""Bags as the core sees them: centred and scaled as they are read, never in a copy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from .._bags.bags import Bags
from .._bags.derived import bags_of, counted, densified, join
from .._bags.store import UNIFORM, Part, locate
from .._core import Block
from .._util.records import Record
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask, Matrix
from .sampling import sample_evenly

R = TypeVar("R")

Standardize = bool | Literal["pareto", "bounded"]

# Values that differ by less than this share of their size differ by rounding alone. That is four
# steps of float32, and for float64 leaves room for the errors of long sums.
ROUNDING = {np.dtype(np.float32): 5e-7, np.dtype(np.float64): 1e-12}
# A column that is zero but for a share of the instances has about that share as mean² / variance.
RARE, MAX_DEVIATIONS = 0.01, 40  # such a column may span so many deviations


@dataclass(frozen=True)
class Scaling(Record, tag="scaling"):
    """The features of an instance x are (x - center) * scale."""

    center: Floats
    scale: Floats

    @classmethod
    def identity(cls, d: int) -> "Scaling":
        return cls(np.zeros(d), np.ones(d))

    def __call__(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):  # which is never centred
            return sparse.csr_array((X.data * self.scale[X.indices], X.indices, X.indptr), X.shape)
        features = X - self.center
        features *= self.scale
        return features


def tempered(variance: Floats, mean: Floats, span: Floats) -> Floats:
    """Return the variances to standardise by, raised for columns that are nearly always 0.

    A word that occurs once would else outweigh all common ones, and a model would learn its
    training bags by heart.
    """
    mostly_zero = mean**2 < RARE * variance
    return np.where(mostly_zero, np.maximum(variance, (span / MAX_DEVIATIONS) ** 2), variance)


def varies(low: Floats, high: Floats, dtype: np.dtype[Any]) -> Mask:
    """Mark the columns that are not constant, given the least and the greatest value of each.

    Scaling a column of rounding errors to unit spread would drown the others. Nor can a range be
    scaled whose square is too small for the type.
    """
    precision = np.promote_types(dtype, np.float32)
    rounding = ROUNDING[precision] * np.maximum(np.abs(low), np.abs(high))
    return np.asarray(high - low > np.maximum(rounding, np.sqrt(np.finfo(precision).tiny)))


class Query(NamedTuple):
    """A question to a pass: see cpp/passes/top_instances.hpp."""

    w: Floats
    k: Indices
    floors: Floats
    weights: Floats


Answer = tuple[Floats, Indices, Matrix]  # each bag's score, the bags that have a cut, their cuts


class Features:
    """Scaled bags, and the passes over them. Results for instances come bag after bag."""

    def __init__(self, bags: Bags, scaling: Scaling | None = None) -> None:
        self.scaling = scaling or Scaling.identity(bags.n_features)
        # A model that learnt from dense bags centres them, and so cannot keep them sparse.
        self.bags = densified(bags) if bags.is_sparse and self.scaling.center.any() else bags
        self.sizes = bags.sizes

    @classmethod
    def of_rows(cls, X: Matrix) -> "Features":
        """Take the rows as one bag, unscaled."""
        X = X if sparse.issparse(X) else np.ascontiguousarray(X)
        return cls(bags_of(X, np.array([X.shape[0]])))

    def __getitem__(self, bags: Array) -> "Features":
        return Features(self.bags[bags], self.scaling)

    def map(self, function: Callable[[Block, Part], R]) -> Iterator[R]:
        """Make one pass, in which the function gets each part as the core takes it."""
        scaling = self.scaling
        return self.bags._map(lambda part: function(block_of(part, scaling), part))

    def take(self, instances: Indices, dtype: Any = float) -> Floats:
        rows = self.bags._take(instances)
        precision = np.promote_types(rows.dtype, dtype)
        features = rows - self.scaling.center.astype(precision)
        features *= self.scaling.scale.astype(precision)
        return np.asarray(features, dtype)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return self.take(sample_evenly(self.sizes, n, rng))

    def subset(self, instances: Indices) -> "Features":
        """Keep only these instances, in memory. They are ascending, and at least one a bag."""
        weights = self.bags._weights[instances] if self.bags._weights.size else UNIFORM
        if self.bags.is_sparse:
            kept = np.zeros(self.sizes.sum())
            kept[instances] = weights if weights.size else 1
            return Features(counted(self.bags._replace(_weights=kept)), self.scaling)
        sizes = np.bincount(locate(self.sizes, instances)[0], minlength=len(self.sizes))
        return Features(bags_of(self.bags._take(instances), sizes, weights), self.scaling)

    def scores(self, W: Floats) -> Floats:
        """Return each row of W times each instance, as rows × instances."""
        return join(self.map(lambda block, _: block.scores(W, workers())), axis=1)

    def top_pass(self, queries: Sequence[Query]) -> list[Answer]:
        """Answer several queries in one pass."""

        def ask(block: Block, part: Part) -> list[Answer]:
            of_part = [(w, k[part.bags], f[part.bags], d[part.instances]) for w, k, f, d in queries]
            answers = block.top_pass(of_part, workers())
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

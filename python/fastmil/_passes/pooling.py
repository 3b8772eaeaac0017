"""Statistics of each bag's features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._bags import Bags
from .._core import Block
from .._runtime.threads import workers
from .._runtime.types import Indices, Matrix
from .._stores.base import Part
from .features import Features, summarize_sparse
from .parts import bags_in, join, stack
from .scaling import Scaling

STATISTICS = ("mean", "std", "min", "max")  # which the core finds; the others follow from them
MORE_STATISTICS = ("sum", "size", "observed", "median")
DENSE_ONLY = ("observed", "median")  # as are all quantiles

Statistic = str | float  # a number between 0 and 1 is a quantile


def pool(bags: Bags, statistics: Sequence[Statistic] = STATISTICS, gaps: bool = False) -> Matrix:
    """Bags × (each statistic of every feature), in one pass. "size" has a single column.

    With `gaps`, NaN is left out. Sparse bags give sparse rows, unless they have gaps or quantiles
    are asked for.
    """

    def reduce(block: Block, part: Part) -> Matrix:
        if is_sparse:
            return statistics_of(block, part, summarize_sparse(block, part), statistics)
        moments, shares = (
            block.summarize_observed(workers()) if gaps else (block.summarize(workers()), 1)
        )
        return statistics_of(block, part, moments, statistics, shares)

    features = Features(bags, Scaling.identity(bags.n_features))
    dense_only = any(s in DENSE_ONLY or not isinstance(s, str) for s in statistics)
    if dense_only or (gaps and len(sparse_gaps(bags))):
        features = features.dense()
    is_sparse = features.bags._sparse
    parts = features.map(reduce)
    return join(parts) if is_sparse else stack(parts, len(bags))


def statistics_of(
    block: Block,
    part: Part,
    moments: Sequence[Matrix],
    statistics: Sequence[Statistic],
    shares: Any = 1,
) -> Matrix:
    """The rows of `pool`, from the core's moments and each feature's measured share."""
    mean, variance, low, high = moments
    values: dict[Statistic, Callable[[], Matrix]] = {
        "mean": lambda: mean,
        "std": lambda: variance**0.5,
        "min": lambda: low,
        "max": lambda: high,
        "sum": lambda: mean * (values["size"]() * shares),
        "size": lambda: bags_in(part)._totals[:, None],
        "observed": lambda: np.broadcast_to(shares, mean.shape),
    }
    levels = {s: 0.5 if s == "median" else s for s in statistics if s not in values}
    quantiles = {}
    if levels:
        table = block.quantiles(np.array([*levels.values()], float), np.ndim(shares) > 0, workers())
        quantiles = dict(zip(levels, np.hsplit(table, len(levels)), strict=True))
    columns = [quantiles[s] if s in quantiles else values[s]() for s in statistics]
    if sparse.issparse(mean):
        return sparse.csr_array(sparse.hstack(list(map(sparse.csr_array, columns)), "csr"))
    return np.hstack(columns)


def sparse_gaps(bags: Bags) -> Indices:
    """The features in which sparse bags hold NaN."""
    if not bags._sparse or bags.missing != "skip":
        return np.empty(0, np.int64)
    parts = bags._map(lambda part: part.X[part.rows()])
    return np.unique(join(X.indices[np.isnan(X.data)] for X in parts)).astype(np.int64)

"""How much each instance and each feature moves some scores: see cpp/passes/effects.hpp.

A *gradient* here is that of the scores by a row of numbers for each bag, in float32. Its axes are
bags × columns of scores × entries of the row. If all bags share it, the first has a length of 1.
"""

from typing import Any

import numpy as np

from .. import _core
from .._bags.array_store import ArrayStore
from .._bags.bags import Bags
from .._bags.derived import dense_rows
from .._bags.store import Part, offsets_of
from .._core import Block, Dependence, Metric
from .._util.threads import workers
from .._util.types import Floats, Indices
from .distances import distances
from .features import Scaling, block_of


class Effects:
    """The effects so far, in a few bags. Each summary adds to them in its `backward`."""

    def __init__(self, bags: Bags, n_columns: int) -> None:
        self.bags = bags
        n_covariates = 0 if bags.covariates is None else bags.covariates.shape[1]
        self.instances = np.zeros((n_columns, bags.sizes.sum()), np.float32)
        self.features = np.zeros((len(bags), n_columns, bags.n_features), np.float32)
        self.covariates = np.zeros((len(bags), n_columns, n_covariates))
        self.distances: dict[Any, Floats] = {}  # instances × points, which a plan kept, by summary
        self._core = _core.Effects(self.instances, as_table(self.features))
        if isinstance(bags._store, ArrayStore) and not bags.is_sparse:
            X, starts = bags._store.X, bags._store.starts[bags._numbers]
        else:
            X, starts = dense_rows(bags), offsets_of(bags.sizes)[:-1]
        self._part = Part(X, starts, bags.sizes, slice(None), slice(None), bags._weights)

    def add_statistic(self, dependence: Dependence, origins: Floats, gradient: Floats) -> None:
        block = block_of(self._part, Scaling.identity(self.bags.n_features))
        self._core.add_statistic(block, dependence, origins, as_table(gradient), workers())

    def add_nearest(self, summary: Any, gradient: Floats) -> None:
        self._core.add_nearest(*self._mapped(summary), as_table(gradient), workers())

    def add_mean_kernel(self, summary: Any, gradient: Floats) -> None:
        self._core.add_mean_kernel(*self._mapped(summary), as_table(gradient), workers())

    def add_top(self, summary: Any, gradient: Floats) -> None:
        block, points = self._mapped(summary)
        self._core.add_top(block, points, summary.coef, summary.top, as_table(gradient), workers())

    def add_entries(self, parts: Floats) -> None:
        """Give the features their entries' parts of the scores, in a row of their statistics."""
        d = self.bags.n_features
        for first in range(0, parts.shape[2] - d + 1, d):  # a last entry may be the bag's size
            self.features += parts[..., first : first + d]

    def add_view(self, seen: "Effects", origins: Indices) -> None:
        """Add the effects in a view of the bags, whose feature j comes from `origins[j]`."""
        self.instances += seen.instances
        self.covariates += seen.covariates
        # A feature may be there twice: as itself, and as the mark of its gaps.
        is_first = np.isin(np.arange(len(origins)), np.unique(origins, return_index=True)[1])
        for chosen in (is_first, ~is_first):
            self.features[..., origins[chosen]] += seen.features[..., chosen]

    def distances_of(self, summary: Any) -> Floats:
        """Return the distance from each instance to each point of a summary's kernel."""
        if summary not in self.distances:
            rows, kernel = summary.scaling(dense_rows(self.bags)), summary.kernel
            table = distances(rows, kernel.points, kernel.metric)
            self.distances[summary] = np.ascontiguousarray(table, np.float32)
        return self.distances[summary]

    def _mapped(self, summary: Any) -> tuple[Block, _core.PointDistances]:
        block, kernel = block_of(self._part, summary.scaling), summary.kernel
        if kernel is None:
            none = np.empty((0, 0), np.float32)
            return block, _core.PointDistances(none, Metric.sqeuclidean, 0, none)
        metric = Metric.sqeuclidean if callable(kernel.metric) else Metric[kernel.metric]
        table = self.distances_of(summary)
        return block, _core.PointDistances(kernel.points, metric, kernel.gamma, table)


def as_table(gradient: Floats) -> Floats:
    """Merge the axes of bags and columns, as the core and BLAS take them."""
    return gradient.reshape(gradient.shape[0] * gradient.shape[1], gradient.shape[2])

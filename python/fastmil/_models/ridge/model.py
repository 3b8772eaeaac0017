"""A fitted kernel machine on one row of numbers a bag."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from ..._bags import Bags
from ..._passes.distances import distances
from ..._passes.kernel import Kernel
from ..._passes.parts import bags_of
from ..._passes.plan import Nearest, Plan, Summary
from ..._passes.scaling import Scaling
from ..._runtime.records import Record, Stored
from ..._runtime.types import Floats, Matrix
from ..scoring import Planned
from .spaces import RowSpace


def row_distances(rows: Matrix, points: Matrix, metric: str) -> Floats:
    if sparse.issparse(rows):
        return np.asarray(euclidean_distances(rows, points, squared=metric == "sqeuclidean"))
    if rows.shape[1] == 0:  # nothing varies
        return np.zeros((len(rows), len(points)), np.float32)
    return distances(rows, points, metric)


@dataclass(frozen=True)
class RowModel(Record, Planned):
    """exp(-gamma * distance to each point) @ dual + bias; for "linear", the row itself @ dual."""

    _stored = Stored("pooled", 1, "space points metric gamma dual bias")

    space: RowSpace
    points: Matrix  # training bags in that space
    metric: str
    gamma: float
    dual: Floats
    bias: Floats

    @classmethod
    def linear(cls, space: RowSpace, coef: Floats, bias: Floats) -> "RowModel":
        return cls(space, np.empty((0, 0)), "linear", 0.0, coef, bias)

    @property
    def summary(self) -> Summary:
        return self.space.summary

    def head(self, values: Matrix, bags: Bags) -> Floats:
        rows = self.space.rows(values, bags)
        if self.metric == "linear":
            return np.asarray(rows @ self.dual.T + self.bias)
        if sparse.issparse(rows) or rows.shape[1] == 0:
            between = row_distances(rows, self.points, self.metric)
        else:
            (between,) = self._distances(
                bags_of(np.ascontiguousarray(rows), np.ones(len(rows), np.int64))
            )
        return np.asarray(np.exp(-self.gamma * between.astype(float)) @ self.dual.T + self.bias)

    @cached_property
    def _distances(self) -> Plan:
        """A plan for bags of one row, which lays the points out for the core only once."""
        kernel = Kernel(self.points, self.metric, self.gamma)
        return Plan([Nearest(Scaling.identity(self.points.shape[1]), kernel)])

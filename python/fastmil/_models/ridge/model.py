"""A fitted kernel machine on one row of numbers a bag."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from ..._bags import Bags
from ..._passes.distances import distances
from ..._passes.parts import join
from ..._runtime.records import Record, Stored
from ..._runtime.types import Floats, Matrix
from .spaces import RowSpace

BAGS_AT_ONCE = 1024


def row_distances(rows: Matrix, points: Matrix, metric: str) -> Floats:
    if sparse.issparse(rows):
        return np.asarray(euclidean_distances(rows, points, squared=metric == "sqeuclidean"))
    if rows.shape[1] == 0:  # nothing varies
        return np.zeros((len(rows), len(points)), np.float32)
    return distances(rows, points, metric)


@dataclass(frozen=True)
class RowModel(Record):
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

    def bag_scores(self, bags: Bags) -> Floats:
        def scores(rows: Matrix) -> Floats:
            if self.metric == "linear":
                return np.asarray(rows @ self.dual.T)
            between = row_distances(rows, self.points, self.metric).astype(float)
            return np.asarray(np.exp(-self.gamma * between) @ self.dual.T)

        rows = self.space(bags)
        blocks = (rows[b : b + BAGS_AT_ONCE] for b in range(0, len(bags), BAGS_AT_ONCE))
        return join(map(scores, blocks)) + self.bias

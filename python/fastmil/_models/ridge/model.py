"""A fitted kernel machine on one row of numbers a bag."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from ... import _core
from ..._bags import Bags
from ..._passes.distances import distances
from ..._passes.effects import Tally
from ..._passes.kernel import Kernel
from ..._passes.parts import bags_of
from ..._passes.plan import Nearest, Plan, Summary
from ..._passes.scaling import Scaling
from ..._runtime.records import Record, Stored
from ..._runtime.threads import workers
from ..._runtime.types import Floats, Matrix
from ..._stores.convert import to_dense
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
        similarities = np.exp(-self.gamma * self._between(rows).astype(float))
        return np.asarray(similarities @ self.dual.T + self.bias)

    def add_effects(self, tally: Tally, values: Matrix, slopes: Floats) -> None:
        rows = self.space.rows(values, tally.bags)
        dual = (slopes[:, None] * self.dual).astype(np.float32)[:, None]
        gradient = (
            np.broadcast_to(dual, (len(dual), *rows.shape))
            if self.metric == "linear"
            else self._gradient(rows, dual)
        )
        self.space.add_effects(tally, values, gradient)

    def _gradient(self, rows: Matrix, dual: Floats) -> Floats:
        """Of the kernel machine by its rows: columns × bags × the row's entries."""
        between = self._between(rows).astype(np.float32)
        weights = dual * (np.float32(-self.gamma) * np.exp(np.float32(-self.gamma) * between))
        rows, points = np.asarray(to_dense(rows), np.float32), self.points.astype("f4", copy=False)
        if self.metric == "manhattan":
            return np.array([_core.manhattan_gradient(rows, points, w, workers()) for w in weights])
        weights *= 2 if self.metric == "sqeuclidean" else 1 / np.where(between, between, np.inf)
        return np.array([own.sum(axis=1, keepdims=True) * rows - own @ points for own in weights])

    def _between(self, rows: Matrix) -> Floats:
        if sparse.issparse(rows) or rows.shape[1] == 0:
            return row_distances(rows, self.points, self.metric)
        single = bags_of(np.ascontiguousarray(rows), np.ones(len(rows), np.int64))
        return np.asarray(self._distances(single)[0])

    @cached_property
    def _distances(self) -> Plan:
        """A plan for bags of one row, which lays the points out for the core only once."""
        kernel = Kernel(self.points, self.metric, self.gamma)
        return Plan([Nearest(Scaling.identity(self.points.shape[1]), kernel)])

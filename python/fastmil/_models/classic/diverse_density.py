"""Local maxima of the diverse density, by the rounds of EM-DD: em_dd.py has the objective."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._bags import Bags
from ..._passes.features import Features
from ..._passes.sampling import sample_evenly, top_of_each
from ..._passes.scaling import Scaling
from ..._runtime.lbfgs import minimize_together
from ..._runtime.records import Stored
from ..._runtime.types import Floats
from ..._stores.base import offsets_of
from ..ridge.spaces import RowSpace
from .base import all_rows

STEPS, LEAST_GAIN = 8, 0.01  # of L-BFGS in a round; the share that a round must gain
FIRST_SCALE = 0.7  # for features of unit total variance, a typical bag then has a p near a half
NEAREST = 1e-6  # a negative bag's distance, below which its log would be infinite


@dataclass(frozen=True)
class Concepts(RowSpace):
    _stored = Stored("concepts", 1, "scaling points scales")

    scaling: Scaling
    points: Floats
    scales: Floats

    def distances(self, bags: Bags) -> Floats:
        """Instances × concepts, squared."""
        X = all_rows(Features(bags, self.scaling))
        return _squared_distances(_powers(X), self.points, self.scales)

    def __call__(self, bags: Bags) -> Floats:
        """Bags × concepts: the distance to the nearest instance."""
        return np.sqrt(np.minimum.reduceat(self.distances(bags), offsets_of(bags.sizes)[:-1]))


def _powers(X: Floats) -> Floats:
    """A squared distance is linear in these."""
    return np.hstack([X**2, X, np.ones((len(X), 1), X.dtype)])


def _coefficients(points: Floats, scales: Floats) -> Floats:
    weighted = scales**2 * points
    table = np.column_stack([scales**2, -2 * weighted, np.sum(weighted * points, axis=1)])
    return table.astype(np.float32)


def _squared_distances(powers: Floats, points: Floats, scales: Floats) -> Floats:
    return np.asarray(np.maximum(powers @ _coefficients(points, scales).T, 0))


def find_concepts(
    features: Features, signed: Floats, n_starts: int, max_iter: int, rng: np.random.Generator
) -> tuple[Concepts, Floats]:
    """A concept from each start among the positive bags' instances, best first, and its value."""
    X, sizes = all_rows(features), features.sizes
    spread = np.sqrt(features.total_variance)
    X /= spread
    scaling = Scaling(features.scaling.center, features.scaling.scale / spread)
    powers = _powers(X)
    of_positive_bags = np.flatnonzero(np.repeat(signed > 0, sizes))
    starts = of_positive_bags[sample_evenly(sizes[signed > 0], n_starts, rng)]
    concepts = np.hstack([X[starts], np.full(X[starts].shape, FIRST_SCALE)])
    values = np.full(len(starts), np.inf)
    active = np.arange(len(starts))

    def precondition(gradient: Floats) -> Floats:
        return np.asarray(gradient * (X.shape[1] / np.abs(signed).sum()))

    for _ in range(max_iter):
        distances = _squared_distances(powers, *np.hsplit(concepts[active], 2))
        closeness = -distances.T.astype(float, order="C")
        nearest_rows = [np.flatnonzero(top_of_each(own, sizes)) for own in closeness]
        objective = partial(_objective, powers[np.array(nearest_rows)], signed)
        concepts[active] = minimize_together(objective, precondition, concepts[active], STEPS)
        before = values[active]
        values[active] = objective(concepts[active])[0]
        active = active[values[active] < (1 - LEAST_GAIN) * before]
        if not len(active):
            break
    order = np.argsort(values)
    points, scales = np.hsplit(concepts[order], 2)
    return Concepts(scaling, points.copy(), scales.copy()), values[order]


def _objective(powers: Floats, signed: Floats, concepts: Floats) -> tuple[Floats, Floats]:
    """And its gradient. `powers` are concepts × bags × those of the nearest instance."""
    points, scales = np.hsplit(concepts, 2)
    products = powers @ _coefficients(points, scales)[..., None]
    distances = np.maximum(products[..., 0], NEAREST).astype(float)
    missed = -np.expm1(-distances)  # 1 - p
    value = np.where(signed > 0, distances, -np.log(missed)) @ np.abs(signed)
    slopes = np.where(signed > 0, 1, (1 - missed) / missed) * signed
    sums = (slopes.astype(np.float32)[:, None] @ powers)[:, 0]
    squares, firsts, total = np.hsplit(sums, [points.shape[1], -1])
    by_point = 2 * scales**2 * (total * points - firsts)
    by_scale = 2 * scales * (squares - 2 * points * firsts + total * points**2)
    return value, np.hstack([by_point, by_scale])

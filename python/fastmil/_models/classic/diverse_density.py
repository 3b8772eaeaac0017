"""Local maxima of the diverse density, by the rounds of EM-DD: em_dd.py has the objective."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import _core
from ..._bags import Bags
from ..._passes.features import Features
from ..._passes.sampling import sample_evenly
from ..._passes.scaling import Scaling
from ..._runtime.lbfgs import minimize_together
from ..._runtime.records import Record, Stored
from ..._runtime.threads import workers
from ..._runtime.types import Floats
from ..._stores.base import UNIFORM, offsets_of
from .base import all_rows

STEPS, LEAST_GAIN = 8, 0.01  # of L-BFGS in a round; the share that a round must gain
FIRST_SCALE = 0.7  # for features of unit total variance, a typical bag then has a p near a half
NEAREST = 1e-6  # a negative bag's distance, below which its log would be infinite


@dataclass(frozen=True)
class Concepts(Record):
    _stored = Stored("concepts", 1, "scaling points scales")

    scaling: Scaling
    points: Floats
    scales: Floats

    def distances(self, bags: Bags) -> Floats:
        """Instances × concepts, squared."""
        return squared_distances(
            _powers(all_rows(Features(bags, self.scaling))), self.points, self.scales
        )

    def __call__(self, bags: Bags) -> Floats:
        """Bags × concepts: the distance to the nearest instance."""
        return np.sqrt(np.minimum.reduceat(self.distances(bags), offsets_of(bags.sizes)[:-1]))


def _powers(X: Floats) -> Floats:
    """A squared distance is linear in these."""
    return np.hstack([X**2, X, np.ones((len(X), 1), X.dtype)])


def _coefficients(points: Floats, scales: Floats) -> Floats:
    weighted = scales**2 * points
    return np.column_stack([scales**2, -2 * weighted, np.sum(weighted * points, axis=1)]).astype(
        np.float32
    )


def squared_distances(powers: Floats, points: Floats, scales: Floats) -> Floats:
    return np.asarray(np.maximum(powers @ _coefficients(points, scales).T, 0))


def find_concepts(
    features: Features, signed: Floats, n_starts: int, max_iter: int, rng: np.random.Generator
) -> tuple[Concepts, Floats]:
    """A concept from each start among the positive bags' instances, best first, and its value."""
    X, sizes = all_rows(features), features.sizes
    X /= np.sqrt(features.total_variance)
    scaling = Scaling(
        features.scaling.center, features.scaling.scale / np.sqrt(features.total_variance)
    )
    powers, ones = _powers(X), np.ones_like(sizes)
    starts = np.flatnonzero(np.repeat(signed > 0, sizes))[
        sample_evenly(sizes[signed > 0], n_starts, rng)
    ]
    concepts = np.hstack([X[starts], np.full(X[starts].shape, FIRST_SCALE)])
    values = np.full(len(starts), np.inf)
    active = np.arange(len(starts))
    for _ in range(max_iter):
        closeness = -squared_distances(powers, *np.hsplit(concepts[active], 2)).T.astype(
            float, order="C"
        )
        nearest_rows = [
            np.flatnonzero(_core.mark_top(own, sizes, ones, 0, UNIFORM, workers()))
            for own in closeness
        ]
        objective = partial(_objective, powers[np.array(nearest_rows)], signed)
        concepts[active] = minimize_together(
            objective, lambda g: g * (X.shape[1] / np.abs(signed).sum()), concepts[active], STEPS
        )
        before = values[active]
        values[active] = objective(concepts[active])[0]
        if not len(active := active[values[active] < (1 - LEAST_GAIN) * before]):
            break
    order = np.argsort(values)
    points, scales = np.hsplit(concepts[order], 2)
    return Concepts(scaling, points.copy(), scales.copy()), values[order]


def _objective(powers: Floats, signed: Floats, concepts: Floats) -> tuple[Floats, Floats]:
    """And its gradient. `powers` are concepts × bags × those of the nearest instance."""
    points, scales = np.hsplit(concepts, 2)
    distances = np.maximum(
        (powers @ _coefficients(points, scales)[..., None])[..., 0], NEAREST
    ).astype(float)
    missed = -np.expm1(-distances)  # 1 - p
    value = np.where(signed > 0, distances, -np.log(missed)) @ np.abs(signed)
    slopes = np.where(signed > 0, 1, (1 - missed) / missed) * signed
    sums = (slopes.astype(np.float32)[:, None] @ powers)[:, 0]
    squares, firsts, total = np.hsplit(sums, [points.shape[1], -1])
    by_point = 2 * scales**2 * (total * points - firsts)
    by_scale = 2 * scales * (squares - 2 * points * firsts + total * points**2)
    return value, np.hstack([by_point, by_scale])

"""Distances by a metric's name, or by the user's own function."""

from collections.abc import Callable, Iterator

import numpy as np

from .. import _core
from .._core import Block, Metric
from .._runtime.threads import workers
from .._runtime.types import Floats, Matrix
from .._stores.base import Part, offsets_of
from .features import Features
from .parts import join, stack

DistanceFunction = Callable[[Floats, Floats], Floats]
Distance = str | DistanceFunction
VALUES_AT_ONCE = 1 << 22  # distances held at a time: 32 MB
ROUNDING_BELOW_ZERO = -1e-6  # what a user's function may return for a distance of zero


def distances(rows: Matrix, points: Floats, metric: Distance) -> Floats:
    """The matrix of distances between two small sets of features."""
    if callable(metric):
        return _call(metric, rows, points)
    features = _suited(Features.of_rows(rows), metric)
    return join(features.map(lambda block, _: block.distances(points, Metric[metric], workers())))


def inverse_mean_distance(sample: Floats, metric: Distance) -> float:
    total = float(distances(sample, sample, metric).sum())
    return len(sample) * (len(sample) - 1) / total if total > 0 else 1.0


def nearest(features: Features, points: Floats, metric: Distance) -> Floats:
    """Bags × points: the distance to the bag's nearest instance."""

    def search(block: Block, part: Part) -> Floats:
        if not callable(metric):
            return block.nearest(points, Metric[metric], workers())
        best = np.full((len(part.sizes), len(points)), np.inf)
        offsets, done = offsets_of(part.sizes), 0
        for values in _blocks(part, points, metric):
            first, last = np.searchsorted(offsets, [done, done + len(values) - 1], "right")
            lows = np.minimum.reduceat(values, np.maximum(offsets[first - 1 : last] - done, 0))
            best[first - 1 : last] = np.minimum(best[first - 1 : last], lows)
            done += len(values)
        return best

    return stack(_suited(features, metric).map(search), len(features.sizes))


def kernel_map(
    features: Features, points: Floats, metric: Distance, gamma: float, directions: Floats
) -> Floats:
    """Instances × directions: exp(-gamma * distance to each point) times each direction."""

    def project(block: Block, part: Part) -> Floats:
        if not callable(metric):
            return block.kernel_map(points, Metric[metric], gamma, directions, workers())
        return np.vstack([np.exp(-gamma * v) @ directions.T for v in _blocks(part, points, metric)])

    return stack(_suited(features, metric).map(project), int(features.sizes.sum()))


def _suited(features: Features, metric: Distance) -> Features:
    """Only Euclidean distances follow from products, and so from the non-zeros alone."""
    return features if metric in ("euclidean", "sqeuclidean") else features.dense()


def _blocks(part: Part, points: Floats, metric: DistanceFunction) -> Iterator[Floats]:
    rows = part.rows()
    step = max(1, VALUES_AT_ONCE // max(points.shape))
    for first in range(0, len(rows), step):
        yield _call(metric, part.X[rows[first : first + step]], points)


def _call(metric: DistanceFunction, X: Floats, points: Floats) -> Floats:
    demand = "metric(A, B) must return the distance from each row of A to each row of B"
    try:
        values = np.asarray(metric(X.astype(float), points), float)
    except Exception as error:
        error.add_note(f"{demand}, as scipy.spatial.distance.cdist does.")
        raise
    if values.shape != (len(X), len(points)):
        raise ValueError(f"{demand}, of shape {(len(X), len(points))}, but gave {values.shape}.")
    if not (np.isfinite(values).all() and values.min() > ROUNDING_BELOW_ZERO):
        raise ValueError(f"{demand}, but gave a value that is negative or not finite.")
    return values


def usual_gamma(distances: Floats, sharpness: float = 1) -> float:
    """The gamma at which a kernel is exp(-sharpness) at the mean of these distances."""
    return sharpness / (float(distances.mean(dtype=float)) or 1.0)


def decayed(distances: Floats, gamma: float) -> Floats:
    """exp(-gamma * distances), in float32. Distances that are in float32 are overwritten."""
    values = np.ascontiguousarray(distances, np.float32)
    _core.decay(values, gamma)
    return values

"""Distances by a metric's name or by the user's own function, and kernels of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from sklearn.metrics.pairwise import euclidean_distances

from .. import _core
from .._bags.derived import densified, join, stack
from .._bags.store import Part
from .._core import Block, Metric
from .._util.records import Record
from .._util.threads import workers
from .._util.types import Floats, Matrix
from .features import Features

DistanceFunction = Callable[[Floats, Floats], Floats]
Distance = str | DistanceFunction
VALUES_AT_ONCE = 1 << 22  # distances held at a time: 32 MB
ROUNDING_BELOW_ZERO = -1e-6  # what a user's function may return for a distance of zero
# Only these follow from products, and so from the non-zeros of sparse instances alone.
SPARSE_METRICS = ("euclidean", "sqeuclidean")
# A landmark that the others explain to within this adds nothing but rounding errors in float32.
RESIDUAL = 1e-4


@dataclass(frozen=True)
class Kernel(Record, tag="kernel"):
    """exp(-gamma * distance) between an instance's features and each of some points."""

    points: Floats
    metric: Distance
    gamma: float

    def project(self, features: Features, directions: Floats) -> Floats:
        """Return each instance's kernel values times each direction."""
        points, metric, gamma = self.points, self.metric, self.gamma

        def of_part(block: Block, part: Part) -> Floats:
            if not callable(metric):
                return block.kernel_map(points, Metric[metric], gamma, directions, workers())
            blocks = distance_blocks(part, points, metric)
            return np.vstack([np.exp(-gamma * values) @ directions.T for values in blocks])

        return stack(_suited(features, metric).map(of_part), int(features.sizes.sum()))


@dataclass(frozen=True)
class Nystroem:
    """phi(x) = whitening @ kernel(x) - center, whose inner products approximate the kernel."""

    kernel: Kernel
    whitening: Floats
    center: Floats

    @classmethod
    def fit(cls, landmarks: Floats, metric: str, gamma: float) -> "Nystroem":
        gram = np.exp(-gamma * distances(landmarks, landmarks, metric))
        # A pivoted Cholesky factor drops duplicate landmarks, and is far cheaper than eigenvectors.
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=RESIDUAL, lower=True)
        whitening = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])
        # The landmarks' mean, in a precision that the core can subtract exactly.
        center = np.tril(factor[:, :rank]).mean(axis=0).astype(np.float32).astype(float)
        return cls(Kernel(landmarks[pivots[:rank] - 1], metric, gamma), whitening, center)


def distances(rows: Matrix, points: Floats, metric: Distance) -> Floats:
    """Return the matrix of distances between two small sets of features."""
    if callable(metric):
        return _call(metric, rows, points)
    features = _suited(Features.of_rows(rows), metric)
    return join(features.map(lambda block, _: block.distances(points, Metric[metric], workers())))


def row_distances(rows: Matrix, points: Matrix, metric: str) -> Floats:
    """Return the distances between rows that may be sparse, or have no columns."""
    if sparse.issparse(rows):
        return np.asarray(euclidean_distances(rows, points, squared=metric == "sqeuclidean"))
    if rows.shape[1] == 0:  # nothing varies
        return np.zeros((len(rows), len(points)), np.float32)
    return distances(rows, points, metric)


def inverse_mean_distance(sample: Floats, metric: Distance) -> float:
    total = float(distances(sample, sample, metric).sum())
    return len(sample) * (len(sample) - 1) / total if total > 0 else 1.0


def _suited(features: Features, metric: Distance) -> Features:
    if metric in SPARSE_METRICS:
        return features
    return Features(densified(features.bags), features.scaling)


def distance_blocks(part: Part, points: Floats, metric: DistanceFunction) -> Iterator[Floats]:
    """Yield a user's distances for the instances of a part, some at a time."""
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
    """Return the gamma at which a kernel is exp(-sharpness) at the mean of the distances."""
    return sharpness / (float(distances.mean(dtype=float)) or 1.0)


def decayed(distances: Floats, gamma: float) -> Floats:
    """Return exp(-gamma * distances) in float32. Distances in float32 are overwritten."""
    values = np.ascontiguousarray(distances, np.float32)
    _core.decay(values, gamma)
    return values

"""A few rounds of k-means, on the core's distances."""

import numpy as np

from .._runtime.types import Floats
from .distances import distances

ROUNDS = 10


def k_means(X: Floats, k: int, *, spherical: bool = False) -> tuple[Floats, float]:
    """The centres, from the first k rows, and a row's mean squared distance from the nearest.

    If `spherical`, rows and centres are scaled to a length of 1.
    """
    X = _unit(X) if spherical else X
    centers = X[:k].astype(float)
    for _ in range(ROUNDS):
        squares = distances(X, centers, "sqeuclidean")
        members = (squares.argmin(axis=1) == np.arange(len(centers))[:, None]).astype(X.dtype)
        members = members[members.any(axis=1)]
        centers = (members @ X / members.sum(axis=1, keepdims=True)).astype(float)
        centers = _unit(centers) if spherical else centers
    return centers, float(squares.min(axis=1).mean())


def _unit(rows: Floats) -> Floats:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(norms > 0, norms, 1))

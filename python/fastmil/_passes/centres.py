"""Points that stand for many instances: centres of several patients' rows, and k-means.

A *centre* is the mean of nearby rows of several patients, so a model that holds it holds no one
patient's data. No row is part of two centres.
"""

import numpy as np

from .. import _core
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask
from .distances import distances

MIN_PATIENTS = 5  # behind each centre, category and time that a model holds
ROWS_PER_CENTRE = 12  # in a sample from which centres are made, so that the members lie close
K_MEANS_ROUNDS = 10


def draw_centres(rows: Floats, patients: Indices, n: int, rng: np.random.Generator) -> Floats:
    """Return up to n centres that are spread as the rows are.

    `patients` has a number for each row. If there are under `MIN_PATIENTS`, a centre has all.
    """
    chosen = rng.permutation(len(rows))[: ROWS_PER_CENTRE * n]
    rows, patients = rows[chosen], patients[chosen]
    size = min(MIN_PATIENTS, len(np.unique(patients)))
    centred = rows - rows.mean(axis=0)  # as the fast form of the distance needs them
    seeds = centred[: min(n, len(rows) // size)].astype(np.float32)
    members = _core.form_clusters(
        distances(seeds, centred, "sqeuclidean"), patients, size, workers()
    )
    return np.asarray(rows[members].mean(axis=1))


def are_common(kinds: Indices, patients: Indices, n_kinds: int) -> Mask:
    """Mark the kinds that `MIN_PATIENTS` patients have, given the kind and patient of some rows."""
    pairs = np.unique([kinds, patients], axis=1)
    return np.bincount(pairs[0], minlength=n_kinds) >= MIN_PATIENTS


def k_means(X: Floats, k: int, *, spherical: bool = False) -> tuple[Floats, float]:
    """Return k means from the first k rows, and a row's mean squared distance from them.

    If `spherical`, rows and centres are scaled to a length of 1.
    """
    X = _unit(X) if spherical else X
    centers = X[:k].astype(float)
    for _ in range(K_MEANS_ROUNDS):
        squares = distances(X, centers, "sqeuclidean")
        members = (squares.argmin(axis=1) == np.arange(len(centers))[:, None]).astype(X.dtype)
        members = members[members.any(axis=1)]
        centers = (members @ X / members.sum(axis=1, keepdims=True)).astype(float)
        centers = _unit(centers) if spherical else centers
    return centers, float(squares.min(axis=1).mean())


def _unit(rows: Floats) -> Floats:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(norms > 0, norms, 1))

"""Points that stand for the training data in a model, and are no one patient's.

A *centre* is the mean of nearby rows of several patients. No row is part of two centres.
"""

import numpy as np

from .. import _core
from .._runtime.threads import workers
from .._runtime.types import Floats, Indices
from .distances import distances

MIN_PATIENTS = 5  # behind each centre, category and time that a model holds
ROWS_PER_CENTRE = 12  # in a sample from which centres are made, so that the members lie close


def form_centres(rows: Floats, patients: Indices, seeds: Floats) -> Floats:
    """Return a centre near each seed, in their order, until the rows run out.

    `patients` has a number for each row. If there are under `MIN_PATIENTS`, a centre has all.
    """
    size = min(MIN_PATIENTS, len(np.unique(patients)))
    seeds = seeds[: len(rows) // size]
    middle = rows.mean(axis=0)  # the fast form of the distance needs centred rows
    to_rows = distances((seeds - middle).astype(np.float32), rows - middle, "sqeuclidean")
    members = _core.form_clusters(to_rows, patients, size, workers())
    return np.asarray(rows[members].mean(axis=1))


def draw_centres(rows: Floats, patients: Indices, n: int, rng: np.random.Generator) -> Floats:
    """Return up to n centres that are spread as the rows are."""
    chosen = rng.permutation(len(rows))[: ROWS_PER_CENTRE * n]
    return form_centres(rows[chosen], patients[chosen], rows[chosen[:n]])

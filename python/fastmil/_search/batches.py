"""Damps what sets batches of bags apart, such as the stains and scanners of hospitals."""

import numpy as np
from scipy import sparse

from .._models.steps import Damp
from .._passes.centres import k_means
from .._passes.distances import distances
from .._passes.statistics import Statistics
from .._targets.target import Target
from .._util.constants import CONSTANTS
from .._util.types import Floats, Indices

FEW_BAGS = (
    3  # a batch of n bags counts n / (n + FEW_BAGS), since a small one's mean is mostly noise
)
MAX_AXES = 64
BAGS_PER_BATCH = 12  # fewer cannot show a batch
MIN_SIZE = 16  # instances: a smaller bag's mean is mostly chance
SAMPLE = 2048  # bags


def find_batches(statistics: Statistics, rng: np.random.Generator) -> Indices | None:
    """Return the cluster of each bag's mean, or None if the bags are too few or small for that."""
    sizes = statistics.bags.sizes
    if len(sizes) < BAGS_PER_BATCH * CONSTANTS.batches or np.median(sizes) < MIN_SIZE:
        return None
    means = statistics.bag_means - statistics.bag_means.mean(axis=0)
    spreads = means.std(axis=0)
    means = (means / np.where(spreads > 0, spreads, 1)).astype(np.float32)
    centres, _ = k_means(means[rng.permutation(len(means))[:SAMPLE]], CONSTANTS.batches)
    return np.asarray(distances(means, centres, "sqeuclidean").argmin(axis=1))


def damping(rows: Floats, batches: Indices, strength: float) -> Damp:
    """Return the step that multiplies centred rows by (I + strength * S)^(-1/2).

    S is the second moment of the batches' means.
    """
    if rows.shape[1] == 0:
        raise np.linalg.LinAlgError("no feature varies")
    _, numbers, counts = np.unique(batches, return_inverse=True, return_counts=True)
    shares = counts / (counts + FEW_BAGS)
    factors = np.sqrt(shares / shares.sum()) / counts
    averaging = sparse.csr_array((factors[numbers], (numbers, np.arange(len(rows)))))
    _, lengths, axes = np.linalg.svd(averaging @ rows, full_matrices=False)
    moments = lengths[:MAX_AXES] ** 2 / (float(rows.var(axis=0).mean()) or 1)
    return Damp(axes[:MAX_AXES].astype("f4"), (1 - (1 + strength * moments) ** -0.5).astype("f4"))


def site_damping(rows: Floats, target: Target) -> Damp:
    """Damp how the sites differ beyond what their labels explain."""
    labels = np.column_stack([np.ones(len(target)), target.values])
    unexplained = rows - labels @ (np.linalg.pinv(labels) @ rows)
    return damping(unexplained, target.blocks, CONSTANTS.site_damping)

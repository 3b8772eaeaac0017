"""Two ways to reshape rows by what their labels say: damping sites, and weighing columns."""

import numpy as np
from scipy import sparse

from ... import _core
from ..._passes.distances import decayed, usual_gamma
from ..._runtime.threads import workers
from ..._runtime.types import Floats
from ..._targets.base import Target
from .model import row_distances

FEW_BAGS = 3  # a site of n bags counts n / (n + FEW_BAGS), since a small one's mean is mostly noise
STRENGTH = (
    30.0  # for columns of unit variance. From 10 to 100, AUC on new sites moves by under 0.01
)
MOST_AXES = 64
ROUNDS, PENALTY, MOST_COLUMNS = 4, 0.06, 4  # of weighing; the last of the target's columns


def site_axes(rows: Floats, target: Target) -> tuple[Floats, Floats]:
    """The axes along which sites differ, and the share of each to take away.

    What the labels explain is taken from each row, and the rest is averaged in each site. With S
    the second moment of those averages, the rows are to be multiplied by (I + STRENGTH * S)^(-1/2).
    """
    labels = np.column_stack([np.ones(len(target)), target.values])
    _, sites, counts = np.unique(target.blocks, return_inverse=True, return_counts=True)
    shares = counts / (counts + FEW_BAGS)
    factors = np.sqrt(shares / shares.sum()) / counts
    averaging = sparse.csr_array((factors[sites], (sites, np.arange(len(target)))))
    means = averaging @ rows - (averaging @ labels) @ (np.linalg.pinv(labels) @ rows)
    _, lengths, axes = np.linalg.svd(means, full_matrices=False)
    moments = lengths[:MOST_AXES] ** 2 / (float(rows.var(axis=0).mean()) or 1)
    return axes[:MOST_AXES].astype("f4"), (1 - (1 + STRENGTH * moments) ** -0.5).astype("f4")


def column_weights(rows: Floats, target: Target) -> Floats:
    """How much each column matters, up to 1.

    A kernel ridge model is fitted, each column is weighted by how steep that model is along it, and
    so on: a recursive feature machine (Radhakrishnan and others, 2024), with a diagonal matrix.
    """
    values = target.values[:, np.argsort(-target.values.var(axis=0))[:MOST_COLUMNS]]
    weights, none = np.ones(rows.shape[1], np.float32), np.zeros(1, np.int64)
    for _ in range(ROUNDS):
        weighted = rows * weights
        between = row_distances(weighted, weighted, "sqeuclidean")
        gram = decayed(between, usual_gamma(between))
        penalty = PENALTY * max(1 - float(gram.mean()), PENALTY)
        _, duals, _ = _core.kernel_ridge(
            gram, penalty, np.ones(len(rows)), values, none[:0], none, workers()
        )
        terms = (gram * dual for dual in duals.astype(np.float32))
        slopes = (own @ weighted - own.sum(axis=1, keepdims=True) * weighted for own in terms)
        weights = weights * np.sqrt(sum(np.mean(own**2, axis=0) for own in slopes))
        weights /= weights.max() or 1
    return weights

"""The instances' covariance, as its main axes and one variance for all other directions.

That form costs time in proportion to the features, where the whole matrix would cost their cube.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from .._util.constants import CONSTANTS
from .._util.types import Floats

WILD, MOST = 10.0, 0.9  # a row is cut to so many times the length that this share keep to


@dataclass(frozen=True)
class Diagonal:
    """The covariance of sparse instances, whose features seldom meet."""

    variances: Floats

    @property
    def mean(self) -> float:
        return float(self.variances.mean()) or 1.0

    def times(self, rows: Floats, power: float) -> Floats:
        floor = CONSTANTS.whitening_floor * self.mean
        return np.asarray(rows * (self.variances + floor) ** power)


@dataclass(frozen=True)
class Whitening:
    axes: Floats  # orthonormal rows
    variances: Floats  # along each
    rest: float  # in the other directions

    @classmethod
    def fit(cls, sample: Floats, rank: int, rng: np.random.Generator) -> "Whitening":
        """Fit to centred features. Past `rank` of them, the axes come from a random sketch."""
        X, d = sample.astype(np.float32), sample.shape[1]
        lengths = np.sqrt(np.einsum("ij,ij->i", X, X, dtype=float))
        if (longest := WILD * np.quantile(lengths, MOST)) > 0:  # one row must not set the floor
            X[lengths > longest] *= longest / lengths[lengths > longest, None]
        mean_variance = float(np.einsum("ij,ij->", X, X, dtype=float)) / X.size or 1.0
        X /= np.sqrt(mean_variance * len(X))
        basis = None
        if d > rank:
            sketch = X.T @ (X @ rng.standard_normal((d, rank), np.float32))
            basis = qr(sketch, mode="economic", check_finite=False)[0]
            X = X @ basis
        variances, vectors = np.linalg.eigh(X.T @ X)
        variances = np.maximum(variances, 0).astype(float)
        rest = max(0.0, d - float(variances.sum())) / (d - rank) if d > rank else 1.0
        axes = (vectors if basis is None else basis @ vectors).T.astype(float, order="C")
        floor = CONSTANTS.whitening_floor  # rare directions are mostly noise
        return cls(axes, (variances + floor) * mean_variance, (rest + floor) * mean_variance)

    def times(self, rows: Floats, power: float) -> Floats:
        """Multiply each row by the covariance to a power: -0.5 whitens, and -1 solves."""
        axes = self.axes.astype(rows.dtype, copy=False)
        along = rows @ axes.T * (self.variances**power - self.rest**power).astype(rows.dtype)
        return np.asarray(along @ axes + rows * float(self.rest**power))

    @property
    def mean(self) -> float:
        """The variance in an average direction."""
        return float(self.rest + np.sum(self.variances - self.rest) / self.axes.shape[1])


Covariance = Diagonal | Whitening

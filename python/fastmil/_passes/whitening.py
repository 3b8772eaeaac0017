"""The instances' covariance, as its main axes and one variance for all other directions.

That form costs time in proportion to the features, where the whole matrix would cost their cube.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from .._bags.derived import join
from .._util.threads import workers
from .._util.types import Floats
from .features import Features

FLOOR = 0.1  # of the mean variance, added in every direction: rare ones are mostly noise
FAINT = 2.0  # times the variance of the rest; a sample of noise alone has such axes


@dataclass(frozen=True)
class Diagonal:
    """The covariance of sparse instances, whose features seldom meet."""

    variances: Floats

    def times(self, rows: Floats, power: float) -> Floats:
        floor = FLOOR * float(self.variances.mean()) or 1.0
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
        return cls(axes, (variances + FLOOR) * mean_variance, (rest + FLOOR) * mean_variance)

    def times(self, rows: Floats, power: float) -> Floats:
        """Multiply each row by the covariance to a power: -0.5 whitens, and -1 solves."""
        along = (rows @ self.axes.T) * (self.variances**power - self.rest**power)
        return np.asarray(along @ self.axes + rows * self.rest**power)

    def without_faint_axes(self) -> "Whitening":
        """Drop the axes that hardly stand out from the rest, for cheaper passes."""
        kept = self.variances >= min(FAINT * self.rest, self.variances.max())
        if len(self.axes) == self.axes.shape[1]:  # there is no rest
            return self
        return Whitening(self.axes[kept], self.variances[kept], self.rest)

    def oddness(self, features: Features) -> Floats:
        """Return each instance's squared Mahalanobis distance from the centre."""
        axes, weights, base = self.axes, 1 / self.variances - 1 / self.rest, 1 / self.rest
        return join(features.map(lambda b, _: b.quadratic_form(axes, weights, base, workers())))


Covariance = Diagonal | Whitening

"""Kernels as finite feature maps (Nyström), so that one linear solver serves them all."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ._distances import Distance, distances, kernel_map
from ._features import Features, Statistics, bags_of
from ._types import Floats

# A landmark that the others explain to within this adds nothing but rounding errors in float32.
RESIDUAL = 1e-4


@dataclass(frozen=True)
class Kernel:
    """exp(-gamma * distance) between an instance's features and each of some points."""

    points: Floats
    metric: Distance
    gamma: float

    def project(self, features: Features, directions: Floats) -> Floats:
        """Each instance's kernel values times each direction: instances × directions."""
        return kernel_map(features, self.points, self.metric, self.gamma, directions)


@dataclass(frozen=True)
class Nystroem:
    """phi(x) = whitening @ kernel(x), whose inner products approximate the kernel."""

    kernel: Kernel
    whitening: Floats

    @classmethod
    def fit(cls, landmarks: Floats, metric: str, gamma: float) -> "Nystroem":
        gram = np.exp(-gamma * distances(landmarks, landmarks, metric))
        # A pivoted Cholesky factor drops duplicate landmarks, and is far cheaper than eigenvectors.
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=RESIDUAL, lower=True)
        whitening = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])
        return cls(Kernel(landmarks[pivots[:rank] - 1], metric, gamma), whitening)

    def transform(self, features: Features) -> Features:
        mapped = bags_of(self.kernel.project(features, self.whitening), features.sizes)
        return Statistics.of(mapped).features("none")

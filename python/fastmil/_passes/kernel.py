"""Kernels as finite feature maps (Nyström), so that one linear solver serves them all."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from .._runtime.records import Record, Stored
from .._runtime.types import Floats
from .derived import derive
from .distances import Distance, distances, kernel_map
from .features import Features
from .scaling import Scaling

# A landmark that the others explain to within this adds nothing but rounding errors in float32.
RESIDUAL = 1e-4


@dataclass(frozen=True)
class Kernel(Record):
    """exp(-gamma * distance) between an instance's features and each of some points."""

    _stored = Stored("kernel", 1, "points metric gamma")

    points: Floats
    metric: Distance
    gamma: float

    def project(self, features: Features, directions: Floats) -> Floats:
        """Each instance's kernel values times each direction: instances × directions."""
        return kernel_map(features, self.points, self.metric, self.gamma, directions)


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

    def transform(self, features: Features) -> Features:
        """The mapped bags: in memory if they fit, and else mapped anew in each pass."""
        scaling, kernel, whitening = features.scaling, self.kernel, self.whitening
        bags = derive(
            features.bags,
            lambda some: kernel.project(Features(some, scaling), whitening),
            len(whitening),
        )
        return Features(bags, Scaling(self.center, np.ones(len(self.center))))

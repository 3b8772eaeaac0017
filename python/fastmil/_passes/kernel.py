"""Kernels as finite feature maps (Nyström), so that one linear solver serves them all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.linalg import lapack

from .._bags import Bags
from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Indices
from .._stores.base import Part, Store, offsets_of
from .distances import Distance, distances, kernel_map
from .features import Features, bags_in, bags_of
from .scaling import Scaling

R = TypeVar("R")

# A landmark that the others explain to within this adds nothing but rounding errors in float32.
RESIDUAL = 1e-4
KEPT_SHARE = 0.5  # of the memory limit: a map that is no larger is kept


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
        store = _KernelStore(features, self)
        size = int(store.sizes.sum()) * store.n_features * store.dtype.itemsize
        if size > KEPT_SHARE * features.bags._allowance:
            bags = Bags._over(store)
        else:
            bags = bags_of(self.kernel.project(features, self.whitening), features.sizes)
        return Features(bags, Scaling(self.center, np.ones(len(self.center))))


class _KernelStore(Store):
    in_memory = False

    def __init__(self, features: Features, nystroem: Nystroem) -> None:
        self.bags, self.sizes = features.bags, features.sizes
        self.n_features = len(nystroem.whitening)
        self.dtype: np.dtype[Any] = np.promote_types(self.bags.dtype, np.float32)
        scaling, kernel, whitening = features.scaling, nystroem.kernel, nystroem.whitening
        self.apply: Callable[[Bags], Floats] = lambda bags: kernel.project(
            Features(bags, scaling), whitening
        )

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        X = self.bags._take(offsets_of(self.sizes)[numbers] + rows)
        return self.apply(bags_of(X, np.array([len(X)])))

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        apply = self.apply

        def mapped(part: Part) -> R:
            starts = offsets_of(part.sizes)[:-1]
            return function(part._replace(X=apply(bags_in(part)), starts=starts))

        return self.bags[numbers]._map(mapped)

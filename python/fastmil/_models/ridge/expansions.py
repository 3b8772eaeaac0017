"""Features of a row whose products approximate a kernel, and which hold no training bag's row."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ... import _core
from ..._passes.distances import decayed, distances
from ..._passes.kernel import Kernel
from ..._runtime.records import Record, Stored
from ..._runtime.threads import workers
from ..._runtime.types import Floats

N_WAVES = 2048
MAX_SLOPE = 3  # times the median frequency


@dataclass(frozen=True)
class Waves(Record):
    """Random Fourier features (Rahimi and Recht, 2007): cosines and sines of projections of a row.

    The directions are the rows of an orthogonal circulant matrix, after random signs. So a fast
    Fourier transform projects on all of them, and the matrix is never stored.
    """

    _stored = Stored("waves", 1, "signs phases frequencies")

    signs: Floats  # one for each entry of a row
    phases: Floats  # of the matrix's eigenvalues
    frequencies: Floats  # one for each direction

    @classmethod
    def draw(cls, width: int, metric: str, gamma: float, rng: np.random.Generator) -> "Waves":
        """Draw the waves of exp(-gamma * distance), for a Euclidean distance or its square."""
        n = 2 * fft.next_fast_len((max(N_WAVES, width) + 1) // 2, real=True)
        phases = rng.uniform(0, 2 * np.pi, n // 2 + 1)
        phases[[0, -1]] = 0  # these two eigenvalues of a real matrix are real
        if metric == "sqeuclidean":
            spreads = np.full(n, np.sqrt(2 * gamma))
        else:  # a normal vector over a normal number has Cauchy's distribution
            spreads = gamma / np.abs(rng.standard_normal(n))
        arrays = rng.choice([-1, 1], width), phases, np.sqrt(n) * spreads
        return cls(*(array.astype(np.float32) for array in arrays))

    def forward(self, rows: Floats) -> Floats:
        angles = self._angles(rows)
        return np.hstack([np.cos(angles), np.sin(angles)])

    def backward(self, rows: Floats, gradient: Floats) -> Floats:
        angles = self._angles(rows)
        by_cosine, by_sine = np.split(gradient, 2, axis=-1)
        by_angle = by_sine * np.cos(angles) - by_cosine * np.sin(angles)
        # Far faster waves than most only make a kernel's cusp, and their slopes are noise.
        slow = self.frequencies <= MAX_SLOPE * np.median(self.frequencies)
        spectrum = fft.rfft(by_angle * (slow * self.frequencies)) * np.exp(-1j * self.phases)
        return np.asarray(fft.irfft(spectrum)[..., : len(self.signs)] * self.signs)

    def _angles(self, rows: Floats) -> Floats:
        spectrum = fft.rfft(rows * self.signs, len(self.frequencies)) * np.exp(1j * self.phases)
        return np.asarray(fft.irfft(spectrum) * self.frequencies)


@dataclass(frozen=True)
class Centres(Record):
    """A row's kernel values with some centres of several patients' rows."""

    _stored = Stored("centres", 1, "kernel")

    kernel: Kernel

    def forward(self, rows: Floats) -> Floats:
        kernel = self.kernel
        return decayed(distances(rows, kernel.points, kernel.metric), kernel.gamma)

    def backward(self, rows: Floats, gradient: Floats) -> Floats:
        kernel, points = self.kernel, self.kernel.points.astype(np.float32)
        between = distances(rows, kernel.points, kernel.metric).astype(np.float32)
        weights = gradient * (np.float32(-kernel.gamma) * decayed(between.copy(), kernel.gamma))
        if kernel.metric == "manhattan":
            return np.array([_core.manhattan_gradient(rows, points, w, workers()) for w in weights])
        weights *= 2 if kernel.metric == "sqeuclidean" else 1 / np.where(between, between, np.inf)
        return np.asarray(weights.sum(axis=2, keepdims=True) * rows - weights @ points)

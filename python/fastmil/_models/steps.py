"""Steps on a bag's row of numbers. Each goes forward for `predict`, and back for `explain`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, sparse
from sklearn.preprocessing import normalize

from .. import _core
from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import bags_of
from .._passes.centres import MIN_PATIENTS
from .._passes.coding import Coding
from .._passes.distances import Kernel, decayed, row_distances
from .._passes.effects import Effects, as_table
from .._passes.features import Scaling, varies
from .._passes.plan import Plan
from .._passes.summaries import Nearest
from .._util.records import Record
from .._util.threads import workers
from .._util.types import Floats, Mask, Matrix

KNOTS = 16  # that stand for a column when values are ranked
CLIPPED = 3.0  # deviations
FAR = 1e15  # in scaled units: float32 can still add up the squares
N_WAVES = 2048
MAX_WAVE_SLOPE = 3  # times the median frequency


class Step(Record, ABC):
    """A subclass is a frozen dataclass with a tag."""

    @abstractmethod
    def forward(self, rows: Matrix, bags: Bags, /) -> Matrix:
        """Return the new rows. Of `bags` it may read the sizes and covariates, but no instance."""

    @abstractmethod
    def backward(self, rows: Matrix, out: Matrix, gradient: Floats, effects: Effects, /) -> Floats:
        """Turn a gradient by `out`, which `forward` made of the rows, into one by the rows."""


@dataclass(frozen=True)
class Linear(Step, tag="linear"):
    """rows @ coef.T + bias. A `coef` of one dimension stands for a diagonal matrix."""

    coef: Floats
    bias: Floats | float = 0.0

    def forward(self, rows: Matrix, bags: Bags) -> Floats:
        return np.asarray(
            (rows * self.coef if self.coef.ndim == 1 else rows @ self.coef.T) + self.bias
        )

    def backward(self, rows: Matrix, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        coef = self.coef.astype("f4", copy=False)
        return gradient * coef if coef.ndim == 1 else _times(gradient, coef)


@dataclass(frozen=True)
class Center(Step, tag="center"):
    center: Floats

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return np.asarray((rows - self.center).clip(-FAR, FAR), np.float32)

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        return gradient


class CenteredRoot(Center, tag="centered_root"):
    """Takes the root of squared distances first."""

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return super().forward(np.sqrt(rows), bags)

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        roots = np.maximum(np.sqrt(rows), self.center / 2)  # steep where a bag holds the point
        return gradient * _inverse(2 * roots)


@dataclass(frozen=True)
class TimesSize(Step, tag="times_size"):
    """Turns means into sums."""

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return np.asarray(rows * bags._totals[:, None])

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        return np.asarray(gradient * effects.bags._totals[:, None, None].astype("f4"))


@dataclass(frozen=True)
class Scale(Step, tag="scale"):
    """Scales `Pooled` statistics, and drops constant ones. With knots, it scales their ranks."""

    knots: Floats
    scaling: Scaling
    limit: float  # on the size of a scaled value

    @classmethod
    def fit(cls, sample: Floats, how: str) -> "Scale":
        """`how` is "std", "clipped", "rank" or "none"."""
        knots, values = sample[:0].copy(), sample
        if how == "rank":
            knots, ones = _knots(sample), np.ones(sample.shape[1])
            values = _core.scale_rows(knots, knots, 0 * ones, ones, FAR, workers()).astype(float)
        low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
        spread = values.std(axis=0) if how in ("std", "clipped") else np.max(high - low)
        scale = np.divide(1, spread, out=np.zeros_like(low), where=varies(low, high, low.dtype))
        return cls(knots, Scaling(values.mean(axis=0), scale), CLIPPED if how == "clipped" else FAR)

    def forward(self, rows: Matrix, bags: Bags) -> Floats:
        center, scale = self.scaling.center, self.scaling.scale
        return _core.scale_rows(to_dense(rows), self.knots, center, scale, self.limit, workers())

    def backward(self, rows: Matrix, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        kept = self.scaling.scale > 0
        if not kept.all():
            gradient, out = _widened(gradient, kept), _widened(out, kept)
        effects.add_entries(gradient * out[:, None])
        slopes = np.abs(out) < self.limit
        if len(self.knots):
            ranks = out * _inverse(self.scaling.scale)[0] + self.scaling.center.astype("f4")
            passed = (ranks / 2 + 0.25).astype(np.intp)
            slopes = slopes * self._rank_slopes[passed, np.arange(len(kept))]
        return np.asarray(gradient * (slopes * self.scaling.scale.astype("f4"))[:, None])

    @cached_property
    def _rank_slopes(self) -> Floats:
        """Past so many knots, for each column. A rank rises by 2 at each, smoothed over three."""
        passed = np.arange(len(self.knots) + 1)
        low, high = (np.clip(passed + step, 0, len(self.knots) - 1) for step in (-2, 1))
        slopes = 2 * (high - low)[:, None] * _inverse(self.knots[high] - self.knots[low])[:, 0]
        return np.asarray(slopes, np.float32)


@dataclass(frozen=True)
class SparseRow(Step, tag="sparse_row"):
    """Makes `Pooled` statistics a sparse row. If `unit`, that has a length of 1."""

    unit: bool

    def forward(self, rows: Matrix, bags: Bags) -> Matrix:
        rows = sparse.csr_array(rows, dtype=np.float32, copy=True)
        rows.eliminate_zeros()
        return sparse.csr_array(normalize(rows)) if self.unit else rows

    def backward(self, rows: Matrix, out: Matrix, gradient: Floats, effects: Effects) -> Floats:
        dense = to_dense(out)[:, None]
        effects.add_entries(parts := gradient * dense)
        if not self.unit:
            return gradient
        across = gradient - parts.sum(axis=2, keepdims=True) * dense
        return np.asarray(across * _inverse(np.linalg.norm(to_dense(rows), axis=1, keepdims=True)))


@dataclass(frozen=True)
class AddCovariates(Step, tag="add_covariates"):
    """Appends the bag's covariates, times a factor."""

    coding: Coding
    factor: float = 1.0

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return np.hstack([rows, self.factor * self.coding(bags.covariates)])

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        width = rows.shape[1]
        parts = gradient[..., width:] * out[:, None, width:]
        np.add.at(effects.covariates.T, self.coding.origins, parts.T)
        return gradient[..., :width]


@dataclass(frozen=True)
class Damp(Step, tag="damp"):
    """Takes away a share of a row's part along each of some orthonormal axes."""

    axes: Floats
    shares: Floats

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return np.asarray(rows - (rows @ self.axes.T * self.shares) @ self.axes)

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        return self.forward(as_table(gradient), effects.bags).reshape(gradient.shape)


@dataclass(frozen=True)
class Decay(Step, tag="decay"):
    """Turns distances into exp(-gamma * distance)."""

    gamma: float

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return np.asarray(np.exp(-self.gamma * rows.astype(float)))

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        return np.asarray(gradient * (-self.gamma * out[:, None]).astype("f4"))


@dataclass(frozen=True)
class KernelValues(Step, tag="kernel_values"):
    """A row's kernel values with some points: centres of several patients, or training bags."""

    kernel: Kernel

    def forward(self, rows: Matrix, bags: Bags) -> Floats:
        return decayed(self._distances(rows), self.kernel.gamma)

    def backward(self, rows: Matrix, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        kernel, slopes = self.kernel, np.float32(-self.kernel.gamma) * out[:, None]
        if kernel.metric == "euclidean":
            slopes = slopes * _inverse(self._distances(rows))
        weights = gradient * (2 * slopes if kernel.metric == "sqeuclidean" else slopes)
        rows, points = np.asarray(to_dense(rows), np.float32), self._single_points
        if kernel.metric == "manhattan":
            table = _core.manhattan_gradient(rows, points, as_table(weights), workers())
            return table.reshape(*weights.shape[:2], -1)
        return np.asarray(
            weights.sum(axis=2, keepdims=True) * rows[:, None] - _times(weights, points)
        )

    def _distances(self, rows: Matrix) -> Floats:
        if sparse.issparse(rows) or rows.shape[1] == 0:
            return row_distances(rows, self.kernel.points, str(self.kernel.metric))
        return np.asarray(
            self._plan(bags_of(np.ascontiguousarray(rows), np.ones(len(rows), int)))[0]
        )

    @cached_property
    def _plan(self) -> Plan:
        """For bags of one row. It lays the points out for the core only once."""
        return Plan([Nearest(Scaling.identity(self.kernel.points.shape[1]), self.kernel)])

    @cached_property
    def _single_points(self) -> Matrix:
        return self.kernel.points.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Waves(Step, tag="waves"):
    """Random Fourier features (Rahimi and Recht, 2007): cosines and sines of projections of a row.

    The directions are the rows of an orthogonal circulant matrix, after random signs. So a fast
    Fourier transform projects on all of them, and the matrix is never stored.
    """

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

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        spectrum = fft.rfft(rows * self.signs, len(self.frequencies)) * np.exp(1j * self.phases)
        angles = fft.irfft(spectrum) * self.frequencies
        return np.hstack([np.cos(angles), np.sin(angles)])

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        # Far faster waves than most only make a kernel's cusp, and their slopes are noise.
        slow = self.frequencies <= MAX_WAVE_SLOPE * np.median(self.frequencies)
        cosines, sines = (half[:, None] * (slow * self.frequencies) for half in np.hsplit(out, 2))
        by_cosine, by_sine = np.split(gradient, 2, axis=2)
        spectrum = fft.rfft(by_sine * cosines - by_cosine * sines) * np.exp(-1j * self.phases)
        return np.asarray(fft.irfft(spectrum)[..., : len(self.signs)] * self.signs)


@dataclass(frozen=True)
class Beside(Step, tag="beside"):
    """What another step makes of a row, followed by the row itself."""

    step: Step

    def forward(self, rows: Floats, bags: Bags) -> Floats:
        return np.hstack([self.step.forward(rows, bags), rows])

    def backward(self, rows: Floats, out: Floats, gradient: Floats, effects: Effects) -> Floats:
        width = out.shape[1] - rows.shape[1]
        through_step = self.step.backward(rows, out[:, :width], gradient[..., :width], effects)
        return through_step + gradient[..., width:]


def _knots(sample: Floats) -> Floats:
    """Return values that divide each column evenly. Each is a mean, and so no one bag's value."""
    ordered, width = np.sort(sample, axis=0), min(MIN_PATIENTS, len(sample) // 2)
    firsts = np.linspace(0, len(sample) - width, min(KNOTS, len(sample) // width)).astype(int)
    runs = ordered[firsts[:, None] + np.arange(width)]
    return np.asarray(runs[:, 0] + (runs - runs[:, :1]).mean(axis=1))  # equal values stay exact


def _times(gradient: Floats, matrix: Matrix) -> Floats:
    return np.asarray(as_table(gradient) @ matrix).reshape(*gradient.shape[:2], matrix.shape[1])


def _inverse(table: Floats) -> Floats:
    """Return 1 / value, or 0 for 0, with an axis for the columns of a gradient."""
    return np.asarray(1 / np.where(table > 0, table, np.inf), np.float32)[..., None, :]


def _widened(values: Floats, kept: Mask) -> Floats:
    """Put zeros on the last axis where entries were not kept."""
    padded = np.concatenate([np.zeros_like(values, shape=(*values.shape[:-1], 1)), values], axis=-1)
    return padded.take(np.cumsum(kept) * kept, axis=-1)

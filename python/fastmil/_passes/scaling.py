"""How features are centred and scaled, and which are left out as constant."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Mask, Matrix

Standardize = bool | Literal["pareto"]

# Values that differ by less than this share of their size differ by rounding alone. That is four
# steps of float32, and for float64 leaves room for the errors of long sums.
ROUNDING = {np.dtype(np.float32): 5e-7, np.dtype(np.float64): 1e-12}
# A column that is zero but for a share of the instances has about that share as mean² / variance.
RARE, MOST_DEVIATIONS = 0.01, 40  # such a column may span so many deviations


@dataclass(frozen=True)
class Scaling(Record):
    """The features of an instance x are (x - center) * scale."""

    _stored = Stored("scaling", 1, "center scale")

    center: Floats
    scale: Floats

    @classmethod
    def identity(cls, d: int) -> "Scaling":
        return cls(np.zeros(d), np.ones(d))

    def __call__(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):  # which is never centred
            return sparse.csr_array((X.data * self.scale[X.indices], X.indices, X.indptr), X.shape)
        features = X - self.center
        features *= self.scale
        return features


def tempered(variance: Floats, mean: Floats, span: Floats) -> Floats:
    """The variances by which to standardise. Those of columns that are nearly always 0 are raised.

    A word that occurs once would else outweigh all common ones, and a model would learn its
    training bags by heart.
    """
    mostly_zero = mean**2 < RARE * variance
    return np.where(mostly_zero, np.maximum(variance, (span / MOST_DEVIATIONS) ** 2), variance)


def varies(low: Floats, high: Floats, dtype: np.dtype[Any]) -> Mask:
    """Which columns are not constant, given the least and the greatest value of each.

    Scaling a column of rounding errors to unit spread would drown the others. Nor can a range be
    scaled whose square is too small for the type.
    """
    precision = np.promote_types(dtype, np.float32)
    rounding = ROUNDING[precision] * np.maximum(np.abs(low), np.abs(high))
    return np.asarray(high - low > np.maximum(rounding, np.sqrt(np.finfo(precision).tiny)))

"""How features are centred and scaled, and which are left out as constant."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Mask

Standardize = bool | Literal["pareto"]

# Values that differ by less than this share of their size differ by rounding alone. That is four
# steps of float32, and for float64 leaves room for the errors of long sums.
ROUNDING = {np.dtype(np.float32): 5e-7, np.dtype(np.float64): 1e-12}


@dataclass(frozen=True)
class Scaling(Record):
    """The features of an instance x are (x - center) * scale."""

    _stored = Stored("scaling", 1, "center scale")

    center: Floats
    scale: Floats

    @classmethod
    def identity(cls, d: int) -> "Scaling":
        return cls(np.zeros(d), np.ones(d))

    def __call__(self, X: Floats) -> Floats:
        features = X - self.center
        features *= self.scale
        return features


def varies(low: Floats, high: Floats, dtype: np.dtype[Any]) -> Mask:
    """Which columns are not constant, given the least and the greatest value of each.

    Scaling a column of rounding errors to unit spread would drown the others. Nor can a range be
    scaled whose square is too small for the type.
    """
    precision = np.promote_types(dtype, np.float32)
    rounding = ROUNDING[precision] * np.maximum(np.abs(low), np.abs(high))
    return np.asarray(high - low > np.maximum(rounding, np.sqrt(np.finfo(precision).tiny)))

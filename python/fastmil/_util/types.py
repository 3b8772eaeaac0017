"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Matrix: TypeAlias = Any  # floats in two dimensions: a numpy array, or a SciPy CSR array


Fold = tuple[Indices, Indices]  # the bags to train on, and those to test on

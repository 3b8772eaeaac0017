from collections.abc import Callable
from typing import Any

import numpy as np

from ._util.types import Array, Floats, Indices

def survey(
    bags: list[Any], convert: Callable[[Any, int], Array]
) -> tuple[Indices, Indices, set[np.dtype[Any]]]: ...
def join(bags: list[Array], out: Floats) -> None: ...
def all_finite(X: Floats) -> bool: ...

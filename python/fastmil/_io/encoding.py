"""Fitted models as JSON and arrays. docs/formats.md describes the result.

Saved files must keep opening: a change to the fields of these classes needs a new format version
and a migration in models.py.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .._auto.blend import Blend
from .._auto.chamfer import ChamferModel
from .._auto.pooled import PooledModel, PooledSpace
from .._features import Scaling
from .._ismil.prototypes import PrototypeModel
from .._kernel import Kernel
from .._soft_bag.model import Scorer, SoftBagModel
from .._soft_bag.weights import GMMWeights, MixtureWeights
from .._types import Array

RECORDS: dict[str, type] = {
    "blend": Blend,
    "chamfer": ChamferModel,
    "gmm_weights": GMMWeights,
    "kernel": Kernel,
    "mixture": MixtureWeights,
    "pooled": PooledModel,
    "pooled_space": PooledSpace,
    "prototypes": PrototypeModel,
    "scaling": Scaling,
    "scorer": Scorer,
    "soft_bag": SoftBagModel,
}
_NAMES = {kind: name for name, kind in RECORDS.items()}


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._numbers: dict[int, int] = {}  # members of a blend share their large arrays

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype != object:
            if (number := self._numbers.setdefault(id(value), len(self.arrays))) == len(
                self.arrays
            ):
                self.arrays.append(value)
            return {"array": number}
        if isinstance(value, np.number | np.bool_ | np.str_):
            # A share in float32 must stay the decimal that was written, or k would change.
            return float(str(value)) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return list(map(self, value))
        if isinstance(value, np.ndarray | tuple):
            return {"tuple" if isinstance(value, tuple) else "objects": list(map(self, value))}
        if isinstance(value, Mapping):
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        if type(value) in _NAMES:
            names = [f.name for f in fields(value)] if is_dataclass(value) else value.get_params()
            return {_NAMES[type(value)]: {name: self(getattr(value, name)) for name in names}}
        what = "a function of your own" if callable(value) else f"a {type(value).__name__}"
        raise TypeError(f"The model holds {what}, which a model file cannot. Save it with pickle.")


def decode(value: Any, array: Callable[[int], Array]) -> Any:
    if isinstance(value, list):
        return [decode(item, array) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return array(content)
    if kind in RECORDS:
        return RECORDS[kind](**{name: decode(item, array) for name, item in content.items()})
    makers: dict[str, Any] = {
        "tuple": tuple,
        "dict": dict,
        "objects": lambda v: np.fromiter(v, object),
    }
    return makers[kind](decode(content, array))

"""Records as JSON and arrays: format 2, which docs/formats.md describes."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._bags.convert import to_matrix
from .._util.records import Fields, Record, has_tag, restore
from .._util.types import Array

Arrays = Callable[[int], Array]  # reads a file's array by its number

_MAKERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "sparse": lambda parts: to_matrix(sparse.csr_array(tuple(parts[:3]), parts[3]), "an array"),
    "objects": lambda items: np.fromiter(items, object),
}


class Encoder:
    """Turns values into JSON, and collects their arrays."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._numbers: dict[int, int] = {}  # members of a blend share their large arrays

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype != object:
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"array": self._numbers[id(value)]}
        if sparse.issparse(value):
            return {"sparse": self([value.data, value.indices, value.indptr, value.shape])}
        if isinstance(value, np.number | np.bool_ | np.str_):
            # A share in float32 must stay the decimal that was written, or k would change.
            return float(str(value)) if isinstance(value, np.floating) else value.item()
        if isinstance(value, float) and math.isinf(value):  # which JSON lacks
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return list(map(self, value))
        if isinstance(value, np.ndarray | tuple):
            return {"tuple" if isinstance(value, tuple) else "objects": list(map(self, value))}
        if isinstance(value, Mapping):
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        if has_tag(value):
            return self.record(value, Record._fields(value))
        what = "a function of your own" if callable(value) else f"a {type(value).__name__}"
        raise TypeError(f"The model holds {what}, which a model file cannot. Save it with pickle.")

    def record(self, record: Record, stored: Fields) -> Any:
        encoded = {name: self(value) for name, value in stored.items()}
        return {"record": record._tag, "version": record._version, "fields": encoded}


def decode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "record" in value:
        stored = {name: decode(item, arrays) for name, item in value["fields"].items()}
        return restore_part(value["record"], value["version"], stored)
    ((kind, content),) = value.items()
    return arrays(content) if kind == "array" else _MAKERS[kind](decode(content, arrays))


def restore_part(tag: str, version: int, stored: Fields) -> Any:
    """Restore a record that a model may hold."""
    if tag.endswith("_store"):
        raise ValueError("a model holds no store")  # which could name any file to be read
    if any(name.startswith("_") for name in stored):
        raise ValueError("a field has a private name")
    return restore(tag, version, stored)

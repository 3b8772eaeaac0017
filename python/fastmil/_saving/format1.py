"""Reads model files of format 1. This file is frozen: users' files depend on it as it is.

Each part of such a file is version 1 of the record with its tag, and records upgrade themselves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._runtime.records import restore
from .._runtime.types import Array

ESTIMATOR_TAGS = {
    "AutoMIL": "auto_mil",
    "BagPooler": "bag_pooler",
    "ISMIL": "ismil",
    "MILES": "miles",
    "SoftBagSVM": "soft_bag_svm",
}
PART_TAGS = (
    "blend",
    "chamfer",
    "gmm_weights",
    "kernel",
    "mixture",
    "pooled",
    "pooled_space",
    "prototypes",
    "scaling",
    "scorer",
    "soft_bag",
)
PRIVATE_FIELDS = {
    "_model": "model",
    "_task": "_task",
    "_order": "_order",
    "_label_names": "_label_names",
}


def read_format_1(manifest: dict[str, Any], arrays: Callable[[int], Array]) -> Any:
    def value_of(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(value_of, value))
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind == "array":
            return arrays(content)
        if kind in PART_TAGS:
            return restore(kind, 1, {name: value_of(item) for name, item in content.items()})
        if kind == "objects":
            return np.fromiter(value_of(content), object)
        return {"tuple": tuple, "dict": dict}[kind](value_of(content))

    fields = {}
    for name, value in (manifest["params"] | manifest["state"]).items():
        fields[PRIVATE_FIELDS[name] if name.startswith("_") else name] = value_of(value)
    return restore(ESTIMATOR_TAGS[manifest["estimator"]], 1, fields)

"""Reads model files of format 1, in which each part is version 1 of the record with its tag.

Each part of such a file is version 1 of the record with its tag, and records upgrade themselves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._util.records import restore
from ..._util.types import Array
from ..encoding import restore_part

ESTIMATOR_TAGS = {
    "AutoMIL": "auto_mil",
    "BagPooler": "bag_pooler",
    "ISMIL": "ismil",
    "MILES": "miles",
    "SoftBagSVM": "soft_bag_svm",
}
PRIVATE_FIELDS = {"_model": "model"} | {name: name for name in ("_task", "_order", "_label_names")}


def read_format_1(manifest: dict[str, Any], arrays: Callable[[int], Array]) -> Any:
    def value_of(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(value_of, value))
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind == "array":
            return arrays(content)
        if kind not in ("objects", "tuple", "dict"):
            return restore_part(kind, 1, {name: value_of(item) for name, item in content.items()})
        if kind == "objects":
            return np.fromiter(value_of(content), object)
        return {"tuple": tuple, "dict": dict}[kind](value_of(content))

    stored = {}
    for name, value in (manifest["params"] | manifest["state"]).items():
        stored[PRIVATE_FIELDS[name] if name.startswith("_") else name] = value_of(value)
    return restore(ESTIMATOR_TAGS[manifest["estimator"]], 1, stored)

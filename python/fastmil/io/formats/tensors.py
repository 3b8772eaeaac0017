"""PyTorch's `.pt` files, loaded without running any code of theirs."""

import pickle
import threading
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..._bags.convert import without_torch
from ..._util.memory import check_growth, check_zip
from ..._util.messages import listing
from ..._util.optional import need
from ..._util.types import Array

_allowing = threading.Lock()  # torch keeps one list of allowed names for all threads


def load_tensors(path: Path) -> Any:
    """Return the file's tensor or array, or its list or dict of them."""
    torch = need("torch", "Reading .pt files")
    packed = zipfile.is_zipfile(path)
    if packed:
        check_zip(path)
    with _allowing:
        before = torch.serialization.get_safe_globals()
        with torch.serialization.safe_globals([n for n in _numpy_names() if n not in before]):
            try:
                return torch.load(path, "cpu", weights_only=True, mmap=packed)
            except pickle.UnpicklingError:
                raise ValueError(
                    "it is damaged, or holds more than tensors and arrays of numbers, which is "
                    "unsafe to load."
                ) from None


def to_array(saved: Any) -> Array:
    """Return one array. Each item of a list holds an instance, or a batch of them."""
    if isinstance(saved, list | tuple) and not (saved and isinstance(saved[0], int | float)):
        items = [np.atleast_2d(to_array(item)) for item in saved]
        if len(shapes := {item.shape[1:] for item in items}) > 1:
            raise ValueError(f"the items of its list differ in shape: {listing(sorted(shapes))}.")
        distinct = {id(source): item.nbytes for source, item in zip(saved, items, strict=True)}
        check_growth(sum(item.nbytes for item in items), sum(distinct.values()))
        return np.concatenate(items) if items else np.empty((0, 0))
    return np.asarray(without_torch(saved))


def _numpy_names() -> list[Any]:
    """Return what a pickled array of numbers refers to. Arrays of objects stay out."""
    reconstruct = np.empty(0).__reduce__()[0]
    spellings = [
        (reconstruct, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")
    ]
    return [*spellings, np.ndarray, np.dtype, *{type(np.dtype(code)) for code in "?bBhHiIlLqQefd"}]

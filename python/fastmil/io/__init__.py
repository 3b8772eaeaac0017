"""From files, folders and data frames to bags.

A reader in `formats/` returns features and a frame. `assembly.py` joins any tables of labels to
those, and gives the columns their roles. The names below are loaded on first use, so that the
command's help needs no numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .options import ReadOptions, Request

if TYPE_CHECKING:
    from .assembly import Dataset
    from .reading import read, read_dataset

__all__ = ["Dataset", "ReadOptions", "Request", "read", "read_dataset"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".reading", __name__), name)

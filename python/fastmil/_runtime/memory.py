"""The one limit on the memory that a fit may use beyond the data."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, TypeVar

R = TypeVar("R")

DEFAULT = 10**9
_UNITS = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
_limit: int | None = None


def memory_limit(size: int | str | None) -> AbstractContextManager[object]:
    """Limit what fits and predictions hold in memory, from now on or for a `with` block.

    Bags that do not fit are streamed, and a kernel map that does not fit is computed again in each
    pass.

    Parameters
    ----------
    size : int, str or None
        Bytes, or text such as "4GB". None restores the default: the variable FASTMIL_MEMORY if it
        is set, and else 1 GB for bags in files and a quarter of the machine's memory for bags in
        memory.

    Examples
    --------
    >>> with memory_limit("4GB"):
    ...     pass
    """
    restore = ExitStack()
    restore.callback(_set, _limit)
    _set(None if size is None else _parse(size, "The memory limit"))
    return restore


def under_this_limit(function: Callable[..., R]) -> Callable[..., R]:
    """The function, with the limit that holds now, also if another process calls it."""
    limit = _limit

    def limited(*arguments: Any) -> R:
        with memory_limit(limit):
            return function(*arguments)

    return limited


def allowance(in_memory: bool = False) -> int:
    """The limit in bytes, for work on bags that are in memory or not."""
    if _limit is not None:
        return _limit
    if text := os.environ.get("FASTMIL_MEMORY"):
        return _parse(text, "FASTMIL_MEMORY")
    return max(DEFAULT, physical_memory() // 4) if in_memory else DEFAULT


@cache
def physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _set(limit: int | None) -> None:
    global _limit
    _limit = limit


def _parse(size: int | str, name: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]b)?", str(size).strip().lower())
    if not match or (limit := int(float(match[1]) * _UNITS.get(match[2], 1))) < 10**6:
        raise ValueError(f"{name} must be 1MB or more, in bytes or as in '4GB'; got {size!r}.")
    return limit

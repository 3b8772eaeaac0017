"""The one limit on the memory that a fit may use beyond the data."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import psutil

R = TypeVar("R")

DEFAULT = 10**9
MAX_GROWTH = 100  # real data seldom pack to under a hundredth of their size
_CGROUP_FILES = {  # by the controllers of a line in /proc/self/cgroup: versions 2 and 1
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}
_UNITS = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
_limit: int | None = None
# The limit of another process, for one task: a worker's threads may serve several at once.
_lent: ContextVar[int | None] = ContextVar("lent limit", default=None)
# The bytes so far of those files of one source that grow by more than MAX_GROWTH.
_excess: ContextVar[int | None] = ContextVar("excess", default=None)


def memory_limit(size: int | str | None) -> AbstractContextManager[object]:
    """Limit what fits and predictions hold in memory, from now on or for a `with` block.

    Bags that do not fit are streamed, and a kernel map that does not fit is computed again in each
    pass.

    Parameters
    ----------
    size : int, str or None
        Bytes, or text such as "4GB". None restores the default: the variable FASTMIL_MEMORY if it
        is set, and else 1 GB for bags in files and a quarter of the machine's memory for bags in
        memory. In a container or a batch job, the cgroup's limit counts as the machine's memory.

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
    """Bind a function to the limit that holds now, also if another process calls it."""
    return partial(_limited, _limit, function)


def _limited(limit: int | None, function: Callable[..., R], *arguments: Any) -> R:
    token = _lent.set(limit)
    try:
        return function(*arguments)
    finally:
        _lent.reset(token)


def allowance(in_memory: bool = False) -> int:
    """Return the limit in bytes, for work on bags that are in memory or not."""
    if limit := _lent.get() or _limit:
        return limit
    if text := os.environ.get("FASTMIL_MEMORY"):
        return _parse(text, "FASTMIL_MEMORY")
    usual = min(DEFAULT, physical_memory() // 2)
    return max(usual, physical_memory() // 4) if in_memory else usual


@cache
def physical_memory(root: Path = Path("/")) -> int:
    """Return the machine's memory, or the least that a cgroup of this process allows."""
    limits = [int(psutil.virtual_memory().total)]
    membership = root / "proc/self/cgroup"
    for line in membership.read_text("utf-8").splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        folder, name = _CGROUP_FILES[controllers]
        for level in (path := Path(group.lstrip("/")), *path.parents):
            with suppress(OSError, ValueError):  # no such level, or "max"
                limits.append(int((root / folder / level / name).read_text("utf-8")))
    return min(limits)


@contextmanager
def counted_together() -> Iterator[None]:
    """Within this block, `check_growth` adds up what all files take, as those of a folder do."""
    token = _excess.set(0)
    try:
        yield
    finally:
        _excess.reset(token)


def check_growth(
    size: int, source_size: int, what: str = "it unpacks to", *, adds_up: bool = False
) -> None:
    """Refuse a small input that would take far more memory, before it does.

    What `adds_up` is kept in memory beside the like of other files: see `counted_together`.
    """
    limit = min(physical_memory(), max(allowance(), MAX_GROWTH * source_size))
    before = _excess.get()
    if adds_up and before is not None and MAX_GROWTH * source_size < size <= limit:
        size, limit, what = before + size, allowance(), f"with what was read before, {what}"
        _excess.set(size)
    if size > limit:
        raise ValueError(
            f"{what} {size:,} bytes, which is too large: the limit is {MAX_GROWTH} times the "
            "input's own size or the memory limit, within this machine's memory. If it is meant, "
            "raise fastmil.memory_limit or FASTMIL_MEMORY."
        )


def check_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_growth(sum(member.file_size for member in archive.infolist()), path.stat().st_size)


def _set(limit: int | None) -> None:
    global _limit
    _limit = limit


def _parse(size: int | str, name: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]b)?", str(size).strip().lower())
    if not match or (limit := int(float(match[1]) * _UNITS.get(match[2], 1))) < 10**6:
        raise ValueError(f"{name} must be 1MB or more, in bytes or as in '4GB'; got {size!r}.")
    return limit

"""How messages name bags, list values and reach the user."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .types import Array

MAX_SHOWN = 200  # characters of one value
_filtering = threading.RLock()
# The lists that `warn` adds to here, and whether it also reaches the user.
_listeners: ContextVar[tuple[tuple[list[str], ...], bool]] = ContextVar("warn", default=((), True))


def name_bag(position: int, ids: Array | None) -> str:
    """Return the words by which a message refers to a bag."""
    if ids is None or position >= len(ids):
        return f"bag {position}"
    return f"bag {position} (id {ids[position : position + 1].tolist()[0]!r})"


def listing(items: list[Any], limit: int = 8) -> str:
    """List the first few items, for a message."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(repr(item)[:MAX_SHOWN] for item in items[:limit]) + more


@contextmanager
def ignoring(message: str = "", category: type[Warning] = Warning) -> Iterator[None]:
    """Drop some warnings. The filters are the process's, so threads take turns to change them."""
    with _filtering, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message, category)
        yield


@contextmanager
def collected_warnings(*, shown: bool = False) -> Iterator[list[str]]:
    """Gather what this thread gives to `warn`. Unless they are `shown`, nobody else hears of it."""
    messages: list[str] = []
    outer, shown_outside = _listeners.get()
    token = _listeners.set(((*outer, messages), shown_outside) if shown else ((messages,), False))
    try:
        yield messages
    finally:
        _listeners.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the line of the user's program that called the package."""
    lists, shown = _listeners.get()
    for messages in lists:
        messages.append(message)
    if not shown:
        return
    package = str(Path(__file__).parent.parent)
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class Progress(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # tqdm's monitor thread would outlive the call


def progress_bar(title: str, unit: str, verbose: bool | None, **options: Any) -> Progress:
    """Return a bar. With `verbose=None`, it shows on a terminal once the work takes a while."""
    if verbose is None:
        options |= {"delay": 2.0, "leave": False}
    disable = None if verbose is None else not verbose
    return Progress(desc=title, unit=unit, disable=disable, **options)

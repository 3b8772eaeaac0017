"""The threads of one call. None of them outlives it, so a process may fork between calls."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from .._core import Workers

T = TypeVar("T")
R = TypeVar("R")

_current: ContextVar[Workers | None] = ContextVar("workers", default=None)
_one_of_many = ContextVar("in a thread of parallel_map", default=False)
_limiting_blas = threading.Lock()


def count_threads(n_jobs: int | None) -> int:
    """Count threads. None is all that the affinity mask, cgroup and OMP_NUM_THREADS allow."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = int(cpu_count())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdigit() and int(limit) > 0:
        cores = min(cores, int(limit))
    return max(1, cores + 1 + (n_jobs or -1))


def workers() -> Workers:
    """Return the threads that the core may use here."""
    return _current.get() or Workers(count_threads(None))


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Give the core `n_jobs` threads, and BLAS one: its results depend on its thread count."""
    token = _current.set(workers() if _one_of_many.get() else Workers(count_threads(n_jobs)))
    try:
        with _one_blas_thread():
            yield
    finally:
        _current.reset(token)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Make the core raise `Cancelled` once the time is up."""
    token = _current.set(Workers(workers().threads, seconds))
    try:
        yield
    finally:
        _current.reset(token)


def parallel_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Spread items over the threads, one thread an item. An error or Ctrl-C stops them all."""
    n_threads = min(workers().threads, len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    serial = Workers(1, workers().seconds_left)
    context = copy_context()
    context.run(_current.set, serial)
    context.run(_one_of_many.set, True)

    def alone(item: T) -> R:
        with _one_blas_thread():
            return function(item)

    with ThreadPoolExecutor(n_threads) as pool:
        try:
            return list(pool.map(lambda item: context.copy().run(alone, item), items))
        except BaseException:
            serial.cancel()
            raise


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Limit each BLAS that is not limited yet.

    Some have one limit for the process, which only the first caller may restore. Others have one
    for each thread.
    """
    with ExitStack() as restore:
        with _limiting_blas:
            for library in _libraries(len(sys.modules)).lib_controllers:
                if library.user_api == "blas" and (before := library.num_threads) != 1:
                    restore.callback(library.set_num_threads, before)
                    library.set_num_threads(1)
        yield


@lru_cache(1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Search for loaded libraries, which takes milliseconds, again only after an import."""
    return ThreadpoolController()

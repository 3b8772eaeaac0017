"""The families of models, and the order in which a search tries them."""

import time
from collections.abc import Callable

from . import chamfer, ismil, pooled
from .search import Job, Search
from .soft_bag import SoftBagSearch

FAMILIES = ("soft_bag", "ismil", "pooled", "chamfer")


def explore(search: Search, method: str, sides: tuple[int, ...]) -> None:
    """The cheap and strong come first, for a time budget's sake."""

    def try_family(name: str, jobs: Callable[[Search], list[Job]], may: bool = True) -> None:
        if method == name or (method == "auto" and may and time.perf_counter() < search.deadline):
            search.run(jobs(search), needed=int(method == name))

    soft_bag = SoftBagSearch(search, sides)
    soft_bag.begin()
    try_family("pooled", pooled.jobs)
    large = soft_bag.trials.shortlist_k or not search.bags._store.in_memory
    if large or search.targets.task == "binary" or method != "auto":
        soft_bag.find_side()
    try_family("chamfer", chamfer.jobs, search.bags._store.in_memory)  # each takes many passes
    try_family("ismil", ismil.jobs, search.bags._store.in_memory)
    if method in ("auto", "soft_bag"):
        soft_bag.widen()

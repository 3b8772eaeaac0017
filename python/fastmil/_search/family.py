"""The interface through which a kind of model takes part in a search."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from .candidates import Job
from .search import Search


class Tier(IntEnum):
    """The search has a usable model after each."""

    means = 0
    summaries = 1
    witnesses = 2
    raced = 3
    finer = 4
    whole_bags = 5  # models that were tested on shortlists are tested again
    papers = 6  # where a method names one of the papers' algorithms


class Family(NamedTuple):
    name: str  # as `method=` and the leaderboard give it; several may share one
    tier: Tier
    jobs: Callable[[Search], list[Job]]  # called when the tier begins, and must itself be quick
    explains: bool = False  # whether its models score instances
    monotone: bool = False  # whether it keeps to monotone models where the search asks for that

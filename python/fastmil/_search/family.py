"""The interface through which a kind of model takes part in a search."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from .._models.classifier import BagClassifier
from .search import MANY, Candidate, Job, Search


@dataclass(frozen=True)
class Family:
    name: str  # as `method=` and the leaderboard give it
    stages: Callable[[Search], Iterable[list[Job]]]  # its jobs for each stage in turn
    explains: bool = False  # whether its models score instances
    always: bool = False  # whether it runs whatever `method` is, for the instance scores' sake
    # The estimator that fits a candidate on other bags, if there is one.
    estimator: Callable[[Candidate, int], BagClassifier | None] = lambda *_: None


def explore(search: Search, families: list[Family]) -> None:
    """Stage by stage, run each family's jobs."""
    active = [f for f in families if f.always or search.method in ("auto", f.name)]
    running = [(family, _lazily(family, search)) for family in active]
    while running:
        for family, stages in list(running):
            named = search.method == family.name
            late = time.perf_counter() >= search.deadline and not (named or family.always)
            if late or (jobs := next(stages, None)) is None:
                running.remove((family, stages))
            elif named:
                search.run(jobs, needed=1)
            else:
                search.run([job for job in jobs if job.passes < MANY or search.bags._in_memory])


def _lazily(family: Family, search: Search) -> Iterator[list[Job]]:
    yield from family.stages(search)

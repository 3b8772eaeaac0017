"""What families offer to a search, and what it gets from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from .._models.scoring import BagScorer
from .._runtime.types import Floats, Indices


class Effort(IntEnum):
    quick = 0
    standard = 1
    thorough = 2


@dataclass(eq=False)
class Candidate:
    params: dict[str, Any]
    scores: Floats  # held-out bags × columns
    model: BagScorer  # trained on all bags
    side: int = 0  # 1 or -1, if the model looks for witnesses on one side
    viewed: bool = True  # whether the model takes `Search.bags`, and not `Search.given`
    anchor: bool = False  # whether the blend should leave this model only as far as it has proof
    refit: "Callable[[], list[Candidate]] | None" = None  # the same model, at a higher cost
    # The search sets the rest: slope * scores + offset are outputs, such as log odds, of this loss.
    family: str = field(init=False)
    explains: bool = field(init=False)
    slope: Floats = field(init=False)
    offset: Floats = field(init=False)
    loss: float = field(init=False)

    @property
    def outputs(self) -> Floats:
        return np.asarray(self.slope * self.scores + self.offset, np.float32)


class Probe(NamedTuple):
    """A cheap foretaste of a job: the scores of some models for some of the held-out bags."""

    places: Indices  # among the held-out bags
    scores: Floats  # models × those bags × columns


class Job(NamedTuple):
    """Candidates that share their work."""

    params: dict[str, Any]  # what the leaderboard shows if it is not done
    work: Callable[[], list[Candidate]]
    effort: Effort = Effort.quick  # the least at which its arithmetic is worth it
    passes: bool = True  # whether it reads the instances; jobs that do not may run side by side
    probe: Callable[[], Probe] | None = None  # which must win a race before the work is done
    excuse: str | None = None  # why it is not worth doing on these bags
    keeps: bool = True  # whether its models hold training instances, or rows for single bags


class Untried(NamedTuple):
    family: str
    params: dict[str, Any]
    reason: str

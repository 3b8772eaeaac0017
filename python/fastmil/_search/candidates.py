"""What families offer to a search, and what it gets from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np

from .._models.scoring import BagScorer
from .._models.soft_bag.model import K
from .._passes.scaling import Standardize
from .._runtime.types import Floats, Indices


class Effort(IntEnum):
    quick = 0
    standard = 1
    thorough = 2


class Setting(NamedTuple):
    """Arguments of `SoftBagSVM`."""

    k: K
    kernel: str
    standardize: Standardize
    gamma: float | None
    C: float


class Needs(IntEnum):
    """What a job reads. Those that read no instances run at the same time, a thread each."""

    statistics = 0
    survey = 1
    instances = 2


@dataclass(eq=False)
class Candidate:
    params: dict[str, Any]  # for people to read; nothing is decided by it
    scores: Floats  # held-out bags × columns
    model: BagScorer  # trained on all bags
    side: int = 0  # 1 or -1, if the model looks for witnesses on one side
    k: K | Literal["sum"] | None = None  # if a bag's score is that of its top k instances
    setting: Setting | None = None  # of the `SoftBagSVM` that is most like it
    start: Any = None  # from which a later tier can go on
    penalty: float | None = None  # of a ridge model
    scout: bool = False  # whether it only shows the way to a model, and is never kept itself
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
    needs: Needs = Needs.instances
    probe: Callable[[], Probe] | None = None  # which must win a race before the work is done
    skip_reason: str | None = None  # why it is not worth doing on these bags
    keeps: bool = False  # whether its models are made of training instances, or of bags' rows


class Untried(NamedTuple):
    family: str
    params: dict[str, Any]
    reason: str

"""How a kind of model takes part in a search: a *family* offers *jobs*, which make *candidates*."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np

from .._models.fitted import Model
from .._passes.features import Standardize
from .._soft_bag.top_model import K
from .._util.types import Floats, Indices


class Effort(IntEnum):
    quick = 0
    standard = 1
    thorough = 2


class Tier(IntEnum):
    """The search has a usable model after each."""

    means = 0
    summaries = 1
    witnesses = 2
    raced = 3
    finer = 4
    whole_bags = 5  # models that were tested on shortlists are tested again
    papers = 6  # where a method names one of the papers' algorithms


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
    model: Model  # trained on all bags
    side: int = 0  # 1 or -1, if the model looks for witnesses on one side
    k: K | Literal["sum"] | None = None  # if a bag's score is that of its top k instances
    setting: Setting | None = None  # of the `SoftBagSVM` that is most like it
    start: Any = None  # from which a later tier can go on
    scout: bool = False  # whether it only shows the way to a model, and is never kept itself
    viewed: bool = True  # whether the model takes `Search.bags`, and not `Search.given`
    fallback: bool = False  # whether the blend should leave this model only as far as it has proof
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


JobMaker = Callable[[Any], list[Job]]  # is given the `Search` when the tier begins, and is quick


class Family(NamedTuple):
    name: str  # as `method=` and the leaderboard give it; several may share one
    tier: Tier
    jobs: JobMaker
    explains: bool  # whether its models score instances
    monotone: bool  # whether it keeps to monotone models where the search asks for that


FAMILIES: list[Family] = []


def family(
    name: str, tier: Tier, *, explains: bool = False, monotone: bool = False
) -> Callable[[JobMaker], None]:
    """Return a decorator that makes a function which offers jobs take part in every search."""
    return lambda jobs: FAMILIES.append(Family(name, tier, jobs, explains, monotone))

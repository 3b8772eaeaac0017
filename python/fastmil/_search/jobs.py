"""How a kind of model takes part in a search: a *family* offers *jobs*, which make *candidates*."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np

from .._models.fitted import Model
from .._soft_bag.top_model import K
from .._util.types import Floats


class Effort(IntEnum):
    quick = 0
    standard = 1
    thorough = 2


class Needs(IntEnum):
    """What a job reads. Those that read no instances run at the same time, a thread each."""

    statistics = 0
    landmarks = 1
    instances = 2


class Standard(Enum):
    """Why the blend should leave a model only as far as the others are better."""

    plain = 1  # it is hard to beat, and the others' lead may be luck
    robust = 2  # it bears new batches, which held-out bags of the known ones cannot show


@dataclass(eq=False)
class Candidate:
    params: dict[str, Any]  # as the leaderboard shows them
    scores: Floats  # held-out bags × columns
    model: Model  # trained on all bags
    side: int = 0  # 1 or -1, if the model looks for witnesses on one side
    k: K | Literal["sum"] | None = None  # if a bag's score is that of its top k instances
    viewed: bool = True  # whether the model takes `Search.bags`, and not `Search.given`
    standard: Standard | None = None
    # The search sets the rest: slope * scores + offset are outputs, such as log odds, of this loss.
    family: str = field(init=False)
    explains: bool = field(init=False)
    slope: Floats = field(init=False)
    offset: Floats = field(init=False)
    loss: float = field(init=False)

    @property
    def outputs(self) -> Floats:
        return np.asarray(self.slope * self.scores + self.offset, np.float32)


class Job(NamedTuple):
    """Candidates that share their work."""

    family: str  # as `method=` and the leaderboard name it
    params: dict[str, Any]  # what the leaderboard shows if it is not done
    work: Callable[[], list[Candidate] | str]  # which may give a reason for none
    effort: Effort = Effort.quick  # the least at which its arithmetic is worth it
    needs: Needs = Needs.instances
    explains: bool = False  # whether its models score instances
    monotone: bool = False  # whether it keeps to monotone models where the search asks for that
    skip_reason: str | None = None


class Untried(NamedTuple):
    family: str
    params: dict[str, Any]
    reason: str


KEEPS_DATA = "it would keep training data"

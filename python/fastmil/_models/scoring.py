"""What a fitted model does, whichever estimator or search made it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol, cast

import numpy as np

from .._bags import Bags
from .._passes.effects import Tally
from .._passes.parts import bags_in, bags_of, join
from .._passes.plan import Plan, Seen, Summary, Unplanned
from .._passes.scaling import Scaling
from .._passes.views import View
from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Matrix

BAGS_AT_ONCE = 4096  # a summary may have thousands of columns


class BagScorer(Protocol):
    """A fitted model: plain arrays, with one column for each of its `Target`'s.

    A score above zero is evidence for the column's class.
    """

    def bag_scores(self, bags: Bags) -> Floats:
        """Bags × columns."""


class Model(BagScorer, Protocol):
    """One that can also point at instances."""

    @property
    def witness(self) -> Floats:
        """For each column, 1 if its class holds the witnesses, and -1 if the other bags do."""

    def instance_scores(self, bags: Bags) -> Floats:
        """Instances × columns."""


def score_bags(score: Callable[[Bags], Floats], bags: Bags) -> Floats:
    """One pass, in which a model's method is given a few bags at a time, in memory."""
    missing = bags.missing
    return join(bags._map(lambda part: score(bags_in(part)._replace(missing=missing))))


class Planned(ABC):
    """A model that declares its summary of a bag, so that several can share one pass."""

    @property
    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def head(self, values: Matrix, bags: Bags, /) -> Floats:
        """The bags' scores, from their summaries. Of `bags` it reads no instance."""

    @abstractmethod
    def add_effects(self, tally: Tally, values: Matrix, slopes: Floats, /) -> None:
        """Tell the tally what moves the scores of its bags, each column's times its slope."""

    def tally_effects(self, tally: Tally) -> Floats:
        """The same for a model on its own, which gives its scores."""
        return self._alone.tally_effects(tally, np.ones((1, len(tally.instances))))[0]

    @cached_property
    def _alone(self) -> "Together":
        return Together([self])

    def bag_scores(self, bags: Bags) -> Floats:
        return self._alone(bags)[0]


def summary_of(model: BagScorer) -> Summary:
    return (
        model.summary
        if isinstance(model, Planned)
        else Unplanned(partial(score_bags, model.bag_scores))
    )


def head_of(model: BagScorer, values: Matrix, bags: Bags) -> Floats:
    return model.head(values, bags) if isinstance(model, Planned) else np.asarray(values)


class Together:
    """Scores bags with several models, through one plan."""

    def __init__(self, models: Sequence[BagScorer]) -> None:
        self.models, self.plan = models, Plan([summary_of(model) for model in models])

    def __call__(self, bags: Bags) -> list[Floats]:
        if len(bags) > BAGS_AT_ONCE:
            pieces = (self(bags[b : b + BAGS_AT_ONCE]) for b in range(0, len(bags), BAGS_AT_ONCE))
            return list(map(join, zip(*pieces, strict=True)))
        pairs = zip(self.models, self.plan(bags), strict=True)
        return [head_of(model, values, bags) for model, values in pairs]

    def tally_effects(self, tally: Tally, slopes: Floats) -> list[Floats]:
        """Each model's scores, with its effects added to the tally."""
        scores = []
        for model, values, own in zip(self.models, self.plan(tally.bags), slopes, strict=True):
            scores.append(head_of(model, values, tally.bags))
            cast(Planned, model).add_effects(tally, values, own)
        return scores


def score_at_center(model: BagScorer, scaling: Scaling) -> Floats:
    """The score of a bag whose one instance is the training mean."""
    return np.asarray(model.bag_scores(bags_of(scaling.center[None], np.ones(1, np.int64)))[0])


@dataclass(frozen=True)
class Viewed(Record, Planned):
    """A model that was trained on a view of the bags."""

    _stored = Stored("viewed", 1, "view model")

    view: View
    model: Any  # a `BagScorer`, or a `Model`

    @property
    def witness(self) -> Floats:
        return cast(Model, self.model).witness

    @property
    def summary(self) -> Summary:
        return Seen(self.view, summary_of(self.model))

    def head(self, values: Matrix, bags: Bags) -> Floats:
        return head_of(self.model, values, bags)

    def add_effects(self, tally: Tally, values: Matrix, slopes: Floats) -> None:
        self.model.add_effects(tally.seen_through(self.view), values, slopes)

    def instance_scores(self, bags: Bags) -> Floats:
        return score_bags(self.model.instance_scores, self.view(bags))

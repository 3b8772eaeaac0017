"""What a fitted model does, whichever estimator or search made it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, cast

from .._bags import Bags
from .._passes.parts import bags_in, join
from .._passes.views import View
from .._runtime.records import Record, Stored
from .._runtime.types import Floats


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
    return join(bags._map(lambda part: score(bags_in(part)._but(missing=missing))))


@dataclass(frozen=True)
class Viewed(Record):
    """A model that was trained on a view of the bags."""

    _stored = Stored("viewed", 1, "view model")

    view: View
    model: Any  # a `BagScorer`, or a `Model`

    @property
    def witness(self) -> Floats:
        return cast(Model, self.model).witness

    def bag_scores(self, bags: Bags) -> Floats:
        return score_bags(self.model.bag_scores, self.view(bags))

    def instance_scores(self, bags: Bags) -> Floats:
        return score_bags(self.model.instance_scores, self.view(bags))

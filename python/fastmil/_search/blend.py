"""The fitted model of a search."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._bags import Bags
from .._models.scoring import BagScorer, Model
from .._runtime.records import Fields, Record, Stored
from .._runtime.types import Floats


@dataclass(frozen=True)
class Blend(Record):
    """A sum of models' scores, as log odds, and apart from it the models that score instances."""

    _stored = Stored(
        "blend",
        2,
        "members slopes offsets explainers explainer_slopes explainer_offsets witness exclusive "
        "bounds",
    )

    members: list[BagScorer]
    slopes: Floats  # members × columns
    offsets: Floats
    explainers: list[Model]
    explainer_slopes: Floats
    explainer_offsets: Floats
    witness: Floats
    exclusive: bool  # whether the columns are classes of which a bag has one
    # Members × (low, high) × columns. A linear model's score is unbounded, and one feature far
    # outside its training range must not outvote the other members.
    bounds: Floats | None

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        return fields | {"bounds": None}

    def bag_scores(self, bags: Bags) -> Floats:
        total = np.zeros((len(bags), len(self.offsets)))
        for number, (slope, member) in enumerate(zip(self.slopes, self.members, strict=True)):
            scores = member.bag_scores(bags)
            total += slope * (scores if self.bounds is None else scores.clip(*self.bounds[number]))
        return total + self.offsets

    def instance_scores(self, bags: Bags) -> Floats:
        terms = zip(self.explainer_slopes, self.explainers, strict=True)
        scores = np.asarray(sum(a * m.instance_scores(bags) for a, m in terms))
        scores += self.explainer_offsets
        if not self.exclusive:
            return scores
        # A softmax fixes only differences, so each class is set against its strongest rival.
        ranked = np.sort(scores, axis=1)
        first, second = ranked[:, -1:], ranked[:, -2:-1]
        return np.asarray(scores - np.where(scores == first, second, first))


@dataclass(frozen=True)
class Column(Record):
    """One column of a model's scores."""

    _stored = Stored("column", 1, "model number")

    model: Any  # a `BagScorer`, or a `Model`
    number: int

    def bag_scores(self, bags: Bags) -> Floats:
        return np.asarray(self.model.bag_scores(bags)[:, [self.number]])

    def instance_scores(self, bags: Bags) -> Floats:
        return np.asarray(self.model.instance_scores(bags)[:, [self.number]])


@dataclass(frozen=True)
class SideBySide(Record):
    """A blend for each column."""

    _stored = Stored("side_by_side", 1, "blends")

    blends: list[Blend]

    @property
    def witness(self) -> Floats:
        return np.concatenate([blend.witness for blend in self.blends])

    def bag_scores(self, bags: Bags) -> Floats:
        return np.hstack([blend.bag_scores(bags) for blend in self.blends])

    def instance_scores(self, bags: Bags) -> Floats:
        return np.hstack([blend.instance_scores(bags) for blend in self.blends])

"""The fitted model of a search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._bags import Bags
from .._models.scoring import BagScorer, Model, Together
from .._passes.effects import Tally
from .._runtime.records import Fields, Fingerprints, Record, Stored
from .._runtime.types import Floats


@dataclass(frozen=True)
class Blend(Record):
    """A sum of models' scores, as log odds, and apart from it the models that score instances."""

    _stored = Stored(
        "blend",
        3,
        "members slopes offsets explainers explainer_slopes explainer_offsets witness exclusive "
        "bounds average",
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
    average: Floats  # of the held-out outputs

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        return {"bounds": None, "average": np.zeros(len(fields["offsets"]))} | fields

    @cached_property
    def _members(self) -> Together:
        return Together(self.members)

    def bag_scores(self, bags: Bags) -> Floats:
        return self._sum(self._members(bags))

    def tally_effects(self, tally: Tally) -> Floats:
        return self._sum(self._members.tally_effects(tally, self.slopes))

    def _sum(self, each: list[Floats]) -> Floats:
        total = np.zeros(each[0].shape)
        for number, (slope, scores) in enumerate(zip(self.slopes, each, strict=True)):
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
    """Stands for one column of a model's scores, in a `BlendPerColumn`."""

    _stored = Stored("column", 1, "model number")

    model: Any  # a `BagScorer`, or a `Model`
    number: int

    def instance_scores(self, bags: Bags) -> Floats:
        return np.asarray(self.model.instance_scores(bags)[:, [self.number]])


@dataclass(frozen=True)
class BlendPerColumn(Record):
    """A blend for each column."""

    _stored = Stored("side_by_side", 1, "blends")

    blends: list[Blend]

    @property
    def witness(self) -> Floats:
        return np.concatenate([blend.witness for blend in self.blends])

    def bag_scores(self, bags: Bags) -> Floats:
        return self.merged.bag_scores(bags)

    def instance_scores(self, bags: Bags) -> Floats:
        return self.merged.instance_scores(bags)

    def tally_effects(self, tally: Tally) -> Floats:
        return self.merged.tally_effects(tally)

    @property
    def average(self) -> Floats:
        return self.merged.average

    @cached_property
    def merged(self) -> Blend:
        """One blend of all columns, in which a model that several use is there once."""
        if len(self.blends) == 1:
            return self.blends[0]
        members, slopes, places = _merge([(b.members, b.slopes) for b in self.blends])
        explainers, explainer_slopes, _ = _merge(
            [(b.explainers, b.explainer_slopes) for b in self.blends]
        )
        bounds = np.zeros((len(members), 2, len(self.blends)))
        for column, (blend, own) in enumerate(zip(self.blends, places, strict=True)):
            bounds[own, :, column] = np.squeeze(cast(Floats, blend.bounds), axis=2)
        return Blend(
            members,
            slopes,
            np.concatenate([blend.offsets for blend in self.blends]),
            explainers,
            explainer_slopes,
            np.concatenate([blend.explainer_offsets for blend in self.blends]),
            self.witness,
            False,
            bounds,
            np.concatenate([blend.average for blend in self.blends]),
        )


def _merge(terms: list[tuple[list[Any], Floats]]) -> tuple[list[Any], Floats, list[list[int]]]:
    """From each column's models and slopes: the distinct models, their slopes, and the places."""
    fingerprint = Fingerprints()
    models = {fingerprint(own.model): own.model for columns, _ in terms for own in columns}
    numbers = {key: number for number, key in enumerate(models)}
    places = [[numbers[fingerprint(own.model)] for own in columns] for columns, _ in terms]
    slopes = np.zeros((len(models), len(terms)))
    for column, (_, own) in enumerate(terms):
        np.add.at(slopes[:, column], places[column], own[:, 0])
    return list(models.values()), slopes, places

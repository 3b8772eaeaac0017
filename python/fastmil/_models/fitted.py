"""The one form of a fitted model: a summary of each bag, steps on that row, and a linear head.

Scores have a column for each of the target's, and above zero are evidence for its class.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import bags_in, bags_of, join, rows_of
from .._bags.store import Part
from .._passes.distances import Kernel
from .._passes.effects import Effects
from .._passes.familiarity import Familiarity
from .._passes.features import Features, Scaling
from .._passes.plan import Plan
from .._passes.summaries import Summary
from .._passes.views import View
from .._util.records import ContentKeys, Record
from .._util.types import Floats, Matrix
from .steps import Linear, Step

BAGS_AT_ONCE = 4096  # a summary may have thousands of columns


def map_bags(function: Callable[[Bags], Floats], bags: Bags) -> Floats:
    """Make one pass, in which the function is given a few bags at a time, in memory."""
    missing = bags.missing

    def of_part(part: Part) -> Floats:
        some, firsts = bags_in(part, missing), range(0, len(part.sizes), BAGS_AT_ONCE)
        return join(function(some[first : first + BAGS_AT_ONCE]) for first in firsts)

    return join(bags._map(of_part))


@dataclass(frozen=True)
class Scorer(Record, tag="scorer"):
    """Scores instances: coef · x + bias, on the scaled features or on their kernel values."""

    scaling: Scaling
    kernel: Kernel | None
    coef: Floats
    bias: Floats

    def __call__(self, bags: Bags) -> Floats:
        """Return columns × instances."""
        features = Features(bags, self.scaling)
        if self.kernel is None:
            return features.scores(self.coef) + self.bias[:, None]
        return np.add(self.kernel.project(features, self.coef).T, self.bias[:, None], order="C")


@dataclass(frozen=True)
class Model(Record, tag="model"):
    summary: Summary
    steps: list[Step]
    head: Linear
    scorer: Scorer | None = None  # without one, an instance is scored as a bag of its own
    view: View | None = None  # of the bags, which the summary and the scorer get in their place

    def forward(self, rows: Matrix, bags: Bags) -> list[Matrix]:
        """Return the summary's rows, those after each step, and last the scores."""
        stages = [rows]
        for step in (*self.steps, self.head):
            stages.append(step.forward(stages[-1], bags))
        return stages

    def backward(self, stages: list[Matrix], gradient: Floats, effects: Effects) -> Floats:
        """Turn a gradient by the scores into one by the summary's rows."""
        for number, step in reversed(list(enumerate([*self.steps, self.head]))):
            gradient = step.backward(stages[number], stages[number + 1], gradient, effects)
        return gradient

    def bag_scores(self, bags: Bags) -> Floats:
        """Return bags × columns."""
        return map_bags(Blend.of(self).bag_scores, bags)

    def instance_scores(self, bags: Bags) -> Floats:
        """Return instances × columns."""
        if (scorer := self.scorer) is None:
            return self.bag_scores(bags_of(rows_of(bags), np.ones(bags.sizes.sum(), np.int64)))
        return map_bags(lambda some: scorer(some).T, self.view(bags) if self.view else bags)


class Pass(NamedTuple):
    """The members of a blend that take one view of the bags, and the plan of their summaries."""

    view: View | None
    members: list[int]
    plan: Plan


@dataclass(frozen=True)
class Blend(Record, tag="blend", version=4):
    """What an estimator holds: a sum of models' scores, and the models that score instances."""

    members: list[Model]
    slopes: Floats  # members × columns
    offsets: Floats
    explainers: list[Model]
    explainer_slopes: Floats
    explainer_offsets: Floats
    exclusive: bool = False  # whether the columns are classes of which a bag has one
    # Members × (low, high) × columns. A linear model's score is unbounded, and one feature far
    # outside its training range must not outvote the other members.
    bounds: Floats | None = None
    average: Floats | None = None  # of the held-out scores

    @classmethod
    def of(cls, model: Model) -> "Blend":
        return cls.of_sum([model], np.ones((1, len(model.head.coef))))

    @classmethod
    def of_sum(cls, models: list[Model], slopes: Floats) -> "Blend":
        """Sum models that each score their own instances."""
        offsets = np.zeros(slopes.shape[1])
        return cls(models, slopes, offsets, models, slopes, offsets)

    @classmethod
    def of_columns(cls, blends: list["Blend"]) -> "Blend":
        """Join blends of which each uses one column of its models. A shared model is there once."""
        members, slopes, places = _distinct([(b.members, b.slopes) for b in blends])
        explainers, weights, _ = _distinct([(b.explainers, b.explainer_slopes) for b in blends])
        bounds = np.zeros((len(members), 2, len(blends)))
        for column, blend in enumerate(blends):
            bounds[places[column], :, column] = np.asarray(blend.bounds)[..., 0]
        offsets, explainer_offsets, average = (
            np.concatenate([getattr(blend, name) for blend in blends])
            for name in ("offsets", "explainer_offsets", "average")
        )
        return cls(
            members, slopes, offsets, explainers, weights, explainer_offsets, False, bounds, average
        )

    @cached_property
    def passes(self) -> list[Pass]:
        return _passes_for(self.members)

    def bag_scores(self, bags: Bags) -> Floats:
        return self._scores(_run(self.passes, bags), bags)

    def scores_and_distances(self, familiarity: Familiarity, bags: Bags) -> Floats:
        """Return the bags' scores, and in a last column their distances, from the same passes."""
        if familiarity not in self._passes_with:
            self._passes_with[familiarity] = _passes_for([*self.members, familiarity])
        *rows, means = _run(self._passes_with[familiarity], bags)
        return np.column_stack([self._scores(rows, bags), familiarity.distances(bags, means)])

    @cached_property
    def _passes_with(self) -> dict[Familiarity, list[Pass]]:
        return {}

    def _scores(self, rows: list[Matrix], bags: Bags) -> Floats:
        total = np.tile(self.offsets.astype(float), (len(bags), 1))
        for number, model in enumerate(self.members):
            total += self.term(number, model.forward(rows[number], bags)[-1])
        return total

    def term(self, number: int, scores: Floats) -> Floats:
        """Return what a member's scores add to the blend's."""
        bounded = scores if self.bounds is None else scores.clip(*self.bounds[number])
        return np.asarray(self.slopes[number] * bounded)

    def instance_scores(self, bags: Bags) -> Floats:
        terms = zip(self.explainer_slopes, self.explainers, strict=True)
        scores = np.asarray(sum(slope * model.instance_scores(bags) for slope, model in terms))
        scores += self.explainer_offsets
        if not self.exclusive:
            return scores
        # A softmax fixes only differences, so each class is set against its strongest rival.
        ranked = np.sort(scores, axis=1)
        first, second = ranked[:, -1:], ranked[:, -2:-1]
        return np.asarray(scores - np.where(scores == first, second, first))


def _passes_for(readers: Sequence[Model | Familiarity]) -> list[Pass]:
    key = ContentKeys()
    by_view: dict[Hashable, list[int]] = {}
    for number, reader in enumerate(readers):
        by_view.setdefault(key(reader.view), []).append(number)
    return [
        Pass(readers[some[0]].view, some, Plan([readers[n].summary for n in some]))
        for some in by_view.values()
    ]


def _run(passes: list[Pass], bags: Bags) -> list[Matrix]:
    """Return the rows of each reader's summary."""
    rows: dict[int, Matrix] = {}
    for view, numbers, plan in passes:
        rows.update(zip(numbers, plan(view(bags) if view else bags), strict=True))
    return [rows[number] for number in sorted(rows)]


def _distinct(
    terms: list[tuple[list[Model], Floats]],
) -> tuple[list[Model], Floats, list[list[int]]]:
    """From each column's models and slopes, return the distinct models, slopes and places."""
    key = ContentKeys()
    models = {key(model): model for of_column, _ in terms for model in of_column}
    numbers = {known: number for number, known in enumerate(models)}
    places = [[numbers[key(model)] for model in of_column] for of_column, _ in terms]
    slopes = np.zeros((len(models), len(terms)))
    for column, (_, of_column) in enumerate(terms):
        np.add.at(slopes[:, column], places[column], of_column[:, 0])
    return list(models.values()), slopes, places

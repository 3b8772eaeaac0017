"""All that is known of a study once its models are gone. It holds no instances."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._bags import Bags
from .._runtime.types import Array, Floats, Indices, Matrix
from .._runtime.values import number_by_appearance
from .._stores.base import UNIFORM
from .._stores.memory import store_in_memory
from .._targets.base import Target
from .._targets.classes import Classes
from .._targets.folds import Fold
from .._targets.reading import read_classes
from .baseline import baseline_answers
from .held_out import HeldOut


class Example(NamedTuple):
    """A held-out bag's instance scores, for a heat map."""

    bag: int
    scores: Floats
    shows: str
    coords: Array | None = None


@dataclass(frozen=True)
class Study:
    bags: Bags  # in outline: with ids, groups and covariates, and the total weight as the one value
    sizes: Indices
    n_features: int
    means: Bags | None  # for the baseline, until that is computed
    target: Target
    folds: list[Fold]  # with no bags to train on, for a frozen model
    held_out: HeldOut
    call: str  # of `evaluate`, as a person would type it
    class_weight: Any
    seed: Any
    examples: list[Example]
    names: list[str] | None  # of y's columns
    fold_names: list[Any] | None
    # The command line knows these.
    command: str | None = None
    left_out: Mapping[str, list[Any]] = field(default_factory=dict)

    @property
    def frozen(self) -> bool:
        return len(self.folds[0][0]) == 0

    @property
    def ids(self) -> Array:
        return np.arange(len(self.bags)) if self.bags.ids is None else self.bags.ids

    @property
    def predictions(self) -> dict[str, Array]:
        rows, groups = self.held_out, self.bags.groups
        return {
            "bag": self.ids[rows.target.places],
            "group": (self.ids if groups is None else groups)[rows.target.places],
            "repeat": rows.repeat,
            "fold": rows.fold,
            **rows.target.table(rows.predicted, self.names),
        }

    @cached_property
    def baselines(self) -> dict[str, HeldOut]:
        if self.frozen:
            return {}
        target = self.target
        if isinstance(target, Classes) and self.class_weight is not None:
            weighted = read_classes(target.y, self.sizes, None, class_weight=self.class_weight)
            target = replace(target, weights=weighted.weights)
        tests = [test for _, test in self.folds]
        answers = baseline_answers(self.bags, self.means, target, self.folds)
        return {name: HeldOut.of(self.target, tests, own) for name, own in answers.items()}

    def of_baseline(self, name: str) -> "Study":
        """The study as if that baseline had been its model."""
        call = f"{self.call}.baselines[{name!r}]"
        own = replace(self, held_out=self.baselines[name], means=None, examples=[], call=call)
        vars(own)["baselines"] = {}
        return own

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"baselines": self.baselines, "means": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "sizes" not in state:  # a study that was pickled with its bags
            bags = state["bags"]
            groups = None if bags.groups is None else number_by_appearance(bags.groups, "groups")[1]
            state = state | {
                "bags": outline_of(bags),
                "sizes": bags.sizes,
                "n_features": bags.n_features,
                "means": None if bags.dtype == object else bags._counted(),
                "target": replace(state["target"], groups=groups),
                "examples": [with_coords(example, bags) for example in state["examples"]],
            }
        vars(self).update(state)


def with_coords(example: Example, bags: Bags) -> Example:
    return example._replace(coords=None if bags.coords is None else bags.coords[example.bag])


def outline_of(bags: Bags) -> Bags:
    return one_row_each(bags, bags._totals[:, None])


def one_row_each(bags: Bags, rows: Matrix) -> Bags:
    """Bags of a single instance, with all that describes the whole of these."""
    single = bags._in(store_in_memory(rows, np.ones(len(bags), np.int64)))
    return single._replace(_weights=UNIFORM, coords=None, feature_names=None, _files=None)

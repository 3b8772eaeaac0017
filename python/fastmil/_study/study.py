"""All that is known of a study once its models are gone. It holds no instances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._bags.array_store import ArrayStore
from .._bags.bags import Bags
from .._bags.derived import named_covariates
from .._bags.store import UNIFORM
from .._targets.folds import Fold, make_folds
from .._util.messages import listing
from .._util.parameters import legacy_state
from .._util.types import Array, Floats, Indices, Matrix
from .._util.values import are_absent, by_id, number_by_appearance, one_a_bag
from .baseline import baseline_answers, site_answers
from .class_tasks import Binary, ClassTask
from .features import Importance, feature_table
from .halves import Halves
from .held_out import HeldOut, Metrics
from .reading import read_task
from .significance import p_value, q_values
from .tasks import Task

SITE_FOLDS = 5  # for the baseline on the site alone


class Example(NamedTuple):
    """A held-out bag's instance scores, for a heat map."""

    bag: int
    scores: Floats
    shows: str
    coords: Array | None = None
    contributions: bool = False  # whether the scores are those, as in some stored studies
    column: int | None = None  # of a y that has several
    called: bool = False  # whether the bag was predicted to be of the class that is shown


@dataclass(frozen=True)
class Study:
    bags: Bags  # in outline: with ids, groups and covariates, and the total weight as the one value
    sizes: Indices
    n_features: int
    means: Bags | None  # for the baseline, until that is computed
    target: Task
    folds: list[Fold]  # with no bags to train on, for a frozen model
    held_out: HeldOut
    call: str  # of `evaluate`, as a person would type it
    class_weight: Any
    seed: Any
    examples: list[Example]
    names: list[str] | None  # of y's columns
    fold_names: list[Any] | None
    importances: Sequence[Importance] = ()  # of each fold
    feature_names: list[str] | None = None
    blends: Sequence[list[dict[str, Any]]] = ()  # of each fold
    warnings: Sequence[str] = ()
    # The command line knows these.
    command: str | None = None
    outcome: str | None = None  # the name of a single label
    subgroups: Mapping[str, Array] | None = None  # each bag's value in some columns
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
        sites = None if rows.target.sites is None else self.bags.sites
        return {
            "bag": self.ids[rows.target.places],
            "group": (self.ids if groups is None else groups)[rows.target.places],
            "repeat": rows.repeat,
            "fold": rows.fold,
            **({} if sites is None else {"site": sites[rows.target.places]}),
            **rows.target.table(rows.predicted, self.names),
        }

    @cached_property
    def halves(self) -> Halves | None:
        return Halves.of(self.held_out, self.bags)

    def metrics_of(self, rows: HeldOut) -> Metrics:
        """Of all held-out rows or of some, with any hazard ratios."""
        halves = Halves.of(rows, self.bags)
        own = {name: dict(interval) for name, interval in rows.metrics.items()}
        return own | (halves.hazard_ratios if halves else {})

    @cached_property
    def labels(self) -> dict[Any, HeldOut]:
        return self.held_out.each_label(self.names)

    @cached_property
    def p_values(self) -> dict[Any, float]:
        return {name: p_value(rows) for name, rows in self.labels.items()}

    @property
    def per_label(self) -> dict[Any, dict[str, Any]]:
        rates = q_values(np.array(list(self.p_values.values()))).tolist()
        return {
            name: self.metrics_of(rows) | {"p": self.p_values[name], "q": q}
            for (name, rows), q in zip(self.labels.items(), rates, strict=True)
        }

    @property
    def column_titles(self) -> list[str]:
        """What a high score stands for, in each of a model's columns."""
        target = self.target
        if isinstance(target, Binary):
            return [f"evidence for {target.labels[target.positive]}"]
        if isinstance(target, ClassTask):
            return [f"evidence for {name}" for name in self.names or np.sort(target.labels)]
        usual = "risk" if target.task == "survival" else "value"
        return [f"high {name}" for name in self.names or [usual] * target.n_columns]

    @property
    def features(self) -> dict[str, Array]:
        titles = self.column_titles
        # A fold that lacked a class has other columns.
        each = [own for own in self.importances if own.sizes.shape[1] == len(titles)]
        return feature_table(each, self.feature_names, titles) if each else {}

    @cached_property
    def baselines(self) -> dict[str, HeldOut]:
        if self.frozen:
            return {}
        target = self.target
        if isinstance(target, ClassTask) and self.class_weight is not None:
            weighted = read_task(
                "classification", target.y, self.sizes, None, class_weight=self.class_weight
            )
            target = replace(target, weights=weighted.weights)
        answers = baseline_answers(self.bags, self.means, target, self.folds)
        found = {name: HeldOut.of(self.target, self.folds, own) for name, own in answers.items()}
        if self.bags.sites is not None:
            folds = self._folds_by_patient
            own = site_answers(self.bags.sites, replace(target, sites=None), folds)
            found["site"] = HeldOut.of(self.target, folds, own)
        return found

    @cached_property
    def _folds_by_patient(self) -> list[Fold]:
        """Folds of the tested bags that ignore the sites."""
        tested = np.unique(self.held_out.target.places)
        target = replace(self.target[tested], sites=None)
        folds = make_folds(SITE_FOLDS, target, None, legacy_state(0), rough=True)
        return [(tested[train], tested[test]) for train, test in folds]

    def by(self, values: Any) -> dict[Any, HeldOut]:
        """The held-out rows of each subgroup: see `Evaluation.by`."""
        bags = self.bags
        if isinstance(values, str):
            known = {} if bags.sites is None else {"site": bags.sites}
            known |= named_covariates(bags)
            if values not in known:
                advice = f", or one of {listing(list(known))}" if known else ""
                raise ValueError(f"The bags have no {values!r}. Give a value for each bag{advice}.")
            values = known[values]
        values = by_id(values, bags.ids, "by")
        values = one_a_bag(np.array(values, object), len(bags), "by")[self.held_out.target.places]
        present = np.flatnonzero(~are_absent(values))
        kinds, codes = number_by_appearance(values[present], "by")
        return {kinds[n]: self.held_out[present[codes == n]] for n in np.argsort(kinds)}

    @cached_property
    def shown_subgroups(self) -> dict[str, dict[Any, HeldOut]]:
        """For the sites, and each column that the command line asked for."""
        sites = {} if self.bags.sites is None else {"site": self.bags.sites}
        return {name: self.by(own) for name, own in {**sites, **(self.subgroups or {})}.items()}

    def of_baseline(self, name: str) -> "Study":
        """The study as if that baseline had been its model."""
        call = f"{self.call}.baselines[{name!r}]"
        folds = self._folds_by_patient if name == "site" else self.folds
        own = replace(
            self,
            folds=folds,
            held_out=self.baselines[name],
            means=None,
            examples=[],
            call=call,
            importances=(),
            blends=(),
        )
        own = replace(own, fold_names=None) if name == "site" else own
        vars(own)["baselines"] = {}
        return own

    def __getstate__(self) -> dict[str, Any]:
        state = {own.name: getattr(self, own.name) for own in fields(self)}
        return state | {"baselines": self.baselines, "means": None}


def with_coords(example: Example, bags: Bags) -> Example:
    return example._replace(coords=None if bags.coords is None else bags.coords[example.bag])


def outline_of(bags: Bags) -> Bags:
    return one_row_each(bags, bags._totals[:, None])


def one_row_each(bags: Bags, rows: Matrix) -> Bags:
    """Bags of a single instance, with all that describes the whole of these."""
    single = bags._with_store(ArrayStore.of(rows, np.ones(len(bags), np.int64)))
    return single._replace(
        _weights=UNIFORM, coords=None, instance_ids=None, feature_names=None, files=None
    )

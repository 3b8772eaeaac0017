"""A study's result: its table of predictions, its setting, and the statistics that follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import Bags
from .._util.messages import listing, warn
from .._util.records import Fields, Record
from .._util.spelling import in_one_spelling
from .._util.threads import threads
from .._util.types import Array, Floats, Fold, Indices
from .._util.values import are_absent, by_id, number_by_appearance, one_a_bag
from .intervals import Metrics, differences, intervals
from .metrics import metrics
from .predictions import Predictions
from .ranking import each_label
from .risk_groups import RiskGroups
from .significance import p_value, q_values

Baselines = dict[str, Predictions]


@dataclass(frozen=True)
class Example(Record, tag="study_example"):
    """A held-out bag's instance scores, for a heat map."""

    bag: int
    scores: Floats
    shows: str
    coords: Array | None = None
    called: bool = False  # whether the bag was predicted to be of the class that is shown
    contributions: bool = False  # whether the scores are those, as in some stored studies


@dataclass(frozen=True, kw_only=True)
class Setting(Record, tag="study_setting"):
    """What a report says of the cohort and of the models. It holds no instances."""

    ids: Array
    groups: Array | None
    sites: Array | None
    covariates: dict[Any, Array]
    sizes: Indices
    n_features: int
    labels: str  # in words
    splits: list[Fold]  # with no bags to train on, for a frozen model
    fold_names: list[Any] | None
    call: str  # of `evaluate`, as a person would type it
    examples: Sequence[Example] = ()
    features: dict[str, Array] = field(default_factory=dict)
    has_feature_names: bool = False
    blends: Sequence[Sequence[dict[str, Any]]] = ()  # of each fold
    warnings: Sequence[str] = ()
    # Whoever read the data may add these: see `Result.with_notes`.
    command: str | None = None
    outcome: str | None = None  # the name of a single label
    time_unit: str | None = None
    subgroups: Mapping[str, Array] = field(default_factory=dict)  # each bag's value, by column
    left_out: Mapping[str, list[Any]] = field(default_factory=dict)  # ids, by the reason

    @classmethod
    def of(cls, bags: Bags, **facts: Any) -> Self:
        columns = [] if bags.covariates is None else list(bags.covariates.T)
        covariates = dict(zip(bags.covariate_names or range(len(columns)), columns, strict=True))
        ids = np.arange(len(bags)) if bags.ids is None else bags.ids
        facts |= {"groups": bags.groups, "sites": bags.sites, "n_features": bags.n_features}
        return cls(ids=ids, covariates=covariates, sizes=bags.sizes, **facts)

    @property
    def ignores_covariates(self) -> bool:
        """Whether the model said so. Its lead over them is then not what the bags add."""
        return any("does not use the bags' covariates" in message for message in self.warnings)

    @property
    def frozen(self) -> bool:
        return len(self.splits[0][0]) == 0


@dataclass(frozen=True, eq=False, repr=False)
class Result(Record):
    """The statistics of an `Evaluation`, which documents them."""

    folds: dict[str, Floats]
    _table: Predictions | None  # a result of the first release lacks this and the setting
    setting: Setting
    _baselines: Baselines | Callable[[], Baselines]  # fitted when they are first wanted

    @classmethod
    def of(cls, table: Predictions, setting: Setting, seconds: Any, baselines: Any) -> Self:
        with threads(None):
            each = [metrics(table[rows], np.ones((1, len(rows)))) for rows in table.fold_rows]
        folds = {name: np.concatenate([fold[name] for fold in each]) for name in each[0]}
        return cls(folds | {"fit_time": np.array(seconds)}, table, setting, baselines)

    def with_notes(self, **notes: Any) -> Self:
        """Return the same result with more for its report.

        Parameters
        ----------
        **notes
            `outcome`, the label's name; `time_unit`, such as "months"; `subgroups`, a dict from a
            name to a value for each bag; `left_out`, a dict from a reason to ids; `warnings`; and
            the `command` that repeats the study.
        """
        return replace(self, setting=replace(self.setting, **notes))

    @property
    def table(self) -> Predictions:
        if self._table is None:
            raise ValueError(
                "This result is of a release that kept no predictions. Run evaluate again."
            )
        return self._table

    @property
    def predictions(self) -> dict[str, Array]:
        table, setting = self.table, self.setting
        groups = setting.ids if setting.groups is None else setting.groups
        # Copies of a bag join their groups, which then go by the first one's name.
        _, first, group = np.unique(table.group, return_index=True, return_inverse=True)
        columns = {"bag": setting.ids[table.bag], "group": groups[table.bag[first[group]]]}
        columns |= {"repeat": table.repeat, "fold": table.fold}
        if table.site is not None and setting.sites is not None:
            columns["site"] = setting.sites[table.bag]
        return columns | table.columns()

    @property
    def metrics(self) -> Metrics:
        return metrics_of(self.table)

    @cached_property
    def label_tables(self) -> dict[Any, Predictions]:
        return each_label(self.table)

    @property
    def per_label(self) -> dict[Any, dict[str, Any]]:
        tables = self.label_tables
        p_values = np.array(list(map(p_value, tables.values())))
        tests = zip(tables, p_values.tolist(), q_values(p_values).tolist(), strict=True)
        return {name: metrics_of(tables[name]) | {"p": p, "q": q} for name, p, q in tests}

    @property
    def log_rank(self) -> dict[str, float] | None:
        halves = RiskGroups.of(self.table)
        return halves.log_rank if halves else None

    @property
    def features(self) -> dict[str, Array]:
        return self.setting.features

    @property
    def pos_label(self) -> Any:
        return None if self.table.positive is None else self.table.names[self.table.positive]

    @property
    def warnings(self) -> list[str]:
        return list(self.setting.warnings)

    @cached_property
    def baselines(self) -> dict[str, Self]:
        if callable(self._baselines):
            vars(self)["_baselines"] = self._baselines()
        results = {}
        for name, table in vars(self)["_baselines"].items():
            setting = replace(self.setting, examples=(), features={}, blends=())
            setting = replace(setting, call=f"{setting.call}.baselines[{name!r}]")
            if name == "site" or setting.frozen:  # these have folds of their own
                tests = [table.bag[rows] for rows in table.fold_rows]
                splits = [(np.setdiff1d(table.bag, test), test) for test in tests]
                setting = replace(setting, splits=splits, fold_names=None)
            results[name] = self.of(table, setting, [0.0] * len(setting.splits), {})
        return results

    def by(self, values: Any, label: Any = None) -> dict[Any, Metrics]:
        """Return the `metrics` of each subgroup. Bags without a value are in none.

        Parameters
        ----------
        values : one value a bag, the name of a covariate, or "site"
        label : optional
            One of the classes, labels or outputs, to rate alone.
        """
        return {value: metrics_of(rows) for value, rows in self.subgroups(values, label).items()}

    def subgroups(self, values: Any, label: Any = None) -> dict[Any, Predictions]:
        """Return the rows of each subgroup.

        Parameters
        ----------
        values, label
            As for `by`.
        """
        if label is not None and label not in self.label_tables:
            raise ValueError(f"label is {label!r}, but there are {listing(self.table.names)}.")
        table, setting = self.table if label is None else self.label_tables[label], self.setting
        if isinstance(values, str):
            known = setting.covariates | self.shown_columns
            if values not in known:
                advice = f", or one of {listing(list(known))}" if known else ""
                raise ValueError(f"The bags have no {values!r}. Give a value for each bag{advice}.")
            values = known[values]
        values = np.array(by_id(values, setting.ids, "by"), object)
        values = in_one_spelling(one_a_bag(values, len(setting.ids), "by"), "by")[table.bag]
        present = np.flatnonzero(~are_absent(values))
        kinds, codes = number_by_appearance(values[present], "by")
        return {kinds[n]: table[present[codes == n]] for n in np.argsort(kinds)}

    @property
    def shown_columns(self) -> dict[str, Array]:
        """Each bag's site, and its value in any other column that the report divides by."""
        sites = {} if self.setting.sites is None else {"site": self.setting.sites}
        return {**sites, **self.setting.subgroups}

    def compare(self, other: "Result") -> Metrics:
        """Return this result's metrics less another's, with intervals from the same resamples.

        Parameters
        ----------
        other : result of `evaluate` on the same bags, labels and groups
            If its positive class is another, it is rated by this one's, with a warning.
        """
        ours, theirs = self.table, other.table
        if ours.task != theirs.task or not np.array_equal(_tested(ours), _tested(theirs), True):
            raise ValueError("compare needs two results on the same bags, labels and groups.")
        if ours.positive is not None and ours.positive != theirs.positive:
            warn(
                f"The positive class is {self.pos_label} in one result, and {other.pos_label} in "
                f"the other. Both are compared with {self.pos_label} as the positive one."
            )
            theirs = theirs.of_column(ours.positive)
        if ours.site is not theirs.site and ours.n_sites != theirs.n_sites:
            ours, theirs = _with_sites_of_either(ours, theirs)
        return differences(ours, theirs)

    def _fields(self) -> Fields:
        """Store the baselines' predictions, and not the bags' means that they are fitted to."""
        tables = {name: baseline.table for name, baseline in self.baselines.items()}
        return super()._fields() | {"_baselines": tables}


def metrics_of(table: Predictions) -> Metrics:
    """Return the metrics of a table with their intervals, and any hazard ratios."""
    halves = RiskGroups.of(table)
    return intervals(table) | (halves.hazard_ratios if halves else {})


def _tested(table: Predictions) -> Floats:
    """Return a row for each tested bag, with its number, group and truth."""
    rows = table[np.unique(table.bag, return_index=True)[1]]
    event = [] if rows.event is None else [rows.event]
    return np.column_stack([rows.bag, rows.group, rows.truth, *event])


def _with_sites_of_either(*tables: Predictions) -> list[Predictions]:
    """Give both tables the sites that one knows, so that they are resampled alike."""
    knowing = max(tables, key=lambda table: table.n_sites)
    sites = np.zeros(knowing.bag.max() + 1, np.int64)
    sites[knowing.bag] = knowing.site
    return [replace(table, site=sites[table.bag]) for table in tables]

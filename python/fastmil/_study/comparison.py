"""Finished studies side by side, on the bags that they share, from their tables of predictions."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, cast

import numpy as np

from .._targets.survival_times import survival_array
from .._util.messages import listing
from .._util.numbers import is_numeric
from .._util.types import Array, Floats
from .._util.values import linked
from .class_tasks import Binary, ClassTask, OneClassABag
from .held_out import HeldOut, Metrics
from .quantity_tasks import SurvivalTask
from .reading import read_task
from .tasks import Predicted, Task

Table = dict[str, Array]  # the columns of `Evaluation.predictions`, as text


@dataclass(frozen=True)
class Comparison:
    studies: dict[str, HeldOut]  # on the shared bags
    labels: list[str] | None  # if there are several
    left_out: dict[str, list[str]]  # the ids that others tested, by the study that did not

    @classmethod
    def of(
        cls, tables: dict[str, Table], pos_label: str | None, times: list[float]
    ) -> "Comparison":
        """`times` are those at which a study of survival was rated, if that is known."""
        tested = {name: set(table["bag"]) for name, table in tables.items()}
        in_all, order = set.intersection(*tested.values()), next(iter(tables.values()))["bag"]
        ids = np.array([id_ for id_ in dict.fromkeys(order) if id_ in in_all], object)
        if len(ids) < 2:
            examples = listing([table["bag"][0] for table in tables.values()])
            raise ValueError(f"The studies share {len(ids)} bags. Their first ids are {examples}.")
        shared = {name: _rows_of(_with_plain_classes(table), ids) for name, table in tables.items()}
        firsts = {name: _one_row_a_bag(table) for name, table in shared.items()}
        labels = _labels_of(next(iter(firsts.values())))
        target = _target(_truth(firsts), labels, ids, pos_label)
        if isinstance(target, SurvivalTask):
            target = target.rated_at(times if target.has_events_and_survivors_at(times) else None)
        # Bags that any study kept together count as one.
        groups = linked(
            [np.unique(own["group"], return_inverse=True)[1] for own in firsts.values()]
        )
        sites = [
            np.unique(own["site"], return_inverse=True)[1]
            for own in firsts.values()
            if "site" in own
        ]
        target = replace(target, groups=groups, sites=linked([groups, *sites]) if sites else None)
        everyone = set.union(*tested.values())
        return cls(
            {name: _held_out(table, target, labels) for name, table in shared.items()},
            [ending[1:] for ending in labels] if len(labels) > 1 else None,
            {name: sorted(everyone - own) for name, own in tested.items() if own != everyone},
        )

    @cached_property
    def differences(self) -> dict[tuple[str, str], Metrics]:
        """For each pair of studies, the first less the second."""
        studies = self.studies
        return {(a, b): studies[a].less(studies[b]) for a, b in combinations(studies, 2)}

    @cached_property
    def table(self) -> list[list[Any]]:
        """A header, and a row for each pair and metric: of the whole, and then of each label."""
        header = ["metric", "study", "value", "other", "other_value", "difference", "low", "high"]
        rows: list[list[Any]] = [header + ["label"] * bool(self.labels)]
        each = (
            {name: own.each_label(self.labels) for name, own in self.studies.items()}
            if self.labels
            else {}
        )
        parts = [("", self.studies)]
        parts += [
            (label, {name: own[label] for name, own in each.items()}) for label in self.labels or ()
        ]
        for label, studies in parts:
            for name, other in combinations(studies, 2):
                for metric, difference in studies[name].less(studies[other]).items():
                    a, b = (studies[one].metrics[metric]["value"] for one in (name, other))
                    rows.append(
                        [metric, name, a, other, b, *difference.values(), label][: len(rows[0])]
                    )
        return rows


def _with_plain_classes(table: Table) -> Table:
    """One study's class 1.0 is another's 1."""
    if "truth" not in table or not _score_kind(table):
        return table
    whole = partial(re.sub, r"(?<=\d)\.0$", "")
    said = {
        name: np.array(list(map(whole, table[name])), object) for name in ("truth", "prediction")
    }
    return {whole(name): column for name, column in table.items()} | said


def _rows_of(table: Table, ids: Array) -> Table:
    """The rows of these ids, each with its id's `place`."""
    place = {id_: number for number, id_ in enumerate(ids)}
    places = np.array([place.get(id_, -1) for id_ in table["bag"]])
    return {name: column[places >= 0] for name, column in (table | {"place": places}).items()}


def _one_row_a_bag(table: Table) -> Table:
    first = np.unique(table["place"], return_index=True)[1]
    return {name: column[first] for name, column in table.items()}


def _labels_of(table: Table) -> list[str]:
    """What ends the names of each label's columns. A single label has the empty ending."""
    return [name.removeprefix("truth") for name in table if name.startswith("truth")]


def _truth(tables: dict[str, Table]) -> Table:
    """The labels, on which all must agree. One that any study did not know is known to none."""
    (name, first), *others = tables.items()
    columns = [c for c in first if c.startswith("truth") or c == "event"]
    truth = {column: first[column].copy() for column in columns}
    for other_name, other in others:
        theirs = [c for c in other if c.startswith("truth") or c == "event"]
        if set(theirs) != set(columns) or bool(_score_kind(first)) != bool(_score_kind(other)):
            raise ValueError(f"{name} and {other_name} are not studies of the same labels.")
        for column, own in truth.items():
            own[other[column] == "nan"] = "nan"
            for bag in np.flatnonzero((own != other[column]) & (own != "nan")):
                if not _same_number(own[bag], other[column][bag]):
                    raise ValueError(
                        f"Bag {first['bag'][bag]!r} has the {column} {own[bag]} in {name}, but "
                        f"{other[column][bag]} in {other_name}."
                    )
    return first | truth


def _same_number(a: str, b: str) -> bool:
    return is_numeric(a) and is_numeric(b) and math.isclose(float(a), float(b))


def _score_kind(table: Table) -> str | None:
    """What a classifier's columns start with. Other models have none."""
    starts = {name.partition("_")[0] for name in table}
    return next((kind for kind in ("probability", "score") if kind in starts), None)


def _numbers(table: Table, start: str, endings: list[str]) -> Floats:
    return np.column_stack([table[start + ending].astype(float) for ending in endings])


def _target(table: Table, labels: list[str], ids: Array, pos_label: str | None) -> Task:
    sizes = np.ones(len(ids), np.int64)
    if "event" in table:
        y = survival_array(table["event"].astype(float), table["truth"].astype(float))
        return read_task("survival", y, sizes, ids)
    if not _score_kind(table):
        return read_task("regression", _numbers(table, "truth", labels), sizes, ids)
    y = table["truth"].astype(str) if labels == [""] else _numbers(table, "truth", labels)
    return read_task("classification", y, sizes, ids, pos_label=pos_label)


def _held_out(table: Table, target: Task, labels: list[str]) -> HeldOut:
    places, kind = table["place"], _score_kind(table)
    repeat, fold = (table[name].astype(float).astype(np.int64) for name in ("repeat", "fold"))
    if not kind:
        numbers = _numbers(table, "prediction", labels)
        predicted = Predicted(numbers, numbers)
    else:
        calibrated, single = kind == "probability", isinstance(target, OneClassABag)
        endings = [f"_{label}" for label in cast(ClassTask, target).labels] if single else labels
        said = table["prediction"].astype(str) if single else _numbers(table, "prediction", labels)
        predicted = Predicted(said, _numbers(table, kind, endings), calibrated, calibrated / 2)
    rows = HeldOut(
        target[places], predicted.rows(np.arange(len(places))), target.units[places], repeat, fold
    )
    rows = replace(rows, cross_validated=bool(fold.any() or repeat.any()))
    return _with_thresholds(rows, target) if isinstance(target, Binary) else rows


def _with_thresholds(rows: HeldOut, target: Binary) -> HeldOut:
    """Tables do not hold them, so each fold gets the nearest to the usual that fits its labels."""
    predicted, thresholds = rows.predicted, rows.predicted.threshold.copy()
    scores = predicted.scores[:, target.positive]
    positive = predicted.labels == target.labels[target.positive]
    for own in rows.fold_rows:
        low = scores[own].max(where=~positive[own], initial=-np.inf)
        high = scores[own].min(where=positive[own], initial=np.inf)
        thresholds[own] = thresholds[own].clip(low, np.nextafter(high, -np.inf))
    return replace(rows, predicted=predicted._replace(threshold=thresholds))

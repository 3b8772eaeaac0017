"""Which column of a table plays which part."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._formats.frames import factorize
from .._formats.headings import LABEL_NAMES, as_list, find_column, guess, simplify
from .._util.messages import warn
from .._util.parameters import MISSING, Rule, check_parameters
from .._util.types import Indices

WHERE = Rule(lambda value: isinstance(value, Mapping), "a dict from a column to the values to keep")


@dataclass(frozen=True)
class Columns:
    """The columns that the user has named."""

    bag: list[Any] = field(default_factory=list)
    label: list[Any] = field(default_factory=list)
    group: Any = None
    site: Any = None
    coords: list[Any] = field(default_factory=list)
    features: list[Any] = field(default_factory=list)  # names or patterns, as in `ignore`
    ignore: list[Any] = field(default_factory=list)
    weight: Any = None
    covariates: list[Any] = field(default_factory=list)
    missing: str = "error"
    where: Mapping[Any, Any] = field(default_factory=dict)
    time: list[Any] = field(default_factory=list)  # the first that is filled counts
    event: Any = None
    censored: Any = None
    partial_labels: bool = False
    fold: Any = None
    by: list[Any] = field(default_factory=list)  # those of subgroups
    # At prediction, labels are not read, and the model tells its features' number and any names.
    predicting: bool = False
    n_features: int = 0
    learnt: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_parameters("read", {"missing": MISSING, "where": WHERE}, vars(self))
        n_status = (self.event is not None) + (self.censored is not None)
        if n_status != bool(self.time):
            raise ValueError(
                "Survival takes time= and one more column: event= if it marks who had the "
                "event, or censored= if it marks who had not."
            )
        if self.time and (self.label or self.partial_labels):
            raise ValueError(
                f"Give {'label' if self.label else 'partial_labels'}= or time=, not both."
            )
        outcome = set(map(simplify, self.label + self.survival))
        if both := [name for name in self.covariates if simplify(name) in outcome]:
            raise ValueError(f"{both[0]!r} is to be predicted, and cannot be among covariates=.")

    @property
    def values(self) -> list[Any]:
        """The columns about bags that may hold numbers."""
        return [*(self.label or LABEL_NAMES), *self.time, *self.covariates]

    @property
    def survival(self) -> list[Any]:
        return [name for name in (*self.time, self.event, self.censored) if name is not None]

    @property
    def about_bags(self) -> list[Any]:
        """The named columns that tell of whole bags, other than the labels."""
        names = (self.group, self.site, self.fold, *self.by, *self.covariates, *self.where)
        return [name for name in names if name is not None]

    def divided(self, columns: Iterable[Any]) -> tuple["Columns", "Columns"]:
        """Those of a source, and those of a table of labels beside it, which has these columns."""
        headings = set(map(simplify, columns))

        def part(there: bool) -> "Columns":
            def own(names: Iterable[Any]) -> list[Any]:
                return [name for name in names if (simplify(name) in headings) == there]

            single = {"group": self.group, "site": self.site, "fold": self.fold}
            changes: dict[str, Any] = {
                role: next(iter(own([n])), None) for role, n in single.items()
            }
            changes |= {"covariates": own(self.covariates), "by": own(self.by)}
            changes["where"] = {name: self.where[name] for name in own(self.where)}
            if (outcome := self.survival or self.label) and not own(outcome[-1:]):
                changes |= {
                    "label": [],
                    "time": [],
                    "event": None,
                    "censored": None,
                    "predicting": True,
                }
            return replace(self, **changes)

        return part(False), part(True)

    def open_to_guess(self, columns: Iterable[Any]) -> list[Any]:
        names = (*self.about_bags, self.weight, *self.coords, *self.ignore, *self.learnt)
        taken = set(map(simplify, names))
        taken -= set(map(simplify, self.where))  # which may well be the label
        return [column for column in columns if simplify(column) not in taken]


@dataclass(frozen=True)
class Join:
    """How the user wants bags and a table of labels put together."""

    labels: Any = None
    merge: Any = None
    key: str | None = None
    skip_unmatched: bool = False
    client: Any = None
    on: list[Any] = field(default_factory=list)  # a column of both tables, or one of each
    id_pattern: str | None = None

    def __post_init__(self) -> None:
        if len(self.on) > 2:
            raise ValueError("on= takes one column that both tables have, or one of each.")
        if self.labels is None and (self.on or self.id_pattern):
            raise ValueError("on= and id_pattern= are for labels=, which is not given.")

    @property
    def tables(self) -> list[Any]:
        """Each a path, a data frame or a mapping."""
        given = as_list(self.labels)
        return [Path(t).expanduser() if isinstance(t, str | os.PathLike) else t for t in given]

    @property
    def paths(self) -> list[Path]:
        return [table for table in self.tables if isinstance(table, Path)]


def label_columns(columns: Sequence[Any], named: Columns) -> list[Any]:
    if given := named.survival or named.label:
        return [find_column(columns, name) for name in given]
    # Beside an x, a y is a coordinate.
    usual = LABEL_NAMES if guess(columns, ["x"]) else (*LABEL_NAMES, "y")
    return guess(named.open_to_guess(columns), usual)


def with_patients_as_groups(
    frame: Any, columns: list[Any], numbers: Indices, named: Columns
) -> Columns:
    """Make a column of patients the group, if several bags share one and no group is named."""
    if named.group is not None or named.predicting:
        return named
    for column in columns:
        if is_patient_name(column) and frame[column].ndim == 1:
            patients, codes = factorize(frame[column])
            pairs = np.unique((numbers * len(patients) + codes)[codes >= 0])
            one_a_bag = len(pairs) == len(np.unique(numbers[codes >= 0]))
            if one_a_bag and 1 < len(patients) < len(pairs):
                warn(
                    f"Several bags share a value of {column!r}, so it is taken for the patient, "
                    f"whom folds keep whole. To say so, give group={column!r}."
                )
                return replace(named, group=column)
    return named


def is_patient_name(column: Any) -> bool:
    pattern = r"(bcr|cases\.)?(case|patient|subject|donor|participant|person)"
    pattern += r"(submitter)?(id|barcode|name|no|number)?|cases\.submitterid"
    return re.fullmatch(pattern, simplify(column)) is not None

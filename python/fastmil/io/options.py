"""What a user can say about the data. The command's flags are made from these fields."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any


def _one(text: str, default: Any = None, **flag: Any) -> Any:
    """Declare an option that takes one value. `flag` is for argparse."""
    return field(default=default, metadata={"help": text, "metavar": "COLUMN"} | flag)


def _several(text: str, **flag: Any) -> Any:
    """Declare an option that takes one value or a list, and becomes a list."""
    usual = {"help": text, "metavar": "COLUMN", "action": "append"}
    return field(default_factory=list, metadata=usual | flag)


def _switch(text: str) -> Any:
    return field(default=False, metadata={"help": text, "action": "store_true"})


@dataclass(kw_only=True)
class ReadOptions:
    """The options of `fastmil.read`, which describes them."""

    bag: Any = _several("the bags' ids (default: a usual name); repeat for plate and well")
    label: Any = _several("the labels (default: label or class); several, or a pattern: '*_mut'")
    group: Any = _one("a patient or other unit that folds must keep together")
    site: Any = _one("the hospital or batch: learn for, and test on, new ones")
    coords: Any = _several("a table's columns of positions", action="once", nargs=2)
    features: Any = _several("keep only such features, as 'Cells_*'", metavar="PATTERN")
    ignore: Any = _several("columns that are no features", metavar="PATTERN")
    weight: Any = _one("how much each instance counts in its bag")
    covariates: Any = _several("facts about the whole bag, such as age", action="extend", nargs="+")
    missing: str = _one("skip: an empty cell or NaN means not measured", "error", metavar="skip")
    where: Any = _one(
        "keep the rows with one of these values", action="append", metavar="COLUMN=A,B"
    )
    time: Any = _several("for survival, with --event or --censored; the first that is filled")
    event: Any = _one("1 or true for who had the event, such as death")
    censored: Any = _one("1 or true for who had not")
    partial_labels: bool = _switch("keep a bag that has only some of its labels")
    labels: Any = _several("a table of ids and labels; repeat to stack or join", metavar="TABLE")
    on: Any = _several("the key of two tables: one name, or one for each", action="once", nargs="+")
    id_pattern: str | None = _one("the part of a file's name that the table knows", metavar="REGEX")
    merge: Any = _one("for a folder: files that share this become one bag")
    key: str | None = _one("the array of features in .h5, .pt, .h5ad, .mat files", metavar="NAME")
    skip_unmatched: bool = _switch("for a folder: go on without missing or empty files")
    client: Any = None
    header: int | None = _one("a table's header, or 0 for none", type=int, metavar="LINE")
    sep: str | None = _one("the separator (default: found from the first lines)", metavar="CHAR")
    decimal: str | None = _one("the decimal mark (likewise)", choices=(".", ","), metavar="CHAR")
    encoding: str = _one("default: UTF-8", "utf-8-sig", metavar="NAME")

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.default_factory is list:
                setattr(self, option.name, as_list(getattr(self, option.name)))
        self.labels = [
            Path(table).expanduser() if isinstance(table, str | os.PathLike) else table
            for table in self.labels
        ]
        self.where = {} if self.where is None else self.where
        self._check()

    def _check(self) -> None:
        if self.missing not in ("error", "skip"):
            raise ValueError(f"missing must be 'error' or 'skip'; got {self.missing!r}.")
        if not isinstance(self.where, Mapping):
            raise ValueError("where must be a dict from a column to the values to keep.")
        if (self.event is not None) + (self.censored is not None) != bool(self.time):
            raise ValueError(
                "Survival takes time= and one more column: event= if it marks who had the "
                "event, or censored= if it marks who had not."
            )
        if self.time and (self.label or self.partial_labels):
            given = "label" if self.label else "partial_labels"
            raise ValueError(f"Give {given}= or time=, not both.")
        if len(self.on) > 2:
            raise ValueError("on= takes one column that both tables have, or one of each.")
        if not self.labels and (self.on or self.id_pattern):
            raise ValueError("on= and id_pattern= are for labels=, which is not given.")


@dataclass(kw_only=True)
class Request(ReadOptions):
    """The options, and what a command wants of the data beside bags and labels."""

    fold: Any = None  # the column of folds
    by: list[Any] = field(default_factory=list)  # the columns of subgroups
    labelled: bool = True  # whether labels are read at all
    n_features: int = 0  # of a fitted model that will get the bags
    learnt: list[str] = field(default_factory=list)  # the names of those
    other_columns: list[Any] = field(default_factory=list)  # which `ignore` may name too

    @property
    def outcome(self) -> list[Any]:
        """The named columns that are to be predicted."""
        return [n for n in (*self.label, *self.time, self.event, self.censored) if n is not None]

    @property
    def about_bags(self) -> list[Any]:
        """The other named columns that tell of whole bags."""
        names = (self.group, self.site, self.fold, *self.by, *self.covariates, *self.where)
        return [name for name in names if name is not None]

    @property
    def about_instances(self) -> list[Any]:
        return [*self.coords, *as_list(self.weight)]

    @property
    def label_files(self) -> list[Path]:
        return [table for table in self.labels if isinstance(table, Path)]


def as_list(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple) else [names]

"""Which column of a table plays which part."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._formats.frames import LABEL_NAMES, factorize, find_column, guess, simplify
from .._runtime.messages import warn
from .._runtime.parameters import MISSING, Rule, check_parameters
from .._runtime.types import Indices

WHERE = Rule(lambda value: isinstance(value, Mapping), "a dict from a column to the values to keep")


@dataclass(frozen=True)
class Columns:
    """The columns that the user has named."""

    bag: Any = None
    label: list[Any] = field(default_factory=list)
    group: Any = None
    site: Any = None
    coords: list[Any] = field(default_factory=list)
    ignore: list[Any] = field(default_factory=list)
    weight: Any = None
    covariates: list[Any] = field(default_factory=list)
    missing: str = "error"
    where: Mapping[Any, Any] = field(default_factory=dict)
    time: Any = None
    event: Any = None
    censored: Any = None
    partial_labels: bool = False
    fold: Any = None
    by: list[Any] = field(default_factory=list)  # those of subgroups
    # At prediction, labels are not read, and the model tells its features' number and any names.
    predicting: bool = False
    n_features: int = 0
    features: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_parameters("read", {"missing": MISSING, "where": WHERE}, vars(self))
        n_status = (self.event is not None) + (self.censored is not None)
        if n_status != (self.time is not None):
            raise ValueError(
                "Survival takes time= and one more column: event= if it marks who had the "
                "event, or censored= if it marks who had not."
            )
        if self.time is not None and (self.label or self.partial_labels):
            raise ValueError(
                f"Give {'label' if self.label else 'partial_labels'}= or time=, not both."
            )

    @property
    def survival(self) -> list[Any]:
        return [name for name in (self.time, self.event, self.censored) if name is not None]

    @property
    def about_bags(self) -> list[Any]:
        """The named columns that tell of whole bags, other than the labels."""
        names = (self.group, self.site, self.fold, *self.by, *self.covariates, *self.where)
        return [name for name in names if name is not None]

    def open_to_guess(self, columns: Iterable[Any]) -> list[Any]:
        names = (*self.about_bags, self.weight, *self.coords, *self.ignore, *self.features)
        taken = set(map(simplify, names))
        taken -= set(map(simplify, self.where))  # which may well be the label
        return [column for column in columns if simplify(column) not in taken]


def label_columns(columns: Sequence[Any], named: Columns) -> list[Any]:
    if given := named.survival or named.label:
        return [find_column(columns, name) for name in given]
    # Beside an x, a y is a coordinate.
    usual = LABEL_NAMES if guess(columns, ["x"]) else (*LABEL_NAMES, "y")
    return guess(named.open_to_guess(columns), usual)


def warn_of_patients(frame: Any, columns: list[Any], numbers: Indices, named: Columns) -> None:
    """Of a column that looks like patients, if several bags share one and folds would not know."""
    if named.group is not None or named.predicting:
        return
    for column in columns:
        if is_patient_name(column) and frame[column].ndim == 1:
            patients, codes = factorize(frame[column])
            pairs = np.unique((numbers * len(patients) + codes)[codes >= 0])
            if 1 < len(patients) < len(pairs):
                warn(
                    f"Several bags share a value of {column!r}. If it is the patient, give "
                    f"group={column!r}, or folds will test on patients that they trained on."
                )


def is_patient_name(column: Any) -> bool:
    pattern = r"(bcr)?(case|patient|subject|donor|participant|person)(id|barcode|name|no|number)?"
    return re.fullmatch(pattern, simplify(column)) is not None

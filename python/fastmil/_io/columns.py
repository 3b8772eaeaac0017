"""Which column of a table plays which part."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._runtime.messages import warn
from .._runtime.types import Array, Indices
from .._stores.frames import LABEL_NAMES, bag_covariates, factorize, find_column, guess, simplify
from .dataset import bag_labels, combine


@dataclass(frozen=True)
class Columns:
    """The columns that the user has named."""

    bag: Any = None
    label: list[Any] = field(default_factory=list)
    group: Any = None
    coords: list[Any] = field(default_factory=list)
    ignore: list[Any] = field(default_factory=list)
    weight: Any = None
    covariates: list[Any] = field(default_factory=list)
    missing: str = "error"
    # At prediction, labels are not read, and the model tells its features' number and any names.
    predicting: bool = False
    n_features: int = 0
    features: list[str] = field(default_factory=list)

    def open_to_guess(self, columns: Iterable[Any]) -> list[Any]:
        taken = {
            simplify(n)
            for n in (
                self.group,
                self.weight,
                *self.covariates,
                *self.coords,
                *self.ignore,
                *self.features,
            )
        }
        return [column for column in columns if simplify(column) not in taken]


def label_columns(columns: Sequence[Any], named: Columns) -> list[Any]:
    usual = LABEL_NAMES if guess(columns, ["x"]) else (*LABEL_NAMES, "y")
    return [find_column(columns, name) for name in named.label] or guess(
        named.open_to_guess(columns), usual
    )


def read_labels(frame: Any, columns: list[Any], ids: Array, numbers: Indices) -> tuple[Any, Any]:
    return combine({str(c): bag_labels(*factorize(frame[c]), ids, numbers) for c in columns})


def read_covariates(frame: Any, named: Columns, ids: Array, numbers: Indices) -> Any:
    columns = [find_column(frame.columns, name) for name in named.covariates]
    return bag_covariates(frame, columns, ids, numbers) or None


def warn_of_patients(frame: Any, columns: list[Any], numbers: Indices, named: Columns) -> None:
    """Of a column that looks like patients, if several bags share one and folds would not know."""
    for column in [] if named.group is not None or named.predicting else columns:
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

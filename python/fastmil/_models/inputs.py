"""What a fitted estimator needs of new bags beside their features."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._bags.bags import Bags, check_values
from .._bags.covariates import parse_covariate
from .._bags.store import UNIFORM
from .._util.messages import listing, name_bag, warn
from .._util.parameters import MISSING, check_parameters
from .._util.records import Record
from .._util.types import Array, Floats

# What a kind of estimator can use. Gaps that it cannot are an error, and the others a warning.
WEIGHTS, COVARIATES, GAPS = "instance weights", "covariates", "gaps"


@dataclass(frozen=True)
class Inputs(Record, tag="inputs", version=2):
    """What the training bags had, of that which the estimator uses."""

    weighted: bool = False
    covariates: list[Any] | None = None  # their names, or else their positions
    categorical: list[bool] | None = None
    missing: str = "error"
    encoder: str | None = None

    def __post_init__(self) -> None:
        check_parameters("A model", {"missing": MISSING}, {"missing": self.missing})

    @classmethod
    def of(cls, bags: Bags) -> "Inputs":
        inputs = cls(bags._weights.size > 0, missing=bags.missing, encoder=bags.encoder)
        if (table := bags.covariates) is None:
            return inputs
        names = list(bags.covariate_names or range(table.shape[1]))
        categorical = [any(isinstance(cell, str) for cell in column) for column in table.T]
        return replace(inputs, covariates=names, categorical=categorical)

    @property
    def uses(self) -> set[str]:
        had = {WEIGHTS: self.weighted, COVARIATES: self.covariates, GAPS: self.missing == "skip"}
        return {name for name, present in had.items() if present}

    def require(self, bags: Bags, owner: str) -> Bags:
        """Return the bags, with their covariates in the order of the training bags'."""
        if self.weighted and not bags._weights.size:
            raise ValueError(
                f"{owner} was fitted with instance weights, but these bags have none. Give them "
                "as Bags(weights=) or weight=."
            )
        if self.covariates is None:
            return bags
        if bags.covariates is None:
            raise ValueError(
                f"{owner} was fitted with the covariates {listing(self.covariates)}, but these "
                "bags have none. Give them with covariates=."
            )
        table, names = bags.covariates, bags.covariate_names
        if names and isinstance(self.covariates[0], str):
            if absent := [name for name in self.covariates if name not in names]:
                raise ValueError(f"The bags lack the covariates {listing(absent)}.")
            table = table[:, [names.index(name) for name in self.covariates]]
        if table.shape[1] != len(self.covariates):
            raise ValueError(
                f"The bags have {table.shape[1]} covariates, but {owner} was fitted with "
                f"{len(self.covariates)}."
            )
        columns = [
            cells if categorical else _as_numbers(cells, name, bags, owner)
            for name, categorical, cells in zip(
                self.covariates, self.categorical or (), table.T, strict=True
            )
        ]
        return bags._replace(covariates=np.column_stack(columns))


def _as_numbers(cells: Array, name: Any, bags: Bags, owner: str) -> Floats:
    numbers = parse_covariate(cells, name, bags.ids).numbers
    if None in numbers:
        odd = numbers.index(None)
        raise ValueError(
            f"The covariate {name!r} holds text, but was a number when {owner} was fitted: "
            f"{name_bag(odd, bags.ids)} has {cells[odd]!r}."
        )
    return np.array(numbers)


def usable_part(bags: Bags, uses: Collection[str], owner: str) -> Bags:
    """Return the bags without what an estimator cannot use. `owner` names it in messages."""
    if bags.dtype == object:
        raise ValueError(
            f"The instances are text, but {owner} takes numbers. Put a vectoriser before it, as "
            "in make_pipeline(EachInstance(TfidfVectorizer()), ...)."
        )
    if bags.missing == "skip" and GAPS not in uses:
        check_values(
            bags,
            "error",
            f'{owner} cannot skip it. Use fastmil.fit with missing="skip", or fill the gaps '
            "with EachInstance(SimpleImputer()).",
        )
        bags = bags._replace(missing="error")
    if bags._weights.size and WEIGHTS not in uses:
        warn(f"{owner} does not use the bags' instance weights.")
        bags = bags._replace(_weights=UNIFORM)
    if bags.covariates is not None and COVARIATES not in uses:
        warn(f"{owner} does not use the bags' covariates.")
        bags = bags._replace(covariates=None, covariate_names=None)
    return bags

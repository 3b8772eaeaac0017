"""Facts about whole bags, as numbers that a model can take."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.records import Record, Stored
from .._runtime.types import Array, Floats
from .._runtime.values import are_absent
from .._stores.facts import category_text

MOST_CATEGORIES = 32  # of one covariate; the rarer ones count as none
FARTHEST = 5.0  # deviations: a typing error must not outvote the bag


@dataclass(frozen=True)
class Coding(Record):
    """A number is standardised, and its gaps get a 0/1 column. A category gets a 0/1 column."""

    _stored = Stored("coding", 1, "categories gapped center scale")

    categories: list[list[str] | None]  # None for a covariate that is a number
    gapped: list[bool]
    center: Floats
    scale: Floats

    @classmethod
    def fit(cls, covariates: Array) -> "Coding":
        categories: list[list[str] | None] = []
        for column in covariates.T:
            counts = Counter(cell for cell in column if isinstance(cell, str))
            categories.append([text for text, _ in counts.most_common(MOST_CATEGORIES)] or None)
        gapped = [bool(are_absent(column).any()) for column in covariates.T]
        unscaled = cls(categories, gapped, np.zeros(0), np.zeros(0))
        table = np.ma.masked_invalid(unscaled._table(covariates))
        spread = table.std(axis=0).filled(0)
        is_flag = np.isin(table.filled(0), (0, 1)).all(axis=0)
        spread[is_flag & (spread > 0)] = 0.5  # so that a rare category stays a small matter
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        return cls(categories, gapped, table.mean(axis=0).filled(0), scale)

    def __call__(self, covariates: Array | None) -> Floats:
        """Centred rows, in float32. A gap is taken as the mean."""
        assert covariates is not None  # the estimator has checked
        rows = np.nan_to_num((self._table(covariates) - self.center) * self.scale)
        return np.asarray(rows.clip(-FARTHEST, FARTHEST), np.float32)

    def names(self, covariates: Sequence[Any]) -> list[str]:
        """Of the columns."""
        found = []
        for name, categories, gapped in zip(covariates, self.categories, self.gapped, strict=True):
            found += [f"{name}={text}" for text in categories] if categories else [str(name)]
            if gapped:
                found.append(f"missing({name})")
        return found

    def _table(self, covariates: Array) -> Floats:
        columns: list[Any] = []
        for cells, categories, gapped in zip(
            covariates.T, self.categories, self.gapped, strict=True
        ):
            if categories:
                texts = np.array(list(map(category_text, cells)), object)
                columns += [texts == text for text in categories]
            else:
                columns.append(cells)
            if gapped:
                columns.append(are_absent(cells))
        return np.array(columns, float).T

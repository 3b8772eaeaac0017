"""Facts about whole bags, as numbers that a model can take."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._bags.covariates import category_places
from .._util.messages import listing, warn
from .._util.records import Record
from .._util.spelling import category_text
from .._util.types import Array, Floats, Indices
from .._util.values import are_absent
from .familiarity import ForeignBagsWarning

MAX_CATEGORIES = 256  # of one covariate; the rarer ones count as none
UNUSED_SHARE = 0.25  # of the bags: if more are in rare categories, the user is told
FARTHEST = 5.0  # deviations: a typing error must not outvote the bag
FOREIGN = 50.0  # deviations, past which most bags cannot lie by chance


@dataclass(frozen=True)
class Coding(Record, tag="coding"):
    """A number is standardised, and its gaps get a 0/1 column. A category gets a 0/1 column."""

    categories: list[list[str] | None]  # None for a covariate that is a number
    gapped: list[bool]
    center: Floats
    scale: Floats

    @classmethod
    def fit(cls, bags: Bags, units: Indices | None = None, fewest: int = 1) -> "Coding":
        """Code the categories and numbers that at least `fewest` of the `units` have."""
        covariates = bags.covariates
        assert covariates is not None
        units = np.arange(len(bags)) if units is None else units
        names = bags.covariate_names or range(covariates.shape[1])
        categories = [
            _common_categories(column, units, fewest, name)
            for name, column in zip(names, covariates.T, strict=True)
        ]
        gapped = [bool(are_absent(column).any()) for column in covariates.T]
        unscaled = cls(categories, gapped, np.zeros(0), np.zeros(0))
        table = np.ma.masked_invalid(unscaled._table(covariates))
        spread = table.std(axis=0).filled(0)
        is_flag = np.isin(table.filled(0), (0, 1)).all(axis=0)
        spread[is_flag & (spread > 0)] = 0.5  # so that a rare category stays a small matter
        known = np.array([len(np.unique(units[~gaps])) for gaps in np.ma.getmaskarray(table).T])
        usable = known >= min(fewest, len(np.unique(units)))
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=usable & (spread > 0))
        return cls(categories, gapped, table.mean(axis=0).filled(0) * usable, scale)

    def __call__(self, covariates: Array | None, farthest: float = FARTHEST) -> Floats:
        """Return centred rows in float32. A gap is taken as the mean."""
        assert covariates is not None  # the estimator has checked
        rows = np.nan_to_num((self._table(covariates) - self.center) * self.scale)
        return np.asarray(rows.clip(-farthest, farthest), np.float32)

    def warn_of_unseen(self, covariates: Array, names: Sequence[Any]) -> None:
        """Name the categories that have no column, and the numbers that are on another scale."""
        deviations = np.abs((self._table(covariates) - self.center) * self.scale)
        n_far, n_near = (deviations > FOREIGN).sum(axis=0), (deviations <= FOREIGN).sum(axis=0)
        for column in np.flatnonzero(n_far > n_near):
            warn(
                f"The covariate {names[self.origins[column]]!r} lies far from its training values. "
                "Is it in another unit, or are its dates written as numbers?",
                ForeignBagsWarning,
            )
        for name, cells, categories in zip(names, covariates.T, self.categories, strict=True):
            if not categories:
                continue
            unseen = (category_places(cells, categories) < 0) & ~are_absent(cells)
            if texts := list(dict.fromkeys(map(category_text, cells[unseen]))):
                warn(
                    f"The covariate {name!r} holds {listing(texts)}, which the training bags had "
                    f"seldom or never, and so counts as none of {listing(categories)}."
                )

    def names(self, covariates: Sequence[Any]) -> list[str]:
        """Return the names of the columns, given those of the covariates."""
        titles = []
        for name, categories, gapped in zip(covariates, self.categories, self.gapped, strict=True):
            titles += [f"{name}={text}" for text in categories] if categories else [str(name)]
            if gapped:
                titles.append(f"missing({name})")
        return titles

    @property
    def origins(self) -> Indices:
        """The covariate of each column."""
        pairs = zip(self.categories, self.gapped, strict=True)
        counts = [max(1, len(categories or ())) + gapped for categories, gapped in pairs]
        return np.repeat(np.arange(len(counts)), counts)

    def _table(self, covariates: Array) -> Floats:
        columns: list[Any] = []
        for cells, categories, gapped in zip(
            covariates.T, self.categories, self.gapped, strict=True
        ):
            if categories:
                columns += list(
                    category_places(cells, categories) == np.arange(len(categories))[:, None]
                )
            elif categories is not None:  # none was common enough
                columns.append(np.zeros(len(cells)))
            else:
                columns.append(cells)
            if gapped:
                columns.append(are_absent(cells))
        return np.array(columns, float).T


def _common_categories(cells: Array, units: Indices, fewest: int, name: Any) -> list[str] | None:
    """Return the commonest categories first, or None if the covariate is a number."""
    pairs = dict.fromkeys(
        pair for pair in zip(cells, units, strict=True) if isinstance(pair[0], str)
    )
    if not pairs:
        return None
    counts = Counter(text for text, _ in pairs)
    common = {text: n for text, n in counts.most_common(MAX_CATEGORIES) if n >= fewest}
    if sum(common.values()) < (1 - UNUSED_SHARE) * len(pairs):
        warn(
            f"The covariate {name!r} has {len(counts):,} categories, of which "
            f"{len(counts) - len(common):,} are too rare to be used. Is it an id, or a number that "
            "is written as text?"
        )
    return list(common)

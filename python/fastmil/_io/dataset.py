"""What every reader returns."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._util.messages import listing, warn
from .._util.types import Array, Mask
from .._util.values import number_by_appearance
from .columns import Columns
from .exclusions import check_exclusions
from .labels import labels_of_rows

MAX_IDS_SHOWN = 30
NO_LABEL = "no label"

LeftOut = Mapping[str, list[Any]]  # the ids of bags, by the reason


class Dataset(NamedTuple):
    bags: Bags
    y: Array | None
    label_names: list[str] | None = None  # of the columns of a multi-label y
    columns: list[Any] | None = None  # the features' names or numbers, once ignore= is applied
    offered: Sequence[Any] = ()  # the columns that could be the label, for a message
    folds: Array | None = None  # each bag's value in the column of folds
    patients: Sequence[Array] = ()  # each bag's value in any columns that look like patients
    left_out: LeftOut = MappingProxyType({})
    subgroups: Mapping[str, Array] = MappingProxyType({})  # each bag's value in the columns `by`
    leaks: Sequence[Any] = ()  # the features that were left out since they give the label away

    def only(self, kept: Mask, left_out: LeftOut) -> "Dataset":
        return self._replace(
            bags=self.bags[kept],
            y=None if self.y is None else self.y[kept],
            folds=None if self.folds is None else self.folds[kept],
            patients=[own[kept] for own in self.patients],
            subgroups={name: own[kept] for name, own in self.subgroups.items()},
            left_out={**self.left_out, **left_out},
        )

    @property
    def features(self) -> list[Any]:
        """What `ignore=` calls each."""
        return self.bags.feature_names or self.columns or list(range(1, self.bags.n_features + 1))


def warn_of_unlabelled(ids: list[Any]) -> None:
    warn(f"Left out the bags without a label ({len(ids)}): {listing(ids, MAX_IDS_SHOWN)}.")


def without_unlabelled(dataset: Dataset, named: Columns) -> Dataset:
    """With partial labels, one of several labels is enough, and the others become NaN."""
    if dataset.y is None:
        return dataset
    bags, y = dataset.bags, np.asarray(dataset.y)
    gaps = np.ma.getmaskarray(dataset.y).reshape(len(y), -1)
    blank = np.asarray(gaps.all(axis=1) if named.partial_labels else gaps.any(axis=1))
    if gaps[~blank].any():
        y = np.where(gaps, np.nan, y)
    if not blank.any():
        return dataset._replace(y=y)
    ids = np.flatnonzero(blank) if bags.ids is None else bags.ids[blank]
    if blank.all():
        raise ValueError("no bag has a value in every label column.")
    if y.ndim == 2:
        table = y.astype(object)
        if named.time:
            table[:, 1] = np.where(y[:, 1], "the event", "censored")
        table[gaps] = None
        check_exclusions(
            dict(zip(dataset.label_names or range(y.shape[1]), table.T, strict=True)), blank, named
        )
    warn_of_unlabelled(ids.tolist())
    all_blank = [*dataset.left_out.get(NO_LABEL, ()), *ids.tolist()]
    return dataset._replace(y=y).only(~blank, {NO_LABEL: all_blank})


def from_rows(X: Any, bag_ids: Any, labels: Any, missing: str) -> Dataset:
    """From one id, and one label or None, for each row of X."""
    bags = Bags.from_ids(X, bag_ids, missing=missing)
    ids, numbers = number_by_appearance(np.asarray(bag_ids), "the bag ids")
    return Dataset(bags, None if labels is None else labels_of_rows(labels, ids, numbers))

"""What every reader returns, and labels as files spell them."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from .._bags import Bags
from .._formats.frames import per_bag
from .._runtime.messages import listing, warn
from .._runtime.numbers import is_numeric
from .._runtime.spelling import is_missing, look_alikes, plain, text_array, tidy
from .._runtime.types import Array, Indices, Mask
from .._runtime.values import number_by_appearance
from .._targets.doubts import warn_of_doubtful_words

MAX_IDS_SHOWN = 30
CASED_LETTERS = 3  # in labels so short, such as the genotypes Aa and AA, letter case may be meant
NO_LABEL = "no label"
EXACT_INTEGERS = 2**53  # float64 holds every integer below this

LeftOut = Mapping[str, list[Any]]  # the ids of bags, by the reason
_PLAIN_SIGNS = str.maketrans(
    "\N{MINUS SIGN}\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH FULL STOP}", "--."
)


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


def bag_labels(values: Array, codes: Indices, ids: Array, numbers: Indices) -> Array | None:
    """Each bag's label, where row i of bag `numbers[i]` has `values[codes[i]]`; None if none has.

    The result is masked where a bag has none.
    """
    texts = [tidy(str(value)) for value in values.tolist()]
    signs = "+" in texts
    present = np.array([not is_missing(text) or (signs and text == "-") for text in texts], bool)
    if not present.any():
        return None
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))[present]
    parsed = _parse([text for text, known in zip(texts, present, strict=True) if known], counts)
    labels, places = np.unique(parsed, return_inverse=True)
    renumbered = np.full(len(values) + 1, -1)
    renumbered[:-1][present] = places
    own = per_bag(labels, renumbered[codes], ids, numbers, "label")
    return np.ma.array(labels[own], mask=own < 0)


def warn_of_unlabelled(ids: list[Any]) -> None:
    warn(f"Left out the bags without a label ({len(ids)}): {listing(ids, MAX_IDS_SHOWN)}.")


def without_unlabelled(dataset: Dataset, partial: bool) -> Dataset:
    """With `partial`, one of several labels is enough, and the others become NaN."""
    if dataset.y is None:
        return dataset
    bags, y = dataset.bags, np.asarray(dataset.y)
    gaps = np.ma.getmaskarray(dataset.y).reshape(len(y), -1)
    blank = np.asarray(gaps.all(axis=1) if partial else gaps.any(axis=1))
    if gaps[~blank].any():
        y = np.where(gaps, np.nan, y)
    if not blank.any():
        return dataset._replace(y=y)
    ids = np.flatnonzero(blank) if bags.ids is None else bags.ids[blank]
    if blank.all():
        raise ValueError("no bag has a value in every label column.")
    warn_of_unlabelled(ids.tolist())
    all_blank = [*dataset.left_out.get(NO_LABEL, ()), *ids.tolist()]
    return dataset._replace(y=y).only(~blank, {NO_LABEL: all_blank})


def labels_of_rows(labels: Any, ids: Array, numbers: Indices) -> Array | None:
    values, codes = np.unique(np.ravel(labels), return_inverse=True)
    if len(codes) != len(numbers):
        raise ValueError(f"there are {len(codes)} labels where {len(numbers)} are needed.")
    return bag_labels(values, codes, ids, numbers)


def from_rows(X: Any, bag_ids: Any, labels: Any, missing: str) -> Dataset:
    """From one id, and one label or None, for each row of X."""
    bags = Bags.from_ids(X, bag_ids, missing=missing)
    ids, numbers = number_by_appearance(np.asarray(bag_ids), "the bag ids")
    return Dataset(bags, None if labels is None else labels_of_rows(labels, ids, numbers))


def combine(columns: dict[str, Array | None]) -> tuple[Array | None, list[str] | None]:
    """One column as y, or several columns of numbers and their names."""
    if all(values is None for values in columns.values()):
        return None, None
    if len(columns) == 1:
        return next(iter(columns.values())), None
    for name, values in columns.items():
        if values is None or values.dtype.kind not in "biuf":
            raise ValueError(
                f"several label columns must each hold 0 and 1, or measurements, but {name!r} "
                "does not."
            )
    table = np.ma.column_stack([values for values in columns.values() if values is not None])
    return table.astype(np.int64) if table.dtype == bool else table, list(columns)


def as_integers_if_whole(numbers: Array) -> Array:
    whole = (np.abs(numbers) < EXACT_INTEGERS).all() and (numbers % 1 == 0).all()
    return numbers.astype(np.int64) if whole else numbers


def _parse(texts: list[str], counts: Indices) -> Array:
    """Text that spells numbers, or true and false, becomes them."""
    folded = [text.casefold() for text in texts]
    if set(folded) <= {"true", "false"}:
        return np.asarray(np.array(folded) == "true")
    decimal = [re.sub(r",0+$", "", text.translate(_PLAIN_SIGNS)) for text in texts]
    if all(map(is_numeric, decimal)):
        return as_integers_if_whole(np.array(list(map(float, decimal))))
    usual: dict[str, str] = {}
    frequency = dict(zip(texts, counts, strict=True))
    for alike in look_alikes(texts):
        same = f"labels {alike[0]!r} and {alike[1]!r} differ only in letter case or form"
        form = plain(alike[0])
        if len(form) <= CASED_LETTERS and form.isalpha():
            raise ValueError(f"the {same}. Spell each class one way.")
        usual |= dict.fromkeys(alike, max(alike, key=frequency.__getitem__))
        warn(f"The {same}, and are both read as {usual[alike[0]]!r}.")
    texts = [usual.get(text, text) for text in texts]
    distinct = list(dict.fromkeys(texts))
    warn_of_doubtful_words(distinct)
    lists = [text for text in distinct if re.search(r"[,;|\t\n]", text)]
    tags = [tag for text in distinct for tag in re.split(r"\s*[,;|\t\n]\s*", text)]
    if lists and len(set(tags)) < len(tags):
        warn(
            f"The label {lists[0]!r} is taken as one class. For several labels a bag, give a 0/1 "
            "column for each."
        )
    return text_array(texts)

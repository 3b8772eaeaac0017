"""What every reader returns, and labels as files spell them."""

import re
import unicodedata
import warnings
from typing import Any, NamedTuple

import numpy as np

from .._bags import Bags
from .._runtime.messages import listing
from .._runtime.types import Array, Indices
from .._runtime.values import number_by_appearance
from .._stores.base import offsets_of
from .._stores.frames import is_numeric, per_bag, tidy

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "-"}


class Dataset(NamedTuple):
    bags: Bags
    y: Array | None
    label_names: list[str] | None = None  # of the columns of a multi-label y
    columns: list[Any] | None = None  # the features' names or numbers, once ignore= is applied

    @property
    def features(self) -> list[Any]:
        """What `ignore=` calls each."""
        return self.bags.feature_names or self.columns or list(range(1, self.bags.n_features + 1))


def bag_labels(values: Array, codes: Indices, ids: Array, numbers: Indices) -> Array | None:
    """Each bag's label, where row i of bag `numbers[i]` has `values[codes[i]]`; None if none has.

    Text that spells whole numbers, or true and false, becomes them.
    """
    texts = [tidy(str(value)) for value in values.tolist()]
    present = np.array([text.casefold() not in MISSING for text in texts], bool)
    if not present.any():
        return None
    parsed = _parse([text for text, known in zip(texts, present, strict=True) if known])
    labels, places = np.unique(parsed, return_inverse=True)
    renumbered = np.full(len(values) + 1, -1)
    renumbered[:-1][present] = places
    own = per_bag(labels, renumbered[codes], ids, numbers, "label")
    if own.min() < 0:
        raise ValueError(f"there is no label for {listing(ids[own < 0].tolist())}.")
    return np.asarray(labels[own])


def labels_of_rows(labels: Any, ids: Array, numbers: Indices) -> Array | None:
    values, codes = np.unique(np.ravel(labels), return_inverse=True)
    if len(codes) != len(numbers):
        raise ValueError(f"there are {len(codes)} labels where {len(numbers)} are needed.")
    return bag_labels(values, codes, ids, numbers)


def from_rows(X: Any, bag_ids: Any, labels: Any) -> Dataset:
    """From one id, and one label or None, for each row of X."""
    bags = Bags.from_ids(X, bag_ids)
    ids, numbers = number_by_appearance(np.asarray(bag_ids), "the bag ids")
    return Dataset(bags, None if labels is None else labels_of_rows(labels, ids, numbers))


def combine(columns: dict[str, Array | None]) -> tuple[Array | None, list[str] | None]:
    """One column as y, or several as a multi-label y and its names."""
    if all(values is None for values in columns.values()):
        return None, None
    if len(columns) == 1:
        return next(iter(columns.values())), None
    for name, values in columns.items():
        if values is None or not np.isin(values, [0, 1]).all():
            raise ValueError(
                f"several label columns must each hold 0 and 1, but {name!r} does not."
            )
    return np.array(list(columns.values()), np.int64).T, list(columns)


def _parse(texts: list[str]) -> Array:
    folded = [text.casefold() for text in texts]
    if set(folded) <= {"true", "false"}:
        return np.asarray(np.array(folded) == "true")
    decimal = [re.sub(r",0+$", "", text) for text in texts]
    if all(map(is_numeric, decimal)):
        numbers = np.array(decimal, float)
        whole = (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
        return numbers.astype(np.int64) if whole else numbers
    spellings: dict[str, str] = {}
    for text in texts:
        key = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        if spellings.setdefault(key, text) != text:
            raise ValueError(
                f"the labels {spellings[key]!r} and {text!r} differ only in letter case or form. "
                "Spell each class one way."
            )
    lists = [text for text in texts if re.search("[,;|]", text)]
    tags = [tag for text in texts for tag in re.split(r"\s*[,;|]\s*", text)]
    if lists and len(set(tags)) < len(tags):
        warnings.warn(
            f"The label {lists[0]!r} is taken as one class. For several labels a bag, give a 0/1 "
            "column for each.",
            stacklevel=2,
        )
    return np.array(texts)


def warn_of_leaks(bags: Bags, y: Array, names: list[Any]) -> None:
    """Warn of features whose value tells the label, and the label their value."""
    firsts = bags._take(offsets_of(bags.sizes)[:-1])
    for column in y.reshape(len(y), -1).T:
        _, examples, codes = np.unique(column, return_index=True, return_inverse=True)
        if not 2 <= len(examples) <= len(y) / 2:
            continue
        for j in np.flatnonzero((firsts == firsts[examples][codes]).all(axis=0)):
            distinct = len(set(firsts[examples, j])) == len(examples)
            if distinct and all((bag[:, j] == bag[0, j]).all() for bag in bags):
                warnings.warn(
                    f"Feature {names[j]!r} repeats the label, so any accuracy would be too good. "
                    f"Leave it out with ignore={names[j]!r}.",
                    stacklevel=4,
                )

"""Warnings of features and rows that are no data, and would make any accuracy too good."""

from typing import Any

import numpy as np

from .._bags import Bags
from .._passes.sampling import evenly_spaced
from .._runtime.messages import warn
from .._runtime.types import Array, Floats, Mask
from .._stores.base import offsets_of

SCREENED = 200  # bags, spread over all, of which the first and the last row are looked at
LEAST_COUNTED = 6  # bags: fewer could count upward by chance
WIDEST_SPARSE = 1 << 12  # features: wider rows are too dear to make dense


def warn_of_suspects(bags: Bags, y: Array, names: list[Any] | None = None) -> list[Any]:
    """Returns those that it has named. `names` are what `ignore=` calls a file's features."""
    told: list[Any] = []
    if bags.dtype == object or (bags._sparse and bags.n_features > WIDEST_SPARSE):
        return told
    chosen = evenly_spaced(len(bags), SCREENED)
    offsets = offsets_of(bags.sizes)
    ends = bags._take(np.column_stack([offsets[chosen], offsets[chosen + 1] - 1]).ravel())
    firsts, lasts = ends[::2], ends[1::2]

    def tell(feature: Any, what: str) -> None:
        name = (names or bags.feature_names or range(bags.n_features))[feature]
        told.append(name)
        how = f" with ignore={name!r}" if names else ""
        warn(f"Feature {name!r} {what}, so any accuracy would be too good. Leave it out{how}.")

    steady = (firsts == lasts).all(axis=0)  # within each bag
    if (names or bags.sizes.max() > 1) and not y.dtype.names:
        for column in y[chosen].reshape(len(chosen), -1).T:
            known = column == column
            for feature in _repeating(firsts[known], column[known], steady):
                if all(np.ptp(bags[b][:, feature]) == 0 for b in chosen):
                    tell(feature, "repeats the label")
    if len(chosen) >= LEAST_COUNTED:
        steps = np.diff(firsts.astype(float), axis=0)
        for feature in np.flatnonzero((steps == np.diff(offsets[chosen])[:, None]).all(axis=0)):
            tell(feature, "counts the rows")
        numbering = steady & (steps == np.diff(chosen)[:, None]).all(axis=0)
        for feature in np.flatnonzero(numbering) if bags.sizes.max() > 1 else ():
            tell(feature, "counts the bags")
    if np.ptp(bags.sizes) == 0 and bags.n_features > 1:
        _warn_of_padding(firsts, lasts)
    return told


def _repeating(firsts: Floats, labels: Array, steady: Mask) -> list[Any]:
    """The features whose value tells the label, and the label their value."""
    _, examples, codes = np.unique(labels, return_index=True, return_inverse=True)
    measured = labels.dtype.kind == "f" and len(examples) > len(labels) / 2
    if measured and len(labels) >= LEAST_COUNTED:
        equal = np.isclose(firsts, labels[:, None], atol=0).all(axis=0)
        return list(np.flatnonzero(steady & equal))
    if not 2 <= len(examples) <= len(labels) / 2:
        return []
    following = np.flatnonzero(steady & (firsts == firsts[examples][codes]).all(axis=0))
    shown = np.sort(firsts[examples][:, following], axis=0)
    return list(following[(shown[1:] != shown[:-1]).all(axis=0)])


def _warn_of_padding(firsts: Floats, lasts: Floats) -> None:
    """Bags of one size, of which several end in a row of one value, and none starts so."""
    fillers = lasts[np.ptp(lasts, axis=1) == 0, 0]
    if len(fillers) > 1 and np.ptp(fillers) == 0 and not (firsts == fillers[0]).all(axis=1).any():
        warn(
            f"Several bags end in rows of {fillers[0]:g} alone, which count as instances. If "
            "they are padding, pass a list of bags without them: bags may differ in size."
        )

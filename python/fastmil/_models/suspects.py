"""Finds features and rows that are no data, and would make any accuracy too good."""

import numpy as np
from scipy.special import gammaln

from .._bags.bags import Bags
from .._bags.store import offsets_of
from .._util.messages import warn
from .._util.types import Array, Floats, Indices
from .._util.values import are_absent, evenly_spaced

SCREENED = 200  # bags, spread over all, of which the first and the last row are looked at
MIN_COUNTED = 6  # bags: fewer could count upward by chance
WIDEST_SPARSE = 1 << 12  # features: wider rows are too dear to make dense
MAX_CHANCE = 0.05  # that some column follows a label by accident


def refuse_leaks(bags: Bags, y: Array) -> None:
    """Raise an error for a feature that gives the label away."""
    for feature, fault in find_leaks(bags, y, single_instances=False).items():
        names = bags.feature_names
        name = repr(names[feature]) if names else f"{feature + 1} (counted from 1)"
        raise ValueError(
            f"Feature {name} {fault}, so any accuracy would be too good. Leave it out of the "
            "bags, or read them with ignore=."
        )


def find_leaks(bags: Bags, y: Array, *, single_instances: bool) -> dict[int, str]:
    """Return the features that repeat the label or count rows, each with its fault.

    Where every bag is one instance, a feature that tells the label counts only on request.
    """
    if (ends := _ends(bags)) is None:
        return {}
    chosen, firsts, lasts = ends
    offsets, several = offsets_of(bags.sizes), bags.sizes.max() > 1
    steady = (firsts == lasts).all(axis=0)  # within each bag
    leaks: dict[int, str] = {}
    if len(chosen) >= MIN_COUNTED:
        steps = np.diff(firsts.astype(float), axis=0)
        of_bags = several & steady & (steps == np.diff(chosen)[:, None]).all(axis=0)
        of_rows = (steps == np.diff(offsets[chosen])[:, None]).all(axis=0)
        leaks |= dict.fromkeys(np.flatnonzero(of_bags).tolist(), "counts the bags")
        leaks |= dict.fromkeys(np.flatnonzero(of_rows).tolist(), "counts the rows")
    if several or single_instances:
        for feature in np.flatnonzero(steady)[_repeating(firsts[:, steady], y[chosen])].tolist():
            if all(np.ptp(bags[b][:, feature]) == 0 for b in chosen):
                leaks[feature] = "repeats the label"
    return dict(sorted(leaks.items()))


def warn_of_padding(bags: Bags) -> None:
    """Warn of bags of one size, of which several end in a row of one value, and none starts so."""
    if np.ptp(bags.sizes) > 0 or bags.n_features == 1 or (ends := _ends(bags)) is None:
        return
    _, firsts, lasts = ends
    fillers = lasts[np.ptp(lasts, axis=1) == 0, 0]
    if len(fillers) > 1 and np.ptp(fillers) == 0 and not (firsts == fillers[0]).all(axis=1).any():
        warn(
            f"Several bags end in rows of {fillers[0]:g} alone, which count as instances. If "
            "they are padding, pass a list of bags without them: bags may differ in size."
        )


def _ends(bags: Bags) -> tuple[Indices, Floats, Floats] | None:
    """Return some bags' places, first rows and last rows, if the bags can be screened."""
    if bags.dtype == object or (bags.is_sparse and bags.n_features > WIDEST_SPARSE):
        return None
    chosen, offsets = evenly_spaced(len(bags), SCREENED), offsets_of(bags.sizes)
    ends = bags._take(np.column_stack([offsets[chosen], offsets[chosen + 1] - 1]).ravel())
    return chosen, ends[::2], ends[1::2]


def _repeating(table: Floats, y: Array) -> list[int]:
    """Return the columns of a table, with a row a bag, that are one of y's in another form."""
    varying = np.flatnonzero((table != table[0]).any(axis=0))
    columns = [y[name] for name in y.dtype.names] if y.dtype.names else y.reshape(len(y), -1).T
    repeating: set[int] = set()
    for labels in columns if len(varying) else ():
        known = ~are_absent(labels)
        _, codes, counts = np.unique(labels[known], return_inverse=True, return_counts=True)
        log_orders = gammaln(len(codes) + 1) - gammaln(counts + 1).sum()  # of these labels
        if np.log(len(varying) * len(columns)) - log_orders > np.log(MAX_CHANCE) + 1e-9:
            continue
        order = np.argsort(codes)
        values, next_label = table[known][order][:, varying], np.diff(codes[order]) > 0
        steps = np.diff(values, axis=0)
        rises, falls = (steps[next_label] > 0).all(axis=0), (steps[next_label] < 0).all(axis=0)
        tells = rises | falls
        if len(counts) <= len(codes) / 2:  # classes, which may be coded in any order
            tells = (np.diff(np.sort(values[np.r_[True, next_label]], axis=0), axis=0) > 0).all(0)
        repeating.update(varying[tells & (steps[~next_label] == 0).all(axis=0)].tolist())
    return sorted(repeating)

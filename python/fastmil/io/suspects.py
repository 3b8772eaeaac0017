"""Leaves out the features that give the label away, or that only count a bag's rows."""

from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._models.suspects import MIN_COUNTED, SCREENED, find_leaks
from .._util.messages import listing, warn
from .._util.types import Array, Mask
from .._util.values import evenly_spaced

ROWS = 32  # of each bag that is screened
COUNTING = 0.6  # the share of steps that are alike, where numbers start anew in each image


def false_features(
    bags: Bags, y: Array | None, names: list[Any], spared: list[Any], *, from_table: bool
) -> list[Any]:
    """Return the names to leave out, with a warning for each. The user has named those `spared`."""
    leaks = {} if y is None else find_leaks(bags, y, single_instances=True)
    faults = {j: f"{fault}: any accuracy would be too good" for j, fault in leaks.items()}
    counting, steady = _patterns(bags) if from_table else np.zeros((2, len(names)), bool)
    for j in np.flatnonzero(counting).tolist():
        faults.setdefault(j, "counts each bag's rows. To keep it, name it in features=")
    found = {names[j]: fault for j, fault in faults.items() if names[j] not in spared}
    if len(found) == len(names):  # with nothing else to learn from, a fit refuses any leaks
        return []
    for name, fault in found.items():
        warn(f"Left out the feature {name!r}, which {fault}.")
    constant = [names[j] for j in np.flatnonzero(steady) if names[j] not in (*spared, *found)]
    if constant and y is not None:
        warn(
            f"The features {listing(constant)} are constant within each bag. If they tell how it "
            "was treated or where it is from, they may give its label away: leave them out with "
            "ignore=. Give facts that are known before the label with covariates=."
        )
    return list(found)


def _patterns(bags: Bags) -> tuple[Mask, Mask]:
    """Mark the features that count rows, and those that change only with the bag."""
    several = np.flatnonzero(bags.sizes > 1)
    if len(several) < MIN_COUNTED:
        return np.zeros(bags.n_features, bool), np.zeros(bags.n_features, bool)
    some, steady = (
        bags[several[evenly_spaced(len(several), SCREENED)]],
        np.ones(bags.n_features, bool),
    )
    for bag in some:
        steady[steady] = (bag[:, steady] == bag[0, steady]).all(axis=0)
    steady &= np.ptp([bag[0] for bag in some], axis=0) > 0
    steps = np.vstack([np.diff(bag[:ROWS], axis=0) for bag in some])
    usual = np.median(steps, axis=0)
    is_regular = np.isclose(steps, usual, rtol=1e-4, atol=0).mean(axis=0) > COUNTING
    # A single step in each bag may be a real change, as from before a treatment to after it.
    is_shown = len(steps) >= max(3 * MIN_COUNTED, 2 * len(some))
    counting = (is_regular & (usual > 0)) | _are_row_numbers(some, int(bags.sizes.sum()))
    return counting & is_shown, steady


def _are_row_numbers(bags: Bags, n_rows: int) -> Mask:
    """Mark the features that number a table of so many rows, even if those were shuffled.

    If some were dropped too, each bag must still have a range of its own.
    """
    tops = [bag[:ROWS] for bag in bags]
    values = np.vstack(tops)
    span = np.ptp(values.astype(float), axis=0) + 1
    marks = (values % 1 == 0).all(axis=0) & (span >= len(values)) & (span <= 2 * n_rows)
    marks[marks] = np.diff(np.sort(values[:, marks], axis=0), axis=0).all(axis=0)
    lows, highs = (np.sort([end(top, axis=0) for top in tops], axis=0) for end in (np.min, np.max))
    return np.asarray(marks & ((span <= n_rows) | (lows[1:] > highs[:-1]).all(axis=0)))

"""Warns of a table's columns that keep its books, and measure nothing of an instance."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._models.suspects import MIN_COUNTED, SCREENED
from .._util.messages import listing, warn
from .._util.values import evenly_spaced

ROWS = 32  # of each bag that is screened
COUNTING = 0.6  # the share of steps that are +1, where numbers start anew in each image


def warn_of_bookkeeping(bags: Bags, names: list[Any], spared: Collection[Any]) -> None:
    """`spared` are the features that the user has named."""
    several = np.flatnonzero(bags.sizes > 1)
    if len(several) < MIN_COUNTED:
        return
    some = bags[several[evenly_spaced(len(several), SCREENED)]]
    steady, ones, n_steps = np.ones(len(names), bool), np.zeros(len(names)), 0
    for bag in some:
        steps = np.diff(bag[:ROWS], axis=0)
        steady[steady] = (bag[:, steady] == bag[0, steady]).all(axis=0)
        ones, n_steps = ones + (steps == 1).sum(axis=0), n_steps + len(steps)
    steady &= np.ptp([bag[0] for bag in some], axis=0) > 0
    counting = (ones > COUNTING * n_steps) & (n_steps >= 3 * MIN_COUNTED)

    def named(chosen: Any) -> list[Any]:
        return [names[j] for j in np.flatnonzero(chosen) if names[j] not in spared]

    if found := named(steady):
        warn(
            f"The features {listing(found)} are constant within each bag. If they tell how it was "
            "treated or where it is from, they may give its label away: leave them out with "
            "ignore=. Give facts that are known before the label with covariates=."
        )
    if found := named(counting):
        warn(f"The features {listing(found)} count each bag's rows. Leave them out with ignore=.")

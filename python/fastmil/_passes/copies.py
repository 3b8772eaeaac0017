"""Finds the bags that are copies of each other, as oversampling or a double export makes them.

A model that is tested on a copy of a training bag looks better than it is. Bags of a few discrete
values are also equal by chance, but new bags will be so too, and those count as different.
"""

import numpy as np

from .._bags import Bags
from .._runtime.types import Array, Floats, Indices, Matrix
from .._runtime.values import category_codes
from .._stores.convert import to_dense
from .sampling import evenly_spaced

ROUNDING, SINGLE_ROUNDING = 1e-11, 1e-5  # sums differ so much with the order of the instances
# Equal bags are copies if fewer equal pairs are expected by chance. It is so low since
# features are not independent, as that estimate takes them to be.
CHANCE = 1e-6
LEAST_DISTINCT = 10  # bags: fewer are more likely the values of a category
SAMPLE, MOST_COLUMNS = 256, 1024  # the bags and the columns from which that is estimated


def find_copies(bags: Bags, summaries: Matrix) -> Indices:
    """The first bag that equals each.

    `summaries` has a row a bag. If that is dense, it starts with the mean, std, min and max.
    """
    everyone = np.arange(len(bags))
    facts: list[Array] = [bags._totals]
    if bags.covariates is not None:
        facts += map(category_codes, bags.covariates.T)
    # Different rows all but never agree in two random projections.
    directions = np.random.default_rng(0).uniform(1, 2, (summaries.shape[1], 2))
    sums, rounding = summaries @ directions, ROUNDING
    if bags.dtype == np.float16 and summaries.shape[1] >= 4 * (d := bags.n_features):
        # These are summed in float32, so their extremes, which are exact, must agree as well.
        facts += map(_ranks, (summaries[:, 2 * d : 4 * d] @ directions[: 2 * d]).T)
        rounding = SINGLE_ROUNDING
    keys = np.column_stack([*(_ranks(own, rounding) for own in sums.T), *facts])
    if len(np.unique(keys[:, 0])) == len(bags):
        return everyone
    _, firsts, kind = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if len(firsts) < LEAST_DISTINCT:
        return everyone
    sample = firsts[evenly_spaced(len(firsts), SAMPLE)]
    rows = summaries[sample][:, : max(2, bags.n_features)]  # further statistics repeat much
    rows = rows[:, np.unique(rows.nonzero()[1])[:MOST_COLUMNS]]
    by_chance = _agreement(np.column_stack([to_dense(rows), keys[sample, 2:]]))
    return firsts[kind.ravel()] if by_chance * len(bags) ** 2 / 2 < CHANCE else everyone


def _ranks(values: Floats, rounding: float = ROUNDING) -> Indices:
    """Ranks, which values share if they differ by rounding alone."""
    order = np.argsort(values)
    rises = np.diff(values[order]) > rounding * np.abs(values[order[1:]])
    ranks = np.zeros(len(values), np.int64)
    ranks[order[1:]] = np.cumsum(rises)
    return ranks


def _agreement(rows: Floats) -> float:
    """How likely two of some distinct rows would be equal, if their columns were independent."""
    columns, n = np.unique(rows[:, np.ptp(rows, axis=0) > 0], axis=1).T, len(rows)
    counts = [np.unique(column, return_counts=True)[1] for column in columns]
    shares = [np.sum(own * (own - 1)) / (n * (n - 1)) for own in counts]
    return float(np.prod(shares)) if len(shares) > 1 else 1.0  # one column has no ties to count

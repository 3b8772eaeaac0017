"""Finds equal bags: copies among the training bags, and training bags among new ones.

A model that is tested on a copy of a training bag looks better than it is. Bags of a few discrete
values are also equal by chance, but new bags will be so too, and those count as different.

A model knows its training bags again by a hash of eight bytes for each. That is made of the bag's
size, the sum of its mean and each feature's extremes. So it depends neither on the order of the
instances, nor on whether they are stored sparse or in float64.
"""

import numpy as np
from scipy import sparse
from scipy.stats import binom

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._util.types import Array, Floats, Indices, Matrix
from .._util.values import category_codes, evenly_spaced

ROUNDING, SINGLE_ROUNDING = 1e-11, 1e-5  # sums differ so much with the order of the instances
# Equal bags are copies if fewer equal pairs are expected by chance. It is so low since
# features are not independent, as that estimate takes them to be.
CHANCE = 1e-6
MIN_DISTINCT = 10  # bags: fewer are more likely the values of a category
SAMPLE, MAX_COLUMNS = 256, 1024  # the bags and the columns from which that is estimated
MEAN_BITS = 12  # of the mean's sum are used, since the others depend on the order of the instances
BAGS_AT_ONCE = 4096


def find_copies(bags: Bags, summaries: Matrix) -> Indices:
    """Return the first bag that equals each.

    `summaries` has a row a bag. If that is dense, it starts with the mean, std, min and max.
    """
    everyone = np.arange(len(bags))
    parts: list[Array] = [bags._totals]
    if bags.covariates is not None:
        parts += map(category_codes, bags.covariates.T)
    # Different rows all but never agree in two random projections.
    directions = np.random.default_rng(0).uniform(1, 2, (summaries.shape[1], 2))
    sums, rounding = summaries @ directions, ROUNDING
    if bags.dtype == np.float16 and summaries.shape[1] >= 4 * (d := bags.n_features):
        # These are summed in float32, so their extremes, which are exact, must agree as well.
        parts += map(_ranks, (summaries[:, 2 * d : 4 * d] @ directions[: 2 * d]).T)
        rounding = SINGLE_ROUNDING
    keys = np.column_stack([*(_ranks(column, rounding) for column in sums.T), *parts])
    if len(np.unique(keys[:, 0])) == len(bags):
        return everyone
    _, firsts, kind = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if len(firsts) < MIN_DISTINCT:
        return everyone
    sample = firsts[evenly_spaced(len(firsts), SAMPLE)]
    rows = summaries[sample][:, : max(2, bags.n_features)]  # further statistics repeat much
    rows = rows[:, np.unique(rows.nonzero()[1])[:MAX_COLUMNS]]
    by_chance = _agreement(np.column_stack([to_dense(rows), keys[sample, 2:]]))
    return firsts[kind.ravel()] if by_chance * len(bags) ** 2 / 2 < CHANCE else everyone


def _ranks(values: Floats, rounding: float = ROUNDING) -> Indices:
    """Return ranks, which values share if they differ by rounding alone."""
    order = np.argsort(values)
    rises = np.diff(values[order]) > rounding * np.abs(values[order[1:]])
    ranks = np.zeros(len(values), np.int64)
    ranks[order[1:]] = np.cumsum(rises)
    return ranks


def _agreement(rows: Floats) -> float:
    """Return how likely two of some distinct rows are equal, with independent columns."""
    columns, n = np.unique(rows[:, np.ptp(rows, axis=0) > 0], axis=1).T, len(rows)
    counts = [np.unique(column, return_counts=True)[1] for column in columns]
    shares = [np.sum(ties * (ties - 1)) / (n * (n - 1)) for ties in counts]
    return float(np.prod(shares)) if len(shares) > 1 else 1.0  # one column has no ties to count


def hash_bags(sizes: Indices, means: Matrix, lows: Matrix, highs: Matrix) -> Indices:
    """Return each bag's hash. The three tables are bags × features, and hold no NaN."""
    d = means.shape[1]
    fraction, exponent = np.frexp(abs(means) @ np.linspace(1, 2, d))
    rounded = np.ldexp(np.round(fraction * 2**MEAN_BITS), exponent)
    whole = np.column_stack([sizes, rounded])
    return np.asarray(_hash_rows(whole, 0) + _hash_rows(lows, 2) + _hash_rows(highs, 2 + d))


def _hash_rows(table: Matrix, first_column: int) -> Indices:
    """Sum each value's bits times a number of its column, modulo 2⁶⁴. Zeros add nothing."""
    factors = _scramble(np.arange(table.shape[1]) + first_column + 1)
    if sparse.issparse(table):
        bits = sparse.csr_array((_bits(table.data), table.indices, table.indptr), table.shape)
        return np.asarray(bits @ factors)
    blocks = np.array_split(table, 1 + len(table) // BAGS_AT_ONCE)
    return np.concatenate([_bits(block) @ factors for block in blocks])


def _bits(values: Floats) -> Indices:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32) + np.float32(0)  # which turns -0 into 0
    return single.view(np.uint32).astype(np.int64)


def _scramble(numbers: Indices) -> Indices:
    """Map numbers to odd ones that look random, by rounds of multiplying and shifting."""
    for _ in range(3):
        numbers = numbers * 0x2545F4914F6CDD1D
        numbers ^= numbers >> 29
    return numbers | 1


def find_training_bags(hashes: Indices, training: Indices) -> Indices:
    """Return the places of the bags that are training bags, if chance does not explain them."""
    known = np.flatnonzero(np.isin(hashes, training))
    # A hash is there twice only if bags are equal by chance: see `training_hashes`.
    _, counts = np.unique(training, return_counts=True)
    chance = counts[counts > 1].sum() / max(len(training), 1)  # that a new bag equals one of them
    surprise = binom.sf(len(known) - 1, len(hashes), chance)
    return known if surprise < CHANCE else known[:0]

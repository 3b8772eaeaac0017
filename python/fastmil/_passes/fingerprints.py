"""A hash of eight bytes for each bag, by which a model knows its training bags again.

It is made of the bag's size, the sum of its mean and each feature's extremes. So it depends neither
on the order of the instances, nor on whether they are stored sparse or in float64.
"""

import numpy as np
from scipy import sparse
from scipy.stats import binom

from .._runtime.types import Floats, Indices, Matrix

MEAN_BITS = 12  # of the mean's sum are used, since the others depend on the order of the instances
BAGS_AT_ONCE = 4096
BEYOND_CHANCE = 1e-6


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
    return known if surprise < BEYOND_CHANCE else known[:0]

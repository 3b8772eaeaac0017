"""Samples of instances that are spread evenly over bags."""

from bisect import bisect_right

import numpy as np

from .._runtime.types import Indices
from .._stores.base import offsets_of, places_in_bags


def even_quota(sizes: Indices, n: int) -> int:
    """The most that each bag may give, or all it has, for a total of at most n."""
    quotas = range(int(sizes.max()) + 1)
    return bisect_right(quotas, n, key=lambda quota: int(np.minimum(sizes, quota).sum())) - 1


def sample_evenly(sizes: Indices, n: int, rng: np.random.Generator) -> Indices:
    """Up to n distinct instances, ascending, with as equal a number from each bag as can be."""
    if n >= sizes.sum():
        return np.arange(sizes.sum())
    low = even_quota(sizes, n)
    quotas = np.minimum(sizes, low)
    quotas[rng.choice(np.flatnonzero(sizes > low), n - quotas.sum(), replace=False)] += 1
    return sample_from_each(sizes, quotas, rng)


def sample_from_each(sizes: Indices, quotas: Indices, rng: np.random.Generator) -> Indices:
    """One instance from each of `quotas[b]` equal stretches of bag b."""
    place = places_in_bags(quotas)
    size, quota, first = (np.repeat(a, quotas) for a in (sizes, quotas, offsets_of(sizes)[:-1]))
    return first + rng.integers(place * size // quota, (place + 1) * size // quota)

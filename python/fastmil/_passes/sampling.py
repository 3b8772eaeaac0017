"""Choices of instances, spread evenly over bags or taken from the top of each."""

from bisect import bisect_right

import numpy as np

from .. import _core
from .._bags.bags import Bags
from .._bags.derived import bags_of
from .._bags.store import UNIFORM, offsets_of, places_in_bags
from .._util.threads import workers
from .._util.types import Floats, Indices, Mask


def spread_over_each(sizes: Indices, count: int) -> Indices:
    """Return up to `count` instances of each bag, evenly spaced."""
    counts = np.minimum(sizes, count)
    size, quota, first = (np.repeat(a, counts) for a in (sizes, counts, offsets_of(sizes)[:-1]))
    return np.asarray(first + places_in_bags(counts) * size // quota)


def thinned(bags: Bags, count: int) -> Bags:
    """Return dense bags in memory, of up to `count` evenly spaced instances of each of these."""
    kept = spread_over_each(bags.sizes, count)
    weights = bags._weights[kept] if bags._weights.size else UNIFORM
    return bags_of(bags._take(kept), np.minimum(bags.sizes, count), weights)


def top_of_each(merit: Floats, sizes: Indices, counts: Indices | None = None) -> Mask:
    """Mark the `counts[b]` instances of the highest merit in bag b; by default one."""
    if counts is None:
        counts = np.ones_like(sizes)
    return _core.mark_top(merit, sizes, counts, 0, UNIFORM, workers())


def even_quota(sizes: Indices, n: int) -> int:
    """Return the most instances that each bag may give, for a total of at most n."""
    quotas = range(int(sizes.max()) + 1)
    return bisect_right(quotas, n, key=lambda quota: int(np.minimum(sizes, quota).sum())) - 1


def sample_evenly(sizes: Indices, n: int, rng: np.random.Generator) -> Indices:
    """Draw up to n distinct instances, ascending, and as equally from the bags as can be."""
    if n >= sizes.sum():
        return np.arange(sizes.sum())
    low = even_quota(sizes, n)
    quotas = np.minimum(sizes, low)
    quotas[rng.choice(np.flatnonzero(sizes > low), n - quotas.sum(), replace=False)] += 1
    return sample_from_each(sizes, quotas, rng)


def sample_from_each(sizes: Indices, quotas: Indices, rng: np.random.Generator) -> Indices:
    """Draw one instance from each of `quotas[b]` equal stretches of bag b."""
    place = places_in_bags(quotas)
    size, quota, first = (np.repeat(a, quotas) for a in (sizes, quotas, offsets_of(sizes)[:-1]))
    return first + rng.integers(place * size // quota, (place + 1) * size // quota)

"""IS-MIL's initial instance pruning (the paper's section 3.2, and eq. 11 for many classes)."""

from dataclasses import dataclass

import numpy as np

from .._bags.store import offsets_of, places_in_bags
from .._passes.features import Features
from .._passes.gauss import exact_time, fast_sums
from .._passes.sampling import even_quota, top_of_each
from .._passes.statistics import MeasuredFeatures
from .._targets.classes import Classes
from .._util.types import Floats, Indices, Mask
from .similarity import SIMILARITIES_AT_ONCE

MAX_PROTOTYPES = 4096
MIN_CANDIDATES = 256  # in all, however many the bags
MIN_SOURCES = 1024
MAX_COMPARED = 4096  # candidates, and sources: with more, the work would grow as a square
PAIR_OVERHEAD = 16  # what a distance costs beyond its features, in multiply-adds
LOWEST = -1e300  # stands for the log of zero, and can be subtracted
WORK = 1 << 36  # multiply-adds: a second or two on one core

EPS = 1e-5  # of the IFGT's densities
# Sorting the points for an IFGT repays itself only against a longer exact sum, in nanoseconds.
MIN_IFGT_TIME = 5e6
MAX_IFGT_VALUES = 1 << 24  # it holds its targets in memory


@dataclass(frozen=True)
class Pool:
    """For each bag that gives a prototype, the instances that may become it."""

    bags: Indices
    instances: Indices  # ascending, as places among all training instances
    offsets: Indices  # of each bag's, in `instances`
    start: Indices  # the initial prototypes, as places in `instances`

    def __getitem__(self, chosen: Indices) -> "Pool":
        counts = np.diff(self.offsets)[chosen]
        first = self.offsets[chosen]
        rows = np.repeat(first, counts) + places_in_bags(counts)
        offsets = offsets_of(counts)
        start = self.start[chosen] - first + offsets[:-1]
        return Pool(self.bags[chosen], self.instances[rows], offsets, start)

    def rows_in(self, whole: "Pool") -> Indices | slice:
        return slice(None) if self is whole else np.searchsorted(whole.instances, self.instances)


@dataclass(frozen=True)
class Caps:
    """The user's caps; None is as much as a fixed amount of work and memory allows."""

    prototypes: int | None = None
    candidates: int | None = None
    sources: int | None = None


def make_pool(
    features: MeasuredFeatures,
    target: Classes,
    prototype_bags: Indices,
    caps: Caps,
    *,
    ratio: bool,
    sigma: float | None,
    method: str,
    rng: np.random.Generator,
) -> Pool:
    """Choose the bags that give a prototype, and their candidates."""
    member = own_classes = target.per_class(target.member)
    if target.multilabel:  # all bags stand in for the class of no label, which is no bag's own
        everyone = np.ones(len(target), bool)
        member, own_classes = (np.column_stack([member, last]) for last in (everyone, ~everyone))
    own_classes = own_classes[:, member.any(axis=0)]
    member = member[:, member.any(axis=0)]

    sizes, d = features.sizes, features.bags.n_features
    room = max(MIN_CANDIDATES, SIMILARITIES_AT_ONCE // len(sizes))
    bags = target.sample(prototype_bags, caps.prototypes or min(MAX_PROTOTYPES, room // 2), rng)

    affordable = min(MAX_COMPARED, 2 * WORK // (int(sizes.sum()) * d))
    total = min(room, max(2 * len(bags), affordable))
    cap = caps.candidates or max(1, even_quota(sizes[bags], total))
    affordable = min(MAX_COMPARED, WORK // (int(sizes[bags].sum()) * (d + PAIR_OVERHEAD)))
    n_sources = caps.sources or max(MIN_SOURCES, affordable)
    varying = max(1, int(np.count_nonzero(features.scaling.scale)))
    sigma = sigma or float(np.sqrt(features.total_variance / varying))
    densities = Densities.fit(features, member, n_sources, sigma, method, rng)
    return _select(features, bags, own_classes[bags], densities, ratio, cap)


@dataclass(frozen=True)
class Densities:
    """Eq. 5, a kernel density estimate, for each class."""

    sources: list[Floats]
    gamma: float  # 1 / (2 sigma²)
    method: str

    @classmethod
    def fit(
        cls,
        features: Features,
        member: Mask,
        n_sources: int,
        sigma: float,
        method: str,
        rng: np.random.Generator,
    ) -> "Densities":
        """Share the sources out equally over the classes. `member` is bags × classes."""
        totals = features.sizes @ member
        quota = max(1, even_quota(totals, n_sources))
        sources = [features[bags].sample(quota, rng) for bags in member.T]
        return cls(sources, 0.5 / sigma**2, method)

    def exact(self, features: Features) -> Floats:
        """Return the log densities of all instances, as instances × classes."""
        return np.stack([features.log_density(s, self.gamma) for s in self.sources], axis=1)

    def bounds(self, features: Features) -> tuple[Floats, Floats] | None:
        """Return lower and upper bounds on those by IFGT, or None if that does not pay."""
        n, d = int(features.sizes.sum()), features.bags.n_features
        single = features.bags.dtype != np.float64
        brief = exact_time(max(map(len, self.sources)), n, d, single) < MIN_IFGT_TIME
        if self.method == "exact" or (self.method == "auto" and (brief or n * d > MAX_IFGT_VALUES)):
            return None
        scale, columns = np.sqrt(self.gamma), []
        targets = scale * features.take(np.arange(n))
        for sources in self.sources:
            weights = np.full(len(sources), 1 / len(sources))
            sums = fast_sums(scale * sources, targets, weights, EPS, self.method, single)
            if sums is None:
                return None
            columns.append(sums)
        density = np.stack(columns, axis=1)
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(density - EPS, 0)), np.log(np.maximum(density, 0) + EPS)


def _select(
    features: Features,
    bags: Indices,
    own_classes: Mask,
    densities: Densities,
    ratio: bool,
    cap: int,
) -> Pool:
    """Rank the instances of some bags, whose classes are `own_classes`, and keep the best."""
    chosen = features[bags]
    sizes, counts = chosen.sizes, np.minimum(chosen.sizes, cap)
    own_classes = np.repeat(own_classes, sizes, axis=0)
    if (bounds := densities.bounds(chosen)) is None:
        exact = densities.exact(chosen)
        merit = _merit(exact, exact, own_classes, ratio)
    else:
        # The IFGT's error is absolute, and the least density is wanted. So it only rules
        # instances out, and the contenders are measured exactly.
        least = _merit(*bounds, own_classes, ratio)
        most = _merit(*bounds[::-1], own_classes, ratio)
        sure = _top(least, sizes, np.where(counts < sizes, counts, 1))
        bar = np.minimum.reduceat(np.where(sure, least, np.inf), offsets_of(sizes)[:-1])
        contenders = np.flatnonzero(most >= np.repeat(bar, sizes))
        exact = densities.exact(chosen.subset(contenders))
        merit = np.full(len(own_classes), -np.inf)
        merit[contenders] = _merit(exact, exact, own_classes[contenders], ratio)
    kept = np.flatnonzero(_top(merit, sizes, counts))
    shift = offsets_of(features.sizes)[bags] - offsets_of(sizes)[:-1]
    start = np.flatnonzero(_top(merit, sizes, np.ones_like(sizes))[kept])
    return Pool(bags, kept + np.repeat(shift, counts), offsets_of(counts), start)


def _merit(for_own: Floats, for_others: Floats, own_classes: Mask, ratio: bool) -> Floats:
    """Return the log of eq. 11, or without its numerator, what eq. 6 maximises."""
    merit = -np.max(for_others, axis=1, where=~own_classes, initial=LOWEST)
    if ratio:
        merit += np.where(
            own_classes.any(axis=1), np.max(for_own, axis=1, where=own_classes, initial=LOWEST), 0
        )
    return np.asarray(merit)


def _top(merit: Floats, sizes: Indices, counts: Indices) -> Mask:
    return top_of_each(np.maximum(merit, LOWEST), sizes, counts)

"""Tells when new bags lie far from the training bags, as those of another encoder do.

A feature's *reach* in some bags is the mean of its squared distance from its training mean, in
training deviations. It is about 1 on data like the training data. The *shift* of the bags is the
median over features of how far the log of that is from 0.

Features of like means and spreads can swap places without any shift. But they rise and fall
together in a pattern: a bag's *fit* is the share of its mean that lies along the training bags'
main axes. One bag's mean says too little, so some of its instances are set against the main axes
of the training instances in the same way.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import counted
from .._bags.store import offsets_of
from .._util.messages import warn
from .._util.records import Record
from .._util.types import Floats, Indices
from .._util.values import evenly_spaced
from .plan import summarize
from .sampling import thinned
from .statistics import Statistics
from .summaries import Pooled
from .views import View

SAMPLES = np.array([1, 4, 16, 32])  # numbers of bags, for which the training bags' shift is known
DRAWS, MAX_FEATURES = 12, 128
ROWS_SEEN = 512  # of a far larger bag
SMOOTHING = 0.25  # keeps the log of a feature that is constant in some bags small
MIN_SHIFT, MARGIN = 0.2, 1.5  # a warning takes that, plus this many times the training bags' most
MAX_AXES, FEATURES_PER_AXIS = 8, 8
MIN_FITTED = 16  # bags: fewer may lie off the axes by chance
LOST_FIT = 0.4  # of the usual fit: less draws a warning, if chance gives less too
FITTED_BAGS, ROWS_PER_BAG, FEATURES_PER_INSTANCE_AXIS = 128, 8, 4
STRAY_FIT = 0.4  # of the way from chance to the fit of all but the oddest training bags' instances


@dataclass(frozen=True)
class Profile(Record, tag="profile", version=2):
    view: View | None
    columns: Indices
    mean: Floats
    variance: Floats
    usual: Floats  # the shift that so many training bags seldom pass
    axes: Floats
    usual_fit: float  # of training bags that had no say in the axes; 0 if there is no pattern
    instance_axes: Floats
    least_fit: float  # of a bag's instances that draws no warning; 0 if there is no pattern

    @classmethod
    def of(
        cls, statistics: Statistics, view: View | None, rng: np.random.Generator
    ) -> "Profile | None":
        """Describe the training bags from their statistics and a few instances, with no pass."""
        columns = np.sort(rng.permutation(np.flatnonzero(statistics.varying))[:MAX_FEATURES])
        if not len(columns) or len(statistics.bags) < SAMPLES[-1]:
            return None
        mean, variance = statistics.mean[columns], statistics.variance[columns]
        drawn = rng.integers(len(statistics.bags), size=DRAWS * SAMPLES[-1])
        means = statistics.pooled[np.ix_(rng.permutation(np.unique(drawn)), columns)]
        pattern = _pattern((means - mean) / np.sqrt(variance))
        some = statistics.bags[np.sort(rng.permutation(len(statistics.bags))[:FITTED_BAGS])]
        instances = (_some_instances(some)[..., columns] - mean) / np.sqrt(variance)
        of_instances = _instance_pattern(rng.permutation(instances))
        profile = cls(view, columns, mean, variance, np.zeros(0), *pattern, *of_instances)
        reaches = profile._reaches(statistics.pooled[drawn], statistics.bags.n_features)
        usual = []
        for count in SAMPLES:
            of_samples = reaches.reshape(-1, count, len(columns)).mean(axis=1)
            usual.append(np.quantile(_shift(of_samples), 0.98))
        return replace(profile, usual=np.array(usual))

    def warn_of_shift(self, bags: Bags) -> None:
        """Warn if the bags lie far from the training bags. It reads a few of them."""
        some = bags[evenly_spaced(len(bags), SAMPLES[-1])]
        some = self.view(some) if self.view else some
        if some.sizes.mean() > 4 * ROWS_SEEN:
            some = thinned(counted(some), ROWS_SEEN)
        with np.errstate(over="ignore", invalid="ignore"):
            pooled = to_dense(summarize(some, Pooled(["mean", "std"])))
            shift = _shift(self._reaches(pooled, some.n_features).mean(axis=0))
            fit = _fit((pooled[:, self.columns] - self.mean) / np.sqrt(self.variance), self.axes)
        usual = np.interp(np.log(len(some)), np.log(SAMPLES), self.usual)
        out_of_pattern = len(some) >= MIN_FITTED and fit < LOST_FIT * self.usual_fit
        if shift > MIN_SHIFT + MARGIN * usual or out_of_pattern or self._stray(some):
            warn(
                "These bags lie far from the training data: most features have another mean, "
                "spread or pattern. Do they come from another encoder or scanner, or are they "
                "scaled or ordered differently?"
            )

    def _stray(self, bags: Bags) -> bool:
        """Tell whether most of the bags' instances lie off the training instances' axes."""
        if not self.least_fit:
            return False
        rows = _some_instances(bags)[..., self.columns].reshape(-1, len(self.columns))
        return (
            _fit((rows - self.mean) / np.sqrt(self.variance), self.instance_axes) < self.least_fit
        )

    def _reaches(self, pooled: Floats, d: int) -> Floats:
        means, deviations = pooled[:, self.columns], pooled[:, d + self.columns]
        return np.asarray((deviations**2 + (means - self.mean) ** 2) / self.variance)


def _shift(reaches: Floats) -> Floats:
    return np.asarray(np.median(np.abs(np.log((reaches + SMOOTHING) / (1 + SMOOTHING))), axis=-1))


def _pattern(means: Floats) -> tuple[Floats, float]:
    """Return the main axes of half of some standardised means, and the fit of the others."""
    first, second = np.array_split(means, 2)
    d = means.shape[1]
    count = min(MAX_AXES, max(1, d // FEATURES_PER_AXIS))
    axes = _main_axes(first, count)
    fit = _fit(second, axes)
    return axes, fit if LOST_FIT * fit > count / d else 0.0


def _instance_pattern(instances: Floats) -> tuple[Floats, float]:
    """From bags × instances × features, return one half's main axes and the other's limit."""
    first, second = np.array_split(instances, 2)
    d = instances.shape[2]
    axes = _main_axes(first.reshape(-1, d), max(1, d // FEATURES_PER_INSTANCE_AXIS))
    along = np.sum((second @ axes.T) ** 2, axis=2) / np.maximum(np.sum(second**2, axis=2), 1e-12)
    chance, low = len(axes) / d, float(np.quantile(np.median(along, axis=1), 0.02))
    clear = d >= MIN_FITTED and low > 1.5 * chance
    return axes, chance + STRAY_FIT * (low - chance) if clear else 0.0


def _some_instances(bags: Bags) -> Floats:
    """Return bags × ROWS_PER_BAG × features. A small bag repeats itself."""
    rows = np.arange(ROWS_PER_BAG) * bags.sizes[:, None] // ROWS_PER_BAG
    places = offsets_of(bags.sizes)[:-1, None] + rows
    return bags._take(places.ravel()).reshape(*places.shape, -1)


def _main_axes(rows: Floats, count: int) -> Floats:
    return np.asarray(np.linalg.eigh(rows.T @ rows)[1][:, -count:].T.copy())


def _fit(means: Floats, axes: Floats) -> float:
    whole = np.sum(means**2, axis=1)
    along = np.sum((means @ axes.T) ** 2, axis=1)
    return float(np.median(np.divide(along, whole, out=np.ones(len(whole)), where=whole > 0)))

"""Tells when new bags lie far from the training bags, as those of another encoder do.

A feature's *reach* in some bags is the mean of its squared distance from its training mean, in
training deviations. It is about 1 on data like the training data. The *shift* of the bags is the
median over features of how far the log of that is from 0.

Features of like means and spreads can swap places without any shift. But they rise and fall
together in a pattern: a bag's *fit* is the share of its mean that lies along the training bags'
main axes.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._bags import Bags
from .._runtime.messages import warn
from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Indices
from .._stores.convert import to_dense
from .features import Statistics
from .pooling import pool
from .sampling import evenly_spaced
from .views import View

SAMPLES = np.array([1, 4, 16, 32])  # numbers of bags, for which the training bags' shift is known
DRAWS, MOST_FEATURES = 12, 128
SMOOTHING = 0.25  # keeps the log of a feature that is constant in some bags small
LEAST_SHIFT, MARGIN = 0.2, 1.5  # a warning takes that, plus this many times the training bags' most
MOST_AXES, FEATURES_AN_AXIS = 8, 8
LEAST_FITTED = 16  # bags: fewer may lie off the axes by chance
LOST_FIT = 0.4  # of the usual fit: less draws a warning, if chance gives less too


@dataclass(frozen=True)
class Profile(Record):
    _stored = Stored("profile", 1, "view columns mean variance usual axes usual_fit")

    view: View | None
    columns: Indices
    mean: Floats
    variance: Floats
    usual: Floats  # the greatest shift that was seen in so many training bags
    axes: Floats
    usual_fit: float  # of training bags that had no say in the axes; 0 if there is no pattern

    @classmethod
    def of(
        cls, statistics: Statistics, view: View | None, rng: np.random.Generator
    ) -> "Profile | None":
        """From pooled statistics, with no pass."""
        columns = np.sort(rng.permutation(np.flatnonzero(statistics.varying))[:MOST_FEATURES])
        if statistics.pooled is None or not len(columns) or len(statistics.bags) < SAMPLES[-1]:
            return None
        mean, variance = statistics.mean[columns], statistics.variance[columns]
        drawn = rng.integers(len(statistics.bags), size=DRAWS * SAMPLES[-1])
        means = statistics.pooled[np.ix_(rng.permutation(np.unique(drawn)), columns)]
        pattern = _pattern((means - mean) / np.sqrt(variance))
        profile = cls(view, columns, mean, variance, np.zeros(0), *pattern)
        reaches = profile._reaches(statistics.pooled[drawn], statistics.bags.n_features)
        usual = []
        for count in SAMPLES:
            of_samples = reaches.reshape(-1, count, len(columns)).mean(axis=1)
            usual.append(_shift(of_samples).max())
        return replace(profile, usual=np.array(usual))

    def warn_of_shift(self, bags: Bags) -> None:
        """Reads a few of the bags."""
        some = bags[evenly_spaced(len(bags), SAMPLES[-1])]
        some = self.view(some) if self.view else some
        with np.errstate(over="ignore", invalid="ignore"):
            pooled = to_dense(pool(some, ["mean", "std"]))
            shift = _shift(self._reaches(pooled, some.n_features).mean(axis=0))
            fit = _fit((pooled[:, self.columns] - self.mean) / np.sqrt(self.variance), self.axes)
        usual = np.interp(np.log(len(some)), np.log(SAMPLES), self.usual)
        out_of_pattern = len(some) >= LEAST_FITTED and fit < LOST_FIT * self.usual_fit
        if shift > LEAST_SHIFT + MARGIN * usual or out_of_pattern:
            warn(
                "These bags lie far from the training data: most features have another mean, "
                "spread or pattern. Do they come from another encoder or scanner, or are they "
                "scaled or ordered differently?"
            )

    def _reaches(self, pooled: Floats, d: int) -> Floats:
        means, deviations = pooled[:, self.columns], pooled[:, d + self.columns]
        return np.asarray((deviations**2 + (means - self.mean) ** 2) / self.variance)


def _shift(reaches: Floats) -> Floats:
    return np.asarray(np.median(np.abs(np.log((reaches + SMOOTHING) / (1 + SMOOTHING))), axis=-1))


def _pattern(means: Floats) -> tuple[Floats, float]:
    """The main axes of half of some bags' standardised means, and the fit of the other half."""
    first, second = np.array_split(means, 2)
    d = means.shape[1]
    count = min(MOST_AXES, max(1, d // FEATURES_AN_AXIS))
    axes = np.linalg.eigh(first.T @ first)[1][:, -count:].T.copy()
    fit = _fit(second, axes)
    return axes, fit if LOST_FIT * fit > count / d else 0.0


def _fit(means: Floats, axes: Floats) -> float:
    whole = np.sum(means**2, axis=1)
    along = np.sum((means @ axes.T) ** 2, axis=1)
    return float(np.median(np.divide(along, whole, out=np.ones(len(whole)), where=whole > 0)))

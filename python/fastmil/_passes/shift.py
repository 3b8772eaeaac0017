"""Tells when new bags lie far from the training bags, as those of another encoder do.

A feature's *reach* in some bags is the mean of its squared distance from its training mean, in
training deviations. It is about 1 on data like the training data. The *shift* of the bags is the
median over features of how far the log of that is from 0.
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


@dataclass(frozen=True)
class Profile(Record):
    _stored = Stored("profile", 1, "view columns mean variance usual")

    view: View | None
    columns: Indices
    mean: Floats
    variance: Floats
    usual: Floats  # the greatest shift that was seen in so many training bags

    @classmethod
    def of(
        cls, statistics: Statistics, view: View | None, rng: np.random.Generator
    ) -> "Profile | None":
        """From pooled statistics, with no pass."""
        columns = np.sort(rng.permutation(np.flatnonzero(statistics.varying))[:MOST_FEATURES])
        if statistics.pooled is None or not len(columns) or len(statistics.bags) < SAMPLES[-1]:
            return None
        mean, variance = statistics.mean[columns], statistics.variance[columns]
        profile = cls(view, columns, mean, variance, usual=np.zeros(0))
        drawn = statistics.pooled[rng.integers(len(statistics.bags), size=DRAWS * SAMPLES[-1])]
        reaches = profile._reaches(drawn, statistics.bags.n_features)
        usual = []
        for count in SAMPLES:
            of_samples = reaches.reshape(-1, count, len(columns)).mean(axis=1)
            usual.append(_shift(of_samples).max())
        return replace(profile, usual=np.array(usual))

    def warn_of_shift(self, bags: Bags) -> None:
        """Reads a few of the bags."""
        some = bags[evenly_spaced(len(bags), SAMPLES[-1])]
        some = self.view(some) if self.view else some
        with np.errstate(over="ignore"):
            pooled = to_dense(pool(some, ["mean", "std"]))
            shift = _shift(self._reaches(pooled, some.n_features).mean(axis=0))
        usual = np.interp(np.log(len(some)), np.log(SAMPLES), self.usual)
        if shift > LEAST_SHIFT + MARGIN * usual:
            warn(
                "These bags lie far from the training data: most features have another mean or "
                "spread. Do they come from another encoder or scanner, or are they scaled or "
                "ordered differently?"
            )

    def _reaches(self, pooled: Floats, d: int) -> Floats:
        means, deviations = pooled[:, self.columns], pooled[:, d + self.columns]
        return np.asarray((deviations**2 + (means - self.mean) ** 2) / self.variance)


def _shift(reaches: Floats) -> Floats:
    return np.asarray(np.median(np.abs(np.log((reaches + SMOOTHING) / (1 + SMOOTHING))), axis=-1))

"""How far a bag lies from the training bags: the Mahalanobis distance of its mean.

The covariance is shrunk as Ledoit and Wolf (2004) do, and kept as its main axes and one variance
for the rest. A distance is ranked among those of training bags that had no say in the covariance.
Noise may have a usual mean, so three of a bag's instances are measured in the same way.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.store import offsets_of
from .._util.records import Record
from .._util.types import Floats, Indices, Mask, Matrix
from .._util.values import evenly_spaced
from .centres import MIN_PATIENTS
from .plan import summarize
from .statistics import Statistics
from .summaries import Pooled
from .views import View

MAX_FEATURES, MAX_BAGS, MAX_AXES, FOLDS = 192, 1000, 64, 5
# A bag is wholly foreign at FOREIGN times the distance that the share USUAL of bags keep to.
FOREIGN, USUAL, MIN_BAGS = 2.0, 0.99, 32
WILD, MOST = 10.0, 0.9  # likewise for a training bag that has no say in what is usual
TINY = 1e-9


class ForeignBagsWarning(UserWarning):
    """Most of some bags are unlike any that a model learnt from."""


@dataclass(frozen=True, eq=False)
class Familiarity(Record, tag="familiarity"):
    view: View | None
    columns: Indices
    scale: Floats
    spread: tuple[Floats, Floats, Floats]  # see `_spread`
    held_out: Floats  # the training bags' distances, ascending
    sizes: tuple[int, int]  # of the smallest and the largest training bag
    power: float  # of the size, by which a small bag's mean strays further
    factor: float  # that puts instances' distances on the scale of the means'

    summary = Pooled(["mean"])

    @classmethod
    def of(
        cls, statistics: Statistics, view: View | None, units: Indices, rng: np.random.Generator
    ) -> "Familiarity":
        """Describe the training bags, with no pass. Each of the `units` is held out whole."""
        columns = np.sort(rng.permutation(np.flatnonzero(statistics.varying))[:MAX_FEATURES])
        some, scale = evenly_spaced(len(units), MAX_BAGS), statistics.variance[columns] ** -0.5
        bags, means = statistics.bags[some], statistics.bag_means[np.ix_(some, columns)] * scale
        probes = _probes(bags, means, columns, scale)
        usual = ~_are_wild(probes)
        # All folds share these two, or their distances would not be on one scale. With far fewer
        # axes than bags, no bag's own mean can be told from them.
        n_axes = min(MAX_AXES, len(some) // MIN_PATIENTS, max(len(columns) - 1, 0))
        share = ledoit_wolf_shrinkage(means[usual]) if np.ptp(means[usual], axis=0).any() else 1
        shape = n_axes, max(share, 1 / len(some))
        fold = np.unique(units[some], return_inverse=True)[1] % FOLDS
        squares, can_hold_out = np.zeros((2, len(some))), np.ptp(fold[usual]) > 0
        for number in np.unique(fold) if can_hold_out else ():
            tested = fold == number
            squares[:, tested] = _squares(probes[tested], *_spread(means[usual & ~tested], *shape))
        logs = np.log(bags.sizes) - np.log(bags.sizes).mean()
        power = float(np.clip(-logs @ np.log(squares[0] + TINY) / (logs @ logs + 1), 0, 1))
        squares[0] *= bags.sizes**power
        factor = float(np.divide(*np.quantile(squares[:, usual] + TINY, USUAL, axis=1)))
        held_out = np.sort(np.maximum(squares[0], factor * squares[1]))
        held_out = held_out if can_hold_out else np.zeros(0)
        sizes = int(bags.sizes.min()), int(bags.sizes.max())
        spread = _spread(means[usual], *shape)
        return cls(view, columns, scale, spread, held_out, sizes, power, factor)

    def distances(self, bags: Bags, rows: Matrix | None = None) -> Floats:
        """Return each bag's squared distance, less what is due to its size.

        `rows` are those of the `summary`, if another pass has found them.
        """
        bags = self.view(bags) if self.view else bags
        rows = summarize(bags, self.summary) if rows is None else rows
        means = to_dense(rows[:, self.columns]) * self.scale
        of_means, of_instances = _squares(
            _probes(bags, means, self.columns, self.scale), *self.spread
        )
        of_means *= bags.sizes.clip(*self.sizes) ** self.power
        return np.asarray(np.maximum(of_means, self.factor * of_instances))

    def p_values(self, distances: Floats) -> Floats:
        as_far = len(self.held_out) - np.searchsorted(self.held_out, distances)
        return np.asarray((as_far + 1) / (len(self.held_out) + 1))

    def are_foreign(self, distances: Floats, sizes: Indices) -> bool:
        """Tell whether most bags are. The mean of a bag smaller than any before may stray more."""
        if len(self.held_out) < MIN_BAGS:
            return False
        usual = self.held_out[self.held_out <= WILD * np.quantile(self.held_out, MOST)]
        limit = FOREIGN * np.quantile(usual, USUAL) * np.maximum(1, self.sizes[0] / sizes)
        return bool(np.mean(distances > limit) > 0.5)


def _probes(bags: Bags, means: Floats, columns: Indices, scale: Floats) -> Floats:
    """Return bags × 4 × features: each bag's mean, and its first, middle and last instance."""
    rows = offsets_of(bags.sizes)[:-1, None] + np.outer(bags.sizes - 1, [0, 1, 2]) // 2
    instances = (bags._take(rows.ravel())[:, columns] * scale).reshape(*rows.shape, len(columns))
    return np.concatenate([means[:, None], instances], axis=1)


def _are_wild(probes: Floats) -> Mask:
    """Mark the bags that lie so far out that each alone would set the covariance."""
    squares = np.sum((probes - np.median(probes[:, 0], axis=0)) ** 2, axis=2)
    both = np.array([squares[:, 0], squares[:, 1:].min(axis=1)])
    limits = WILD * np.quantile(both, MOST, axis=1, keepdims=True)
    return np.asarray(((both > limits) & (limits > 0)).any(axis=0))


def _spread(rows: Floats, n_axes: int, share: float) -> tuple[Floats, Floats, Floats]:
    """Return the centre, the main axes, and the precision along each and last across them all."""
    (n, d), centred, n_axes = rows.shape, rows - rows.mean(axis=0), min(n_axes, len(rows) - 1)
    variances, axes = np.linalg.eigh((centred @ centred.T if n < d else centred.T @ centred) / n)
    variances, axes = variances[::-1][:n_axes].clip(TINY), axes[:, ::-1][:, :n_axes]
    axes = centred.T @ axes / np.sqrt(n * variances) if n < d else axes
    total = np.sum(centred**2) / n
    spectrum = np.append(variances, max(total - variances.sum(), 0) / max(d - n_axes, 1))
    shrunk = (1 - share) * spectrum + share * total / max(d, 1) + TINY
    return rows.mean(axis=0), axes.astype(np.float32), 1 / shrunk


def _squares(probes: Floats, center: Floats, axes: Floats, precisions: Floats) -> Floats:
    """Return the squared distance of each bag's mean, and in a second row of its nearest probe."""
    rows = (probes - center).reshape(4 * len(probes), len(center))
    along = (rows @ axes) ** 2
    across = np.sum(rows**2, axis=1) - along.sum(axis=1)
    squares = (along @ precisions[:-1] + across.clip(0) * precisions[-1]).reshape(-1, 4)
    return np.array([squares[:, 0], squares[:, 1:].min(axis=1)])

"""Where soft-bag models start. Their optima are local, so this decides if witnesses are found.

Rare witnesses hardly move a bag's mean. So directions are also sought from each bag's oddest
instance, and from single instances whose likeness to the bags follows the label, as IS-MIL selects
its prototypes. The core refines them all (cpp/solvers/witnesses.hpp), and the best is kept.

Tables of `values` and `costs` are bags × problems. Witnesses are sought in the bags of high values,
and a bag of zero cost has no say in a problem.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from .. import _core
from .._bags.derived import join, stack
from .._bags.store import locate, offsets_of
from .._passes.sampling import sample_evenly, top_of_each
from .._passes.shortlist import Shortlist
from .._passes.sketch import ZERO, Sketch, as_floats
from .._util.constants import CONSTANTS
from .._util.memory import allowance
from .._util.threads import workers
from .._util.types import Array, Floats, Indices, Mask
from .space import Space

MAX_VALUES = 1 << 26  # of the whitened instances
MAX_SIZE = 1024  # instances of a bag that take part
ROWS_AT_ONCE = 4096
SIZE_PER_START = 8  # a small bag's mean tells more, and so it gets fewer starts
CANDIDATES_PER_START = 32
MAX_WORK = 1 << 32  # multiply-adds in a round. Past that, many problems get fewer starts each
ODD_PER_BAG = 32
LATER_ROUNDS = 2  # for directions that were refined before


class Found(NamedTuple):
    directions: Floats  # a row a problem
    merits: Floats  # how well the witnesses under each follow the values, as a correlation


def start_from_means(space: Space, values: Floats, costs: Floats) -> Floats:
    """Return a w for each problem: the two sides' difference in means, over the covariance."""
    means = space.features.bag_means if space.nystroem else space.whole.bag_means
    return space.covariance.times(_balanced(_signed(values, costs)).T @ means, -1)


def start_in_full(
    space: Space,
    values: Floats,
    costs: Floats,
    folds: int,
    rng: np.random.Generator,
    among: Indices | None = None,
) -> Found:
    """Seek witnesses by all features, `among` some instances or all. `folds` is for `Sample`."""
    signed, covariance = _signed(values, costs), space.covariance
    features = space.features if among is None else space.features.subset(among)
    of_means = start_from_means(space, values, costs)
    if features.bags.is_sparse or features.sizes.max() == 1 or not signed.any():
        return Found(of_means, np.zeros(len(of_means)))

    def rows(bags: Indices, instances: Indices) -> Floats:
        return covariance.times(features[bags].take(instances, np.float32), -0.5)

    sample = Sample(rows, features.sizes, space.whole.sizes, features.bags.n_features, signed, rng)
    directions, merits = sample.search(covariance.times(of_means, 0.5), folds, rng)
    return Found(covariance.times(directions, -0.5), merits)


def start_on_shortlist(
    space: Space,
    sketch: Sketch,
    on_sketch: Found,
    values: Floats,
    costs: Floats,
    folds: int,
    rng: np.random.Generator,
) -> Floats:
    """Return a w for each problem: that from the sketch, unless another is better.

    Witnesses that lie off the sketch's axes are odd. So the oddest instances get a search of their
    own, by all features.
    """
    W, sizes = space.from_sketch(sketch.axes, on_sketch.directions), space.features.sizes
    if len(sketch.axes.whitened) == W.shape[1]:
        return W
    oddness = sketch.oddness(cast(Shortlist, space.shortlist).instances)
    odd = np.flatnonzero(top_of_each(oddness, sizes, np.minimum(sizes, ODD_PER_BAG)))
    of_odd = start_in_full(space, values, costs, folds, rng, odd)
    return np.where((on_sketch.merits >= of_odd.merits)[:, None], W, of_odd.directions)


def start_on_sketch(
    sketch: Sketch,
    means: Floats,
    values: Floats,
    costs: Floats,
    folds: int,
    rng: np.random.Generator,
) -> Found:
    """Seek witnesses along the sketch's axes. The bags' `means` are raw."""
    signed, axes = _signed(values, costs), sketch.axes
    contrasts = _balanced(signed).T @ axes.scaling(means) @ axes.whitened.T
    if not signed.any():
        return Found(contrasts, np.zeros(len(contrasts)))

    def rows(bags: Indices, instances: Indices) -> Array:
        return sketch[bags].bytes(instances)

    sample = Sample(rows, sketch.sizes, sketch.sizes, contrasts.shape[1], signed, rng)
    return sample.search(contrasts, folds, rng)


class Sample:
    """The whitened instances of some bags from each side of each problem: floats, or bytes."""

    def __init__(
        self,
        rows: Callable[[Indices, Indices], Array],
        sizes: Indices,
        whole_sizes: Indices,
        width: int,
        signed: Floats,
        rng: np.random.Generator,
    ) -> None:
        """`rows` is given the chosen bags, and all their instances or a sample of them."""
        shares = _balanced(_of_some_bags(signed, rng))
        used = np.flatnonzero(shares.any(axis=1))
        room = min(MAX_SIZE * len(used), MAX_VALUES // width)
        instances = sample_evenly(sizes[used], max(room, len(used)), rng)
        runs = np.array_split(instances, 1 + len(instances) // ROWS_AT_ONCE)
        self.X = stack((rows(used, run) for run in runs), len(instances), allowance() // 2)
        self.sizes = np.diff(np.searchsorted(instances, offsets_of(sizes[used])))
        blocks = map(as_floats, np.array_split(self.X, 1 + len(self.X) // ROWS_AT_ONCE))
        self.norms = np.sqrt(join(np.einsum("ij,ij->i", block, block) for block in blocks))
        self.oddest = as_floats(self.X[top_of_each(self.norms.astype(float), self.sizes)])
        self._shorten_outliers()
        self.shares, self.usual_size = shares[used], float(np.median(whole_sizes))
        self.beyond_size = _beyond_size(self.shares, whole_sizes[used])

    def _shorten_outliers(self) -> None:
        """A very long instance, such as an artefact, would be among the top in most directions."""
        middle, high = np.quantile(self.norms, [0.5, 0.75])
        longest = middle + CONSTANTS.longest * (high - middle)
        long = np.flatnonzero(self.norms > longest) if high > middle else np.zeros(0, int)
        for block in np.array_split(long, 1 + len(long) // ROWS_AT_ONCE):
            rows = as_floats(self.X[block]) * (longest / self.norms[block, None])
            self.X[block] = np.rint(rows + ZERO) if self.X.dtype == np.uint8 else rows
        self.norms[long] = longest

    def search(self, contrasts: Floats, folds: int, rng: np.random.Generator) -> Found:
        """Return each problem's best direction, from all kinds of start.

        Of each `folds` neighbouring problems the last has all bags, and so may also start from what
        the others found.
        """
        work = float(self.sizes @ np.count_nonzero(self.shares, axis=1)) * self.X.shape[1]
        affordable = min(self.usual_size / SIZE_PER_START, MAX_WORK / work - 2)
        instances = self._telling(int(np.clip(affordable, 1, CONSTANTS.instance_starts)), rng)
        of_oddest = self.shares.T @ self.oddest
        starts = np.concatenate([contrasts[:, None], of_oddest[:, None], instances], axis=1)
        directions, merits = self._best_of(starts, CONSTANTS.witness_rounds)
        if folds > 1:
            last = slice(folds - 1, None, folds)
            of_folds = directions.reshape(-1, folds, directions.shape[1])[:, ::-1]
            directions[last], merits[last] = self._best_of(of_folds, LATER_ROUNDS, last)
        return Found(directions, merits)

    def _best_of(self, starts: Floats, rounds: int, problems: slice = slice(None)) -> Found:
        """Refine problems × starts of directions, and return each problem's best."""
        shares, (n_problems, n_starts, d) = self.shares[:, problems], starts.shape
        k = np.full(n_starts, CONSTANTS.start_k if self.usual_size > SIZE_PER_START else 1)
        k[1::4] = 1  # for a single witness, as the oddest instance is
        directions, scores = _core.find_witnesses(
            self.X,
            self.sizes,
            shares.repeat(n_starts, axis=1),
            starts.reshape(-1, d).astype(np.float32),
            np.tile(k, n_problems),
            rounds,
            workers(),
        )
        scores = scores.reshape(-1, n_problems, n_starts)
        merits = _agreement(scores, self.beyond_size[:, problems], shares != 0)
        best = np.arange(n_problems), merits.argmax(axis=1)
        return Found(directions.reshape(starts.shape)[best].astype(float), merits[best])

    def _telling(self, count: int, rng: np.random.Generator) -> Floats:
        """Return problems × count instances, whose best cosine with a bag follows its share."""
        chosen = rng.choice(len(self.X), CANDIDATES_PER_START * count)
        candidates, lengths = as_floats(self.X[chosen]), np.where(self.norms > 0, self.norms, 1)
        units = candidates / lengths[chosen, None]
        cosines = _core.best_cosines(self.X, self.sizes, lengths, units, workers())
        # An instance's own bag says nothing about it.
        cosines[locate(self.sizes, chosen)[0], np.arange(len(chosen))] = np.median(cosines, axis=0)
        merits = (
            self.beyond_size.T @ (cosines - cosines.mean(axis=0)) / (cosines.std(axis=0) + 1e-6)
        )
        return np.asarray(candidates[np.argsort(-merits, axis=1, kind="stable")[:, :count]])


def _signed(values: Floats, costs: Floats) -> Floats:
    """Return how far, and to which side, each bag pulls in each problem."""
    one_sided = np.where(costs > 0, values, -np.inf).max(0) == np.where(
        costs > 0, values, np.inf
    ).min(0)
    mean = np.sum(costs * values, axis=0) / costs.sum(axis=0)
    return np.asarray(np.where(one_sided, 0, costs * (values - mean)))


def _balanced(signed: Floats) -> Floats:
    """Scale each column's positive entries to a sum of 1, and its negative ones to -1."""
    high, low = np.maximum(signed, 0).sum(axis=0), -np.minimum(signed, 0).sum(axis=0)
    totals = np.where(signed > 0, high, low)
    return np.asarray(signed / np.where(totals > 0, totals, 1))


def _of_some_bags(signed: Floats, rng: np.random.Generator) -> Floats:
    """Keep a sample of each problem's two sides. The problems' samples overlap as far as can be."""
    order = rng.permutation(len(signed))
    shuffled, kept = signed[order], np.empty_like(signed)
    places = np.where(shuffled > 0, np.cumsum(shuffled > 0, 0), np.cumsum(shuffled < 0, 0))
    kept[order] = shuffled * (places <= CONSTANTS.start_bags)
    return kept


def _beyond_size(shares: Floats, sizes: Indices) -> Floats:
    """Take from the shares what the log of a bag's size explains: a larger bag has higher tops."""
    used, logs = shares != 0, np.log(sizes)[:, None]
    logs = used * (logs - np.sum(used * logs, axis=0) / np.maximum(used.sum(axis=0), 1))
    slopes = np.sum(logs * shares, axis=0) / (np.sum(logs**2, axis=0) + 1e-6)
    return np.asarray(shares - slopes * logs)


def _agreement(scores: Floats, shares: Floats, used: Mask) -> Floats:
    """From bags × problems × starts, return how well the scores follow the shares."""
    counts = np.maximum(used.sum(axis=0), 1)[:, None]
    centred = (scores - scores.sum(axis=0) / counts) * used[..., None]
    spreads = np.linalg.norm(centred, axis=0) * np.linalg.norm(shares, axis=0)[:, None]
    return np.asarray(np.einsum("bps,bp->ps", centred, shares) / np.where(spreads, spreads, 1))

"""The classic methods that seek points of high diverse density: EM-DD and DD-SVM.

A *concept* is a point t and a scale s for each feature. A bag is positive with the probability p =
exp(-sum of (s * (x - t))²) for its nearest instance x. Over the concept,

    minimise  -sum over positive bags of log p - sum over negative bags of log(1 - p)

which is the negative log of the diverse density. Each bag's nearest instance is chosen, and the
concept is then fitted to those, in turn, from several starts.
"""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from .._bags.bags import Bags
from .._bags.store import offsets_of
from .._models.fitted import Model
from .._models.linear import LinearSvm, minimize_together
from .._models.steps import KernelValues, Linear
from .._passes.distances import Nystroem, distances, usual_gamma
from .._passes.features import Features, Scaling
from .._passes.plan import summarize
from .._passes.sampling import sample_evenly, top_of_each
from .._passes.statistics import MeasuredFeatures, Statistics
from .._passes.summaries import Summary
from .._util.parameters import COUNT, POSITIVE, parameter
from .._util.types import Floats
from ._base import ClassicClassifier, Learner, all_rows

STEPS, MIN_GAIN = 8, 0.01  # of L-BFGS in a round; the share that a round must gain
FIRST_SCALE = 0.7  # for features of unit total variance, a typical bag then has a p near a half
NEAREST = 1e-6  # a negative bag's distance, below which its log would be infinite
LANDMARKS = 512  # bags, through which the kernel goes
DISTINCT = 0.05  # of a weighted point's length: two maxima that are nearer are one


@dataclass(frozen=True, eq=False)
class Concepts(Summary, tag="concepts"):
    """The distance from each concept to the bag's nearest instance."""

    scaling: Scaling
    points: Floats
    scales: Floats

    def pool(self, bags: Bags) -> Floats:
        powers = _powers(all_rows(Features(bags, self.scaling)))
        squares = _squared_distances(powers, self.points, self.scales)
        return np.sqrt(np.minimum.reduceat(squares, offsets_of(bags.sizes)[:-1]))


def _powers(X: Floats) -> Floats:
    """Return the terms in which a squared distance is linear."""
    return np.hstack([X**2, X, np.ones((len(X), 1), X.dtype)])


def _coefficients(points: Floats, scales: Floats) -> Floats:
    weighted = scales**2 * points
    table = np.column_stack([scales**2, -2 * weighted, np.sum(weighted * points, axis=1)])
    return table.astype(np.float32)


def _squared_distances(powers: Floats, points: Floats, scales: Floats) -> Floats:
    return np.asarray(np.maximum(powers @ _coefficients(points, scales).T, 0))


def find_concepts(
    features: MeasuredFeatures,
    signed: Floats,
    n_starts: int,
    max_iter: int,
    rng: np.random.Generator,
) -> tuple[Concepts, Floats]:
    """Return a concept from each start in a positive bag, best first, and their values."""
    X, sizes = all_rows(features), features.sizes
    spread = np.sqrt(features.total_variance)
    X /= spread
    scaling = Scaling(features.scaling.center, features.scaling.scale / spread)
    powers = _powers(X)
    of_positive_bags = np.flatnonzero(np.repeat(signed > 0, sizes))
    starts = of_positive_bags[sample_evenly(sizes[signed > 0], n_starts, rng)]
    concepts = np.hstack([X[starts], np.full(X[starts].shape, FIRST_SCALE)])
    values = np.full(len(starts), np.inf)
    active = np.arange(len(starts))

    def precondition(gradient: Floats) -> Floats:
        return np.asarray(gradient * (X.shape[1] / np.abs(signed).sum()))

    for _ in range(max_iter):
        distances = _squared_distances(powers, *np.hsplit(concepts[active], 2))
        closeness = -distances.T.astype(float, order="C")
        nearest_rows = [np.flatnonzero(top_of_each(row, sizes)) for row in closeness]
        objective = partial(_objective, powers[np.array(nearest_rows)], signed)
        concepts[active] = minimize_together(objective, precondition, concepts[active], STEPS)
        before = values[active]
        values[active] = objective(concepts[active])[0]
        active = active[values[active] < (1 - MIN_GAIN) * before]
        if not len(active):
            break
    order = np.argsort(values)
    points, scales = np.hsplit(concepts[order], 2)
    return Concepts(scaling, points.copy(), scales.copy()), values[order]


def _objective(powers: Floats, signed: Floats, concepts: Floats) -> tuple[Floats, Floats]:
    """Return the objective and its gradient, from concepts × bags × `_powers`."""
    points, scales = np.hsplit(concepts, 2)
    products = powers @ _coefficients(points, scales)[..., None]
    distances = np.maximum(products[..., 0], NEAREST).astype(float)
    missed = -np.expm1(-distances)  # 1 - p
    value = np.where(signed > 0, distances, -np.log(missed)) @ np.abs(signed)
    slopes = np.where(signed > 0, 1, (1 - missed) / missed) * signed
    sums = (slopes.astype(np.float32)[:, None] @ powers)[:, 0]
    squares, firsts, total = np.hsplit(sums, [points.shape[1], -1])
    by_point = 2 * scales**2 * (total * points - firsts)
    by_scale = 2 * scales * (squares - 2 * points * firsts + total * points**2)
    return value, np.hstack([by_point, by_scale])


@dataclass(eq=False, repr=False)
class EMDD(ClassicClassifier, tag="em_dd", version=2):
    """EM-DD: seeks the point that every positive bag comes near, and no negative bag.

    Zhang and Goldman (2001), "EM-DD: an improved multiple-instance learning technique".

    Parameters
    ----------
    n_starts : int, default=30
        Instances of positive bags to start from. The concept of the highest diverse density is
        kept, with the radius that makes the fewest errors on the training bags.
    max_iter : int, default=10
        The most rounds from each start.
    standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    n_starts: int = parameter(30, COUNT)
    _: KW_ONLY
    max_iter: int = parameter(10, COUNT)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)

        def learn(signed: Floats) -> Model:
            concepts, _ = find_concepts(features, signed, self.n_starts, self.max_iter, rng)
            best = replace(concepts, points=concepts.points[:1], scales=concepts.scales[:1])
            to_bags = summarize(statistics.bags, best)[:, 0]
            order = np.argsort(to_bags)
            # The radius lies halfway between the last bag inside and the first outside.
            last = int(np.argmax(np.cumsum(signed[order])[:-1]))
            radius = float(to_bags[order[last : last + 2]].mean())
            return Model(best, [], Linear(-np.ones(1), radius))

        return learn


@dataclass(eq=False, repr=False)
class DDSVM(ClassicClassifier, tag="dd_svm", version=2):
    """DD-SVM: an SVM with a Gaussian kernel on each bag's distances to many concepts.

    Chen and Wang (2004), "Image categorization by learning and reasoning with regions". The
    concepts are distinct local maxima of the diverse density, of the positive bags and then of the
    negative ones, whose log density is above the middle of those found.

    Parameters
    ----------
    C : float, default=10.0
        The cost of a margin violation, for each bag.
    n_starts : int, default=60
        Instances of each class to start from.
    max_iter : int, default=2
        The most rounds of EM-DD from each start.
    standardize, pos_label, class_weight, n_jobs, random_state
        As for `SoftBagSVM`.
    """

    C: float = parameter(10.0, POSITIVE)
    _: KW_ONLY
    n_starts: int = parameter(60, COUNT)
    max_iter: int = parameter(2, COUNT)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)

        def learn(signed: Floats) -> Model:
            first, second = (
                _distinct(
                    *find_concepts(features, side * signed, self.n_starts, self.max_iter, rng)
                )
                for side in (1, -1)
            )
            points = np.vstack([first.points, second.points])
            concepts = Concepts(first.scaling, points, np.vstack([first.scales, second.scales]))
            rows = summarize(statistics.bags, concepts)
            landmarks = rng.permutation(rows)[:LANDMARKS].astype(float)
            gamma = usual_gamma(distances(landmarks, landmarks, "sqeuclidean"))
            nystroem = Nystroem.fit(landmarks, "sqeuclidean", gamma)
            step = KernelValues(nystroem.kernel)
            svm = LinearSvm(step.forward(rows, statistics.bags) @ nystroem.whitening.T)
            coef, bias = svm.weights(svm.solve(self.C * signed[None]))
            return Model(concepts, [step], Linear(coef @ nystroem.whitening, bias))

        return learn


def _distinct(concepts: Concepts, values: Floats) -> Concepts:
    """Of the concepts below the middle value, keep each that is far from all better ones."""
    weighted, kept = concepts.points * np.abs(concepts.scales), [0]
    middle = (values[0] + values[-1]) / 2
    for c in np.flatnonzero(values <= middle)[1:]:
        nearest = np.linalg.norm(weighted[kept] - weighted[c], axis=1).min()
        if nearest > DISTINCT * np.linalg.norm(weighted[c]):
            kept.append(int(c))
    return replace(concepts, points=concepts.points[kept], scales=concepts.scales[kept])

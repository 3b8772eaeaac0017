"""Chen and Wang (2004), "Image categorization by learning and reasoning with regions": DD-SVM.

The prototypes are distinct local maxima of the diverse density (see em_dd.py), of the positive bags
and then of the negative ones, whose log density is above the middle of those found. A bag becomes
its least weighted distance to each, and an SVM with a Gaussian kernel is trained on that.
"""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ..._passes.distances import usual_gamma
from ..._passes.features import Statistics
from ..._passes.kernel import Nystroem
from ..._passes.scaling import Standardize
from ..._runtime.parameters import COUNT, POSITIVE
from ..._runtime.types import Floats, Seed
from ..linear_svm import LinearSvm
from ..ridge.model import RowModel, row_distances
from .base import ClassicClassifier, Learner, WholeBag, stored
from .diverse_density import Concepts, find_concepts

LANDMARKS = 512  # bags, through which the kernel goes
DISTINCT = 0.05  # of a weighted point's length: two maxima that are nearer are one


class DDSVM(ClassicClassifier):
    """DD-SVM: an SVM on each bag's distances to many points of high diverse density.

    Parameters
    ----------
    C : float, default=10.0
        The cost of a margin violation, for each bag.
    n_starts : int, default=60
        Instances of each class to start from.
    max_iter : int, default=2
        The most rounds of EM-DD from each start.
    standardize : bool or "pareto", default=True
    pos_label : label, optional
    class_weight : dict or "balanced", optional
    n_jobs : int, optional
    random_state : int, generator or None, default=0
        These are as for `SoftBagSVM`.

    Examples
    --------
    >>> from fastmil.datasets import load_musk1
    >>> bags, y = load_musk1()
    >>> DDSVM().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("dd_svm")
    _rules: ClassVar = {
        **ClassicClassifier._rules,
        "C": POSITIVE,
        "n_starts": COUNT,
        "max_iter": COUNT,
    }

    def __init__(
        self,
        C: float = 10.0,
        *,
        n_starts: int = 60,
        max_iter: int = 2,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)

        def prototypes(signed: Floats) -> Concepts:
            found, values = find_concepts(features, signed, self.n_starts, self.max_iter, rng)
            return _distinct(found, values)

        def learn(signed: Floats) -> WholeBag:
            own, other = prototypes(signed), prototypes(-signed)
            space = Concepts(
                own.scaling,
                np.vstack([own.points, other.points]),
                np.vstack([own.scales, other.scales]),
            )
            return _gaussian_svm(space, space(statistics.bags), self.C * signed, rng)

        return learn


def _gaussian_svm(
    space: Concepts, rows: Floats, signed_cost: Floats, rng: np.random.Generator
) -> WholeBag:
    landmarks = rng.permutation(rows)[:LANDMARKS].astype(float)
    gamma = usual_gamma(row_distances(landmarks, landmarks, "sqeuclidean"))
    nystroem = Nystroem.fit(landmarks, "sqeuclidean", gamma)
    points = nystroem.kernel.points
    kernel = np.exp(-gamma * row_distances(rows, points, "sqeuclidean"))
    svm = LinearSvm(kernel @ nystroem.whitening.T)
    coef, bias = svm.weights(svm.solve(signed_cost[None]))
    return WholeBag(RowModel(space, points, "sqeuclidean", gamma, coef @ nystroem.whitening, bias))


def _distinct(found: Concepts, values: Floats) -> Concepts:
    """Of those whose value is below the middle, each that is far from all better ones."""
    weighted, kept = found.points * np.abs(found.scales), [0]
    middle = (values[0] + values[-1]) / 2
    for c in np.flatnonzero(values <= middle)[1:]:
        nearest = np.linalg.norm(weighted[kept] - weighted[c], axis=1).min()
        if nearest > DISTINCT * np.linalg.norm(weighted[c]):
            kept.append(int(c))
    return replace(found, points=found.points[kept], scales=found.scales[kept])

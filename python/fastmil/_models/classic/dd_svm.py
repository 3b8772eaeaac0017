"""Chen and Wang (2004), "Image categorization by learning and reasoning with regions": DD-SVM.

The prototypes are distinct local maxima of the diverse density (see em_dd.py), of the positive bags
and then of the negative ones, whose log density is above the middle of those found. A bag becomes
its least weighted distance to each, and an SVM with a Gaussian kernel is trained on that.
"""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ... import _core
from ..._passes.features import Statistics
from ..._passes.scaling import Standardize
from ..._runtime.parameters import COUNT, POSITIVE
from ..._runtime.threads import workers
from ..._runtime.types import Floats, Seed
from ..linear_svm import TOL
from ..ridge.model import RowModel, row_distances
from .base import ClassicClassifier, Learner, WholeBag, stored
from .diverse_density import Concepts, find_concepts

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

        def learn(signed: Floats) -> WholeBag:
            own, other = (
                _prototypes(
                    *find_concepts(features, side * signed, self.n_starts, self.max_iter, rng)
                )
                for side in (1, -1)
            )
            space = Concepts(
                own.scaling,
                np.vstack([own.points, other.points]),
                np.vstack([own.scales, other.scales]),
            )
            rows = space(statistics.bags)
            between = row_distances(rows, rows, "sqeuclidean").astype(float)
            gamma = 1 / (float(between.mean()) or 1.0)
            cost = self.C * signed[None]
            solved = _core.svm_on_gram(
                np.exp(-gamma * between), cost, np.zeros_like(cost), TOL, workers()
            )
            return WholeBag(
                RowModel(space, rows, "sqeuclidean", gamma, solved.dual.copy(), solved.bias.copy())
            )

        return learn


def _prototypes(found: Concepts, values: Floats) -> Concepts:
    weighted, kept = found.points * np.abs(found.scales), [0]
    for c in np.flatnonzero(values <= (values[0] + values[-1]) / 2)[1:]:
        if np.linalg.norm(weighted[kept] - weighted[c], axis=1).min() > DISTINCT * np.linalg.norm(
            weighted[c]
        ):
            kept.append(int(c))
    return replace(found, points=found.points[kept], scales=found.scales[kept])

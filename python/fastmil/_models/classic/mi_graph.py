"""Zhou, Sun and Li (2009), "Multi-instance learning by treating instances as non-i.i.d. samples":
miGraph.

Two instances of a bag are linked if they are nearer than the bag's mean distance, in the Gaussian
kernel's space. An instance weighs W = 1 / its links, itself included, so each clique counts once.
An SVM is trained on the normalised kernel between bags,

    k(A, B) = sum over a in A and b in B of W(a) * W(b) * exp(-gamma * |a - b|²)
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.preprocessing import normalize

from ..._bags import Bags
from ..._passes.distances import VALUES_AT_ONCE, decayed
from ..._passes.features import Features, Statistics
from ..._passes.kernel import Kernel
from ..._passes.plan import MeanKernel, Plan
from ..._passes.scaling import Scaling, Standardize
from ..._runtime.records import Stored
from ..._runtime.types import Floats, Seed
from ..._stores.base import offsets_of
from ..ridge.spaces import RowSpace
from ..scoring import score_bags
from ..soft_bag.estimator import SoftBagSVM
from ..soft_bag.space import Space
from .base import ClassicClassifier, Learner, all_rows, stored, svm_on_rows


@dataclass(frozen=True)
class GraphSpace(RowSpace):
    """Rows whose products are that kernel, as far as the landmarks span it."""

    _stored = Stored("graph_space", 1, "scaling kernel whitening")

    scaling: Scaling
    kernel: Kernel
    whitening: Floats

    def __call__(self, bags: Bags) -> Floats:
        X = all_rows(Features(bags, self.scaling))
        gamma = self.kernel.gamma
        each_bag = np.split(X, offsets_of(bags.sizes)[1:-1])
        weights = np.concatenate([_clique_weights(own, gamma) for own in each_bag])
        (means,) = Plan([MeanKernel(self.scaling, self.kernel)])(bags._replace(_weights=weights))
        return np.asarray(normalize(means @ self.whitening.T))


def _clique_weights(X: Floats, gamma: float) -> Floats:
    def apart(rows: Floats) -> Floats:
        squares = np.maximum(np.sum(rows**2, axis=1)[:, None] + norms - 2 * rows @ X.T, 0)
        return np.asarray(np.sqrt(1 - decayed(squares, gamma)))

    norms = np.sum(X**2, axis=1)
    blocks = np.array_split(X, 1 + len(X) ** 2 // VALUES_AT_ONCE)
    kept = [apart(X)] if len(blocks) == 1 else None  # a large bag's are computed twice
    total = sum(float(own.sum(dtype=float)) for own in kept or map(apart, blocks))
    mean = total / max(1, len(X) * (len(X) - 1))
    links = np.concatenate([np.sum(own < mean, axis=1) for own in kept or map(apart, blocks)])
    return np.asarray(1 / np.maximum(links, 1))


class MiGraph(ClassicClassifier):
    """miGraph: a set kernel in which near copies of an instance count as one.

    Parameters
    ----------
    C : float, default=3.0
        The cost of a margin violation, for each bag.
    gamma : float, optional
    n_components : int, default=400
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
    >>> MiGraph().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("mi_graph")
    _rules: ClassVar = {
        name: SoftBagSVM._rules[name] for name in ("C", "gamma", "n_components", "standardize")
    }

    def __init__(
        self,
        C: float = 3.0,
        *,
        gamma: float | None = None,
        n_components: int = 400,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_components = n_components
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        mapped = Space(
            statistics,
            "rbf",
            self.standardize,
            self.gamma,
            self.n_components,
            rng,
            keep_instances=True,
        )
        assert mapped.nystroem is not None
        space = GraphSpace(mapped.whole.scaling, mapped.nystroem.kernel, mapped.nystroem.whitening)
        rows = score_bags(space, statistics.bags)
        return lambda signed: svm_on_rows(space, rows, self.C * signed)

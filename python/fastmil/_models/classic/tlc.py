"""Weidmann, Frank and Pfahringer (2003), "A two-level learning method for generalized multi-
instance problems": TLC.

A decision tree is grown by information gain on the instances, each with its bag's label and a
weight of 1 / the bag's size. A bag becomes the count of its instances in each node, and a second
model learns from those. The paper boosts stumps there; ours is a linear SVM on the roots of the
counts' shares.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..._bags import Bags
from ..._passes.features import Features, Statistics
from ..._passes.scaling import Scaling, Standardize
from ..._runtime.parameters import POSITIVE
from ..._runtime.records import Stored
from ..._runtime.types import Floats, Indices, Seed
from ..ridge.spaces import RowSpace
from .base import ClassicClassifier, Learner, WholeBag, all_rows, stored, svm_on_rows

MOST_LEAVES = 256  # or the rows would grow with the bags


@dataclass(frozen=True)
class TreeSpace(RowSpace):
    """An instance goes to a node's second child if its feature is above the threshold."""

    _stored = Stored("tree_space", 1, "scaling feature threshold children")

    scaling: Scaling
    feature: Indices
    threshold: Floats
    children: Indices  # nodes × 2; -1 at a leaf

    def __post_init__(self) -> None:
        below = self.children > np.arange(len(self.children))[:, None]
        if not (below | (self.children == -1)).all():
            raise ValueError("a node of the tree does not lie below its parent")

    def __call__(self, bags: Bags) -> Floats:
        X = all_rows(Features(bags, self.scaling))
        n_nodes = len(self.feature)
        owners = np.repeat(np.arange(len(bags)), bags.sizes)
        counts = np.zeros((len(bags), n_nodes))
        rows, nodes = np.arange(len(X)), np.zeros(len(X), np.int64)
        while len(rows):  # a level at a time
            np.add.at(counts, (owners[rows], nodes), 1)
            inner = self.children[nodes, 0] >= 0
            rows, nodes = rows[inner], nodes[inner]
            above = X[rows, self.feature[nodes]] > self.threshold[nodes]
            nodes = self.children[nodes, above.astype(int)]
        return np.sqrt(counts / bags.sizes[:, None])


class TLC(ClassicClassifier):
    """Two-level classification: counts a bag's instances in the nodes of a decision tree.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, for each bag.
    min_bags : float, default=2.0
        The least weight of a leaf, in bags. The tree has at most 256 leaves.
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
    >>> TLC().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("tlc")
    _rules: ClassVar = {**ClassicClassifier._rules, "C": POSITIVE, "min_bags": POSITIVE}

    def __init__(
        self,
        C: float = 1.0,
        *,
        min_bags: float = 2.0,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.min_bags = min_bags
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)
        X = all_rows(features)
        sizes = features.sizes
        seed = int(rng.integers(2**31))

        def learn(signed: Floats) -> WholeBag:
            share = np.clip(self.min_bags / len(sizes), 1 / MOST_LEAVES, 0.5)
            model = DecisionTreeClassifier(
                criterion="entropy", min_weight_fraction_leaf=share, random_state=seed
            )
            weights = np.repeat(np.abs(signed) / sizes, sizes)
            tree = model.fit(X, np.repeat(signed > 0, sizes), weights).tree_
            children = np.column_stack([tree.children_left, tree.children_right])
            space = TreeSpace(
                features.scaling, tree.feature.copy(), tree.threshold.copy(), children
            )
            return svm_on_rows(space, space(statistics.bags), self.C * signed)

        return learn

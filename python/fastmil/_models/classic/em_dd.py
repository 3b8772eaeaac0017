"""Zhang and Goldman (2001), "EM-DD: an improved multiple-instance learning technique".

A *concept* is a point t and a scale s for each feature. A bag is positive with the probability p =
exp(-sum of (s * (x - t))²) for its nearest instance x. Over the concept,

    minimise  -sum over positive bags of log p - sum over negative bags of log(1 - p)

which is the negative log of the diverse density. Each bag's nearest instance is chosen, and the
concept is then fitted to those, in turn, from several starts.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..._bags import Bags
from ..._passes.features import Statistics
from ..._passes.scaling import Standardize
from ..._runtime.parameters import COUNT
from ..._runtime.records import Record, Stored
from ..._runtime.types import Floats, Seed
from .base import ClassicClassifier, Learner, stored
from .diverse_density import Concepts, find_concepts


@dataclass(frozen=True)
class ConceptModel(Record):
    """A bag's score is how far its nearest instance lies within a radius of one concept."""

    _stored = Stored("concept_model", 1, "concept radius")

    concept: Concepts
    radius: float

    def bag_scores(self, bags: Bags) -> Floats:
        return np.asarray(self.radius - self.concept(bags), float)

    def instance_scores(self, bags: Bags) -> Floats:
        return np.asarray(self.radius - np.sqrt(self.concept.distances(bags)), float)


class EMDD(ClassicClassifier):
    """EM-DD: seeks the point that every positive bag comes near, and no negative bag.

    Parameters
    ----------
    n_starts : int, default=30
        Instances of positive bags to start from. The concept of the highest diverse density is
        kept, with the radius that makes the fewest errors on the training bags.
    max_iter : int, default=10
        The most rounds from each start.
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
    >>> EMDD().fit(bags[::2], y[::2]).score(bags[1::2], y[1::2]) > 0.65
    True
    """

    _stored = stored("em_dd")
    _rules: ClassVar = {**ClassicClassifier._rules, "n_starts": COUNT, "max_iter": COUNT}

    def __init__(
        self,
        n_starts: int = 30,
        *,
        max_iter: int = 10,
        standardize: Standardize = True,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.standardize = standardize
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        features = statistics.scaled(self.standardize)

        def learn(signed: Floats) -> ConceptModel:
            found, _ = find_concepts(features, signed, self.n_starts, self.max_iter, rng)
            best = replace(found, points=found.points[:1], scales=found.scales[:1])
            distances = best(statistics.bags)[:, 0]
            order = np.argsort(distances)
            # The radius lies halfway between the last bag inside and the first outside.
            last = int(np.argmax(np.cumsum(signed[order])[:-1]))
            return ConceptModel(best, float(distances[order[last : last + 2]].mean()))

        return learn

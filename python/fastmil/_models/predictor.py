"""What classifiers, regressors and survival models share: a model, and a readout of its scores."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._bags import Bags, BagsLike
from .._runtime.parameters import COUNT, check_parameters
from .._runtime.threads import threads
from .._runtime.types import Array, Floats, Indices
from .._stores.base import offsets_of
from .._targets.base import Readout, Target
from .base import BagEstimator
from .scoring import Model, score_bags
from .suspects import warn_of_suspects


class BagPredictor(BagEstimator):
    _model: Model
    _readout: Readout
    _reading: Mapping[str, Any] = {}  # the flags with which the command line read its data

    def _bags_of(self, target: Target, bags: Bags) -> Bags:
        """Those to train on."""
        self.__dict__.pop("_reading", None)
        used = bags[target.places]._resident()._counted()
        warn_of_suspects(used, target.y)
        return used

    def _decisions(self, bags: BagsLike) -> Floats:
        bags = self._whole(bags)
        return self._readout.decisions(self._apply(self._model.bag_scores, bags))

    def _labels(self, decisions: Floats) -> Array:
        return decisions

    def _instance_scores(self, bags: BagsLike) -> list[Floats]:
        bags = self._matching(bags)
        columns = self._apply(self._model.instance_scores, bags)
        scores = self._readout.instance_scores(columns, self._model.witness)
        return np.split(scores, offsets_of(bags.sizes)[1:-1])

    def _maps(self, bags: Bags) -> list[tuple[Floats, str]]:
        """For a heat map of each bag: one score an instance, and what a high one stands for."""
        scores = self._instance_scores(bags)
        titles = self._readout.titles(self._model.witness)
        if scores[0].ndim == 1:
            return [(own, titles[0]) for own in scores]
        columns = self._readout.shown(self._decisions(bags))
        return [(own[:, c], titles[c]) for own, c in zip(scores, columns, strict=True)]

    def _apply(self, score: Callable[[Bags], Floats], bags: Bags) -> Floats:
        with threads(self.n_jobs):
            return score_bags(score, bags)


def strongest(scores: list[Floats], bags: Bags, n: int) -> list[Indices]:
    """The rows of each bag's n highest scores. Instances of zero weight come last."""
    check_parameters("top_instances", {"n": COUNT}, {"n": n})
    if (weights := bags.weights) is not None:
        scores = [np.where(d > 0, own, -np.inf) for own, d in zip(scores, weights, strict=True)]
    return [np.argsort(-own, kind="stable")[:n] for own in scores]

"""What classifiers, regressors and survival models share: a model, and a readout of its scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from .._bags import Bags, BagsLike
from .._runtime.parameters import COUNT, check_parameters
from .._runtime.threads import threads
from .._runtime.types import Array, Floats, Indices
from .._stores.base import offsets_of
from .._stores.convert import column_names
from .._targets.base import Readout, Target
from .base import BagEstimator
from .scoring import Model, score_bags
from .suspects import warn_of_suspects


class BagPredictor(BagEstimator):
    _model: Model
    _readout: Readout
    _reading: Mapping[str, Any] = {}  # the flags with which the command line read its data

    def _read_target(self, y: ArrayLike, bags: Bags, sample_weight: ArrayLike | None) -> Target:
        raise NotImplementedError

    def _learn(self, bags: Bags, target: Any, names: list[str] | None) -> None:
        """Set the model, the readout and the public attributes. `names` are of y's columns."""
        raise NotImplementedError

    def _fit(
        self, bags: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None, **facts: Any
    ) -> Self:
        """What every `fit` does. If it fails or is interrupted, the estimator stays as it was."""
        before = dict(vars(self))
        try:
            given = Bags(self._for_training(bags), **facts)
            target = self._read_target(y, given, sample_weight)
            with threads(self.n_jobs):
                used = given[target.places]._resident()._counted()
                warn_of_suspects(used, target.y)
                self._learn(used, target, column_names(y) if target.y.ndim == 2 else None)
            self._remember_features(given)
        except BaseException:
            self.__dict__ = before
            raise
        self.__dict__.pop("_reading", None)
        return self

    def _remember_reading(self, flags: Mapping[str, Any], label_names: list[str] | None) -> None:
        """Note what a file said of the training data, and a fit could not see."""
        self._reading = flags
        self._readout = replace(cast(Any, self._readout), names=label_names)

    def _decisions(self, bags: BagsLike) -> Floats:
        bags = self._whole(bags)
        with threads(self.n_jobs):
            return self._readout.decisions(score_bags(self._model.bag_scores, bags))

    def _labels(self, decisions: Floats) -> Array:
        return decisions

    def _instance_scores(self, bags: BagsLike) -> list[Floats]:
        bags = self._matching(bags)
        with threads(self.n_jobs):
            columns = score_bags(self._model.instance_scores, bags)
        scores = self._readout.instance_scores(columns, self._model.witness)
        return np.split(scores, offsets_of(bags.sizes)[1:-1])


def strongest(scores: list[Floats], bags: Bags, n: int) -> list[Indices]:
    """The rows of each bag's n highest scores. Instances of zero weight come last."""
    check_parameters("top_instances", {"n": COUNT}, {"n": n})
    if (weights := bags.weights) is not None:
        scores = [np.where(d > 0, own, -np.inf) for own, d in zip(scores, weights, strict=True)]
    return [np.argsort(-own, kind="stable")[:n] for own in scores]

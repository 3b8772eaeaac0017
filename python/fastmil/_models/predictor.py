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
from .._runtime.values import by_id
from .._stores.base import offsets_of
from .._stores.convert import column_names
from .._targets.base import Readout, Target
from .._targets.grouping import with_groups_in_one_spelling
from .._targets.reading import labels_as_array, matched_labels
from .base import BagEstimator
from .scoring import Model, score_bags
from .suspects import refuse_leaks, warn_of_padding


class BagPredictor(BagEstimator):
    _model: Model
    _readout: Readout
    _training: Indices | None = None  # the training bags' hashes: see `training_hashes`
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
            given = with_groups_in_one_spelling(Bags(self._for_training(bags), **facts))
            target = self._read_target(y, given, sample_weight)
            with threads(self.n_jobs):
                used = given[target.places]._resident()._counted()
                refuse_leaks(used, target.y)
                warn_of_padding(used)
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
            return self._readout.decisions(checked(score_bags(self._model.bag_scores, bags), bags))

    def _labels(self, decisions: Floats) -> Array:
        return decisions

    def _instance_scores(self, bags: BagsLike) -> list[Floats]:
        bags = self._matching(bags)
        with threads(self.n_jobs):
            columns = checked(score_bags(self._model.instance_scores, bags), bags)
        scores = self._toward_positive * self._readout.decisions(columns)
        return np.split(scores, offsets_of(bags.sizes)[1:-1])

    @property
    def _toward_positive(self) -> int:
        """The sign that turns a decision into evidence for any `pos_label_`."""
        label = getattr(self, "pos_label_", None)
        return -1 if label is not None and label == self.classes_[0] else 1

    @property
    def _titles(self) -> list[str]:
        """What a high score stands for, in each column of the instance scores."""
        return self._readout.titles(getattr(self, "pos_label_", None))

    def _beside_truth(self, bags: BagsLike, y: Any, sample_weight: Any) -> tuple[Array, Array, Any]:
        """Return y, the predictions and the weights in one order, for `score`."""
        predicted, ids = self.predict(bags), getattr(bags, "ids", None)
        truth = labels_as_array(matched_labels(y, ids, self._readout.names))
        return truth, predicted, by_id(sample_weight, ids, "sample_weight")


def checked(scores: Floats, bags: Bags) -> Floats:
    """Return the scores, unless NaN was written into the bags' array after they were made."""
    if not np.isfinite(scores).all():
        bags._check_values(bags.missing)
    return scores


def strongest(scores: list[Floats], bags: Bags, n: int) -> list[Indices]:
    """The rows of each bag's n highest scores. Instances of zero weight come last."""
    check_parameters("top_instances", {"n": COUNT}, {"n": n})
    if (weights := bags.weights) is not None:
        scores = [np.where(d > 0, own, -np.inf) for own, d in zip(scores, weights, strict=True)]
    return [np.argsort(-own, kind="stable")[:n] for own in scores]

"""The base of all estimators, and the one `fit` of those that predict."""

import copy
from collections.abc import Collection
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._bags.bags import Bags, BagsLike, as_bags, check_values
from .._bags.derived import counted, loaded_if_small, with_features
from .._bags.store import offsets_of
from .._passes.coding import Coding
from .._targets.grouping import with_groups_in_one_spelling
from .._targets.reading import labels_as_array, matched_labels, read_target
from .._util.parameters import COUNT, check_fields, check_parameters
from .._util.records import OpenRecord
from .._util.spelling import plain
from .._util.threads import threads
from .._util.types import Array, Floats, Indices
from .._util.values import by_id
from .fitted import Blend, map_bags
from .inputs import Inputs, usable_part
from .suspects import refuse_leaks, warn_of_padding

UNUSED = {"bags": "$UNUSED$"}  # scikit-learn takes any argument not named X or y for metadata


class BagEstimator(OpenRecord, BaseEstimator):  # type: ignore[misc]
    """An estimator whose samples are bags. A subclass is a dataclass of `parameter`s.

    Its parameters and its public fitted attributes are stored under their own names, which never
    change.
    """

    __metadata_request__fit = __metadata_request__transform = __metadata_request__predict = UNUSED
    __metadata_request__predict_proba = __metadata_request__decision_function = UNUSED

    _private = ("inputs", "coding", "model", "readout", "training", "familiarity")
    _uses: ClassVar[Collection[str]] = ()  # see inputs.py
    _inputs = Inputs()
    _coding: Coding | None = None  # of the covariates

    def _for_training(self, bags: BagsLike) -> Bags:
        """Check the parameters, and return the bags with what this estimator can use."""
        check_fields(self)
        missing = getattr(self, "missing", "error")
        bags = as_bags(bags, missing)
        if missing == "skip":
            bags = bags._replace(missing=missing)
        return usable_part(bags, self._uses, type(self).__name__)

    def _remember_features(self, bags: Bags) -> None:
        self._inputs = Inputs.of(bags)
        self.n_features_in_ = bags.n_features
        self.__dict__.pop("feature_names_in_", None)
        if bags.feature_names is not None:
            self.feature_names_in_ = np.array(bags.feature_names, object)

    def _complete(self, bags: BagsLike) -> Bags:
        """Return new bags that are to be summed up, with all that the training bags had."""
        complete = self._inputs.require(self._matching(bags), type(self).__name__)
        if self._coding and complete.covariates is not None:
            self._coding.warn_of_unseen(complete.covariates, self._inputs.covariates or ())
        return counted(complete)

    def _matching(self, bags: BagsLike) -> Bags:
        """Return new bags with the features of the training bags."""
        check_is_fitted(self)
        bags = as_bags(bags, self._inputs.missing)
        bags = usable_part(
            bags, self._inputs.uses, f"This {type(self).__name__}, as it was fitted,"
        )
        return self._with_training_features(bags)

    def _with_training_features(self, bags: Bags) -> Bags:
        learnt, given = self._inputs.encoder, bags.encoder
        if learnt and given and plain(learnt) != plain(given):
            raise ValueError(
                f"The model learnt from features of the encoder {learnt!r}, but these files name "
                f"{given!r}. If that is the same encoder, set bags.encoder = None."
            )
        if hasattr(self, "feature_names_in_"):
            bags = with_features(bags, self.feature_names_in_.tolist())
        if bags.n_features != self.n_features_in_:
            raise ValueError(
                f"The bags have {bags.n_features} features, "
                f"but {type(self).__name__} was fitted with {self.n_features_in_}."
            )
        return bags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")  # set last, so not by a fit that fails

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "skip"
        return tags


class BagPredictor(BagEstimator):
    """An estimator that holds a fitted `Blend`, and a `Readout` of its scores."""

    _task: ClassVar[str]
    _model: Blend
    _readout: Any  # the `Readout` of its task
    metadata_: dict[str, Any]  # facts about the training data, to which a user may add
    _training: Indices | None = None  # the training bags' hashes: see `training_hashes`

    def fit(self, bags: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from bags and their labels. If that fails, the estimator stays as it was.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        y : array of shape (n_bags,) or (n_bags, n_labels)
            For a classifier, one label a bag, of any type, or a 0/1 matrix with a column a label.
        sample_weight : array of shape (n_bags,), optional
        """
        given = with_groups_in_one_spelling(self._for_training(bags))
        for_classes = getattr(self, "class_weight", None), getattr(self, "pos_label", None)
        target = read_target(self._task, y, given.sizes, given.ids, sample_weight, *for_classes)
        fitted = copy.copy(self)
        with threads(self.n_jobs):
            used = counted(loaded_if_small(given[target.places]))
            refuse_leaks(used, target.y)
            warn_of_padding(used)
            fitted._train(used, target)
        fitted._remember_features(given)
        fitted.metadata_ = _metadata(given[target.places], target)
        self.__dict__ = fitted.__dict__
        return self

    def _train(self, bags: Bags, target: Any) -> None:
        """Set `_model`, `_readout`, `_training` and the public fitted attributes."""
        raise NotImplementedError

    @property
    def label_names_(self) -> list[str] | None:
        """The names of y's columns, if it had several with names."""
        return self._readout.names  # type: ignore[no-any-return]

    def predict(self, bags: BagsLike) -> Array:
        """Return each bag's class or 0/1 labels, its numbers, or for survival its log risk."""
        return self._labels(self._decisions(bags))

    def instance_scores(self, bags: BagsLike) -> list[Floats]:
        """Return one array a bag, with a signed score for each of its rows, in their order.

        With two classes, a score above zero is evidence for `pos_label_`. With more, there is a
        column for each of `classes_`. For numbers and risks, scores are in the units of `predict`.
        """
        bags = self._matching(bags)
        with threads(self.n_jobs):
            columns = checked(map_bags(self._model.instance_scores, bags), bags)
        scores = self._toward_positive * self._readout.decisions(columns)
        return np.split(scores, offsets_of(bags.sizes)[1:-1])

    def _decisions(self, bags: BagsLike) -> Floats:
        return self._answers(bags)[0]

    def _answers(self, bags: BagsLike) -> tuple[Floats, Floats | None]:
        """Return the decisions and any familiarity, from one read."""
        bags = self._complete(bags)
        with threads(self.n_jobs):
            columns = checked(map_bags(self._model.bag_scores, bags), bags)
        return np.asarray(self._readout.decisions(columns)), None

    def _labels(self, decisions: Floats) -> Array:
        return np.asarray(self._readout.predict(decisions))

    @property
    def _toward_positive(self) -> int:
        """The sign that turns a decision into evidence for any `pos_label_`."""
        label = getattr(self, "pos_label_", None)
        return -1 if label is not None and label == self.classes_[0] else 1

    def _beside_truth(self, bags: BagsLike, y: Any, sample_weight: Any) -> tuple[Array, Array, Any]:
        """Return y, the predictions and the weights in one order, for `score`."""
        predicted, ids = self.predict(bags), getattr(bags, "ids", None)
        truth = labels_as_array(matched_labels(y, ids, self._readout.names))
        return truth, predicted, by_id(sample_weight, ids, "sample_weight")


def _metadata(bags: Bags, target: Any) -> dict[str, Any]:
    """Count what a model learns from. Nothing in the result is about one patient."""
    counted_by = {"patients": bags.groups, "sites": bags.sites}
    facts: dict[str, Any] = {"bags": len(bags), "instances": int(bags.sizes.sum())}
    facts |= {name: len(np.unique(ids)) for name, ids in counted_by.items() if ids is not None}
    if target.task == "survival":
        facts["median_time"] = float(f"{np.median(target.time[target.event]):.1g}")
    return facts


def checked(scores: Floats, bags: Bags) -> Floats:
    """Return the scores, unless NaN was written into the bags' array after they were made."""
    if not np.isfinite(scores).all():
        check_values(bags, bags.missing)
    return scores


def strongest(scores: list[Floats], bags: Bags, n: int) -> list[Indices]:
    """Return the rows of each bag's n highest scores. Instances of zero weight come last."""
    check_parameters("top_instances", {"n": COUNT}, {"n": n})
    if (weights := bags.weights) is not None:
        scores = [
            np.where(d > 0, of_bag, -np.inf) for of_bag, d in zip(scores, weights, strict=True)
        ]
    return [np.argsort(-of_bag, kind="stable")[:n] for of_bag in scores]

"""What all classifiers share: checks, labels, and the way from scores to predictions."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._bags import Bags, BagsLike, as_bags
from ._convert import column_names, listing
from ._features import bags_in, join
from ._labels import Targets, Task, by_class, decide, read_targets
from ._parameters import COMMON, COUNT, Rule, check_parameters
from ._store import offsets_of
from ._threads import threads
from ._types import Array, Floats, Indices


class BagScorer(Protocol):
    """A fitted model: plain arrays, with one column for each of its `Targets`.

    A score above zero is evidence for the column's class.
    """

    def bag_scores(self, bags: Bags) -> Floats:
        """Bags × columns."""


class Model(BagScorer, Protocol):
    """One that can also point at instances."""

    @property
    def witness(self) -> Floats:
        """For each column, 1 if its class holds the witnesses, and -1 if the other bags do."""

    def instance_scores(self, bags: Bags) -> Floats:
        """Instances × columns."""


def score_bags(score: Callable[[Bags], Floats], bags: Bags) -> Floats:
    """One pass, in which a model's method is given a few bags at a time, in memory."""
    return join(bags._map(lambda part: score(bags_in(part))))


class BagEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose samples are bags."""

    # scikit-learn takes any argument not named X or y for metadata, unless told otherwise.
    __metadata_request__fit: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__transform: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__predict: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__predict_proba: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__decision_function: ClassVar = {"bags": "$UNUSED$"}

    _rules: ClassVar[Mapping[str, Rule]]

    def _check_parameters(self) -> None:
        rules = {
            name: rule for name, rule in {**COMMON, **self._rules}.items() if name in vars(self)
        }
        check_parameters(type(self).__name__, rules, vars(self))

    def _remember_features(self, bags: Bags) -> None:
        self.n_features_in_ = bags.n_features
        self.__dict__.pop("feature_names_in_", None)
        if bags.feature_names is not None:
            self.feature_names_in_ = np.array(bags.feature_names, object)

    def _matching(self, bags: BagsLike) -> Bags:
        """New bags, with the features of the training bags."""
        check_is_fitted(self)
        bags = as_bags(bags)
        if hasattr(self, "feature_names_in_"):
            bags = bags._with_features(self.feature_names_in_.tolist())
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
        return tags


class BagClassifier(ClassifierMixin, BagEstimator):  # type: ignore[misc]
    """A subclass declares the `_rules` of its parameters, and makes a `Model` in `_train`."""

    _model: Model
    _task: Task
    _label_names: list[str] | None  # of a multi-label y's columns, for the command line's output
    _order: Indices  # the place of each of classes_ among the model's labels

    def _train(self, bags: Bags, targets: Targets) -> Model:
        raise NotImplementedError

    def fit(self, bags: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from bags and their labels.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        y : array of shape (n_bags,) or (n_bags, n_labels)
            One label a bag, of any type, or a 0/1 matrix with a column a label.
        sample_weight : array of shape (n_bags,), optional
        """
        self._check_parameters()
        bags = as_bags(bags)
        targets = read_targets(bags, y, sample_weight, self.class_weight, self.pos_label)
        with threads(self.n_jobs):
            self._model = self._train(bags[targets.places]._resident(), targets)
        self._task, self._order = targets.task, np.argsort(targets.labels)
        self.classes_ = targets.labels[self._order]
        self.pos_label_ = None
        self._label_names = column_names(y) if targets.task == "multilabel" else None
        if targets.task == "binary":
            self.pos_label_ = targets.labels.tolist()[0 if self._model.witness[0] > 0 else 1]
        self._remember_features(bags)
        return self

    def decision_function(self, bags: BagsLike) -> Floats:
        """Bag scores: for two classes a vector that favours `classes_[1]`, else a column each."""
        return self._by_class(self._apply(self._matching(bags), "bag_scores"))

    def predict(self, bags: BagsLike) -> Array:
        """The class of each bag, or for a multi-label model a 0/1 matrix."""
        return decide(self.decision_function(bags), self._task, self.classes_)

    def instance_scores(self, bags: BagsLike) -> list[Floats]:
        """One array a bag, with a signed score for each of its rows, in their order.

        With two classes a score above zero is evidence for `pos_label_`. With more there is a
        column for each of `classes_`.
        """
        bags = self._matching(bags)
        scores = self._apply(bags, "instance_scores")
        binary = self._task == "binary"
        scores = scores[:, 0] * self._model.witness[0] if binary else scores[:, self._order]
        return np.split(scores, offsets_of(bags.sizes)[1:-1])

    def top_instances(self, bags: BagsLike, n: int = 1, *, label: Any = None) -> list[Indices]:
        """The rows of each bag's n highest-scoring instances, strongest first.

        They are evidence for `label`. By default that is `pos_label_` with two classes, and with
        more, each bag's highest-scoring class. A bag of fewer than n instances gives all it has.
        """
        check_parameters("top_instances", {"n": COUNT}, {"n": n})
        bags, classes = self._matching(bags), self.classes_.tolist()
        if label is not None and label not in classes:
            raise ValueError(f"label is {label!r}, but the classes are {listing(classes)}.")
        scores = self.instance_scores(bags)
        if self._task != "binary":
            if label is None:
                columns = self.decision_function(bags).argmax(axis=1)
            else:
                columns = np.full(len(bags), classes.index(label))
            scores = [s[:, column] for s, column in zip(scores, columns, strict=True)]
        elif label is not None and label != self.pos_label_:
            scores = [-s for s in scores]
        return [np.argsort(-s, kind="stable")[:n] for s in scores]

    def _apply(self, bags: Bags, method: str) -> Floats:
        with threads(self.n_jobs):
            return score_bags(getattr(self._model, method), bags)

    def _by_class(self, columns: Floats) -> Floats:
        return by_class(columns, self._task, self._order)

    def _record(self, targets: Targets, histories: list[list[float]]) -> None:
        """Set `objective_history_` and `n_iter_` from the history of each column."""
        arrays = [np.array(history) for history in histories]
        binary = targets.task == "binary"
        self.objective_history_ = (
            arrays[0] if binary else [arrays[column] for column in np.argsort(targets.labels)]
        )
        self.n_iter_ = max(map(len, arrays))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags

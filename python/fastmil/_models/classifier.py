"""What all classifiers share: the way from labels to a model, and from scores to predictions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from .._bags import Bags, BagsLike
from .._runtime.messages import listing
from .._runtime.records import Fields, restore
from .._runtime.types import Array, Floats, Indices
from .._targets.class_readout import ClassReadout
from .._targets.classes import Classes
from .._targets.reading import read_classes
from .predictor import BagPredictor, strongest
from .scoring import Model


class BagClassifier(ClassifierMixin, BagPredictor):  # type: ignore[misc]
    """A subclass declares the `_rules` of its parameters, and makes a `Model` in `_train`."""

    _readout: ClassReadout

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        """Version 1 named its task, and held the readout's fields itself."""
        fields = dict(fields)
        if "_task" in fields:
            task, order = fields.pop("_task"), fields.pop("_order")
            own = {
                "classes": fields["classes_"],
                "order": order,
                "names": fields.pop("_label_names", None),
            }
            fields["readout"] = restore(task, 1, own)
        return fields

    def _train(self, bags: Bags, target: Classes) -> Model:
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
        return self._fit(bags, y, sample_weight)

    def _read_target(self, y: ArrayLike, bags: Bags, sample_weight: ArrayLike | None) -> Classes:
        return read_classes(
            y, bags.sizes, bags.ids, sample_weight, self.class_weight, self.pos_label
        )

    def _learn(self, bags: Bags, target: Classes, names: list[str] | None) -> None:
        self._model = self._train(bags, target)
        self._readout = target.readout(names)
        self.classes_ = self._readout.classes
        self.pos_label_ = None
        if target.two_sided:
            side = target.named or self._model.witness[0]
            self.pos_label_ = target.labels.tolist()[0 if side > 0 else 1]

    def decision_function(self, bags: BagsLike) -> Floats:
        """Bag scores: for two classes a vector that favours `classes_[1]`, else a column each.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        return self._decisions(bags)

    def predict(self, bags: BagsLike) -> Array:
        """The class of each bag, or for a multi-label model a 0/1 matrix.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        return self._labels(self.decision_function(bags))

    def score(self, X: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of bags for which every known label is predicted rightly.

        Parameters
        ----------
        X : Bags, list of 2-D arrays or data frames, or 3-D array
        y, sample_weight
            As for `fit`.
        """
        truth, predicted, sample_weight = self._beside_truth(X, y, sample_weight)
        if predicted.ndim == 2 and truth.shape == predicted.shape:
            truth = np.where(np.isnan(truth.astype(float)), predicted, truth).astype(int)
        return float(accuracy_score(truth, predicted, sample_weight=sample_weight))

    def _scores_and_labels(self, bags: BagsLike) -> tuple[Floats, Array]:
        """What `predict_proba` or else `decision_function` gives, and `predict`, from one pass."""
        decisions = self.decision_function(bags)
        calibrated = hasattr(self, "predict_proba")
        return self._readout.probabilities(decisions) if calibrated else decisions, self._labels(
            decisions
        )

    def _labels(self, decisions: Floats) -> Array:
        return self._readout.predict(decisions)

    def instance_scores(self, bags: BagsLike) -> list[Floats]:
        """One array a bag, with a signed score for each of its rows, in their order.

        With two classes a score above zero is evidence for `pos_label_`. With more there is a
        column for each of `classes_`.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        return self._instance_scores(bags)

    def top_instances(self, bags: BagsLike, n: int = 1, *, label: Any = None) -> list[Indices]:
        """The rows of each bag's n highest-scoring instances, strongest first.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        n : int, default=1
            A bag of fewer instances gives all it has.
        label : one of `classes_`, optional
            The class that they are evidence for. By default that is `pos_label_` with two classes,
            and with more, each bag's highest-scoring class.
        """
        bags, classes = self._matching(bags), self.classes_.tolist()
        if label is not None and label not in classes:
            raise ValueError(f"label is {label!r}, but the classes are {listing(classes)}.")
        scores = self.instance_scores(bags)
        if scores[0].ndim == 2:  # a column a class
            if label is None:
                columns = self.decision_function(bags).argmax(axis=1)
            else:
                columns = np.full(len(bags), classes.index(label))
            scores = [s[:, column] for s, column in zip(scores, columns, strict=True)]
        elif label is not None and label != self.pos_label_:
            scores = [-s for s in scores]
        return strongest(scores, bags, n)

    def _record(self, target: Classes, histories: list[list[float]]) -> None:
        """Set `objective_history_` and `n_iter_` from the history of each column."""
        arrays = [np.array(history) for history in histories]
        self.objective_history_ = target.readout().each_class(arrays)
        self.n_iter_ = max(map(len, arrays))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags

"""What all classifiers add to `BagPredictor`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from .._bags.bags import BagsLike
from .._targets.classes import Classes
from .._util.messages import listing
from .._util.parameters import CLASS_WEIGHT, N_JOBS, SEED, parameter
from .._util.types import Array, Floats, Indices, Seed
from .estimator import BagPredictor, strongest
from .fitted import Blend


@dataclass(eq=False, repr=False, kw_only=True)
class BagClassifier(ClassifierMixin, BagPredictor):  # type: ignore[misc]
    pos_label: Any = None
    class_weight: Any = parameter(None, CLASS_WEIGHT)
    n_jobs: int | None = parameter(None, N_JOBS)
    random_state: Seed = parameter(0, SEED)

    _task = "classification"

    def _keep(self, model: Blend, target: Classes, witness: float) -> None:
        """Keep a trained model, whose first column has its witnesses on the given side."""
        self._model, self._readout = model, target.readout()
        self.classes_ = self._readout.classes
        positive = target.labels.tolist()[0 if (target.named or witness) > 0 else 1]
        self.pos_label_ = positive if target.two_sided else None

    def _keep_histories(self, target: Classes, histories: list[list[float]]) -> None:
        """Set `objective_history_` and `n_iter_` from the history of each column."""
        arrays = [np.array(history) for history in histories]
        in_order = arrays[0] if target.two_sided else [arrays[c] for c in self._readout.order]
        self.objective_history_, self.n_iter_ = in_order, max(map(len, arrays))

    def decision_function(self, bags: BagsLike) -> Floats:
        """Score bags: for two classes a vector that favours `classes_[1]`, else a column each."""
        return self._decisions(bags)

    def predict(self, bags: BagsLike) -> Array:
        """Return the class of each bag, or for a multi-label model a 0/1 matrix."""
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

    def top_instances(self, bags: BagsLike, n: int = 1, *, label: Any = None) -> list[Indices]:
        """Return the rows of each bag's n highest-scoring instances, strongest first.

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags

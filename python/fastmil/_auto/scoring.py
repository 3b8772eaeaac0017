"""Lets scikit-learn's scorers rate out-of-fold scores, which belong to no one fitted model."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from .._bags import Bags
from .._labels import Targets, by_class, decide
from .._types import Array, Floats
from .blend import probabilities


def predictions(log_odds: Floats, targets: Targets) -> Array:
    """Bags × columns: which columns' classes the log odds predict."""
    if targets.task == "multiclass":
        return np.asarray(log_odds.argmax(axis=1)[:, None] == np.arange(log_odds.shape[1]))
    return log_odds > 0


def make_score(scoring: Any, bags: Bags, targets: Targets, side: int) -> Callable[[Floats], float]:
    """A function of the bags' log odds, by default accuracy. Weights count, as in training.

    Of two classes, a named scorer takes the one on `side` for positive.
    """
    if scoring is None:

        def accuracy(log_odds: Floats) -> float:
            right = predictions(log_odds, targets) == targets.member
            if targets.task == "multiclass":
                right &= right.all(axis=1, keepdims=True)
            return float(np.average(right, weights=targets.weights))

        return accuracy
    options = {}
    if isinstance(scoring, str):
        if targets.task == "binary":
            targets = replace(targets, labels=np.array([side > 0, side < 0], int))
        if targets.task == "multiclass" and scoring == "roc_auc":
            scoring = "roc_auc_ovr"
        if targets.task != "multilabel":
            options["sample_weight"] = targets.weights[:, 0]
    scorer, y = get_scorer(scoring), targets.y

    def score(log_odds: Floats) -> float:
        with warnings.catch_warnings(action="ignore"):  # poor candidates leave metrics undefined
            return float(np.nan_to_num(scorer(_Replay(log_odds, targets), bags, y, **options)))

    return score


class _Replay(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Answers with given log odds, whatever bags it is shown."""

    def __init__(self, log_odds: Floats, targets: Targets) -> None:
        self.log_odds, self.targets = log_odds, targets
        self._order = np.argsort(targets.labels)
        self.classes_ = targets.labels[self._order]

    def decision_function(self, bags: Any) -> Floats:
        return by_class(self.log_odds, self.targets.task, self._order)

    def predict(self, bags: Any) -> Array:
        return decide(self.decision_function(bags), self.targets.task, self.classes_)

    def predict_proba(self, bags: Any) -> Floats:
        return probabilities(self.decision_function(bags), self.targets.task)

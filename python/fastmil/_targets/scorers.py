"""Lets scikit-learn's scorers rate out-of-fold scores, which belong to no one fitted model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from .._runtime.messages import ignoring
from .._runtime.types import Array, Floats
from .class_readout import ClassReadout
from .classes import Classes


def make_score(scoring: Any, bags: Any, target: Classes, side: int) -> Callable[[Floats], float]:
    """A function of the bags' log odds, by default accuracy. Weights count, as in training.

    Of two classes, a named scorer takes the one on `side` for positive.
    """
    if scoring is None:
        return target.score
    if not target.known.all():
        raise ValueError("scoring= needs every label of every bag, but y holds NaN.")
    options: dict[str, Any] = {}
    if isinstance(scoring, str):
        target, scoring, options = target.for_scorer(scoring, side)
    scorer = get_scorer(scoring)
    y = target.y
    readout = target.readout()

    def score(log_odds: Floats) -> float:
        with ignoring():  # poor candidates leave metrics undefined
            return float(np.nan_to_num(scorer(_Replay(log_odds, readout), bags, y, **options)))

    return score


class _Replay(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Answers with given log odds, whatever bags it is shown."""

    def __init__(self, log_odds: Floats, readout: ClassReadout) -> None:
        self.log_odds, self.readout = log_odds, readout
        self.classes_ = readout.classes

    def decision_function(self, bags: Any) -> Floats:
        return self.readout.decisions(self.log_odds)

    def predict(self, bags: Any) -> Array:
        return self.readout.predict(self.decision_function(bags))

    def predict_proba(self, bags: Any) -> Floats:
        return self.readout.probabilities(self.decision_function(bags))

"""What a user may ask of `AutoMIL`'s held-out scores: a `scoring`, and a `threshold`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, stdtrit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from .._bags.bags import Bags
from .._targets.classes import Classes, ClassReadout
from .._targets.grouping import effective_count
from .._util.messages import ignoring, warn
from .._util.parameters import SHARE, Rule
from .._util.types import Array, Floats
from .selection import Score

AIMS = ("sensitivity", "specificity")
SPARE_BAGS = 1  # the same scores chose the model, which flatters it by so much: see bench/claims.py


def _is_aim(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and len(value) == 1
        and all(aim in AIMS and SHARE.holds(rate) for aim, rate in value.items())
    )


THRESHOLD = SHARE | Rule(_is_aim, 'a dict such as {"sensitivity": 0.95} or {"specificity": 0.9}')


def choose_threshold(wanted: Any, held_out: Classes, log_odds: Floats) -> float:
    """For an aim, return the threshold that a new bag of the class passes at that rate on average.

    A new bag is as likely to fall in any of the n + 1 gaps between n independent held-out ones.
    """
    if not isinstance(wanted, Mapping):
        return float(wanted)
    ((aim, rate),) = wanted.items()
    of_class = (held_out.strata == held_out.positive) == (aim == "sensitivity")
    # Turned so that the bags of the class are to lie above the border.
    sign = 1 if aim == "sensitivity" else -1
    scores = sign * _toward_positive(held_out, log_odds)[of_class]
    n_bags = len(np.unique(held_out.originals[of_class]))
    n = min(n_bags, effective_count(scores, held_out.blocks[of_class]))
    missed = (n + 1) * (1 - rate) - SPARE_BAGS
    border = np.quantile(scores, np.clip((missed - 1) / max(n - 1, 1), 0, 1))
    if n_bags < rate / (1 - rate) - 1e-9:
        warn(
            f"A {aim} of {rate} lies beyond what {n_bags} bags of that class can show. The "
            "threshold takes their scores to be normally distributed."
        )
        reach = stdtrit(max(n - 1, 1), rate) * np.sqrt((n + 1) / max(n - 1, 1))
        border = min(border, scores.mean() - reach * scores.std())
    return float(expit(sign * border))


def rates_at(threshold: float, held_out: Classes, log_odds: Floats) -> dict[str, float]:
    """Return the sensitivity and the specificity that new bags can be expected to show.

    Each counts one more error than the held-out bags made, since those chose the model.
    """
    is_positive = held_out.strata == held_out.positive
    right = (expit(_toward_positive(held_out, log_odds)) > threshold) == is_positive
    rates = {}
    for aim, of_class in zip(AIMS, (is_positive, ~is_positive), strict=True):
        n_bags = len(np.unique(held_out.originals[of_class]))
        rates[aim] = float(right[of_class].mean() * n_bags / (n_bags + SPARE_BAGS))
    return rates


def _toward_positive(held_out: Classes, log_odds: Floats) -> Floats:
    return np.asarray(log_odds[:, 0] * (1 if held_out.positive == 0 else -1), float)


def make_score(scoring: Any, bags: Bags, target: Classes) -> Score:
    """Return a function of the bags' log odds, by default accuracy. Weights count."""
    if scoring is None:
        return target.score
    if not target.known.all():
        raise ValueError("scoring= needs every label of every bag, but y holds NaN.")
    options = {}
    if isinstance(scoring, str) and not target.multilabel:
        options["sample_weight"] = target.weights[:, 0]
        if target.two_sided:  # scorers take 1 for the positive class, so it is called that
            target = replace(target, labels=np.array([1 - target.positive, target.positive]))
        elif scoring == "roc_auc":
            scoring = "roc_auc_ovr"
    scorer, y, readout = get_scorer(scoring), target.y, target.readout()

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

"""The probability above which the positive one of two classes is predicted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit, stdtrit

from .._runtime.messages import warn
from .._runtime.parameters import SHARE, Rule
from .._runtime.types import Floats
from .binary import Binary
from .metrics import effective_count

AIMS = ("sensitivity", "specificity")
SPARE_BAGS = 1  # the same scores chose the model, which flatters it by so much: see bench/claims.py


def _is_aim(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and len(value) == 1
        and all(aim in AIMS and SHARE.holds(rate) for aim, rate in value.items())
    )


THRESHOLD = SHARE | Rule(_is_aim, 'a dict such as {"sensitivity": 0.95} or {"specificity": 0.9}')


def choose_threshold(wanted: Any, held_out: Binary, log_odds: Floats) -> float:
    """For an aim, the threshold that a new bag of that class passes at that rate on average.

    A new bag is as likely to fall in any of the n + 1 gaps between n independent held-out ones.
    """
    if not isinstance(wanted, Mapping):
        return float(wanted)
    ((aim, rate),) = wanted.items()
    own = (held_out.strata == held_out.positive) == (aim == "sensitivity")
    # Turned so that the bags of the class are to lie above the border.
    sign = 1 if aim == "sensitivity" else -1
    scores = sign * _toward_positive(held_out, log_odds)[own]
    n_bags = len(np.unique(held_out.originals[own]))
    n = min(n_bags, effective_count(scores, held_out.blocks[own]))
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


def rates_at(threshold: float, held_out: Binary, log_odds: Floats) -> dict[str, float]:
    """Return the sensitivity and the specificity that new bags can be expected to show.

    Each counts one more error than the held-out bags made, since those chose the model.
    """
    is_positive = held_out.strata == held_out.positive
    right = (expit(_toward_positive(held_out, log_odds)) > threshold) == is_positive
    rates = {}
    for aim, own in zip(AIMS, (is_positive, ~is_positive), strict=True):
        n_bags = len(np.unique(held_out.originals[own]))
        rates[aim] = float(right[own].mean() * n_bags / (n_bags + SPARE_BAGS))
    return rates


def _toward_positive(held_out: Binary, log_odds: Floats) -> Floats:
    return np.asarray(log_odds[:, 0] * (1 if held_out.positive == 0 else -1), float)

"""The probability above which the positive one of two classes is predicted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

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
    sign = 1 if held_out.positive == 0 else -1
    own = (held_out.strata == held_out.positive) == (aim == "sensitivity")
    scores = sign * log_odds[own, 0].astype(float)
    n_bags = len(np.unique(held_out.originals[own]))
    if n_bags < rate / (1 - rate) - 1e-9:
        warn(
            f"A {aim} of {rate} cannot be set by {n_bags} bags of that class, and may come "
            "out lower."
        )
    n = min(n_bags, effective_count(scores, held_out.blocks[own]))
    missed = (n + 1) * (1 - rate) - SPARE_BAGS
    place = missed if aim == "sensitivity" else n + 1 - missed  # from 1 to n
    border = np.quantile(scores, np.clip((place - 1) / max(n - 1, 1), 0, 1))
    return float(expit(border))

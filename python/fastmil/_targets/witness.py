"""Which side of a problem holds the witnesses: the instances that give a bag its label.

MIL is not symmetric: a tumour slide has tumour tiles, but a normal slide has nothing of its own.
Side 1 is a column's class, and side -1 the other bags. A model only tells how badly it fits each
side; the choice is made here.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np

from .._util.messages import listing
from .._util.types import Floats
from .classes import Classes

DECISIVE = 0.6  # a held-out loss below this share of another is no accident
_HEALTH = "healthy|normal|control|ctrl|benign"
_LACK = "neg|negative|wt|wild.?type|absent|background|free|alive|living"
# A class that is named so is plainly an absence. "triple negative" and "HER2-" only suggest one.
PLAIN_ABSENCE = re.compile(rf"(?<![a-z])({_HEALTH})s?(?![a-z])|^(({_LACK})s?|0|n|no|none|false|-)$")
LIKELY_ABSENCE = re.compile(rf"(?<![a-z])({_LACK})s?(?![a-z])|[-\N{{MINUS SIGN}}]\)?$")
NEGATION = re.compile(r"(no|non|not|without)[\W_]+(?P<rest>.+)")


class Solved(Protocol):
    @property
    def objective(self) -> float: ...


S = TypeVar("S", bound=Solved)
Side = tuple[int, int]  # a column, and 1 or -1


def positive_side(labels: list[Any], pos_label: Any) -> int | None:
    """Return the side of the positive one of two classes, or None if the data must tell.

    It is `pos_label`; else 1 or True; else the class that is not named for an absence.
    """
    if pos_label is None and set(labels) in ({0, 1}, {-1, 1}):
        pos_label = 1
    if pos_label is None:
        first, second = (str(label).casefold().strip() for label in labels)
        return int(np.sign(_absence(second, first) - _absence(first, second))) or None
    if pos_label not in labels:
        raise ValueError(f"pos_label is {pos_label!r}, but the classes are {listing(labels)}.")
    return 1 if pos_label == labels[0] else -1


def _absence(name: str, other_name: str) -> int:
    """Rate how a class's name stands for an absence: 'healthy' 2, 'inactive' 1, 'not normal' 0."""
    if negated := NEGATION.fullmatch(name):
        return 0 if _absence(negated["rest"], "") == 2 else 1
    if name in (prefix + other_name for prefix in ("non", "un", "in")):
        return 0 if _absence(other_name, "") == 2 else 1
    if PLAIN_ABSENCE.search(name) or (name, other_name) == ("f", "t"):
        return 2
    return int(bool(LIKELY_ABSENCE.search(name)))


def better_side(misfits: Mapping[int, float], usual: int | None = None) -> int:
    """Return the side that fits better, or 1. The usual one yields only to a decisive loss."""

    def handicapped(side: int) -> float:
        return misfits[side] * (DECISIVE if side == usual else 1)

    return min(sorted(misfits, reverse=True), key=handicapped)


def plausible_sides(losses: Mapping[int, float]) -> tuple[int, ...]:
    """Return the sides that are not decisively worse than the other."""
    least = min(losses.values())
    return tuple(side for side, loss in losses.items() if DECISIVE * loss <= least)


def positive_or_better_side(target: Classes, misfit: Callable[[int], float]) -> int:
    """Return the side, for a model that fits both alike. `misfit` is asked if no name tells."""
    if target.two_sided and target.named is None:
        return better_side({1: misfit(1), -1: misfit(-1)})
    return target.named or 1


def solve_sides(target: Classes, solve: Callable[[list[Side]], list[S]]) -> tuple[Floats, list[S]]:
    """Solve every column, and return each one's side and solution. The misfit is the objective.

    Of many classes one may be plain background, with no witnesses of its own, so the one that fits
    worst is tried backwards.
    """
    witness = np.full(target.n_columns, float(target.witness or 1))
    sides = [(column, int(side)) for column, side in enumerate(witness)]
    if target.witness is not None:
        return witness, solve(sides)
    if target.two_sided:
        *solutions, backwards = solve([*sides, (0, -1)])
        doubtful = 0
    else:
        solutions = solve(sides)
        class_costs = (target.weights * target.member).sum(axis=0)
        doubtful = int(np.argmax([s.objective for s in solutions] / class_costs))
        (backwards,) = solve([(doubtful, -1)])
    if better_side({1: solutions[doubtful].objective, -1: backwards.objective}) < 0:
        witness[doubtful], solutions[doubtful] = -1, backwards
    return witness, solutions

"""Folds that keep each class's share, and never split a group."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, StratifiedKFold, check_cv

from .._runtime.parameters import Rule, at_least
from .._runtime.types import Array, Indices
from .._runtime.values import number_by_appearance
from .base import Target

Fold = tuple[Indices, Indices]  # the bags to train on, and those to test on
CV = at_least(2) | Rule(
    lambda v: not isinstance(v, str) and (hasattr(v, "split") or hasattr(v, "__iter__")),
    "a splitter or a list of (train, test) positions",
)


def make_folds(
    cv: Any, target: Target, groups: Array | None, state: np.random.RandomState
) -> list[Fold]:
    """`cv` is the user's own, or a number of folds, which falls if the bags or groups are few."""
    strata = target.strata
    numbers = None if groups is None else number_by_appearance(groups, "groups")[1]
    if isinstance(cv, Integral):
        folds = _stratified(int(cv), target, numbers, state)
    elif hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        grouping = {} if groups is None else {"groups": groups}
        folds = list(cv.split(strata, strata, **grouping))
    else:  # positions among all the user's bags, of which some may have been left out
        folds = [(_own(a, target), _own(b, target)) for a, b in check_cv(cv).split()]
    for train, test in folds:
        if (both := np.intersect1d(train, test)).size:
            raise ValueError(f"cv puts bag {target.places[both[0]]} on both sides of a fold.")
        if groups is not None and (shared := np.intersect1d(groups[train], groups[test])).size:
            raise ValueError(
                f"cv puts the group {shared.tolist()[0]!r} on both sides of a fold. "
                "Give a number of folds, or a splitter such as StratifiedGroupKFold."
            )
    folds = [fold for fold in folds if len(fold[1])]
    usable = [fold for fold in folds if target.can_train_on(fold[0])]
    tested, meant = ({s for _, test in some for s in strata[test]} for some in (usable, folds))
    if not usable or tested != meant:
        raise ValueError(
            "A class can be tested only in folds that leave a single class to train on. "
            "Do all its bags lie in one group?"
        )
    return usable


def _own(chosen: Any, target: Target) -> Indices:
    """A mask or positions over the user's bags, as positions among those of the target."""
    chosen = np.asarray(chosen)
    chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    if ((chosen < 0) | (chosen >= target.n_given)).any():
        raise ValueError(f"cv must give positions from 0 to {target.n_given - 1}, or masks.")
    return np.flatnonzero(np.isin(target.places, chosen))


def _stratified(
    n_splits: int, target: Target, groups: Indices | None, state: np.random.RandomState
) -> list[Fold]:
    strata, enough = target.stratify(n_splits)
    if groups is not None and (enough := min(enough, groups.max() + 1)) < 2:
        raise ValueError("Folds need two groups or more, but all bags are in one.")
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splitter = kind(min(n_splits, enough), shuffle=True, random_state=state)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # some folds test without it
        return list(splitter.split(strata, strata, groups))

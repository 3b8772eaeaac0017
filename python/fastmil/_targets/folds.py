"""Folds that keep each class's share, and never split a group."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, StratifiedKFold

from .._util.messages import ignoring, listing, warn
from .._util.numbers import is_numeric
from .._util.parameters import Rule, at_least
from .._util.spelling import part_of_split
from .._util.types import Array, Floats, Fold, Indices
from .._util.values import check_present, one_a_bag
from .target import Target

MAX_MENDED_SHARE = 0.5  # of a fold's training bags: without more, it would be another study
BAGS_PER_RANGE = 8  # at least, in each range of a number whose share is kept
MAX_DROPPED = 0.2  # of a fold's training bags, to give all folds one mix
MAX_EVEN = 64  # groups: so few are dealt by scikit-learn even where rough folds would do
CV = at_least(2) | Rule(
    lambda v: not isinstance(v, str) and (hasattr(v, "split") or hasattr(v, "__iter__")),
    "a splitter, a list of (train, test) positions or a fold for each bag",
)


def make_folds(
    cv: Any,
    target: Target,
    groups: Array | None,
    state: np.random.RandomState,
    *,
    rough: bool = False,
    mend: bool = False,
) -> list[Fold]:
    """Return the folds that `cv` gives. A number of folds falls if bags or groups are few.

    `groups` are the user's names for them. `rough` folds of groups are a little less even than
    scikit-learn's, and a hundred times faster. Fixed folds that split a group, as published
    ones may, are an error, unless one asks to `mend` them.
    """
    strata = target.strata
    known = target.blocks if groups is None or target.groups is not None else groups
    units = np.unique(known, return_inverse=True)[1]
    drawn = hasattr(cv, "split") and not isinstance(cv, PredefinedSplit)
    if isinstance(cv, Integral):
        alone = groups is None and units.max() + 1 == len(units)
        folds = _stratified(
            int(cv), target, None if alone else units, state, rough and units.max() > MAX_EVEN
        )
    else:
        if drawn:
            grouping = {} if groups is None else {"groups": groups}
            folds = list(cv.split(strata, strata, **grouping))
        else:  # positions among all the user's bags, of which some may have been left out
            folds = [
                (_positions_in(a, target), _positions_in(b, target))
                for a, b in _fixed(cv, target.n_given)
            ]
        folds = _kept_apart(folds, target, groups, mend=mend and not drawn)
        folds = [_with_copies_together(fold, target) for fold in folds]
    folds = [(train, test) for train, test in folds if len(test)]
    usable = [(train, test) for train, test in folds if target.can_train_on(train)]
    if not usable or _tested_strata(usable, strata) != _tested_strata(folds, strata):
        raise ValueError(
            "A class can be tested only in folds that leave a single class to train on. "
            "Do all its bags, or all events, lie in one group?"
        )
    return usable


def rebalanced(folds: list[Fold], target: Target, state: np.random.RandomState) -> list[Fold]:
    """Make the folds train on the same mix of labels if they test on one label each.

    That leaves their models at one level (Austin and others, 2025). When one bag is left out at a
    time, it costs a few more. Where it would cost many, the folds are refused.
    """
    tests = [test for _, test in folds]
    mixed = [test for test in tests if np.ptp(target.values[test], axis=0).any()]
    if len(folds) == 1 or 2 * sum(map(len, mixed)) > sum(map(len, tests)):
        return folds
    strata, _ = target.stratify(BAGS_PER_RANGE)
    strata = np.unique(strata, return_inverse=True)[1]
    counts = np.array([np.bincount(strata[a], minlength=strata.max() + 1) for a, _ in folds])
    least = counts.min(axis=0)
    if not least.all() or least.sum() < (1 - MAX_DROPPED) * counts.sum(axis=1).max():
        raise ValueError(
            "Most folds test on a single label, so the metrics that rank bags would compare the "
            "scores of different models, and come out too low. Use fewer, mixed folds."
        )

    def thinned(train: Indices) -> Indices:
        kept = [state.permutation(train[strata[train] == c])[:n] for c, n in enumerate(least)]
        return np.sort(np.concatenate(kept))

    return [(thinned(train), test) for train, test in folds]


def _kept_apart(folds: list[Fold], target: Target, groups: Array | None, mend: bool) -> list[Fold]:
    """Return folds with no group on both sides: a group that is tested is not trained on."""
    for train, test in folds:
        if (both := np.intersect1d(train, test)).size:
            raise ValueError(f"cv puts bag {target.places[both[0]]} on both sides of a fold.")
    if groups is None:
        return folds
    split_groups: dict[Any, None] = {}
    mended = []
    for train, test in folds:
        is_tested = np.isin(groups[train], groups[test])
        split_groups |= dict.fromkeys(groups[train][is_tested].tolist())
        mended.append((train[~is_tested], test))
        if is_tested.any() and (not mend or is_tested.mean() > MAX_MENDED_SHARE):
            raise ValueError(
                f"The folds put the groups {listing(list(split_groups), 3)} on both sides, which "
                "flatters any model. Give a number of folds, or folds that keep each group whole."
            )
    if split_groups:
        warn(
            f"The given folds put {len(split_groups)} groups on both sides: "
            f"{listing(list(split_groups), 3)}. Each is left out of the training bags of the "
            "folds that test it."
        )
    return mended


def _with_copies_together(fold: Fold, target: Target) -> Fold:
    """Where a fold splits copies, move their whole group to the side of its first bag."""
    train, test = fold
    split = test[np.isin(target.originals[test], target.originals[train])]
    if not len(split):
        return fold
    moving = np.flatnonzero(np.isin(target.units, target.units[split]))
    moving = np.intersect1d(moving, np.r_[train, test])
    _, firsts, unit = np.unique(target.units[moving], return_index=True, return_inverse=True)
    tested = np.isin(moving[firsts[unit]], test)
    return (
        np.union1d(np.setdiff1d(train, moving), moving[~tested]),
        np.union1d(np.setdiff1d(test, moving), moving[tested]),
    )


def _tested_strata(folds: list[Fold], strata: Indices) -> set[int]:
    return {stratum for _, test in folds for stratum in np.unique(strata[test])}


def is_fold_for_each(cv: Any) -> bool:
    sized = hasattr(cv, "__len__") and not isinstance(cv, str) and len(cv) > 0
    return sized and not isinstance(next(iter(cv)), list | tuple | np.ndarray)


def _fixed(cv: Any, n_bags: int) -> list[Any]:
    """Return given folds as pairs. A bag's fold may be any value, and -1 is never tested."""
    if isinstance(cv, PredefinedSplit):
        return list(cv.split())
    items = list(cv)
    if not is_fold_for_each(items):
        return items
    values = one_a_bag(np.array(items, object), n_bags, "cv")
    check_present(values, "cv")
    if len(set(items)) < 2:
        raise ValueError(f"cv puts all bags in one fold, {items[0]!r}.")
    parts = np.array([part_of_split(value) for value in items], object)
    if "train" in parts or "test" in parts:  # one split, in which "val" is trained on
        if odd := [v for v, part in zip(items, parts, strict=True) if not part]:
            raise ValueError(
                f"The folds are named as train and test are, but one is {odd[0]!r}. Give each "
                "bag a part of one split, or each a fold."
            )
        tested = parts == ("test" if "test" in parts else "val")
        return [(~tested, tested)]
    names = sorted(set(items) - {-1}, key=float if all(map(is_numeric, items)) else str)
    return [(values != name, values == name) for name in names]


def _positions_in(chosen: Any, target: Target) -> Indices:
    """Turn a mask or positions over the user's bags into positions among the target's."""
    chosen = np.asarray(chosen)
    chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    if ((chosen < 0) | (chosen >= target.n_given)).any():
        raise ValueError(f"cv must give positions from 0 to {target.n_given - 1}, or masks.")
    return np.flatnonzero(np.isin(target.places, chosen))


def _stratified(
    n_splits: int, target: Target, groups: Indices | None, state: np.random.RandomState, rough: bool
) -> list[Fold]:
    strata, enough = target.stratify(n_splits)
    if groups is not None:
        enough = min(enough, groups.max() + 1)
        if enough < 2:
            raise ValueError("Folds need two groups or more, but all bags are in one.")
    if rough and groups is not None:
        return _dealt(min(n_splits, enough), strata, groups, state)
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splitter = kind(min(n_splits, enough), shuffle=True, random_state=state)
    with ignoring("The least populated class"):  # some folds test without it
        return list(splitter.split(strata, strata, groups))


def _dealt(
    n_splits: int, strata: Indices, groups: Indices, state: np.random.RandomState
) -> list[Fold]:
    """Assign groups to folds in snake order: the rarest stratum and the largest group first."""
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    sizes = np.bincount(groups)
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[strata])
    order = np.lexsort([state.permutation(len(sizes)), -sizes, rarest])
    turn, seat = np.divmod(np.argsort(order)[groups], n_splits)
    fold = np.where(turn % 2 == 0, seat, n_splits - 1 - seat)
    return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_splits)]


class Folds:
    """The folds of a search. Models are also trained on all bags: the last row of `trains`."""

    def __init__(self, folds: Sequence[Fold], n_bags: int) -> None:
        self.tests = [np.asarray(test) for _, test in folds]
        self.tested = np.concatenate(self.tests)  # the order of all held-out scores
        self.trains = np.zeros((len(folds) + 1, n_bags), bool)
        for mask, (train, _) in zip(self.trains, folds, strict=False):
            mask[train] = True
        self.trains[-1] = True

    def held_out(self, scores: Sequence[Floats]) -> Floats:
        """Return the tested bags' scores, from those that the folds' models give to all bags.

        A model's level follows the labels of its training bags, and so is high just where those of
        its test bags are low. Each is therefore moved to the level of the last model.
        """
        level = scores[-1].mean(axis=0)
        pairs = zip(scores, self.tests, strict=False)
        return np.concatenate(
            [of_fold[test] - of_fold.mean(axis=0) + level for of_fold, test in pairs]
        )

    @cached_property
    def testing(self) -> Indices:
        """For each bag, the first row of `trains` that leaves it out, or else the last row."""
        return np.where(self.trains.all(axis=0), len(self.tests), self.trains.argmin(axis=0))

    @cached_property
    def cells(self) -> list[Indices]:
        """The sets of bags that train in the same folds."""
        order = np.lexsort(self.trains)
        changes = np.diff(self.trains[:, order], axis=1).any(axis=0)
        return np.split(order, 1 + np.flatnonzero(changes))

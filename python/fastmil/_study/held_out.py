"""A study's predictions for bags that their model had not seen, and metrics with intervals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._targets.folds import Fold
from .._util.threads import threads
from .._util.types import Floats, Indices
from .class_tasks import ClassTask
from .intervals import PROPORTIONS, Interval, Resampled, interval, paired_interval
from .levels import are_small, is_ranked_within, pooled_ranks
from .metrics import RANKINGS, ratio
from .tasks import Predicted, Task
from .titles import PER_GROUP

RESAMPLES, COUNTS_AT_ONCE = 1000, 1 << 18
MIN_SITES = 5  # from which it can be told how much sites vary
PRECISION = "average_precision"
AGREEING = 0.9  # groups are patients if this share of them have one label

Metrics = dict[str, Interval]


@dataclass(frozen=True)
class HeldOut:
    """A row for each time that a bag was tested."""

    target: Task
    predicted: Predicted
    group: Indices  # numbered among all bags; without groups, the bag's own number
    repeat: Indices
    fold: Indices
    # Whether to rank within folds, if a larger study has settled it.
    folds_apart: bool | None = None
    pools_small_folds: bool = True  # for precision: see `ranked`
    cross_validated: bool = False  # whether some fold's model learnt from another's test bags

    @classmethod
    def of(cls, target: Task, splits: list[Fold], answers: list[Predicted]) -> "HeldOut":
        """A repeat ends where a bag would be tested a second time."""
        tests = [test for _, test in splits]
        trained_on = np.concatenate([train for train, _ in splits])
        repeats, folds, seen = [0], [0], set(tests[0].tolist())
        for test in tests[1:]:
            if seen.isdisjoint(test.tolist()):
                repeats.append(repeats[-1])
                folds.append(folds[-1] + 1)
            else:
                seen.clear()
                repeats.append(repeats[-1] + 1)
                folds.append(0)
            seen.update(test.tolist())
        tested, sizes = np.concatenate(tests), list(map(len, tests))
        curves = [answer.curves for answer in answers if answer.curves is not None]
        predicted = Predicted(
            np.concatenate([answer.labels for answer in answers]),
            np.concatenate([answer.scores for answer in answers]),
            answers[0].calibrated,
            np.repeat([answer.threshold for answer in answers], sizes),
            np.vstack(curves) if curves else None,
        )
        repeat, fold = np.repeat(repeats, sizes), np.repeat(folds, sizes)
        order = np.lexsort([tested, repeat])
        return cls(
            target[tested[order]],
            predicted.rows(order),
            target.units[tested[order]],
            repeat[order],
            fold[order],
            cross_validated=bool(np.isin(tested, trained_on).any()),
        )

    def __getitem__(self, rows: Indices) -> "HeldOut":
        return HeldOut(
            self.target[rows],
            self.predicted.rows(rows),
            self.group[rows],
            self.repeat[rows],
            self.fold[rows],
            cross_validated=self.cross_validated,
        )

    @property
    def n_bags(self) -> int:
        return len(np.unique(self.target.places))

    @property
    def variance_factor(self) -> int:
        """Cross-validation doubles every variance (Bengio and Grandvalet, 2004).

        Two patients that agree by chance count twice: each is tested by a model of the other.
        """
        return 2 if self.cross_validated else 1

    @property
    def by_sites(self) -> bool:
        """Whether intervals are for new sites. With too few, they are for these sites' patients."""
        sites = self.target.sites
        return sites is not None and len(np.unique(sites)) >= MIN_SITES

    @property
    def blocks(self) -> Indices:
        """For each row, the number of what is taken to be independent: its site or its group."""
        return self.target.blocks if self.by_sites else self.group

    @cached_property
    def fold_rows(self) -> list[Indices]:
        """The rows of each fold, repeat after repeat."""
        number = self.repeat * (self.fold.max() + 1) + self.fold
        return [np.flatnonzero(number == one) for one in np.unique(number)]

    def by_fold(self) -> dict[str, Floats]:
        """Each metric in each fold."""
        folds = (self[rows] for rows in self.fold_rows)
        with threads(None):
            return _joined(
                [f.target.metrics(f.predicted, np.ones((1, len(f.group)))) for f in folds]
            )

    @cached_property
    def _mixed_folds(self) -> list[tuple[float, Indices]]:
        """The weight and the rows of each fold that has unlike labels.

        A fold counts by the spread of its labels, which for two classes is van Elteren's weight.
        """
        values = self.target.values
        spreads = [len(rows) * values[rows].var(axis=0).sum() for rows in self.fold_rows]
        pairs = zip(spreads, self.fold_rows, strict=True)
        return [(spread / sum(spreads), rows) for spread, rows in pairs if spread > 0]

    @property
    def strata(self) -> list[tuple[float, "HeldOut"]]:
        """The sets of rows within which scores can be compared, each with its weight."""
        if not self.within_folds:
            return [(1.0, self)]
        return [(weight, self[rows]) for weight, rows in self._mixed_folds]

    @property
    def ranked(self) -> "HeldOut":
        """The rows for a curve of precision, which within small folds would be too high."""
        target = self.target
        small = self.pools_small_folds and self.within_folds and are_small(self.fold_rows)
        if not (small and isinstance(target, ClassTask)):
            return self
        ranks = pooled_ranks(target.per_class(target.member), self.predicted.scores, self.fold_rows)
        return replace(self, predicted=self.predicted._replace(scores=ranks), folds_apart=False)

    @cached_property
    def within_folds(self) -> bool:
        """Whether bags are ranked only against those of their own fold: see levels.py."""
        apart = self.folds_apart
        if apart is None:
            apart = is_ranked_within(self.target, self.fold_rows)
        return apart and bool(self._mixed_folds)

    @cached_property
    def per_group(self) -> "HeldOut | None":
        """A row for each patient and repeat, with the mean of its bags' scores.

        None if no group has several bags, or if groups are not of one label, as hospitals are not.
        """
        first, unit = self.units(self.repeat)
        n_groups = len(np.unique(np.column_stack([self.repeat, self.group]), axis=0))
        if len(first) == len(unit) or n_groups < AGREEING * len(first):
            return None
        averaging = sparse.csr_array((1 / np.bincount(unit)[unit], (unit, np.arange(len(unit)))))
        own = self.predicted
        scores, thresholds = averaging @ own.scores, own.threshold[first]
        curves = None if own.curves is None else averaging @ own.curves
        labels = self.target.decide(scores, thresholds)
        predicted = Predicted(labels, scores, own.calibrated, thresholds, curves)
        return replace(
            self[first],
            predicted=predicted,
            folds_apart=self.folds_apart,
            pools_small_folds=self.pools_small_folds,
        )

    def units(self, apart: Indices) -> tuple[Indices, Indices]:
        """The first row of each unit, and each row's unit: its group, labels and number `apart`."""
        y = self.target.y
        y = self.target.values if y.ndim == 2 else y  # which has no NaN
        label = np.unique(y, axis=0 if y.ndim == 2 else None, return_inverse=True)[1].ravel()
        keys = np.column_stack([apart, self.group, label])
        _, first, unit = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return first, unit.ravel()

    def each_label(self, names: list[str] | None) -> dict[Any, "HeldOut"]:
        """The rows of each class, label or output, as a study of that alone."""
        return {
            own.name: replace(
                self[own.bags],
                target=own.target,
                predicted=own.predicted,
                folds_apart=self.within_folds,
                pools_small_folds=self.pools_small_folds,
            )
            for own in self.target.each_label(self.predicted, names)
        }

    @cached_property
    def metrics(self) -> Metrics:
        """Each metric with its interval, for bags and then for patients."""
        return {
            name + ending: interval(name, rows._resampled(name))
            for ending, rows in self._levels.items()
            for name in rows._draws
        }

    def less(self, other: "HeldOut") -> Metrics:
        """The differences in the metrics that both have, which must be of the same groups."""
        found = {}
        for ending in self._levels.keys() & other._levels.keys():
            mine, theirs = self._levels[ending], other._levels[ending]
            for name in mine._draws.keys() & theirs._draws.keys():
                pair = mine._resampled(name, theirs), theirs._resampled(name, mine)
                found[name + ending] = paired_interval(name, *pair)
        return {name: found[name] for name in self.metrics if name in found}

    @property
    def _levels(self) -> dict[str, "HeldOut"]:
        """The bags and any patients, by the ending of their metrics' names."""
        return {"": self} if self.per_group is None else {"": self, PER_GROUP: self.per_group}

    def _resampled(self, name: str, paired: "HeldOut | None" = None) -> Resampled:
        values = self._draws[name]
        defined = ~np.isnan(values + (paired._draws[name] if paired else 0))
        shares = np.bincount(self.blocks, self.target.influence(name))
        several_groups = np.ptp(self.blocks) > 0
        one_row_each = np.bincount(self.blocks).max() == 1 and self.target.y.ndim == 1
        return Resampled(
            float(values[0]),
            values[1:][defined[1:] & several_groups],
            n_groups=float(shares.sum() ** 2 / (shares @ shares or 1)),
            exact=name in PROPORTIONS and bool(one_row_each),
            most=2.0 if name == "brier" and self.target.exclusive else 1.0,
            variance_factor=max(self.variance_factor, paired.variance_factor if paired else 1),
            worse=self.target.with_unseen_error(name, self.predicted),
        )

    @cached_property
    def _draws(self) -> dict[str, Floats]:
        """Each metric on all rows, and then on each resample of whole `blocks`.

        The draws depend on the blocks alone, so two studies of the same bags are paired.
        """
        groups = np.unique(self.blocks)
        rng = np.random.default_rng(0)
        pieces = []
        step = max(1, COUNTS_AT_ONCE // len(groups))
        with threads(None):
            for first in range(0, RESAMPLES + 1, step):
                counts = _draw_counts(min(step, RESAMPLES + 1 - first), len(groups), rng)
                if first == 0:
                    counts[0] = 1
                pieces.append(self._metrics(groups, counts))
        return _joined(pieces)

    def _metrics(self, blocks: Indices, counts: Floats) -> dict[str, Floats]:
        """`counts` is resamples × `blocks`."""
        counts = counts.take(np.searchsorted(blocks, self.blocks), axis=1)
        found = self.target.metrics(self.predicted, counts)
        if not self.within_folds:
            return found
        each, weights = [], []
        for weight, rows in self._mixed_folds:
            own = counts.take(rows, axis=1)
            each.append(self.target[rows].metrics(self.predicted.rows(rows), own))
            weights.append(weight * own.mean(axis=1))  # a fold may be a site, which is drawn whole
        for name in (name for name in found if name.startswith(RANKINGS)):
            table = np.array([own[name] for own in each])
            found[name] = ratio(
                np.nansum(weights * table, 0), np.sum(weights * ~np.isnan(table), 0)
            )
        if self.ranked is not self:
            found[PRECISION] = self.target.metrics(self.ranked.predicted, counts)[PRECISION]
        return found


def _draw_counts(n_resamples: int, n_groups: int, rng: np.random.Generator) -> Floats:
    """Resamples × groups: how often each group was drawn."""
    drawn = rng.integers(n_groups, size=(n_resamples, n_groups))
    drawn += n_groups * np.arange(n_resamples)[:, None]  # so that one count serves all rows
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def _joined(pieces: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

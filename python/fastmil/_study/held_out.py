"""A study's predictions for bags that their model had not seen, and metrics with intervals."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, stdtrit

from .._runtime.types import Floats, Indices
from .._targets.base import Predicted, Target

RESAMPLES, COUNTS_AT_ONCE = 1000, 1 << 16
TAIL = 0.025  # on each side of an interval
AGREEING = 0.9  # groups are patients if this share of them have one label
PER_GROUP = "_per_group"

Metrics = dict[str, dict[str, float]]  # each one's value, low and high


@dataclass(frozen=True)
class HeldOut:
    """A row for each time that a bag was tested."""

    target: Target
    predicted: Predicted
    group: Indices  # numbered among all bags; without groups, the bag's own number
    repeat: Indices
    fold: Indices

    @classmethod
    def of(
        cls, target: Target, groups: Indices, tests: list[Indices], answers: list[Predicted]
    ) -> "HeldOut":
        """A repeat ends where a bag would be tested a second time."""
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
        predicted = Predicted(
            np.concatenate([answer.labels for answer in answers]),
            np.concatenate([answer.scores for answer in answers]),
            answers[0].calibrated,
            np.repeat([answer.threshold for answer in answers], sizes),
        )
        repeat, fold = np.repeat(repeats, sizes), np.repeat(folds, sizes)
        order = np.lexsort([tested, repeat])
        return cls(
            target[tested[order]],
            predicted.rows(order),
            groups[tested[order]],
            repeat[order],
            fold[order],
        )

    def by_fold(self) -> dict[str, Floats]:
        """Each metric in each fold."""
        number = self.repeat * (self.fold.max() + 1) + self.fold
        found = []
        for one in np.unique(number):
            own = number == one
            once_each = np.ones((1, own.sum()))
            found.append(self.target[own].metrics(self.predicted.rows(own), once_each))
        return _joined(found)

    @cached_property
    def per_group(self) -> "HeldOut | None":
        """A row for each patient and repeat, with the mean of its bags' scores.

        None if no group has several bags, or if groups are not of one label, as hospitals are not.
        """
        y = self.target.y
        label = np.unique(y, axis=0 if y.ndim == 2 else None, return_inverse=True)[1].ravel()
        keys = np.column_stack([self.repeat, self.group, label])
        _, first, unit = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        n_groups = len(np.unique(keys[:, :2], axis=0))  # in all the repeats
        if len(first) == len(keys) or n_groups < AGREEING * len(first):
            return None
        scores = np.zeros((len(first), self.predicted.scores.shape[1]))
        np.add.at(scores, unit.ravel(), self.predicted.scores)
        scores /= np.bincount(unit.ravel())[:, None]
        thresholds = self.predicted.threshold[first]
        labels = self.target.decide(scores, thresholds)
        predicted = Predicted(labels, scores, self.predicted.calibrated, thresholds)
        return HeldOut(
            self.target[first], predicted, self.group[first], self.repeat[first], self.fold[first]
        )

    @cached_property
    def resampled(self) -> dict[str, Floats]:
        """Each metric on all rows, and then on each resample of whole groups.

        The draws depend on the groups alone, so two studies of the same bags are paired.
        """
        groups = np.unique(self.group)
        rng = np.random.default_rng(0)
        pieces = []
        step = max(1, COUNTS_AT_ONCE // len(groups))
        for first in range(0, RESAMPLES + 1, step):
            counts = _draw_counts(min(step, RESAMPLES + 1 - first), len(groups), rng)
            if first == 0:
                counts[0] = 1
            found = self._metrics(groups, counts)
            if self.per_group is not None:
                per_group = self.per_group._metrics(groups, counts)
                found |= {name + PER_GROUP: values for name, values in per_group.items()}
            pieces.append(found)
        return _joined(pieces)

    def _metrics(self, groups: Indices, counts: Floats) -> dict[str, Floats]:
        """`counts` is resamples × `groups`."""
        of_rows = counts.take(np.searchsorted(groups, self.group), axis=1)
        return self.target.metrics(self.predicted, of_rows)

    def intervals(self, resampled: dict[str, Floats]) -> Metrics:
        """Percentiles, widened as Student's t is beside the normal (Hesterberg, 2015)."""
        n = len(np.unique(self.group))
        tail = ndtr(math.sqrt(n / (n - 1)) * stdtrit(n - 1, TAIL)) if n > 1 else np.nan
        found = {}
        for name, values in resampled.items():
            drawn = values[1:][~np.isnan(values[1:])]
            ends = np.full(2, np.nan)
            if n > 1 and len(drawn):
                ends = np.quantile(drawn, [tail, 1 - tail], method="weibull")
            found[name] = {"value": float(values[0]), "low": float(ends[0]), "high": float(ends[1])}
        return found


def _draw_counts(n_resamples: int, n_groups: int, rng: np.random.Generator) -> Floats:
    """Resamples × groups: how often each group was drawn."""
    drawn = rng.integers(n_groups, size=(n_resamples, n_groups))
    drawn += n_groups * np.arange(n_resamples)[:, None]  # so that one count serves all rows
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def _joined(pieces: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

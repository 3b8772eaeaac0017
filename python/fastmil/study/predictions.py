"""The table of held-out predictions: a study's result, of which every statistic is a function."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core import RiskSets
from .._util.records import Record
from .._util.threads import workers
from .._util.types import Array, Floats, Fold, Indices, Mask

AGREEING = 0.9  # groups are patients if this share of them have one label
MIN_SITES = 5  # from which it can be told how much sites vary


class Answer(NamedTuple):
    """What one model said of its test bags: see `Predictions`."""

    predicted: Array
    scores: Floats
    kind: str | None = None
    threshold: float = np.nan
    curves: Floats | None = None


@dataclass(frozen=True, eq=False)
class Predictions(Record, tag="predictions"):
    """A row for each time that a bag was tested. Every array has those rows."""

    task: str  # "classes", "labels" of which a bag may have any, "numbers" or "survival"
    names: list[Any]  # of the columns: the sorted classes, the labels or the outputs
    truth: Floats  # 0 or 1, a number or a time, for each column. NaN is not known
    event: Mask | None
    outcome: Floats  # the truth on one scale and without gaps, for weighing folds and for tests
    bag: Indices
    original: Indices  # a number that a bag shares with its copies
    group: Indices  # and with those that folds keep together
    site: Indices | None
    covariates: Floats | None
    positive: int | None  # the column of the positive one of two classes
    repeat: Indices
    fold: Indices
    predicted: Array  # as `predict` gives it
    scores: Floats  # for each column
    threshold: Floats  # above which a score predicts its class, or the riskier half
    kind: str | None = None  # of a classifier's scores: "probability", "score" or None for 0 and 1
    horizons: tuple[float, ...] = ()  # the times at which survival is rated, ascending
    curves: Floats | None = None  # the probability of no event yet, from 0 to the last of those
    cross_validated: bool = False  # whether some fold's model learnt from another's test bags
    within_folds: bool | None = None  # if a larger table has settled it: see ranking.py
    pools_ranks: bool = True  # likewise

    @classmethod
    def of_labels(
        cls, task: str, y: Array, names: Any, pos_label: Any, **about_bags: Array | None
    ) -> Self:
        """Make a table with a row for each bag and no predictions yet.

        `task` is as `fit` names it. `about_bags` are `group`, `original`, `site` and `covariates`.
        For classes, `names` may add some that a model can predict, although no bag has them.
        """
        event, positive = None, None
        if task == "survival":
            names, event, truth = ["risk"], y["event"], y["time"][:, None]
        elif task == "classification" and y.ndim == 1:
            task, names = "classes", sorted({*y.tolist(), *(names or ())})
            truth = 1.0 * (y[:, None] == np.array(names, object))
            positive = names.index(pos_label) if len(names) == 2 else None
        else:
            task, truth = "numbers" if task == "regression" else "labels", y.reshape(len(y), -1)
            names = names or list(range(truth.shape[1]))
        rows, zeros, truth = np.arange(len(y)), np.zeros(len(y), np.int64), truth.astype(float)
        given: dict[str, Any] = {"original": rows, "site": None, "covariates": None} | about_bags
        blank: dict[str, Any] = {
            "repeat": zeros,
            "fold": zeros,
            "predicted": y,
            "threshold": zeros * np.nan,
        }
        outcome = _on_one_scale(task, truth, event)
        return cls(
            task,
            names,
            truth,
            event,
            outcome,
            rows,
            positive=positive,
            scores=truth,
            **given | blank,
        )

    def tested(self, splits: list[Fold], answers: list[Answer]) -> Self:
        """Return the held-out rows, given this table of all bags and each fold's answer."""
        tests = [test for _, test in splits]
        bags, sizes = np.concatenate(tests), list(map(len, tests))
        repeats, folds = _numbered(tests)
        curves = [answer.curves for answer in answers if answer.curves is not None]
        table = replace(
            self[bags],
            repeat=np.repeat(repeats, sizes),
            fold=np.repeat(folds, sizes),
            predicted=np.concatenate([answer.predicted for answer in answers]),
            scores=np.concatenate([answer.scores for answer in answers]),
            threshold=np.repeat([answer.threshold for answer in answers], sizes),
            kind=answers[0].kind,
            curves=np.vstack(curves) if curves else None,
            cross_validated=any(np.isin(train, bags).any() for train, _ in splits),
        )
        return table[np.lexsort([bags, table.repeat])].with_consistent_thresholds()

    def __len__(self) -> int:
        return len(self.bag)

    def __getitem__(self, rows: Indices | Mask) -> Self:
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        some: dict[str, Any] = {
            name: cells[rows] for name, cells in columns.items() if np.ndarray is type(cells)
        }
        return replace(self, **some, within_folds=None)

    @property
    def n_bags(self) -> int:
        return len(np.unique(self.bag))

    @property
    def rated(self) -> list[int]:
        """The columns that metrics average over."""
        return list(range(len(self.names))) if self.positive is None else [self.positive]

    @cached_property
    def called(self) -> Mask:
        """Rows × columns: which classes or labels were predicted."""
        if self.task == "labels":
            return np.asarray(self.predicted == 1)
        return np.column_stack([self.predicted == name for name in self.names])

    @cached_property
    def fold_rows(self) -> list[Indices]:
        """The rows of each fold, repeat after repeat."""
        number = self.repeat * (self.fold.max() + 1) + self.fold
        return [np.flatnonzero(number == one) for one in np.unique(number)]

    @property
    def variance_factor(self) -> int:
        """Cross-validation doubles every variance (Bengio and Grandvalet, 2004).

        Two patients that agree by chance count twice: each is tested by a model of the other.
        """
        return 2 if self.cross_validated else 1

    @cached_property
    def n_sites(self) -> int:
        return 0 if self.site is None else len(np.unique(self.site))

    @property
    def blocks(self) -> Indices:
        """For each row, the number of what is taken to be independent: its site or its group."""
        return self.site if self.site is not None and self.n_sites >= MIN_SITES else self.group

    @cached_property
    def has_too_few_sites(self) -> bool:
        """Whether sites were held out in turn, but are too few to show how a new one may differ."""
        if self.site is None or not (self.cross_validated and 1 < self.n_sites < MIN_SITES):
            return False
        held_out = [np.unique(self.site[rows]) for rows in self.fold_rows]
        return bool(sum(map(len, held_out)) <= self.n_sites * (self.repeat.max() + 1))

    def patients(self, apart: Indices) -> tuple[Indices, Indices]:
        """Join the rows of one group, truth and number `apart`. Return first rows, and numbers."""
        event = [] if self.event is None else [self.event]
        keys = np.column_stack([apart, self.group, *event, np.nan_to_num(self.truth, nan=np.inf)])
        _, first, number = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return first, number.ravel()

    @cached_property
    def per_group(self) -> Self | None:
        """A row for each patient and repeat, with the mean of its bags' scores.

        None if no group has several bags, or if groups are not of one label, as hospitals are not.
        """
        first, patient = self.patients(self.repeat)
        n_groups = len(np.unique(np.column_stack([self.repeat, self.group]), axis=0))
        if len(first) == len(self) or n_groups < AGREEING * len(first):
            return None
        mean = sparse.csr_array((1 / np.bincount(patient)[patient], (patient, range(len(self)))))
        scores, curves = mean @ self.scores, None if self.curves is None else mean @ self.curves
        return replace(
            self[first],
            predicted=self.decide(scores, self.threshold[first]),
            scores=scores,
            curves=curves,
            within_folds=self.within_folds,
        )

    def decide(self, scores: Floats, threshold: Any) -> Array:
        """Return the predictions that follow from scores."""
        if self.task == "labels":
            return np.asarray(threshold < scores.T, np.int64).T
        if self.task != "classes":
            return scores
        columns = scores.argmax(axis=1)
        if self.positive is not None:
            columns = 1 * ((scores[:, self.positive] > threshold) == self.positive)
        return np.asarray(np.take(self.names, columns))

    def with_consistent_thresholds(self) -> Self:
        """Move each fold's threshold to the nearest one that gives its predicted classes."""
        if self.positive is None:
            return self
        thresholds = self.threshold.astype(float)
        for rows in self.fold_rows:
            scores, called = self.scores[rows, self.positive], self.called[rows, self.positive]
            low = scores.max(where=~called, initial=-np.inf)
            high = np.nextafter(scores.min(where=called, initial=np.inf), -np.inf)
            thresholds[rows] = thresholds[rows].clip(low, high)
        return replace(self, threshold=thresholds)

    def of_column(self, column: int) -> Self:
        """Return one class, label or output as a table of its own, where its truth is known."""
        if self.task == "survival" or column == self.positive:
            return self
        whole = 0 if self.kind == "score" else 1  # the sum of two classes' scores
        if self.positive is not None:
            return replace(self, positive=column, threshold=whole - self.threshold)
        truth, scores = self.truth[:, [column]], self.scores[:, [column]]
        alone = replace(self, names=[self.names[column]], truth=truth, scores=scores)
        alone = replace(alone, outcome=self.outcome[:, [column]], predicted=scores)
        if self.task != "numbers":
            alone = replace(
                alone,
                task="classes",
                names=[False, True],
                positive=1,
                truth=np.hstack([1 - truth, truth]),
                scores=np.hstack([whole - scores, scores]),
                predicted=self.called[:, column],
            )
        return alone[~np.isnan(truth[:, 0])]

    def columns(self) -> dict[str, Array]:
        """Return the truth and the predictions, as people read them."""
        scores = {self.kind: self.scores} if self.kind else {}
        if self.task == "classes":
            truth = np.array(self.names)[self.truth.argmax(axis=1)]
            return {"truth": truth, "prediction": self.predicted} | headed(scores, self.names)
        if len(self.names) == 1:
            event = {} if self.event is None else {"event": self.event.astype(int)}
            return {"truth": self.truth[:, 0], **event, "prediction": self.scores[:, 0]}
        whole = self.task == "labels" and not np.isnan(self.truth).any()
        truth = self.truth.astype(int) if whole else self.truth
        return headed({"truth": truth, "prediction": self.predicted, **scores}, self.names)


def headed(tables: dict[str, Array], names: list[Any]) -> dict[str, Array]:
    """Return the columns of each table, headed by its key and their name."""
    return {
        f"{key}_{name}": column
        for key, table in tables.items()
        for name, column in zip(names, table.T, strict=True)
    }


def _on_one_scale(task: str, truth: Floats, event: Mask | None) -> Floats:
    """Fill gaps with the mean. A time becomes how much sooner than expected its event came."""
    if event is not None:
        ones = np.ones((1, len(truth)))
        truth = -RiskSets(event, truth[:, 0]).loss(0 * ones, ones, workers())[1].T
    centred = np.nan_to_num(truth - np.nanmean(truth, axis=0))
    spread = np.nanstd(truth, axis=0) if task == "numbers" else np.ones(1)
    return np.asarray(centred / np.where(spread > 0, spread, 1))


def _numbered(tests: list[Indices]) -> tuple[list[int], list[int]]:
    """Return each split's repeat and fold. A repeat ends where a bag would be tested again."""
    repeats, folds, seen = [0], [0], set(tests[0].tolist())
    for test in tests[1:]:
        is_new_repeat = not seen.isdisjoint(test.tolist())
        repeats.append(repeats[-1] + is_new_repeat)
        folds.append(0 if is_new_repeat else folds[-1] + 1)
        seen = set(test.tolist()) if is_new_repeat else seen.union(test.tolist())
    return repeats, folds

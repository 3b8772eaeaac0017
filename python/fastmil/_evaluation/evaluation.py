"""What `evaluate` returns."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._report.page import write_report
from .._study.class_tasks import Binary
from .._study.held_out import HeldOut, Metrics
from .._study.study import Study
from .._study.titles import PER_GROUP, titles_of
from .._util.files import Drafts
from .._util.messages import warn
from .._util.records import Record
from .._util.types import Array, Floats


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Record, tag="evaluation", version=3):
    """The result of `evaluate`.

    Attributes
    ----------
    predictions : dict of columns, for `pandas.DataFrame`
        A row for each time that a bag was tested: `bag`, `group`, `repeat`, `fold`, any held-out
        `site`, `truth`, `prediction`, and for classes a `probability_CLASS` or `score_CLASS`. For
        survival, the truth is the time, beside an `event`, and the prediction a risk.
    metrics : dict
        Each metric on all those rows together, as its "value", and the "low" and "high" end of a
        95% interval that allows for groups, for five held-out sites or more, and for folds that
        share training data. If a patient has several bags, "auc_per_group" and so on rate the mean
        of their scores. The metrics that rank bags compare only those of one fold, but for numbers
        and times in small folds. For survival, "hazard_ratio" sets the patients above the median
        risk of the training bags against the rest, and "adjusted_hazard_ratio" allows for the
        covariates.
    per_label : dict
        For each class, label or output: its own `metrics` on the bags for which it is known, a
        one-sided p-value "p" against chance, and the false discovery rate "q" among them all.
    log_rank : dict or None
        For survival, the "chi2" and "p" of the log-rank test between those two halves.
    pos_label : label or None
        Of two classes, the one that sensitivity, average precision and the maps are about.
    warnings : list of str
        Those that fastmil gave during the study. The report lists them.
    baselines : dict
        The `Evaluation` of each plain model that applies, on the same folds: "mean" for a linear
        one on each bag's mean and any covariates, and "covariates" and "size" for those alone.
        "site" is for the site alone, in folds by patient, since a new site would tell nothing.
    features : dict of columns, for `pandas.DataFrame`
        The features by their mean absolute contribution in held-out bags, with their direction and
        how stable that is over the folds. Empty if the model has no `explain`, or if the bags are
        large and their features have no names.
    folds : dict
        Each metric, and the `fit_time`, fold by fold.

    A metric's name is also an attribute: `result.auc` is `result.metrics["auc"]["value"]`.
    """

    folds: dict[str, Floats]
    _study: Study | None  # which a result of the first release lacks

    @classmethod
    def _of(cls, study: Study, seconds: Sequence[float]) -> "Evaluation":
        return cls(study.held_out.by_fold() | {"fit_time": np.array(seconds)}, study)

    def _with(self, **facts: Any) -> "Evaluation":
        """The same result, with more facts for its report: see `Study`."""
        return self._of(dataclasses.replace(self._known, **facts), self.folds["fit_time"].tolist())

    @property
    def _known(self) -> Study:
        if self._study is None:
            raise ValueError(
                "This result is of a release that kept no predictions. Run evaluate again."
            )
        return self._study

    @property
    def predictions(self) -> dict[str, Array]:
        return self._known.predictions

    @property
    def metrics(self) -> Metrics:
        return self._known.metrics_of(self._known.held_out)

    @property
    def per_label(self) -> dict[Any, dict[str, Any]]:
        return self._known.per_label

    @property
    def log_rank(self) -> dict[str, float] | None:
        halves = self._known.halves
        return halves.log_rank if halves else None

    @property
    def features(self) -> dict[str, Array]:
        return self._known.features

    @property
    def pos_label(self) -> Any:
        target = self._known.target
        return target.labels.tolist()[target.positive] if isinstance(target, Binary) else None

    @property
    def warnings(self) -> list[str]:
        return list(self._known.warnings)

    @cached_property
    def baselines(self) -> dict[str, "Evaluation"]:
        study = self._known
        studies = {name: study.of_baseline(name) for name in study.baselines}
        return {name: self._of(own, [0.0] * len(own.folds)) for name, own in studies.items()}

    def by(self, values: Any) -> dict[Any, Metrics]:
        """The `metrics` of each subgroup. Bags without a value are in none.

        Parameters
        ----------
        values : one value a bag, the name of a covariate, or "site"
        """
        study = self._known
        return {value: study.metrics_of(rows) for value, rows in study.by(values).items()}

    def compare(self, other: "Evaluation") -> Metrics:
        """This result's metrics less another's, with intervals from the same resamples of both.

        Parameters
        ----------
        other : result of `evaluate` on the same bags, labels and groups
            If its positive class is another, it is rated by this one's, with a warning.
        """
        return difference(self._known.held_out, other._known.held_out)

    def report(
        self, path: str | os.PathLike[str], *, charts: str | os.PathLike[str] | None = None
    ) -> None:
        """Write one HTML file with the result, the cohort, baselines, charts and the methods.

        Parameters
        ----------
        path : str or path
        charts : str or path, optional
            A folder in which to write each chart as SVG, with its numbers as CSV.
        """
        with Drafts() as drafts:
            write_report(self._known, self.folds, drafts.file(path), charts, drafts)

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("folds", ()):
            raise AttributeError(f"An Evaluation has no attribute {name!r}.")
        if self._study is None or name == "fit_time":
            return over_folds(self.folds[name])[0]
        return self._study.held_out.metrics[name]["value"]

    def __repr__(self) -> str:
        n_folds = len(self.folds["fit_time"])
        metrics = self.metrics if self._study else {}
        lines = []
        if metrics and n_folds > 1:
            lines.append(f"{'':19}{'over the folds':17}all together (95% interval)")
        for name, title in titles_of({**self.folds, **metrics}).items():
            line = f"{title + ':':19}"
            if name in self.folds and (n_folds > 1 or not metrics):
                line += "{:.3f} ± {:.3f}    ".format(*over_folds(self.folds[name]))
            elif n_folds > 1:
                line += " " * 17
            if name in metrics:
                line += "{value:.3f} ({low:.3f} to {high:.3f})".format(**metrics[name])
            if name + PER_GROUP in metrics:
                line += ", per group {value:.3f}".format(**metrics[name + PER_GROUP])
            lines.append(line.rstrip())
        if metrics and self.pos_label is not None:
            lines.append(f"{'positive class:':19}{self.pos_label}")
        if metrics and (test := self.log_rank):
            lines.append(f"{'log-rank test:':19}p = {test['p']:.2g}")
        if self.fit_time:
            lines.append(f"{'time:':19}{self.fit_time:.3g} s a fit, {n_folds} folds")
        return "\n".join(lines)


def difference(own: HeldOut, other: HeldOut) -> Metrics:
    def tested(rows: HeldOut) -> list[Array]:
        places, first = np.unique(rows.target.places, return_index=True)
        y = rows.target.y[first]
        return [places, rows.group[first], np.nan_to_num(y, nan=np.inf) if y.ndim == 2 else y]

    same_task = own.target.task == other.target.task
    if not (same_task and all(map(np.array_equal, tested(own), tested(other)))):
        raise ValueError("compare needs two results on the same bags, labels and groups.")
    if isinstance(own.target, Binary) and isinstance(other.target, Binary):
        other = _for_class(other, other.target, own.target.labels[own.target.positive])
    return own.less(other)


def _for_class(rows: HeldOut, target: Binary, positive: Any) -> HeldOut:
    """The rows, with this class as the positive one."""
    if (before := target.labels[target.positive]) == positive:
        return rows
    warn(
        f"The positive class is {positive} in one result, and {before} in the other. Both are "
        f"compared with {positive} as the positive one."
    )
    target, predicted = target.with_positive(1 - target.positive, rows.predicted)
    return dataclasses.replace(rows, target=target, predicted=predicted)


def over_folds(values: Floats) -> tuple[float, float]:
    """Return a metric's mean and deviation over the folds in which it is defined."""
    known = values[~np.isnan(values)]
    return (float(known.mean()), float(known.std())) if len(known) else (np.nan, np.nan)

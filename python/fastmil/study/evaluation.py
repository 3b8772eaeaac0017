"""What `evaluate` returns: a result that can print, report and save itself."""

import os
from pathlib import Path

from .._util.files import Drafts
from .folder import write_study
from .report.page import write_report
from .result import Result
from .terminal import over_folds, summary
from .wording import TITLES, main_metric, with_interval


class Evaluation(Result, tag="evaluation", version=4):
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
            write_report(self, drafts.file(path), charts and Path(charts).expanduser(), drafts)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder that `fastmil cv -o` writes, whole or not at all.

        Parameters
        ----------
        folder : str or path
        """
        write_study(self, Path(folder).expanduser())

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("folds", ()):
            raise AttributeError(f"An Evaluation has no attribute {name!r}.")
        if self._table is None or name == "fit_time":
            return over_folds(self.folds[name])[0]
        return self.metrics[name]["value"]

    def __str__(self) -> str:
        return summary(self)

    def __repr__(self) -> str:
        if self._table is None:
            return f"<Evaluation of {len(self.folds['fit_time'])} folds>"
        main = main_metric(self.metrics)
        value = f"{TITLES[main]} {with_interval(self.metrics[main])}"
        return f"<Evaluation on {self.table.n_bags:,} bags: {value}. Print it for all metrics>"

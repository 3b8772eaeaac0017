"""Honest cross-validation of any classifier of bags."""

import time
import warnings
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._bags import Bags, BagsLike, as_bags
from .._models.base import BagEstimator
from .._runtime.memory import under_this_limit
from .._runtime.parameters import COMMON, COUNT, check_parameters, legacy_state
from .._runtime.progress import progress_bar
from .._runtime.records import Record, Stored
from .._runtime.types import Array, Floats, Seed
from .._targets.base import Target
from .._targets.folds import CV, make_folds
from .._targets.reading import read_target

METRICS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "auc": "AUC"}


@dataclass(frozen=True, repr=False)
class Evaluation(Record):
    """Means over the test folds, and standard deviations between them."""

    _stored = Stored(
        "evaluation",
        1,
        "accuracy accuracy_std balanced_accuracy balanced_accuracy_std auc auc_std fit_time folds",
    )

    accuracy: float
    accuracy_std: float
    balanced_accuracy: float
    balanced_accuracy_std: float
    auc: float
    auc_std: float
    fit_time: float  # seconds for one fold
    folds: dict[str, Floats] = field(compare=False)  # each of the four, fold by fold

    def __repr__(self) -> str:
        values = vars(self)
        lines = [
            f"{t + ':':19}{values[m]:.3f} ± {values[m + '_std']:.3f}" for m, t in METRICS.items()
        ]
        n_folds = len(self.folds["fit_time"])
        return "\n".join([*lines, f"{'time:':19}{self.fit_time:.3g} s a fit, {n_folds} folds"])


def evaluate(
    model: Any,
    bags: BagsLike,
    y: ArrayLike,
    *,
    cv: Any = 10,
    n_repeats: int = 1,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    verbose: bool | None = None,
) -> Evaluation:
    """Fit a fresh copy of the model to each training fold, and test it on the bags left out.

    Parameters
    ----------
    model : classifier or Pipeline
    bags, y
        As for `fit`.
    cv : int, splitter or list of (train, test) positions, default=10
        A number gives shuffled, stratified folds; fewer if a class or the groups are fewer.
    n_repeats : int, default=1
        How often to draw a number of folds anew.
    groups : one value a bag, optional
        A group never sits on both sides of a fold. By default the bags' own.
    n_jobs : int, optional
        Folds to run at once, by default one; through joblib and so also on its Dask backend.
    random_state : int, generator or None, default=0
    verbose : bool, optional
        Whether to show progress; by default only on a terminal.

    Returns
    -------
    An object with `accuracy`, `balanced_accuracy` and `auc`, each with its `_std` between folds,
    `fit_time`, and in `folds` all four for each fold. With several classes or labels, the last two
    metrics are means over those in the fold; multi-label accuracy counts single labels.

    Examples
    --------
    >>> from fastmil import SoftBagSVM, datasets
    >>> evaluate(SoftBagSVM(), *datasets.load_musk1()).auc > 0.85
    True
    """
    rules = {name: COMMON[name] for name in ("n_jobs", "random_state", "verbose")}
    check_parameters("evaluate", {"cv": CV, "n_repeats": COUNT, **rules}, locals())
    if n_repeats > 1 and not isinstance(cv, Integral):
        raise ValueError("n_repeats needs cv to be a number of folds.")
    bags = Bags(as_bags(bags, _rule_for_gaps(model)), groups=groups)
    target, state = read_target(y, bags.sizes, bags.ids), legacy_state(random_state)
    folds = [f for _ in range(n_repeats) for f in make_folds(cv, target, bags.groups, state)]
    score = delayed(under_this_limit(_score_fold))
    jobs = (score(clone(model), bags, target, *fold) for fold in folds)
    results = Parallel(n_jobs, return_as="generator")(jobs)
    with progress_bar(
        "evaluate", " folds", verbose, iterable=results, total=len(folds)
    ) as progress:
        table = dict(zip([*METRICS, "fit_time"], np.transpose(list(progress)), strict=True))
    summary = {"fit_time": float(table["fit_time"].mean())}
    for name in METRICS:
        known = table[name][~np.isnan(table[name])]
        summary[name], summary[name + "_std"] = (
            _mean(known),
            _mean((known - _mean(known)) ** 2) ** 0.5,
        )
    return Evaluation(**summary, folds=table)


def _rule_for_gaps(model: Any) -> str:
    while isinstance(model, Pipeline | GridSearchCV | RandomizedSearchCV):
        model = model[0] if isinstance(model, Pipeline) else model.estimator
    return (
        "skip"
        if isinstance(model, BagEstimator) and get_tags(model).input_tags.allow_nan
        else "error"
    )


def _score_fold(model: Any, bags: Bags, target: Target, train: Array, test: Array) -> list[float]:
    y, begin = target.y, time.perf_counter()
    grouped = bags.groups is not None and isinstance(model, GridSearchCV | RandomizedSearchCV)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        model.fit(bags[train], y[train], **({"groups": bags[train].groups} if grouped else {}))
    fit_time = time.perf_counter() - begin
    metrics = target[test].metrics(model, bags[test])
    return [*(metrics[name] for name in METRICS), fit_time]


def _mean(values: Any) -> float:
    return float(np.mean(values)) if len(values) else np.nan

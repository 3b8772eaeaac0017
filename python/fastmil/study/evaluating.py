"""Honest cross-validation of any estimator of bags."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._util.messages import collected_warnings
from .._util.parameters import COUNT, N_JOBS, SEED, VERBOSE, check_parameters
from .._util.types import Array, Seed
from ..base import BagsLike, Cohort
from .asking import check_classes
from .baselines import fit_baselines
from .censoring import horizons_for
from .evaluation import Evaluation
from .features import feature_table
from .predictions import Predictions
from .result import Setting
from .running import FoldResult, run_folds, try_on
from .wording import column_titles, describe_labels


def evaluate(
    model: Any,
    bags: BagsLike,
    y: ArrayLike,
    *,
    cv: Any = 10,
    n_repeats: int = 1,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    verbose: bool | None = None,
) -> Evaluation:
    """Fit a fresh copy of the model to each training fold, and test it on the bags left out.

    Parameters
    ----------
    model : estimator or Pipeline
        A classifier, a regressor or a survival model.
    bags, y
        As for `fit`.
    cv : int, splitter, list of (train, test) positions, array or "prefit", default=10
        A number gives shuffled, stratified folds, which keep any `sites` of the bags whole; fewer
        if a class, the groups or the sites are fewer. An array gives each bag's fold, or its site
        to leave one site out at a time; -1 is never tested. "prefit" tests a fitted model as it is
        on all the bags, and refuses those that it was trained on.
    n_repeats : int, default=1
        How often to draw a number of folds anew.
    groups : one value a bag, optional
        A group never sits on both sides of a drawn fold, and given folds do not train on a group
        that they test. By default the bags' own. Copies of a bag stay together in any case.
    times : list of numbers, optional
        For survival: when to measure AUC. By default at the quartiles of the events' times. The
        Brier score is integrated from 0 to the last.
    n_jobs : int, optional
        Folds to run at once, through joblib and so also on its Dask backend. By default the folds
        run in this process, and those of an `AutoMIL` share its threads and one memory limit.
    random_state : int, generator or None, default=0
    verbose : bool, optional
        Whether to show progress; by default only on a terminal.

    Returns
    -------
    result : Evaluation
        With `predictions`, `metrics` and their 95% intervals, `per_label`, `baselines`,
        `by(values)`, `compare(other)` and `report(path)`. For classes, the metrics are accuracy,
        balanced_accuracy, auc, average_precision, brier if the model gives probabilities, and of
        two classes sensitivity and specificity for the positive one: see `AutoMIL`. For numbers
        they are r2, rmse, mae and spearman. With several classes, labels or numbers, they are
        means over those. For survival they are c_index, auc_at_TIME, hazard_ratio, and for an
        `AutoMILSurvival` integrated_brier.

    Examples
    --------
    >>> from fastmil import SoftBagSVM, datasets
    >>> result = evaluate(SoftBagSVM(), *datasets.load_musk1())
    >>> 0.75 < result.metrics["auc"]["low"] < result.metrics["auc"]["value"]
    True
    >>> list(result.predictions)
    ['bag', 'group', 'repeat', 'fold', 'truth', 'prediction', 'score_0', 'score_1']
    """
    rules = {"n_repeats": COUNT, "n_jobs": N_JOBS, "random_state": SEED, "verbose": VERBOSE}
    check_parameters("evaluate", rules, locals())
    if n_repeats > 1 and not isinstance(cv, Integral):
        raise ValueError("n_repeats needs cv to be a number of folds.")
    if frozen := isinstance(cv, str) and cv == "prefit":
        check_is_fitted(model, msg="cv='prefit' needs a fitted model, but this %(name)s is not.")
    with collected_warnings(shown=True) as warnings:
        cohort = Cohort(model, bags, y, groups, frozen=frozen)
        bags, labels = cohort.bags, cohort.labels
        if frozen:
            folds, fold_names = [(np.arange(0), np.arange(len(bags)))], None
            blank = _blank_table(cohort, times, getattr(model, "classes_", None))
            results = [try_on(model, bags, blank, blank.bag, frozen=True)]
        else:
            folds, fold_names = labels.folds(cv, n_repeats, random_state)
            cohort.find_positive_class()
            blank = _blank_table(cohort, times)
            results = run_folds(cohort, blank, folds, n_jobs, verbose)
    warnings += [message for result in results for message in result.warnings]
    table = blank.tested(folds, [result.answer for result in results])
    shown = repr(cv) if isinstance(cv, str | Integral) or hasattr(cv, "split") else "given_folds"
    options = f"cv={shown}, n_repeats={n_repeats}, random_state={random_state!r}"
    setting = Setting.of(
        bags,
        labels=describe_labels(labels.task, labels.y, labels.names),
        splits=folds,
        fold_names=fold_names,
        call=f"fastmil.evaluate({model!r}, bags, y, {options})",
        examples=results[0].examples,
        features=_features(results, table),
        has_feature_names=results[0].feature_names is not None,
        blends=[result.blend for result in results],
        warnings=list(dict.fromkeys(warnings)),
    )
    totals = bags.sizes if bags.weights is None else np.array(list(map(np.sum, bags.weights)))
    baselines = partial(fit_baselines, labels, blank, folds, cohort.means, totals)
    return Evaluation.of(table, setting, [result.seconds for result in results], baselines)


def _blank_table(cohort: Cohort, times: ArrayLike | None, classes: Any = None) -> Predictions:
    """Return the cohort's labels as a table with a row for each bag. `classes` are a model's."""
    labels, sites, names = cohort.labels, cohort.labels.sites, cohort.labels.names
    if labels.task == "classification" and labels.y.ndim == 1:
        names = None if classes is None else check_classes(classes.tolist(), np.unique(labels.y))
    if sites is None and cohort.bags.sites is not None:  # which no fold holds out
        _, first, group = np.unique(labels.groups, return_index=True, return_inverse=True)
        sites = np.unique(cohort.bags.sites, return_inverse=True)[1][first[group]]
    table = Predictions.of_labels(
        labels.task,
        labels.y,
        names,
        labels.pos_label,
        group=labels.groups,
        original=labels.originals,
        site=sites,
        covariates=labels.covariates,
    )
    if table.event is not None:
        return replace(table, horizons=horizons_for(table.event, table.truth[:, 0], times))
    if times is not None:
        raise ValueError(f"times= is for survival, but the task is {labels.task}.")
    return table


def _features(results: list[FoldResult], table: Predictions) -> dict[str, Array]:
    """Rank the features over those folds whose models had the first's features and all classes."""
    titles, names = column_titles(table), results[0].feature_names
    each = [r.importance for r in results if r.importance and r.feature_names == names]
    each = [one for one in each if one.sizes.shape == (len(each[0].sizes), len(titles))]
    return feature_table(each, names, titles) if each else {}

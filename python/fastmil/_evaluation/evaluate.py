"""Honest cross-validation of any estimator of bags."""

from hashlib import md5
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._bags.bags import Bags, BagsLike, as_bags
from .._bags.convert import to_floats
from .._bags.derived import counted
from .._models.estimator import BagEstimator, BagPredictor
from .._models.suspects import refuse_leaks
from .._models.transformers import BagPooler
from .._passes.copies import find_copies
from .._passes.plan import summarize
from .._passes.summaries import Pooled
from .._search.survey import Survey
from .._study.held_out import HeldOut
from .._study.levels import rebalanced
from .._study.quantity_tasks import SurvivalTask
from .._study.reading import read_task
from .._study.study import Study, one_row_each, outline_of, with_coords
from .._study.tasks import Task
from .._targets.folds import CV, is_fold_for_each, make_folds
from .._targets.grouping import grouped, with_groups_in_one_spelling
from .._targets.reading import matched_labels, task_of
from .._util.messages import collected_warnings
from .._util.parameters import (
    COUNT,
    N_JOBS,
    SEED,
    VERBOSE,
    check_parameters,
    last_step,
    legacy_state,
    one_of,
)
from .._util.threads import threads
from .._util.types import Indices, Seed
from .._util.values import by_id
from .evaluation import Evaluation
from .folds import find_positive_class, run_folds, shared_passes_for, try_on, with_positive_class_of
from .frozen import check_frozen, without_foreign_curves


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
    rules = {"cv": CV | one_of("prefit"), "n_repeats": COUNT}
    rules |= {"n_jobs": N_JOBS, "random_state": SEED, "verbose": VERBOSE}
    check_parameters("evaluate", rules, locals())
    if n_repeats > 1 and not isinstance(cv, Integral):
        raise ValueError("n_repeats needs cv to be a number of folds.")
    with collected_warnings(shown=True) as warnings:
        bags = Bags(as_bags(bags, _rule_for_gaps(model)), groups=groups)
        bags, frozen = with_groups_in_one_spelling(bags), isinstance(cv, str)
        if frozen:
            check_is_fitted(
                model, msg="cv='prefit' needs a fitted model, but this %(name)s is not."
            )
        y, cv = _matched_to(model, y, bags, frozen), by_id(cv, bags.ids, "cv")
        target = _target_for(model, y, bags)
        if isinstance(_first_step(model), BagPredictor | BagPooler):
            refuse_leaks(bags, target.y)
        shared = None if frozen else shared_passes_for(model, bags)
        means, originals = _means_and_copies(bags, shared)
        split = bags._replace(sites=None) if frozen else bags  # a test holds no site out
        target = grouped(target, split, originals, measuring=True)
        if isinstance(target, SurvivalTask):
            target = target.rated_at(times)
        elif times is not None:
            raise ValueError(f"times= is for survival, but the task is {target.task}.")
        state = legacy_state(random_state)
        if frozen:
            check_frozen(model, bags, target)
            target = with_positive_class_of(model, target)
            folds = [(np.arange(0), np.arange(len(bags)))]
            tried = try_on(model, bags, target, np.arange(len(bags)))
            predicted = without_foreign_curves(model, target, tried.predicted)
            results = [tried._replace(predicted=predicted)]
        else:
            folds = []
            for _ in range(n_repeats):
                folds += make_folds(cv, target, bags.groups, state, mend=True)
            folds = rebalanced(folds, target, state)
            # The models' own folds keep copies and sites together too, without the same warnings.
            whole = Bags(bags, groups=target.units) if target.repeats > 1 else bags
            whole = whole._replace(sites=target.sites)
            target = find_positive_class(model, whole, target, shared)
            results = run_folds(model, whole, target, folds, shared, n_jobs, verbose)
    warnings += [message for result in results for message in result.warnings]
    held_out = HeldOut.of(target, folds, [own.predicted for own in results])
    shown = repr(cv) if isinstance(cv, str | Integral) or hasattr(cv, "split") else "given_folds"
    options = f"cv={shown}, n_repeats={n_repeats}, random_state={random_state!r}"
    fold_names = None
    if is_fold_for_each(cv):
        fold_names = [np.asarray(list(cv), object)[test[0]] for _, test in folds]
    study = Study(
        outline_of(bags),
        bags.sizes,
        bags.n_features,
        means,
        target,
        folds,
        held_out,
        call=f"fastmil.evaluate({model!r}, bags, y, {options})",
        class_weight=getattr(last_step(model), "class_weight", None),
        seed=random_state,
        examples=[with_coords(example, bags) for example in results[0].examples],
        names=target.names,
        fold_names=fold_names,
        importances=[own.importance for own in results if own.importance],
        feature_names=list(getattr(model, "feature_names_in_", ())) or bags.feature_names,
        blends=[own.blend for own in results],
        warnings=list(dict.fromkeys(warnings)),
    )
    return Evaluation._of(study, [own.seconds for own in results])


def _means_and_copies(bags: Bags, shared: Survey | None) -> tuple[Bags | None, Indices]:
    """In one pass: each bag's mean as a bag of its own, and the first bag that equals each."""
    if bags.dtype == object:
        digests = b"".join(
            md5(repr(sorted(bag[:, 0])).encode(), usedforsecurity=False).digest() for bag in bags
        )
        return None, find_copies(
            bags, np.frombuffer(digests, np.uint64).reshape(len(bags), 2) * 1.0
        )
    if shared:
        rows = shared.pooled[:, : 4 * bags.n_features]
    else:
        with threads(None):
            rows = summarize(counted(bags), Pooled(gaps=bags.missing == "skip"))
    means = one_row_each(bags, to_floats(rows[:, : bags.n_features].copy()))
    np.nan_to_num(rows.data if sparse.issparse(rows) else rows, copy=False)
    return means, find_copies(bags, rows)


def _target_for(model: Any, y: Any, bags: Bags) -> Task:
    inner = last_step(model)
    survival_model = getattr(inner, "_task", None) == "survival"
    if survival_model or (task_of(y) == "survival" and not is_classifier(model)):
        return read_task("survival", y, bags.sizes, bags.ids)
    if is_regressor(model):
        return read_task("regression", y, bags.sizes, bags.ids)
    return read_task(
        "classification", y, bags.sizes, bags.ids, pos_label=getattr(inner, "pos_label", None)
    )


def _matched_to(model: Any, y: Any, bags: Bags, frozen: bool) -> Any:
    """Put y in the order of the bags, and its columns in that of a fitted model's."""
    inner = last_step(model)
    names = inner._readout.names if frozen and isinstance(inner, BagPredictor) else None
    return matched_labels(y, bags.ids, names)


def _first_step(model: Any) -> Any:
    while isinstance(model, Pipeline | GridSearchCV | RandomizedSearchCV):
        model = model[0] if isinstance(model, Pipeline) else model.estimator
    return model


def _rule_for_gaps(model: Any) -> str:
    first = _first_step(model)
    allows_gaps = isinstance(first, BagEstimator) and get_tags(first).input_tags.allow_nan
    return "skip" if allows_gaps else "error"

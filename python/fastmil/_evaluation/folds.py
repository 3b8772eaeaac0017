"""Fits a model to each fold of a study and tests it, sharing what uses no label."""

import time
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.utils.parallel import Parallel, delayed

from .._bags.bags import Bags
from .._bags.derived import counted
from .._models.classifier import BagClassifier
from .._models.estimator import BagEstimator, BagPredictor
from .._models.explanation import Explaining
from .._passes.sampling import evenly_spaced
from .._search.classifier import AutoMIL
from .._search.searcher import Searcher
from .._search.survey import Survey, passes_are_expensive
from .._study.class_tasks import Binary
from .._study.features import Importance
from .._study.study import Example
from .._study.tasks import Predicted, Task
from .._targets.folds import Fold
from .._util.memory import allowance, under_this_limit
from .._util.messages import collected_warnings, progress_bar
from .._util.parameters import last_step
from .._util.threads import parallel_map, threads, workers
from .._util.types import Indices

N_EXAMPLES = 6  # bags of the first fold, whose instance scores are kept for heat maps
# About what a search takes: copies of the data or of its shortlist, and bytes for a pair of bags.
DATA_COPIES, LIST_COPIES, PAIR_BYTES, MAX_PAIRED = 10, 5, 32, 4096
MAX_HALVED = 1024  # training bags, whose median risk divides the test bags

# Features are ranked on a fold's test bags, as far as so many values go. Without names, they must
# go far enough for MIN_EXPLAINED bags; named ones get those in any case.
EXPLAINED_VALUES, MIN_EXPLAINED, MAX_EXPLAINED = 1 << 22, 16, 64


class Tried(NamedTuple):
    """What is kept of a model that was tested."""

    predicted: Predicted
    examples: list[Example]
    importance: Importance | None
    blend: list[dict[str, Any]]
    seconds: float = 0.0  # that its fit took
    warnings: Sequence[str] = ()


def shared_passes_for(model: Any, bags: Bags) -> Survey | None:
    """What all folds of a search may share. Sparse bags and gaps get a view that each fold fits."""
    plain = not bags.is_sparse and bags.missing != "skip" and bags.dtype != object
    if not (isinstance(model, Searcher) and plain and passes_are_expensive(bags)):
        return None
    with threads(model.n_jobs):
        return Survey.of(counted(bags), np.random.default_rng(0))


def find_positive_class(model: Any, bags: Bags, target: Task, shared: Survey | None) -> Task:
    """Where no name tells the positive class, take the one that a fit to all bags finds."""
    if not isinstance(target, Binary) or target.named:
        return target
    if not isinstance(last_step(model), BagClassifier):
        return target
    everyone = np.arange(len(bags))
    with collected_warnings():  # the folds will give them
        fitted = _fit(_copy_of(model, everyone, shared), bags, target, everyone)
    return with_positive_class_of(fitted, target)


def with_positive_class_of(fitted: Any, target: Task) -> Task:
    label = getattr(last_step(fitted), "pos_label_", None)
    if not isinstance(target, Binary) or target.named or label is None:
        return target
    return target.with_pos_label(label)


def _copy_of(model: Any, train: Indices, shared: Survey | None) -> Any:
    copy = clone(model)
    inner = last_step(copy)
    if isinstance(inner, BagEstimator) and getattr(inner, "verbose", False) is None:
        inner.set_params(verbose=False)  # one bar is enough
    if shared:
        copy._shared_passes = shared.some(train)
    return copy


def run_folds(
    model: Any,
    bags: Bags,
    target: Task,
    folds: list[Fold],
    shared: Survey | None,
    n_jobs: int | None,
    verbose: bool | None,
) -> list[Tried]:
    def arguments(number: int) -> tuple[Any, ...]:
        train, test = folds[number]
        copy = _copy_of(model, train, shared)
        if isinstance(target, Binary) and isinstance(inner := last_step(copy), AutoMIL):
            # So that every fold's threshold is about one class. The search still tries both sides.
            inner.set_params(pos_label=target.labels.tolist()[target.positive])
        return copy, bags, target, train, test, N_EXAMPLES if number == 0 else 0

    def run(number: int) -> Tried:
        result = _run_fold(*arguments(number))
        bar.update()
        return result

    numbers = range(len(folds))
    with progress_bar("evaluate", " folds", verbose, total=len(folds)) as bar:
        if n_jobs is None and isinstance(model, Searcher) and not model.time_budget:
            with threads(model.n_jobs):
                if _fit_side_by_side(bags, shared):
                    return parallel_map(run, numbers)
        jobs = (delayed(under_this_limit(_run_fold))(*arguments(number)) for number in numbers)
        results = []
        for result in Parallel(n_jobs, return_as="generator")(jobs):
            results.append(result)
            bar.update()
        return results


def _fit_side_by_side(bags: Bags, shared: Survey | None) -> bool:
    """Tell whether the memory limit has room for a search on each thread.

    Most of a search's passes, over small bags or shortlists, are too short for several threads.
    """
    row_bytes = bags._store.bag_width * bags.dtype.itemsize
    size = DATA_COPIES * int(bags.sizes.sum()) * row_bytes
    if shared:
        size = LIST_COPIES * shared.quota * len(bags) * row_bytes
    need = size + PAIR_BYTES * min(len(bags), MAX_PAIRED) ** 2
    return not bags._store.remote and need * workers().threads <= allowance(bags._in_memory)


def _run_fold(
    model: Any, bags: Bags, target: Task, train: Indices, test: Indices, n_examples: int
) -> Tried:
    with collected_warnings(shown=True) as messages:
        begin = time.perf_counter()
        _fit(model, bags, target, train)
        seconds = time.perf_counter() - begin
        tried = try_on(model, bags, target, test, n_examples)
    tried = tried._replace(seconds=seconds, warnings=messages)
    if np.isnan(tried.predicted.threshold):  # a survival model that keeps no median risk
        risks = target.ask(model, bags[train[evenly_spaced(len(train), MAX_HALVED)]]).scores
        return tried._replace(predicted=tried.predicted._replace(threshold=np.median(risks)))
    return tried


def _fit(model: Any, bags: Bags, target: Task, train: Indices) -> Any:
    if bags.groups is not None and _takes_groups(model):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            model.fit(bags[train], target.y[train], groups=bags.groups[train])
    else:
        model.fit(bags[train], target.y[train])
    return model


def _takes_groups(model: Any) -> bool:
    """Under metadata routing, a search refuses groups that its splitter has not asked for."""
    if not isinstance(model, GridSearchCV | RandomizedSearchCV):
        return False
    routed = get_config()["enable_metadata_routing"]
    return not routed or bool(model.get_metadata_routing().consumes("fit", ["groups"]))


def try_on(
    model: Any, bags: Bags, target: Task, test: Indices, n_examples: int = N_EXAMPLES
) -> Tried:
    predicted = target.ask(model, bags[test])
    if not isinstance(model, BagPredictor):
        return Tried(predicted, [], None, [])
    # The examples are spread evenly from the lowest score to the highest.
    order = test[np.argsort(predicted.scores[:, 0])]
    with collected_warnings():  # `ask` has said it
        examples = _examples(model, bags, target, order[evenly_spaced(len(test), n_examples)])
        importance = _importance(model, bags[order], target)
    return Tried(predicted, examples, importance, getattr(model, "blend_", []))


def _examples(model: BagPredictor, bags: Bags, target: Task, chosen: Indices) -> list[Example]:
    """Return the maps that the command `predict` would draw, toward the study's positive class."""
    if not len(chosen):
        return []
    some, titles = bags[chosen], model._titles
    decisions = model._decisions(some)
    columns = model._readout.shown(decisions) if len(titles) > 1 else 0 * chosen
    examples = []
    for bag, scores, prediction, column in zip(
        chosen, model.instance_scores(some), model._labels(decisions), columns, strict=True
    ):
        shown, title = scores.reshape(len(scores), -1)[:, column], titles[column]
        called = model._is_called(prediction, column)
        if isinstance(target, Binary) and target.labels[target.positive] != model.pos_label_:
            shown, title, called = (
                -shown,
                f"evidence for {target.labels[target.positive]}",
                not called,
            )
        of_y = column if target.y.ndim == 2 else None
        examples.append(Example(int(bag), shown, title, column=of_y, called=called))
    return examples


def _importance(model: BagPredictor, bags: Bags, target: Task) -> Importance | None:
    """Toward a study's positive class, or with a column for each of its classes or outputs."""
    count = int(EXPLAINED_VALUES / (bags.sizes.mean() * bags.n_features))
    if not isinstance(model, Explaining) or not (count >= MIN_EXPLAINED or bags.feature_names):
        return None
    some = bags[evenly_spaced(len(bags), int(np.clip(count, MIN_EXPLAINED, MAX_EXPLAINED)))]
    features = model.explain(some).features
    if isinstance(target, Binary) and target.labels[target.positive] != model.classes_[1]:
        features = -features
    return Importance.of(features, model._matching(some))

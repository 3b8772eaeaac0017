"""Fits a model to each fold of a study and tests it, sharing what uses no label."""

import time
import warnings
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from .._bags import Bags
from .._models.base import BagEstimator
from .._models.predictor import BagPredictor
from .._passes.sampling import evenly_spaced
from .._runtime.memory import under_this_limit
from .._runtime.messages import ignoring
from .._runtime.parameters import last_step
from .._runtime.progress import progress_bar
from .._runtime.threads import parallel_map, threads, workers
from .._runtime.types import Indices
from .._search.searcher import Searcher
from .._search.survey import Groundwork, are_dear
from .._study.study import Example
from .._targets.base import Predicted, Target
from .._targets.binary import Binary
from .._targets.folds import Fold

N_EXAMPLES = 6  # bags of the first fold, whose instance scores are kept for heat maps
# About what a search takes: so many times the data, and so many bytes a pair of bags.
DATA_COPIES, PAIR_BYTES, MOST_PAIRED = 10, 32, 4096

FoldResult = tuple[float, Predicted, list[Example]]  # first the seconds that its fit took


def groundwork_for(model: Any, bags: Bags) -> Groundwork | None:
    """What all folds of a search may share. Sparse bags and gaps get a view that each fold fits."""
    plain = not bags._sparse and bags.missing != "skip" and bags.dtype != object
    if not (isinstance(model, Searcher) and plain and are_dear(bags)):
        return None
    with threads(model.n_jobs):
        return Groundwork.of(bags._counted())


def run_folds(
    model: Any,
    bags: Bags,
    target: Target,
    folds: list[Fold],
    shared: Groundwork | None,
    n_jobs: int | None,
    verbose: bool | None,
) -> list[FoldResult]:
    def arguments(number: int) -> tuple[Any, ...]:
        own, (train, test) = clone(model), folds[number]
        if (
            isinstance(inner := last_step(own), BagEstimator)
            and getattr(inner, "verbose", 0) is None
        ):
            inner.set_params(verbose=False)  # one bar is enough
        if shared:
            own._groundwork = shared.some(train)
        return own, bags, target, train, test, N_EXAMPLES if number == 0 else 0

    def run(number: int) -> FoldResult:
        result = _run_fold(*arguments(number))
        bar.update()
        return result

    numbers = range(len(folds))
    with progress_bar("evaluate", " folds", verbose, total=len(folds)) as bar:
        if n_jobs is None and isinstance(model, Searcher) and not model.time_budget:
            with threads(model.n_jobs):
                if not shared and _fit_side_by_side(bags):
                    return parallel_map(run, numbers)
        jobs = (delayed(under_this_limit(_run_fold))(*arguments(number)) for number in numbers)
        results = []
        for result in Parallel(n_jobs, return_as="generator")(jobs):
            results.append(result)
            bar.update()
        return results


def _fit_side_by_side(bags: Bags) -> bool:
    """Whether the memory limit has room for a search on each thread.

    On such small bags, a search's own passes are too short to keep several threads busy.
    """
    size = int(bags.sizes.sum()) * bags._store.bag_width * bags.dtype.itemsize
    need = DATA_COPIES * size + PAIR_BYTES * min(len(bags), MOST_PAIRED) ** 2
    return not bags._store.remote and need * workers().threads <= bags._allowance


def _run_fold(
    model: Any, bags: Bags, target: Target, train: Indices, test: Indices, n_examples: int
) -> FoldResult:
    begin = time.perf_counter()
    if bags.groups is not None and isinstance(model, GridSearchCV | RandomizedSearchCV):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            model.fit(bags[train], target.y[train], groups=bags.groups[train])
    else:
        model.fit(bags[train], target.y[train])
    seconds = time.perf_counter() - begin
    return seconds, *try_on(model, bags, target, test, n_examples)


def try_on(
    model: Any, bags: Bags, target: Target, test: Indices, n_examples: int = N_EXAMPLES
) -> tuple[Predicted, list[Example]]:
    """The examples are spread evenly from the lowest score to the highest."""
    predicted = target.ask(model, bags[test])
    if not n_examples or not isinstance(model, BagPredictor):
        return predicted, []
    ranks = evenly_spaced(len(test), n_examples)
    chosen = test[np.argsort(predicted.scores[:, 0])[ranks]]
    with ignoring():  # `ask` has given the warnings for all the bags
        maps = model._maps(bags[chosen])
    if (
        isinstance(target, Binary)
        and (positive := target.labels[target.positive]) != model.pos_label_
    ):
        maps = [(-scores, f"evidence for {positive}") for scores, _ in maps]
    return predicted, [Example(int(b), *shown) for b, shown in zip(chosen, maps, strict=True)]

"""Fits a model to each fold of a study, and keeps what the result needs of it."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed

from .. import Bags
from .._util.memory import under_this_limit
from .._util.messages import collected_warnings, ignoring, progress_bar
from .._util.threads import parallel_map, threads
from .._util.types import Array, Fold, Indices
from .._util.values import evenly_spaced
from ..base import SEARCHES, Answers, BagPredictor, Cohort, last_step
from .asking import ask
from .features import Importance
from .predictions import Answer, Predictions
from .result import Example

N_EXAMPLES = 6  # bags of the first fold, whose instance scores are kept for heat maps
MAX_HALVED = 1024  # training bags, whose median risk divides the test bags
# Features are ranked on a fold's test bags, as far as so many values go. Without names, they must
# go far enough for MIN_EXPLAINED bags; named ones get those in any case.
EXPLAINED_VALUES, MIN_EXPLAINED, MAX_EXPLAINED = 1 << 22, 16, 64


class FoldResult(NamedTuple):
    """What is kept of a model that was tested."""

    answer: Answer
    examples: Sequence[Example] = ()
    importance: Importance | None = None
    feature_names: list[str] | None = None
    blend: Sequence[dict[str, Any]] = ()
    seconds: float = 0.0  # that its fit took
    warnings: Sequence[str] = ()


def run_folds(
    cohort: Cohort, table: Predictions, folds: list[Fold], n_jobs: int | None, verbose: bool | None
) -> list[FoldResult]:
    """Fit and test a copy of the cohort's model on each fold. `table` has the cohort's labels."""

    def job(number: int) -> Any:
        train, test = folds[number]
        bags = cohort.training_bags(train), cohort.bags[test]
        labels, n_examples = cohort.labels.y[train], 0 if number else N_EXAMPLES
        return partial(_run_fold, cohort.copy_for(train), *bags, labels, table, test, n_examples)

    def counted(result: FoldResult) -> FoldResult:
        bar.update()
        return result

    numbers = range(len(folds))
    with progress_bar("evaluate", " folds", verbose, total=len(folds)) as bar:
        with threads(getattr(cohort.model, "n_jobs", None) or None):
            if n_jobs is None and cohort.can_fit_side_by_side():
                return parallel_map(lambda number: counted(job(number)()), numbers)
        jobs = (delayed(under_this_limit(job(number)))() for number in numbers)
        return list(map(counted, Parallel(n_jobs, return_as="generator")(jobs)))


def _run_fold(
    model: Any, training: Bags, tested: Bags, y: Array, table: Predictions, test: Indices, n: int
) -> FoldResult:
    with collected_warnings(shown=True) as messages:
        begin = time.perf_counter()
        if groups := _group_arguments(model, training.groups):
            with ignoring("The groups parameter is ignored"):
                model.fit(training, y, **groups)
        else:
            model.fit(training, y)
        seconds = time.perf_counter() - begin
        result = try_on(model, tested, table, test, n)
    if table.task == "survival" and np.isnan(result.answer.threshold):
        risks = ask(model, training[evenly_spaced(len(training), MAX_HALVED)], table, False).scores
        result = result._replace(answer=result.answer._replace(threshold=float(np.median(risks))))
    return result._replace(seconds=seconds, warnings=messages)


def _group_arguments(model: Any, groups: Array | None) -> dict[str, Array]:
    """Return the arguments of `fit` by which a search, also in a pipeline, gets the groups."""
    if groups is None:
        return {}
    if get_config()["enable_metadata_routing"]:  # a search then refuses what it has not asked for
        return (
            {"groups": groups} if get_routing_for_object(model).consumes("fit", ["groups"]) else {}
        )
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return {f"{name}__{key}": groups for key in _group_arguments(last, groups)}
    return {"groups": groups} if isinstance(model, SEARCHES) else {}


def try_on(
    model: Any,
    bags: Bags,
    table: Predictions,
    test: Indices,
    n_examples: int = N_EXAMPLES,
    frozen: bool = False,
) -> FoldResult:
    """Test a fitted model on some bags, which are the rows `test` of the table."""
    answer, inner = ask(model, bags, table, frozen), last_step(model)
    if not isinstance(inner, BagPredictor):
        return FoldResult(answer)
    order = np.argsort(answer.scores[:, table.rated[0]])
    # The model's positive class may be the other one.
    is_turned = table.positive is not None and inner.pos_label_ != table.names[table.positive]
    sign, examples, importance = -1 if is_turned else 1, [], None
    names = list(getattr(inner, "feature_names_in_", ())) or None
    count = int(EXPLAINED_VALUES / (bags.sizes.mean() * inner.n_features_in_))
    with collected_warnings():  # `ask` has given them
        for b in order[evenly_spaced(len(bags), n_examples)]:
            one = Answers(model, bags[[b]])
            column, coords = int(one.shown[0]), None if bags.coords is None else bags.coords[b]
            title = (
                f"evidence for {table.names[table.rated[0]]}" if is_turned else one.titles[column]
            )
            scores, called = sign * one.instance_scores[0][:, column], one.is_called(0) != is_turned
            examples.append(Example(int(test[b]), scores, title, coords, called))
        if hasattr(inner, "explain") and (count >= MIN_EXPLAINED or (names and count)):
            some = order[
                evenly_spaced(len(bags), int(np.clip(count, MIN_EXPLAINED, MAX_EXPLAINED)))
            ]
            importance = Importance.of(Answers(model, bags[some]))
            importance = importance._replace(trends=sign * importance.trends)
    return FoldResult(answer, examples, importance, names, getattr(inner, "blend_", ()))

"""What must hold before a fitted model is rated on some bags."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from .._bags.bags import Bags, as_bags
from .._bags.derived import counted
from .._models.estimator import BagPredictor
from .._passes.copies import find_training_bags
from .._passes.views import hashes_of
from .._study.class_tasks import OneClassABag
from .._study.quantity_tasks import SurvivalTask
from .._study.tasks import Predicted, Task
from .._util.messages import collected_warnings, listing, warn
from .._util.parameters import last_step
from .._util.threads import threads

MAX_TIME_RATIO = 3.5  # of two cohorts' median times of events. A month is 4.3 weeks


def check_frozen(model: Any, bags: Bags, target: Task) -> None:
    """Raise an error for labels that the model does not know, and for its training bags."""
    if isinstance(target, OneClassABag):
        known = model.classes_.tolist()
        if unknown := [label for label in target.labels.tolist() if label not in known]:
            raise ValueError(
                f"The labels {listing(unknown)} are not among the model's classes, "
                f"{listing(known)}."
            )
    inner = last_step(model)
    if not isinstance(inner, BagPredictor) or inner._training is None:
        return
    with collected_warnings(), threads(inner.n_jobs):  # predicting will give them
        hashes = hashes_of(counted(inner._matching(_as_last_step_sees(model, bags))))
    if len(seen := find_training_bags(hashes, inner._training)):
        names = (seen if bags.ids is None else bags.ids[seen]).tolist()
        raise ValueError(
            f"The model was trained on {len(seen):,} of these {len(bags):,} bags, so it would look "
            f"too good: {listing(names, 5)}. Test it on other bags, or cross-validate."
        )


def _as_last_step_sees(model: Any, bags: Bags) -> Bags:
    while isinstance(model, Pipeline | GridSearchCV | RandomizedSearchCV):
        if not isinstance(model, Pipeline):
            model = model.best_estimator_
            continue
        if len(model) > 1:
            bags = as_bags(model[:-1].transform(bags))
        model = model[-1]
    return bags


def without_foreign_curves(model: Any, target: Task, predicted: Predicted) -> Predicted:
    """Drop a model's survival curves if the times seem to be in another unit than it learnt."""
    if not isinstance(target, SurvivalTask) or predicted.curves is None:
        return predicted
    readout = last_step(model)._readout
    passed = 1 - readout.survival(np.zeros(1), readout.times)[0]
    learnt = readout.times[np.searchsorted(passed, passed[-1] / 2)]
    given = np.median(target.time[target.event])
    if max(learnt, given) <= MAX_TIME_RATIO * min(learnt, given):
        return predicted
    warn(
        f"The median time of an event is {given:.3g} here, but was {learnt:.3g} in training. If "
        "the units differ, convert the times. The integrated Brier score is left out."
    )
    return predicted._replace(curves=None)

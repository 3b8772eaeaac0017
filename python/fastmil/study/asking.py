"""Asks any fitted scikit-learn estimator about its test bags, in the form of a study's table."""

from typing import Any

import numpy as np

from .. import Bags
from .._util.messages import listing, warn
from .._util.records import has_tag
from .._util.types import Array, Floats
from ..base import SEARCHES, THRESHOLDS, Answers, last_step, through_steps
from .censoring import grid_to
from .predictions import Answer, Predictions

MAX_TIME_RATIO = 3.5  # of two cohorts' median times of events. A month is 4.3 weeks


def ask(model: Any, bags: Bags, table: Predictions, frozen: bool) -> Answer:
    """Return a model's answer. `table` has the labels of the whole cohort."""
    outer, given = through_steps(model, bags, SEARCHES)  # so that bags are transformed once
    # One of ours needs a single read, unless it is a subclass with a `predict` of its own.
    answers = Answers(outer, given) if has_tag(outer) else None
    predicted = np.asarray(answers.predictions if answers else outer.predict(given))
    if table.task == "numbers":
        numbers = predicted.astype(float).reshape(len(bags), -1)
        return Answer(numbers, numbers)
    if table.task == "survival":
        return _risks(outer, answers, predicted.astype(float)[:, None], table, frozen)
    kind, scores = _class_scores(outer, given, answers)
    if table.task == "labels":
        scores = predicted if scores is None else scores
    elif scores is None:
        scores = predicted[:, None] == np.array(table.names)
    else:
        scores = _in_columns(scores, outer.classes_.tolist(), table.names, kind)
    return Answer(predicted, scores.astype(float), kind, _threshold(outer, table, kind))


def check_classes(known: list[Any], labels: Array) -> list[Any]:
    """Return a frozen model's classes, if a cohort has no others."""
    if unknown := [label for label in labels.tolist() if label not in known]:
        raise ValueError(
            f"The labels {listing(unknown)} are not among the model's classes, {listing(known)}."
        )
    return known


def _class_scores(model: Any, bags: Any, answers: Answers | None) -> tuple[str | None, Any]:
    """Return probabilities, or else decisions, or else nothing, and the name of their kind."""
    if hasattr(model, "predict_proba"):
        scores = answers.probabilities if answers else model.predict_proba(bags)
        if isinstance(scores, list):  # a forest gives a table for each label
            pairs = zip(scores, model.classes_, strict=True)
            scores = np.column_stack([of_label @ (known == 1) for of_label, known in pairs])
        return "probability", np.asarray(scores)
    if hasattr(model, "decision_function"):
        if getattr(model, "decision_function_shape", None) == "ovo" and len(model.classes_) > 2:
            raise ValueError(
                'A study needs a score for each class: set decision_function_shape="ovr".'
            )
        return "score", np.asarray(answers.decisions if answers else model.decision_function(bags))
    return None, None


def _in_columns(scores: Floats, known: list[Any], names: list[Any], kind: str | None) -> Floats:
    """Give the cohort's classes a column each. One that the model lacks gets the lowest score."""
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    lowest = np.full(len(scores), 0 if kind == "probability" else scores.min())
    return np.column_stack([scores[:, known.index(n)] if n in known else lowest for n in names])


def _threshold(model: Any, table: Predictions, kind: str | None) -> float:
    """Return the score of the table's positive class above which the model predicts that."""
    usual = 0.0 if kind == "score" else 0.5
    stated, about = getattr(model, "threshold_", None), getattr(model, "pos_label_", None)
    if isinstance(model, THRESHOLDS):
        stated = getattr(model, "best_threshold_", getattr(model, "threshold", None))
        about = getattr(model, "pos_label", None)
    if table.positive is None or stated is None or isinstance(stated, str):
        return usual
    about = model.classes_[1] if about is None else about
    return float(stated if about == table.names[table.positive] else 2 * usual - stated)


def _risks(
    model: Any, answers: Answers | None, risks: Array, table: Predictions, frozen: bool
) -> Answer:
    """Our own models also know their curves, and the risk that halves their training bags."""
    if answers is None or answers.training_medians is None:
        # Some of scikit-survival's models predict a time, and say so in this attribute.
        risks = risks if getattr(last_step(model), "_predict_risk_score", True) else -risks
        return Answer(risks, risks)
    median_risk, learnt = answers.training_medians
    given = float(np.median(table.truth[table.event, 0]))
    curves = answers.survival(grid_to(table.horizons[-1])) if table.horizons else None
    if frozen and max(learnt, given) > MAX_TIME_RATIO * min(learnt, given):
        curves = None
        warn(
            f"The median time of an event is {given:.3g} here, but about {learnt:.3g} in training. "
            "If the units differ, convert the times. The integrated Brier score is left out."
        )
    return Answer(risks, risks, None, median_risk, curves)

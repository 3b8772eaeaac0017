"""Finds the estimator inside scikit-learn's pipelines, searches and threshold classifiers."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline

SEARCHES = GridSearchCV.__bases__  # the base of all searches, which has no public name
THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
WRAPPERS = (*SEARCHES, *THRESHOLDS, FrozenEstimator)


def first_step(model: Any) -> Any:
    """Return the estimator that is given the bags."""
    while isinstance(model, (Pipeline, *WRAPPERS)):
        model = model[0] if isinstance(model, Pipeline) else _inside(model)
    return model


def last_step(model: Any) -> Any:
    """Return the estimator that gives the scores."""
    while isinstance(model, (Pipeline, *WRAPPERS)):
        model = model[-1] if isinstance(model, Pipeline) else _inside(model)
    return model


def through_steps(model: Any, bags: Any, wrappers: tuple[type, ...] = WRAPPERS) -> tuple[Any, Any]:
    """Return the last step of a fitted model, and the bags as that step gets them."""
    while isinstance(model, (Pipeline, *wrappers)):
        if isinstance(model, Pipeline):
            bags, model = model[:-1].transform(bags) if len(model) > 1 else bags, model[-1]
        else:
            model = _inside(model)
    return model, bags


def _inside(wrapper: Any) -> Any:
    """Return the fitted estimator if there is one, and else the one that was given."""
    attributes = vars(wrapper)
    return attributes.get("best_estimator_", attributes.get("estimator_", wrapper.estimator))

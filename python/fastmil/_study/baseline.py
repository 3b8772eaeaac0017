"""The plain model that MIL must beat: a linear one on each bag's mean, and any covariates."""

import warnings
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._bags import Bags
from .._models.pooler import BagPooler
from .._passes.features import Statistics
from .._passes.views import Chosen
from .._runtime.threads import threads
from .._search.survival import AutoMILSurvival
from .._targets.base import Predicted, Target
from .._targets.folds import Fold

PENALTIES = np.logspace(-3, 2, 11)  # times the variance; the best is found by leaving bags out
MOST_SPARSE_FEATURES = 4096


def baseline_answers(
    bags: Bags, target: Target, folds: list[Fold], class_weight: Any
) -> list[Predicted]:
    """It is tuned inside each training fold."""
    if bags._sparse:
        bags = Chosen.fit(Statistics.of(bags._counted()), MOST_SPARSE_FEATURES, dense=False)(bags)
    means = BagPooler("mean").fit_transform(bags)
    scaling = make_pipeline(
        SimpleImputer(keep_empty_features=True), StandardScaler(with_std=not bags._sparse)
    )
    rows: Any = scaling.fit_transform(means)
    penalties = PENALTIES * (rows.var(axis=0).sum() or 1)
    if target.task == "survival":
        model: Any = AutoMILSurvival("cox", effort="quick")
        rows = Bags(rows[:, None], groups=bags.groups)
    elif target.task == "regression":
        model = RidgeCV(penalties)
    else:
        multilabel = target.y.ndim == 2
        model = RidgeClassifierCV(penalties, class_weight=None if multilabel else class_weight)
    answers = []
    with threads(None), warnings.catch_warnings(action="ignore"):
        for train, test in folds:
            model.fit(rows[train], target.y[train])
            answers.append(target.ask(model, rows[test]))
    return answers

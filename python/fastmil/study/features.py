"""Which features matter most, from their contributions to the scores of some bags."""

from typing import Any, NamedTuple

import numpy as np

from .._util.types import Array, Floats
from ..base import Answers

TOP = 20  # features, for how stable a feature's place is


class Importance(NamedTuple):
    """Features × the model's columns."""

    sizes: Floats  # the mean absolute contribution
    trends: Floats  # the covariance of a bag's contribution with its mean of the feature

    @classmethod
    def of(cls, answers: Answers) -> "Importance":
        parts, means = answers.feature_contributions, np.ma.masked_invalid(answers.feature_means)
        deviations = (means - means.mean(axis=0)).filled(0)[..., None]
        return cls(np.abs(parts).mean(axis=0), (parts * deviations).mean(axis=0))


def features_of(answers: Answers) -> dict[str, Array]:
    """Return the `feature_table` of one model."""
    return feature_table(
        [Importance.of(answers)], answers.explanation.feature_names, answers.titles
    )


def feature_table(
    each: list[Importance], names: list[str] | None, titles: list[str]
) -> dict[str, Array]:
    """Return a row for each feature, the greatest first, from the models of some folds.

    With several classes or outputs, a feature is shown for the one that it moves most.
    """
    sizes, trends = (
        np.array([values.sizes for values in each]),
        np.array([values.trends for values in each]),
    )
    columns = sizes.mean(axis=0).argmax(axis=1)
    sizes, trends = (values[:, np.arange(len(columns)), columns] for values in (sizes, trends))
    rising = trends.mean(axis=0) > 0
    table: dict[str, Any] = {
        "feature": np.array(names or [f"feature {j}" for j in range(len(columns))], object),
        "mean_absolute_contribution": sizes.mean(axis=0),
        "direction": np.where(rising, "higher", "lower"),
        "means": np.array(titles, object)[columns],
    }
    if len(each) > 1:
        places = np.argsort(np.argsort(-sizes, axis=1), axis=1)
        table[f"folds_in_top_{TOP}"] = (places < TOP).mean(axis=0)
        table["folds_in_that_direction"] = ((trends > 0) == rising).mean(axis=0)
    order = np.argsort(-sizes.mean(axis=0), kind="stable")
    return {name: column[order] for name, column in table.items()}

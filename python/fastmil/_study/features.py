"""Which features matter most, from their contributions to the scores of some bags."""

from typing import Any, NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import counted
from .._passes.plan import summarize
from .._passes.summaries import Pooled
from .._util.types import Array, Floats

TOP = 20  # features, for how stable a feature's place is


class Importance(NamedTuple):
    """Features × the model's columns."""

    sizes: Floats  # the mean absolute contribution
    trends: Floats  # the covariance of a bag's contribution with its mean of the feature

    @classmethod
    def of(cls, contributions: Floats, bags: Bags) -> "Importance":
        """`contributions` are `Explanation.features`."""
        table = contributions.reshape(*contributions.shape[:2], -1)
        means = np.ma.masked_invalid(
            to_dense(summarize(counted(bags), Pooled(["mean"], gaps=bags.missing == "skip")))
        )
        deviations = (means - means.mean(axis=0)).filled(0)[..., None]
        return cls(np.abs(table).mean(axis=0), (table * deviations).mean(axis=0))


def feature_table(
    each: list[Importance], names: list[str] | None, titles: list[str]
) -> dict[str, Array]:
    """Columns with a row a feature, the greatest first, from one model or those of several folds.

    With several classes or outputs, a feature is shown for the one that it moves most.
    """
    sizes, trends = np.array([own.sizes for own in each]), np.array([own.trends for own in each])
    columns = sizes.mean(axis=0).argmax(axis=1)
    sizes, trends = (own[:, np.arange(len(columns)), columns] for own in (sizes, trends))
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

"""`BagPooler`: one row of statistics a bag."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._bags import Bags, BagsLike, as_bags
from ._base import BagEstimator
from ._core import Block
from ._features import Features, Scaling, stack
from ._parameters import Rule, one_of
from ._store import Part
from ._threads import workers
from ._types import Array, Floats

STATISTICS = ("mean", "std", "min", "max")
_ONE = one_of(*STATISTICS)
_SEVERAL = Rule(
    lambda v: isinstance(v, list | tuple) and len(v) > 0 and all(map(_ONE.holds, v)),
    "a list of them",
)


def pool(bags: Bags, statistics: Sequence[str] = STATISTICS) -> Floats:
    """Bags × (each statistic of every feature), in one pass."""

    def reduce(block: Block, part: Part) -> Floats:
        mean, variance, low, high = block.summarize(workers())
        values = {"mean": mean, "std": np.sqrt(np.maximum(variance, 0)), "min": low, "max": high}
        return np.hstack([values[name] for name in statistics])

    return stack(Features(bags, Scaling.identity(bags.n_features)).map(reduce), len(bags))


class BagPooler(TransformerMixin, BagEstimator):  # type: ignore[misc]
    """Turns each bag into one row, so that any scikit-learn model can follow in a `Pipeline`.

    Parameters
    ----------
    statistics : str or list of str, default=("mean", "min", "max")
        Any of "mean", "std", "min" and "max". A row holds the first of them for every feature,
        then the second, and so on.

    Examples
    --------
    >>> BagPooler(["mean", "max"]).fit_transform([[[1, 10], [3, 20]], [[5, 0]]])
    array([[ 2., 15.,  3., 20.],
           [ 5.,  0.,  5.,  0.]])
    """

    _rules: ClassVar = {"statistics": _ONE | _SEVERAL}

    def __init__(self, statistics: str | Sequence[str] = ("mean", "min", "max")) -> None:
        self.statistics = statistics

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Note the bags' features; nothing is learnt."""
        self._check_parameters()
        self._remember_features(as_bags(bags))
        return self

    def transform(self, bags: BagsLike) -> Floats:
        return pool(self._matching(bags), self._names())

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        names = names if input_features is None else input_features
        return np.array([f"{s}({name})" for s in self._names() for name in names], object)

    def _names(self) -> Sequence[str]:
        return [self.statistics] if isinstance(self.statistics, str) else self.statistics

"""`BagPooler`: one row of statistics a bag."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._bags import BagsLike, as_bags
from .._passes.pooling import STATISTICS, pool
from .._runtime.parameters import Rule, one_of
from .._runtime.records import Stored
from .._runtime.types import Array, Floats
from .base import BagEstimator

_ONE = one_of(*STATISTICS)
_SEVERAL = Rule(
    lambda v: isinstance(v, list | tuple) and len(v) > 0 and all(map(_ONE.holds, v)),
    "a list of them",
)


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

    _stored = Stored("bag_pooler", 1)
    _rules: ClassVar = {"statistics": _ONE | _SEVERAL}

    def __init__(self, statistics: str | Sequence[str] = ("mean", "min", "max")) -> None:
        self.statistics = statistics

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Note the bags' features; nothing is learnt.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        y : ignored
        """
        self._check_parameters()
        self._remember_features(as_bags(bags))
        return self

    def transform(self, bags: BagsLike) -> Floats:
        """A row of statistics for each bag.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        return pool(self._matching(bags), self._names())

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns that `transform` gives, such as "max(area)".

        Parameters
        ----------
        input_features : list of str, optional
            By default the names that the training bags had.
        """
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        names = names if input_features is None else input_features
        return np.array([f"{s}({name})" for s in self._names() for name in names], object)

    def _names(self) -> Sequence[str]:
        return [self.statistics] if isinstance(self.statistics, str) else self.statistics

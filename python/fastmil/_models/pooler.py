"""`BagPooler`: one row of statistics a bag."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._bags import BagsLike
from .._passes.covariates import Coding
from .._passes.pooling import MORE_STATISTICS, STATISTICS, Statistic, pool
from .._runtime.parameters import SHARE, Rule, one_of
from .._runtime.records import Stored
from .._runtime.types import Array, Matrix
from .._stores.convert import to_dense
from .base import BagEstimator
from .inputs import COVARIATES, GAPS, WEIGHTS

WIDEST_DENSE = 1 << 16  # features of sparse bags: the rows of wider ones stay sparse
_ONE = one_of(*STATISTICS, *MORE_STATISTICS) | SHARE
_SEVERAL = Rule(
    lambda v: isinstance(v, list | tuple) and len(v) > 0 and all(map(_ONE.holds, v)),
    "a list of them",
)


class BagPooler(TransformerMixin, BagEstimator):  # type: ignore[misc]
    """Turns each bag into one row, so that any scikit-learn model can follow in a `Pipeline`.

    Parameters
    ----------
    statistics : str, float or list of them, default=("mean", "min", "max")
        Any of "mean", "std", "min", "max", "sum", "median", a quantile such as 0.9, "observed" (the
        share of values that are not NaN) and "size". A row holds the first of them for every
        feature, then the second, and so on. The size is one column. Last come any covariates,
        standardised or as 0/1 columns.

    Notes
    -----
    An instance of weight 2 counts as two. A quantile is numpy's "averaged_inverted_cdf", which
    keeps that true. Of `Bags(missing="skip")`, the measured values count, and a statistic of none
    is NaN. Sparse bags of over 65,536 features give a sparse matrix, unless quantiles are asked
    for.

    Examples
    --------
    >>> BagPooler(["mean", "max"]).fit_transform([[[1, 10], [3, 20]], [[5, 0]]])
    array([[ 2., 15.,  3., 20.],
           [ 5.,  0.,  5.,  0.]])
    """

    _stored = Stored("bag_pooler", 1, inputs="_inputs", coding="_coding")
    _uses = (WEIGHTS, COVARIATES, GAPS)
    _rules: ClassVar = {"statistics": _ONE | _SEVERAL}

    def __init__(
        self, statistics: Statistic | Sequence[Statistic] = ("mean", "min", "max")
    ) -> None:
        self.statistics = statistics

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Note the bags' features, and how to code their covariates.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        y : ignored
        """
        bags = self._for_training(bags)
        self._coding = None if bags.covariates is None else Coding.fit(bags)
        self._remember_features(bags)
        return self

    def transform(self, bags: BagsLike) -> Matrix:
        """A row of statistics for each bag.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        given = self._whole(bags)
        rows = pool(given, self._names(), gaps=given.missing == "skip")
        if given.n_features <= WIDEST_DENSE:
            rows = to_dense(rows)
        if self._coding is None:
            return rows
        both = [rows, self._coding(given.covariates)]
        return sparse.hstack(both, "csr") if sparse.issparse(rows) else np.hstack(both)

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
        found = []
        for statistic in self._names():
            title = statistic if isinstance(statistic, str) else f"quantile {statistic:g}"
            found += ["size"] if title == "size" else [f"{title}({name})" for name in names]
        if self._coding is not None:
            found += self._coding.names(self._inputs.covariates or ())
        return np.array(found, object)

    def _names(self) -> Sequence[Statistic]:
        return self.statistics if isinstance(self.statistics, list | tuple) else [self.statistics]  # type: ignore[list-item]

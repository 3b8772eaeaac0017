"""The two transformers: `BagPooler`, from bags to rows, and `EachInstance`, from bags to bags."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._bags.bags import Bags, BagsLike, as_bags
from .._bags.convert import all_usable, not_finite, to_dense, to_matrix
from .._bags.derived import counted, derive, rows_of
from .._bags.store import offsets_of
from .._passes.coding import Coding
from .._passes.plan import summarize
from .._passes.sampling import sample_evenly
from .._passes.summaries import MORE_STATISTICS, STATISTICS, Pooled, Statistic
from .._util.memory import allowance
from .._util.parameters import SHARE, Rule, check_fields, generator, one_of, parameter
from .._util.types import Array, Floats, Matrix
from .estimator import BagEstimator
from .inputs import COVARIATES, GAPS, WEIGHTS

WIDEST_DENSE = 1 << 16  # features of sparse bags: the rows of wider ones stay sparse
_ONE = one_of(*STATISTICS, *MORE_STATISTICS) | SHARE
_SEVERAL = Rule(
    lambda v: isinstance(v, list | tuple) and len(v) > 0 and all(map(_ONE.holds, v)),
    "a list of them",
)
MIN_SAMPLE = 1000  # instances, however tight the memory limit is
SAMPLE_SHARE = 0.25  # of the memory limit: a transformer makes copies
TRANSFORMER = Rule(lambda v: hasattr(v, "fit") and hasattr(v, "transform"), "a transformer")


@dataclass(eq=False, repr=False)
class BagPooler(TransformerMixin, BagEstimator, tag="bag_pooler"):  # type: ignore[misc]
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

    statistics: Any = parameter(("mean", "min", "max"), _ONE | _SEVERAL)

    _uses = (WEIGHTS, COVARIATES, GAPS)

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Note the bags' features, and how to code their covariates. y is ignored."""
        bags = self._for_training(bags)
        self._coding = None if bags.covariates is None else Coding.fit(bags)
        self._remember_features(bags)
        return self

    def transform(self, bags: BagsLike) -> Matrix:
        """Return a row of statistics for each bag."""
        given = self._complete(bags)
        rows = summarize(given, Pooled(self._names(), gaps=given.missing == "skip"))
        if given.n_features <= WIDEST_DENSE:
            rows = to_dense(rows)
        if self._coding is None:
            return rows
        both = [rows, self._coding(given.covariates)]
        return sparse.hstack(both, "csr") if sparse.issparse(rows) else np.hstack(both)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Return the names of the columns that `transform` gives, such as 'max(area)'.

        Parameters
        ----------
        input_features : list of str, optional
            By default the names that the training bags had.
        """
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        names = names if input_features is None else input_features
        titles = []
        for statistic in self._names():
            title = statistic if isinstance(statistic, str) else f"quantile {statistic:g}"
            titles += ["size"] if title == "size" else [f"{title}({name})" for name in names]
        if self._coding is not None:
            titles += self._coding.names(self._inputs.covariates or ())
        return np.array(titles, object)

    def _names(self) -> Sequence[Statistic]:
        return self.statistics if isinstance(self.statistics, list | tuple) else [self.statistics]


@dataclass(eq=False, repr=False)
class EachInstance(TransformerMixin, BagEstimator, tag="each_instance", auto_wrap_output_keys=None):  # type: ignore[misc]
    """Applies a transformer, such as PCA, an imputer or a text vectoriser, to every instance.

    In a `Pipeline`, it learns from the training bags alone. Ids, groups, coordinates, weights and
    covariates pass through it.

    Parameters
    ----------
    transformer : scikit-learn transformer
        It is given a row an instance, as a data frame if the features have names, or a list of
        strings. It is fitted without labels or weights, and never to instances of weight 0. Of
        bags in files, it is fitted to a sample that keeps to the memory limit.

    Attributes
    ----------
    transformer_ : the fitted copy

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> reviews = [["Fine room.", "Rude staff."], ["Fine staff."]]
    >>> EachInstance(CountVectorizer()).fit_transform(reviews)[1]
    array([[1., 0., 0., 1.]])
    """

    transformer: Any = parameter(None, TRANSFORMER)

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Fit a copy of the transformer to the instances. y is ignored."""
        check_fields(self)
        bags = counted(as_bags(bags, "skip"))
        if bags._in_memory:
            X = rows_of(bags)
        else:
            room = int(SAMPLE_SHARE * allowance()) // (8 * bags.n_features)
            X = bags._take(sample_evenly(bags.sizes, max(room, MIN_SAMPLE), generator(0)))
        self.transformer_ = clone(self.transformer).fit(_as_given(X, bags.feature_names))
        self._remember_features(bags)
        return self

    def transform(self, bags: BagsLike) -> Bags:
        """Return the same bags with new features. Those in files are transformed when read."""
        check_is_fitted(self)
        missing = bags.missing if isinstance(bags, Bags) else "error"
        given = self._with_training_features(as_bags(bags, "skip"))
        transformer, title = self.transformer_, "The transformer's output"
        names = given.feature_names if hasattr(self, "feature_names_in_") else None

        def transformed(some: Bags) -> Matrix:
            return to_matrix(transformer.transform(_as_given(rows_of(some), names)), title)

        def checked_rows(some: Bags) -> Floats:
            X = np.ascontiguousarray(
                to_dense(transformed(some)), np.promote_types(some.dtype, "f4")
            )
            if not all_usable(X, missing):
                raise not_finite(X, title, None, missing)
            return X

        if given._in_memory:
            X, offsets = transformed(given), offsets_of(given.sizes)
            new = given._with_store(
                Bags.from_offsets(X, offsets, ids=given.ids, missing=missing)._store
            )
        else:
            new = derive(given, checked_rows, transformed(given[:1]).shape[1])
        new_names = None
        if names or given.dtype == object:
            with suppress(AttributeError):  # the transformer, or a step of it, names nothing
                new_names = self.get_feature_names_out().tolist()
        return new._replace(feature_names=new_names, missing=missing)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Return the names that the transformer gives its columns.

        Parameters
        ----------
        input_features : list of str, optional
            By default the names that the training bags had.
        """
        check_is_fitted(self)
        return np.asarray(self.transformer_.get_feature_names_out(input_features), object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that a `Pipeline` can set the output of its later steps.

        Parameters
        ----------
        transform : ignored
            Bags stay `Bags`.
        """
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _as_given(X: Matrix, names: list[str] | None) -> Any:
    if X.dtype == object:
        return X[:, 0].tolist()
    if X.dtype == np.float16:
        X = X.astype(np.float32)
    if names is None or sparse.issparse(X):
        return X
    return import_module("pandas").DataFrame(X, columns=names, copy=False)

"""`EachInstance`: a scikit-learn transformer, applied to the instances of bags."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._bags import Bags, BagsLike, as_bags
from .._passes.derived import derive, rows_of
from .._passes.sampling import sample_evenly
from .._runtime.optional import need
from .._runtime.parameters import Rule, generator
from .._runtime.records import Stored
from .._runtime.types import Floats, Matrix
from .._stores.base import offsets_of
from .._stores.convert import all_usable, not_finite, to_dense, to_matrix
from .base import BagEstimator

LEAST_SAMPLE = 1000  # instances, however tight the memory limit is
SAMPLE_SHARE = 0.25  # of the memory limit: a transformer makes copies
TRANSFORMER = Rule(lambda v: hasattr(v, "fit") and hasattr(v, "transform"), "a transformer")


class EachInstance(TransformerMixin, BagEstimator, auto_wrap_output_keys=None):  # type: ignore[misc]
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

    _stored = Stored("each_instance", 1, inputs="_inputs")
    _rules: ClassVar = {"transformer": TRANSFORMER}

    def __init__(self, transformer: Any = None) -> None:
        self.transformer = transformer

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Fit a copy of the transformer to the instances.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, 3-D array, or list of lists of strings
        y : ignored
        """
        self._check_parameters()
        bags = as_bags(bags, "skip")
        bags = bags._counted()
        if bags._in_memory:
            X = rows_of(bags)
        else:
            room = int(SAMPLE_SHARE * bags._allowance) // (8 * bags.n_features)
            X = bags._take(sample_evenly(bags.sizes, max(room, LEAST_SAMPLE), generator(0)))
        self.transformer_ = clone(self.transformer).fit(_as_given(X, bags.feature_names))
        self._remember_features(bags)
        return self

    def transform(self, bags: BagsLike) -> Bags:
        """The same bags with new features. Those in files are transformed when they are read.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, 3-D array, or list of lists of strings
        """
        check_is_fitted(self)
        missing = bags.missing if isinstance(bags, Bags) else "error"
        given = self._with_training_features(as_bags(bags, "skip"))
        transformer, names = self.transformer_, given.feature_names

        def transformed(some: Bags) -> Matrix:
            return to_matrix(
                transformer.transform(_as_given(rows_of(some), names)), "The transformer's output"
            )

        if given._in_memory:
            store = Bags.from_offsets(
                transformed(given), offsets_of(given.sizes), ids=given.ids, missing=missing
            )._store
            return given._in(store)._replace(feature_names=None, missing=missing)

        def checked(some: Bags) -> Floats:
            X = np.ascontiguousarray(
                to_dense(transformed(some)), np.promote_types(some.dtype, "f4")
            )
            if not all_usable(X, missing):
                raise not_finite(X, "The transformer's output", None, missing)
            return X

        width = transformed(given[:1]).shape[1]
        return derive(given, checked, width)._replace(feature_names=None, missing=missing)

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
    return need("pandas", "Transforming named features").DataFrame(X, columns=names, copy=False)

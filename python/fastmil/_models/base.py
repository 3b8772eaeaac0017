"""What all estimators share: checks of parameters and features, and how they are stored."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._bags import Bags, BagsLike, as_bags
from .._passes.covariates import Coding
from .._runtime.parameters import COMMON, Rule, check_parameters
from .._runtime.records import RECORDS, Fields, OpenRecord
from .._runtime.spelling import plain
from .inputs import Inputs, usable_part


class BagEstimator(OpenRecord, BaseEstimator):  # type: ignore[misc]
    """An estimator whose samples are bags.

    Its parameters and its public fitted attributes are stored under their own names, which never
    change. `_stored` declares the private ones.
    """

    # scikit-learn takes any argument not named X or y for metadata, unless told otherwise.
    __metadata_request__fit: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__transform: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__predict: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__predict_proba: ClassVar = {"bags": "$UNUSED$"}
    __metadata_request__decision_function: ClassVar = {"bags": "$UNUSED$"}

    _rules: ClassVar[Mapping[str, Rule]]
    _uses: ClassVar[Collection[str]] = ()  # see inputs.py
    _inputs = Inputs()
    _coding: Coding | None = None  # of the covariates

    def _check_parameters(self) -> None:
        rules = {
            name: rule for name, rule in {**COMMON, **self._rules}.items() if name in vars(self)
        }
        check_parameters(type(self).__name__, rules, vars(self))

    def _for_training(self, bags: BagsLike) -> Bags:
        """Checks the parameters too."""
        self._check_parameters()
        missing = getattr(self, "missing", "error")
        bags = as_bags(bags, missing)
        if missing == "skip":
            bags = bags._replace(missing=missing)
        return usable_part(bags, self._uses, type(self).__name__)

    def _remember_features(self, bags: Bags) -> None:
        self._inputs = Inputs.of(bags)
        self.n_features_in_ = bags.n_features
        self.__dict__.pop("feature_names_in_", None)
        if bags.feature_names is not None:
            self.feature_names_in_ = np.array(bags.feature_names, object)

    def _whole(self, bags: BagsLike) -> Bags:
        """New bags that are to be summed up, with all that the training bags had."""
        whole = self._inputs.require(self._matching(bags), type(self).__name__)
        if self._coding and whole.covariates is not None:
            self._coding.warn_of_unseen(whole.covariates, self._inputs.covariates or ())
        return whole._counted()

    def _matching(self, bags: BagsLike) -> Bags:
        """New bags, with the features of the training bags."""
        check_is_fitted(self)
        bags = as_bags(bags, self._inputs.missing)
        bags = usable_part(
            bags, self._inputs.uses, f"This {type(self).__name__}, as it was fitted,"
        )
        return self._with_training_features(bags)

    def _with_training_features(self, bags: Bags) -> Bags:
        learnt, given = self._inputs.encoder, bags.encoder
        if learnt and given and plain(learnt) != plain(given):
            raise ValueError(
                f"The model learnt from features of the encoder {learnt!r}, but these files name "
                f"{given!r}. If that is the same encoder, set bags.encoder = None."
            )
        if hasattr(self, "feature_names_in_"):
            bags = bags._with_features(self.feature_names_in_.tolist())
        if bags.n_features != self.n_features_in_:
            raise ValueError(
                f"The bags have {bags.n_features} features, "
                f"but {type(self).__name__} was fitted with {self.n_features_in_}."
            )
        return bags

    def _set_fields(self, fields: Fields) -> None:
        """Parameters that are newer than the record take their defaults."""
        released: Any = RECORDS[self._stored.tag]
        if "n_features_in_" in fields and "keep_instances" in released().get_params():
            fields = {"keep_instances": True} | fields  # as all models did before it existed
        super()._set_fields(released().get_params(deep=False) | fields)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")  # set last, so not by a fit that fails

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "skip"
        return tags

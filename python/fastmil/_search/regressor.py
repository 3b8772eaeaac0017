"""`AutoMILRegressor`: the search for numbers."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from .._bags import BagsLike
from .._runtime.parameters import SHARE, check_parameters
from .._runtime.records import Stored
from .._runtime.types import Floats
from .._targets.numbers import NumberReadout
from .continuous import ContinuousSearcher


class AutoMILRegressor(RegressorMixin, ContinuousSearcher):  # type: ignore[misc]
    """Predicts one or several numbers a bag. `fastmil.fit` fits one where y holds fractions.

    A number may be a sum over the bag's instances, their mean, or set by the few highest or lowest.
    The search finds out which, and blends the best models.

    Parameters
    ----------
    method : {"auto", "soft_bag", "additive", "pooled", "chamfer", "covariates"}, default="auto"
        Keep to one family of models.
    effort : {"quick", "standard", "thorough"}, default="standard"
    missing : {"error", "skip"}, default="error"
    keep_instances : bool, default=False
    cv : int, splitter or list of (train, test) positions, default=5
    time_budget : float, optional
    n_jobs : int, optional
    random_state : int, generator or None, default=0
    verbose : bool, optional
        All as for `AutoMIL`.

    Attributes
    ----------
    best_k_ : int, "all" or "sum"; for several numbers a list
        How the best model that scores instances makes a bag's number of their scores: as the mean
        of the top k, as the mean of all, or as their sum plus a constant. `predict` blends that
        model with others.
    top_ : "highest" or "lowest"; for several numbers a list
        Which instances are the top ones.
    leaderboard_, blend_ : list of dict
        As for `AutoMIL`. The score is R², and the loss the squared error over y's variance.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 10, 3))
    >>> y = X[:, :, 0].min(axis=1)
    >>> model = AutoMILRegressor().fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.95, model.best_k_, model.top_
    (True, 1, 'lowest')
    """

    _stored = Stored(
        "auto_mil_regressor",
        1,
        model="_model",
        readout="_readout",
        reading="_reading",
        inputs="_inputs",
        profile="_profile",
        coding="_coding",
        training="_training",
    )
    _task = "regression"
    _readout: NumberReadout

    def score(self, X: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R². Of several numbers it is the mean, each on the bags for which it is known.

        Parameters
        ----------
        X : Bags, list of 2-D arrays or data frames, or 3-D array
        y, sample_weight
            As for `fit`.
        """
        truth, predicted, sample_weight = self._beside_truth(X, y, sample_weight)
        if predicted.ndim == 1 or truth.shape != predicted.shape:
            return float(r2_score(truth, predicted, sample_weight=sample_weight))
        weights = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight)
        scores = []
        for true, said in zip(truth.astype(float).T, predicted.T, strict=True):
            if (known := ~np.isnan(true)).sum() > 1:
                scores.append(r2_score(true[known], said[known], sample_weight=weights[known]))
        return float(np.mean(scores))

    def predict_interval(self, bags: BagsLike, coverage: float = 0.9) -> Floats:
        """The prediction, less and plus the error that held-out training bags stayed within.

        That holds on average over new bags that are drawn like the training bags. Every bag gets
        the same width, so it need not hold for unusual ones.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        coverage : float, default=0.9

        Returns
        -------
        array of shape (n_bags, 2), or for several numbers (n_bags, n_numbers, 2)
        """
        check_parameters("predict_interval", {"coverage": SHARE}, {"coverage": coverage})
        middle = self.predict(bags)
        half = self._readout.half_width(coverage)
        return np.stack([middle - half, middle + half], axis=-1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

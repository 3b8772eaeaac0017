"""`AutoMILSurvival`: the search for times to an event."""

import numpy as np
from numpy.typing import ArrayLike

from .._bags import BagsLike
from .._runtime.records import Stored
from .._runtime.types import Array, Floats
from .._targets.reading import read_target
from .._targets.survival import SurvivalCurve, SurvivalReadout
from .continuous import ContinuousSearcher


class AutoMILSurvival(ContinuousSearcher):
    """Predicts the risk of an event, such as death, from times of which some are censored.

    As in scikit-survival, y is a structured array of whether the event came and of the time,
    `predict` gives a risk, and `score` the concordance index. The blend stays near a ridge Cox
    model on the bag means unless others prove better.

    Parameters
    ----------
    method : {"auto", "soft_bag", "cox", "pooled", "chamfer", "covariates"}, default="auto"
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
    best_k_ : int or "all"
        How many of a bag's instances set its risk, in the best soft-bag model.
    top_ : "highest" or "lowest"
        Whether those are the instances of the highest risk, or protective ones.
    unique_times_ : array
        The times at which the survival curves step.
    leaderboard_, blend_ : list of dict
        As for `AutoMIL`. The score is the concordance index.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 10, 3))
    >>> time = rng.exponential(np.exp(-3 * X[:, :, 0].max(axis=1)))
    >>> y = np.rec.fromarrays([time < 0.05, time.clip(0, 0.05)], names="event,time")
    >>> model = AutoMILSurvival().fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.75
    True
    """

    _stored = Stored(
        "auto_mil_survival",
        1,
        model="_model",
        readout="_readout",
        reading="_reading",
        inputs="_inputs",
        profile="_profile",
        coding="_coding",
        training="_training",
    )
    _task = "survival"
    _readout: SurvivalReadout

    @property
    def unique_times_(self) -> Floats:
        return self._readout.times

    def predict_survival_function(self, bags: BagsLike, times: ArrayLike | None = None) -> Array:
        """The probability that the event has not yet come: bags × times, or a function a bag.

        It assumes proportional hazards. After the last event in the training data, it stays level.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        times : array of shape (n_times,), optional
            Without them, each bag gets a step function, as from scikit-survival's models: call it
            with times, or draw its `x` and `y`.
        """
        if times is None:
            return np.array([SurvivalCurve(risk, self._readout) for risk in self.predict(bags)])
        return self._readout.survival(self.predict(bags), times)

    def score(self, bags: BagsLike, y: ArrayLike) -> float:
        """Harrell's concordance index: 0.5 for a guess, and 1 if the riskier bag always goes first.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        y : structured array of (event, time)
        """
        given = self._matching(bags)
        target = read_target(self._task, y, given.sizes, given.ids)
        return target.score(self.predict(given)[:, None])

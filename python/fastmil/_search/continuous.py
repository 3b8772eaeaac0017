"""`AutoMILRegressor` and `AutoMILSurvival`: the search for labels on a continuous scale."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from .._bags.bags import Bags, BagsLike
from .._models.estimator import strongest
from .._models.fitted import Blend
from .._targets.quantities import Numbers
from .._targets.reading import read_target
from .._targets.survival_times import Survival, SurvivalCurve, SurvivalReadout
from .._util.constants import CONSTANTS
from .._util.parameters import SHARE, check_parameters
from .._util.types import Array, Floats, Indices
from .leaderboard import leaderboard_of
from .search import Search
from .searcher import Searcher
from .selection import Choice, Shares, choose, choose_side

SIDES = {1: "highest", -1: "lowest"}
WITHIN_SHARE = 0.5  # of y's variance, under which a few groups lie at levels of their own
FLAT = 0.8  # of another model's R² within the groups


class Found(NamedTuple):
    """A search, and for each column of y that search alone and its blend."""

    search: Search
    columns: list[Search]
    choices: list[Choice]

    @property
    def outputs(self) -> Floats:
        return np.hstack([choice.outputs for choice in self.choices])

    def is_flat_beside(self, other: "Found") -> bool:
        """Tell whether the other explains much more. If not, what this knows of levels is kept."""
        ours, theirs = self.search.held_out, other.search.held_out
        is_sure = theirs.evidence(other.outputs) > CONSTANTS.null_evidence
        return is_sure and ours.score(self.outputs) < FLAT * theirs.score(other.outputs)


class ContinuousSearcher(Searcher):
    top_: Any
    best_k_: Any

    def _train(self, bags: Bags, target: Numbers | Survival) -> None:
        search, columns, choices = first = self._found(bags, target)
        within = search.target.comparable(target.values)
        has_levels = (within.var(axis=0) < WITHIN_SHARE * target.values.var(axis=0)).any()
        if has_levels and self.time_budget is None:
            # The groups' levels may drown what the bags tell, so a search is made without them.
            second = self._found(bags, replace(target, values=within))
            if first.is_flat_beside(second):
                search, columns, choices = second
        self._model = Blend.of_columns([choice.model for choice in choices])

        held_out = replace(search.held_out, values=target.values[search.folds.tested])
        held_out = cast(Numbers | Survival, held_out)
        self._readout = held_out.readout(np.hstack([choice.outputs for choice in choices]))
        if isinstance(held_out, Survival) and not self.keep_instances:
            self._readout = self._readout.anonymous(held_out)

        ks, tops = [choice.best_k for choice in choices], [SIDES[choice.side] for choice in choices]
        self.best_k_, self.top_ = (ks, tops) if len(choices) > 1 else (ks[0], tops[0])
        members: Shares = dict.fromkeys(search.candidates, 0.0)
        for column, choice in zip(columns, choices, strict=True):
            for whole, part in zip(search.candidates, column.candidates, strict=True):
                members[whole] += choice.members.get(part, 0) / len(choices)
        names = {side: {"top": word} for side, word in SIDES.items()}
        self.leaderboard_ = leaderboard_of(search, members, held_out.score, names)

    def _found(self, bags: Bags, target: Numbers | Survival) -> Found:
        search = self._search(bags, target, (1, -1))
        columns = [search.for_column(column) for column in range(target.n_columns)]
        return Found(search, columns, [choose(column, choose_side(column)) for column in columns])

    def top_instances(self, bags: BagsLike, n: int = 1, *, column: int = 0) -> list[Indices]:
        """Return the rows of the n instances that bear most on each bag's label: see `top_`.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        n : int, default=1
        column : int, default=0
            Of y, if it has several.
        """
        bags, tops = self._matching(bags), np.ravel(self.top_)
        if column not in range(len(tops)):
            raise ValueError(f"column is {column!r}, but y had {len(tops)}, numbered from 0.")
        sign = 1 if tops[column] == SIDES[1] else -1
        tables = (scores.reshape(len(scores), -1) for scores in self.instance_scores(bags))
        return strongest([sign * table[:, column] for table in tables], bags, n)


class AutoMILRegressor(RegressorMixin, ContinuousSearcher, tag="auto_mil_regressor", version=2):  # type: ignore[misc]
    """Predicts one or several numbers a bag. `fastmil.fit` fits one where y holds fractions.

    A number may be a sum over the bag's instances, their mean, or set by the few highest or lowest.
    The search finds out which, and blends the best models.

    Parameters
    ----------
    method : {"auto", "soft_bag", "additive", "pooled", "covariates"}, default="auto"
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

    _task = "regression"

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
        """Return the prediction, less and plus the error that held-out bags stayed within.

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


class AutoMILSurvival(ContinuousSearcher, tag="auto_mil_survival", version=2):
    """Predicts the risk of an event, such as death, from times of which some are censored.

    As in scikit-survival, y is a structured array of whether the event came and of the time,
    `predict` gives a risk, and `score` the concordance index. The blend stays near a ridge Cox
    model on the bag means unless others prove better.

    Parameters
    ----------
    method : {"auto", "soft_bag", "cox", "pooled", "covariates"}, default="auto"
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

    _task = "survival"
    _readout: SurvivalReadout

    @property
    def unique_times_(self) -> Floats:
        return self._readout.times

    def predict_survival_function(self, bags: BagsLike, times: ArrayLike | None = None) -> Array:
        """Return the probability of no event yet: bags × times, or a function a bag.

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

    def score(self, X: BagsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return Harrell's concordance index for y: 0.5 for a guess, and 1 for a perfect order.

        Parameters
        ----------
        X : Bags, list of 2-D arrays or data frames, or 3-D array
        y, sample_weight
            As for `fit`.
        """
        bags = self._matching(X)
        target = read_target(self._task, y, bags.sizes, bags.ids, sample_weight)
        return float(target.score(self.predict(bags)[target.places, None]))

"""What `AutoMILRegressor` and `AutoMILSurvival` share: labels on a continuous scale."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._bags import Bags, BagsLike
from .._models.predictor import strongest
from .._runtime.types import Floats, Indices, Seed
from .._targets.base import Target
from .._targets.reading import read_target
from .blend import BlendPerColumn
from .leaderboard import rows_of
from .searcher import Searcher
from .selection import Shares, choose, choose_side

SIDES = {1: "highest", -1: "lowest"}


class ContinuousSearcher(Searcher):
    _task: ClassVar[str]
    top_: Any

    def __init__(
        self,
        method: str = "auto",
        *,
        effort: str = "standard",
        missing: str = "error",
        keep_instances: bool = False,
        cv: Any = 5,
        time_budget: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.method = method
        self.effort = effort
        self.missing = missing
        self.keep_instances = keep_instances
        self.cv = cv
        self.time_budget = time_budget
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        bags: BagsLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from bags and their labels.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        y : array with a row a bag
            Numbers, or for survival a structured array of (event, time).
        sample_weight : array of shape (n_bags,), optional
        groups : array of shape (n_bags,), optional
            A group never sits on both sides of an inner fold. By default the bags' own.
        """
        return self._fit(bags, y, sample_weight, groups=groups)

    def _read_target(self, y: ArrayLike, bags: Bags, sample_weight: ArrayLike | None) -> Target:
        return read_target(self._task, y, bags.sizes, bags.ids, sample_weight)

    def _learn(self, bags: Bags, target: Target, names: list[str] | None) -> None:
        search = self._prepare(bags, target, (1, -1))
        self._explore(search)
        several = target.n_columns > 1
        searches = [search.column(c) for c in range(target.n_columns)] if several else [search]
        choices = [choose(own, choose_side(own), None) for own in searches]

        members: Shares = dict.fromkeys(search.candidates, 0.0)
        for own, choice in zip(searches, choices, strict=True):
            for whole, part in zip(search.candidates, own.candidates, strict=True):
                members[whole] += choice.members.get(part, 0) / len(choices)
        side_params = {side: {"top": word} for side, word in SIDES.items()}
        self.leaderboard_ = rows_of(search, members, search.held_out_target.score, side_params)
        self._model = BlendPerColumn([choice.model for choice in choices])
        ks = [choice.best_k for choice in choices]
        tops = [SIDES[int(side)] for side in self._model.witness]
        self.best_k_, self.top_ = (ks, tops) if several else (ks[0], tops[0])
        outputs = np.hstack([choice.outputs for choice in choices])
        self._readout = search.held_out_target.readout_of(outputs, names)
        if not self.keep_instances:
            self._readout = self._readout.anonymous(search.held_out_target)

    def predict(self, bags: BagsLike) -> Floats:
        """Each bag's numbers, or for survival its log risk: the higher, the sooner the event.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        return self._decisions(bags)

    def instance_scores(self, bags: BagsLike) -> list[Floats]:
        """One array a bag, with a score for each of its rows, in the units of `predict`.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        return self._instance_scores(bags)

    def top_instances(self, bags: BagsLike, n: int = 1, *, column: int = 0) -> list[Indices]:
        """The rows of the n instances that bear most on each bag's label: see `top_`.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        n : int, default=1
        column : int, default=0
            Of y, if it has several.
        """
        bags = self._matching(bags)
        witness = self._model.witness
        if column not in range(len(witness)):
            raise ValueError(f"column is {column!r}, but y had {len(witness)}, numbered from 0.")
        scores = [
            witness[column] * own.reshape(len(own), -1)[:, column]
            for own in self._instance_scores(bags)
        ]
        return strongest(scores, bags, n)

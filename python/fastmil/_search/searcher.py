"""What the three `AutoMIL` estimators share: they run one search, and show what it found."""

import time
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from .._bags.bags import Bags, BagsLike
from .._models.estimator import checked
from .._models.explanation import Explaining
from .._models.fitted import map_bags
from .._models.inputs import COVARIATES, GAPS, WEIGHTS
from .._passes.familiarity import Familiarity, ForeignBagsWarning
from .._passes.views import hashes_of
from .._targets.folds import CV
from .._targets.target import Target
from .._util.choices import EFFORTS, METHODS
from .._util.messages import progress_bar, warn
from .._util.parameters import (
    FLAG,
    MISSING,
    N_JOBS,
    NONE,
    POSITIVE,
    SEED,
    VERBOSE,
    generator,
    one_of,
    parameter,
)
from .._util.threads import threads
from .._util.types import Floats, Seed
from .._util.values import by_id
from .jobs import Effort
from .leaderboard import tried
from .schedule import explore
from .search import Search, Settings

# Of a time budget: the share for trying models, and that by which the blend must be chosen.
TRYING_SHARE, CHOOSING_SHARE = 0.85, 0.95


@dataclass(eq=False, repr=False)
class Searcher(Explaining):
    method: str = parameter("auto", one_of(*METHODS))
    _: KW_ONLY
    effort: str = parameter("standard", one_of(*EFFORTS))
    missing: str = parameter("error", MISSING)
    keep_instances: bool = parameter(False, FLAG)
    cv: Any = parameter(5, CV)
    time_budget: float | None = parameter(None, NONE | POSITIVE)
    n_jobs: int | None = parameter(None, N_JOBS)
    random_state: Seed = parameter(0, SEED)
    verbose: bool | None = parameter(None, VERBOSE)

    _uses = (WEIGHTS, COVARIATES, GAPS)
    _familiarity = cast(Familiarity | None, None)  # which a model of an earlier release lacks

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
        bags, y, sample_weight, groups
            As for `fastmil.fit`.
        """
        return super().fit(Bags(self._for_training(bags), groups=groups), y, sample_weight)

    def _search(
        self, bags: Bags, target: Target, sides: tuple[int, ...], monotone: bool = False
    ) -> Search:
        """Try the families of models, and note what is to be known of the training bags."""
        begin, budget = time.perf_counter(), self.time_budget or np.inf
        settings = Settings(
            self.method,
            Effort[self.effort],
            monotone,
            bool(self.keep_instances),
            getattr(self, "class_weight", None),
            sides,
            seed=int(generator(self.random_state).integers(2**31)),
            deadline=begin + TRYING_SHARE * budget,
            choosing_deadline=begin + CHOOSING_SHARE * budget,
        )
        shared = self.__dict__.pop("_shared_passes", None)  # which `evaluate` may have left
        search = Search(
            bags,
            target,
            self._folds_for(bags, target),
            settings,
            shared and shared.some(target.places),
        )
        hashes = hashes_of(bags) if search.view else search.statistics.hashes
        self._training = np.sort(hashes[np.unique(search.target.originals)])
        self._coding = search.coding
        units = search.target.units if search.target.sites is None else search.target.sites
        self._familiarity = Familiarity.of(search.statistics, search.view, units, search.rng())
        with progress_bar(type(self).__name__, " steps", self.verbose, total=0) as progress:
            explore(search, progress)
        if not search.eligible:
            reasons = {reason for name, _, reason in search.untried if name == self.method}
            raise ValueError(
                f"method={self.method!r} has no model to offer: "
                f"{', '.join(reasons) or 'it is for another kind of label'}."
            )
        return search

    def _folds_for(self, bags: Bags, target: Target) -> Any:
        """Return `cv`. If it has a fold for each id, put those in the order of the given bags."""
        if (matched := by_id(self.cv, bags.ids, "cv")) is self.cv:
            return self.cv
        folds = np.full(target.n_given, -1, object)
        folds[target.places] = matched
        return folds

    def familiarity(self, bags: BagsLike) -> Floats:
        """Return a p-value for each bag: the share of held-out training bags that lie as far out.

        A small one marks a bag unlike those that the model learnt from, whose prediction deserves
        no trust. If the model was fitted with `sites`, a new site alone does not make it small.
        """
        bags = self._complete(bags)
        if self._familiarity is None:
            raise ValueError("This model is of a release without familiarity. Fit it again.")
        with threads(self.n_jobs):
            return self._familiarity.p_values(map_bags(self._familiarity.distances, bags))

    def _answers(self, bags: BagsLike) -> tuple[Floats, Floats | None]:
        if (usual := self._familiarity) is None:
            return super()._answers(bags)
        bags = self._complete(bags)
        with threads(self.n_jobs):
            both = map_bags(partial(self._model.scores_and_distances, usual), bags)
        if usual.are_foreign(checked(both, bags)[:, -1], bags.sizes):
            warn(
                "Most of these bags lie far from the training data, so their predictions deserve "
                "no trust. Do they come from another encoder, or are their features scaled or "
                "ordered differently?",
                ForeignBagsWarning,
            )
        return self._readout.decisions(both[:, :-1]), usual.p_values(both[:, -1])

    @property
    def blend_(self) -> list[dict[str, Any]]:
        return sorted((r for r in self.leaderboard_ if r["weight"]), key=lambda r: -r["weight"])

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        text = str(super().__repr__(N_CHAR_MAX))
        if not hasattr(self, "leaderboard_"):
            return text
        shares: Counter[str] = Counter()
        for row in self.blend_:
            shares[row["family"]] += round(100 * row["weight"])
        mix = ", ".join(f"{share}% {family}" for family, share in shares.most_common())
        count = f"{len(self.blend_)} of {len(tried(self.leaderboard_))} models"
        k = "" if self.best_k_ is None else f"; best k: {self.best_k_}"
        return f"<{text}: a blend of {count} ({mix}){k}>"

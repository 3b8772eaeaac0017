"""`AutoMIL` and `fit`."""

import time
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer_names

from .._bags import Bags, BagsLike, as_bags
from .._models.classifier import BagClassifier
from .._passes.features import Statistics
from .._runtime.messages import listing
from .._runtime.parameters import FUNCTION, NONE, POSITIVE, Rule, generator, legacy_state, one_of
from .._runtime.progress import progress_bar
from .._runtime.records import Stored
from .._runtime.types import Floats, Seed
from .._targets.classes import Classes
from .._targets.folds import CV, Fold, make_folds
from .._targets.scorers import make_score
from . import selection
from .blend import Blend
from .families import FAMILIES
from .family import explore
from .search import Search

MAX_BAGS = 3000  # in the search, whose kernels take bags × bags values


class AutoMIL(BagClassifier):
    """Tries many models by inner cross-validation, and blends the best. `fastmil.fit` fits one.

    Parameters
    ----------
    method : {"auto", "soft_bag", "ismil", "pooled", "chamfer"}, default="auto"
        Keep to one family of models.
    scoring : str or scorer, optional
        What the blend should maximise, as scikit-learn names it. By default it minimises log loss.
        The threshold stays at even odds: move it with `class_weight`. For "f1" and the like, the
        positive class is `pos_label`, or 1, or else the one found to hold the witnesses.
    cv : int, splitter or list of (train, test) positions, default=5
    time_budget : float, optional
        Seconds after which to blend what has been tried; one linear model is always finished. This
        is the only option that makes the result depend on the machine's speed.
    pos_label : label, optional
        Of two classes, the one whose bags hold the witnesses. By default both are tried.
    class_weight : dict or "balanced", optional
        With "balanced", predictions and probabilities take all classes to be equally common.
    n_jobs : int, optional
        Threads; by default all cores. The model does not depend on it.
    random_state : int, generator or None, default=0
    verbose : bool, optional
        Whether to show progress; by default only for long fits on a terminal.

    Attributes
    ----------
    classes_ : array
    pos_label_ : label
        The class that instance scores are evidence for; None with more than two.
    leaderboard_ : list of dict
        Every model tried, best first: its `family`, `params`, `inner_log_loss`, `inner_score` (by
        `scoring`, or accuracy) and `weight` in the blend. The inner figures chose the blend, so
        they flatter it: `fastmil.evaluate` measures accuracy.
    blend_ : list of dict
        Those of some weight, heaviest first.
    best_k_ : int, float or "all"
        The best soft-bag model's k: how much of a bag must show the concept to give it its label.
        None if `method` names another family.

    Examples
    --------
    >>> from fastmil.datasets import make_soft_bags
    >>> bags, y = make_soft_bags(60, 60, positive_share=0.6, negative_share=0.2, random_state=0)
    >>> model = AutoMIL().fit(bags[:80], y[:80])
    >>> model.score(bags[80:], y[80:]) > 0.95, model.best_k_ != 1
    (True, True)
    """

    _stored = Stored("auto_mil", 2, model="_model", readout="_readout")
    leaderboard_: list[dict[str, Any]]
    _model: Blend
    _rules: ClassVar = {
        "method": one_of("auto", *(family.name for family in FAMILIES)),
        "scoring": NONE
        | Rule(lambda v: isinstance(v, str) and v in get_scorer_names(), "a scorer's name")
        | FUNCTION,
        "cv": CV,
        "time_budget": NONE | POSITIVE,
    }

    def __init__(
        self,
        method: str = "auto",
        *,
        scoring: Any = None,
        cv: Any = 5,
        time_budget: float | None = None,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool | None = None,
    ) -> None:
        self.method = method
        self.scoring = scoring
        self.cv = cv
        self.time_budget = time_budget
        self.pos_label = pos_label
        self.class_weight = class_weight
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
        y : array of shape (n_bags,) or (n_bags, n_labels)
            One label a bag, of any type, or a 0/1 matrix with a column a label.
        sample_weight : array of shape (n_bags,), optional
        groups : array of shape (n_bags,), optional
            A group never sits on both sides of an inner fold. By default the bags' own.
        """
        return super().fit(Bags(as_bags(bags), groups=groups), y, sample_weight)

    def predict_proba(self, bags: BagsLike) -> Floats:
        """Calibrated probabilities, with a column for each of `classes_`.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        decisions = self.decision_function(bags)
        return self._readout.probabilities(decisions)

    def _train(self, bags: Bags, target: Classes) -> Blend:
        begin, budget = time.perf_counter(), self.time_budget or np.inf
        rng = generator(self.random_state)
        seed = int(rng.integers(2**31))
        folds = make_folds(self.cv, target, bags.groups, legacy_state(seed))
        sampled = len(bags) > MAX_BAGS
        some, own, folds = _sample(bags, target, folds, rng) if sampled else (bags, target, folds)
        sides = (1, -1) if target.two_sided and self.pos_label is None else (target.witness or 1,)
        with progress_bar("AutoMIL", " steps", self.verbose, total=0) as progress:
            deadline = begin + budget * (0.5 if sampled else 0.9)
            search = Search(
                Statistics.of(some), own, folds, self.method, sides, seed, deadline, progress
            )
            scorer = partial(make_score, self.scoring, some[search.tested], search.judge)
            scorer(1)(search.judge.values)  # an unfit one fails now, not after the search
            explore(search, FAMILIES)
            explainers, side = selection.choose_explainers(search, target.witness)
            score = scorer(target.witness or side)
            members = selection.choose_members(search, self.method, self.scoring and score)
            if sampled:
                for candidate in sorted(members, key=members.__getitem__, reverse=True):
                    selection.retrain(candidate, search, bags, target, begin + budget)
        blend, log_odds = selection.assemble(search, members, explainers, side)
        self._warn_of_missing_classes(log_odds, search.judge)

        ranked = sorted(search.candidates, key=lambda candidate: candidate.loss)
        ranked = [c for c in ranked if self.method in ("auto", c.family)]
        self.best_k_ = next((c.params["k"] for c in ranked if c.family == "soft_bag"), None)
        self.leaderboard_ = [
            {
                "family": c.family,
                "params": c.params | _side(c.side, target),
                "inner_log_loss": c.loss,
                "inner_score": score(c.log_odds),
                "weight": members.get(c, 0.0),
            }
            for c in ranked
        ]
        if self.scoring is not None:
            self.leaderboard_.sort(key=lambda row: -row["inner_score"])
        return blend

    @property
    def blend_(self) -> list[dict[str, Any]]:
        return sorted((r for r in self.leaderboard_ if r["weight"]), key=lambda r: -r["weight"])

    def _warn_of_missing_classes(self, log_odds: Floats, target: Classes) -> None:
        missing = target.never_predicted(log_odds)
        if missing and self.class_weight is None:
            warnings.warn(
                f"No bag was predicted as {listing(missing)} in the inner folds. If a rare class "
                'matters as much as a common one, use class_weight="balanced".',
                stacklevel=5,
            )

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        text = str(super().__repr__(N_CHAR_MAX))
        if not hasattr(self, "leaderboard_"):
            return text
        shares: Counter[str] = Counter()
        for row in self.blend_:
            shares[row["family"]] += round(100 * row["weight"])
        mix = ", ".join(f"{share}% {family}" for family, share in shares.most_common())
        count = f"{len(self.blend_)} of {len(self.leaderboard_)} models"
        k = "" if self.best_k_ is None else f"; best k: {self.best_k_}"
        return f"<{text}: a blend of {count} ({mix}){k}>"


def describe(row: dict[str, Any]) -> str:
    """A row of the leaderboard in a few words."""
    params = dict(row["params"])
    words = ["+".join(params.pop("statistics"))] if "statistics" in params else []
    words += [params.pop(name) for name in ("kernel", "metric") if name in params]
    words += ["unscaled"] * (not params.pop("standardize", True))
    words += ["weighted"] * (params.pop("weighting", "uniform") != "uniform")
    for name, value in params.items():
        if value is not None and name != "max_iter":
            words.append(f"{name}={value:.2g}" if isinstance(value, float) else f"{name}={value}")
    return f"{row['family']}: {', '.join(words)}"


def _side(side: int, target: Classes) -> dict[str, Any]:
    if not side or not target.two_sided:
        return {}
    return {"pos_label": target.labels.tolist()[side < 0]}


def _sample(
    bags: Bags, target: Classes, folds: list[Fold], rng: np.random.Generator
) -> tuple[Bags, Classes, list[Fold]]:
    """As equal a number of each class as can be, weighted so that the classes keep their shares."""
    chosen, strata = target.sample(np.arange(len(bags)), MAX_BAGS, rng), target.strata
    kept = np.bincount(strata[chosen], minlength=strata.max() + 1)
    factors = np.bincount(strata) / np.maximum(kept, 1) * len(chosen) / len(bags)
    own = target[chosen]
    folds = [
        (np.flatnonzero(np.isin(chosen, train)), np.flatnonzero(np.isin(chosen, test)))
        for train, test in folds
    ]
    return bags[chosen], replace(own, weights=own.weights * factors[strata[chosen], None]), folds

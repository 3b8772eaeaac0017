"""`AutoMIL`: the search for classes."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer_names

from .._bags import Bags, BagsLike
from .._models.classifier import BagClassifier
from .._runtime.messages import listing, warn
from .._runtime.parameters import FLAG, FUNCTION, NONE, Rule
from .._runtime.records import Fields, Stored
from .._runtime.types import Array, Floats, Seed
from .._targets.binary import Binary
from .._targets.classes import Classes
from .._targets.scorers import make_score
from .._targets.threshold import THRESHOLD, choose_threshold, rates_at
from .blend import Blend
from .leaderboard import rows_of
from .searcher import Searcher
from .selection import choose, choose_side

SCORER_NAME = Rule(lambda v: isinstance(v, str) and v in get_scorer_names(), "a scorer's name")


class AutoMIL(Searcher, BagClassifier):
    """Tries many models by inner cross-validation, and blends the best. `fastmil.fit` fits one.

    Parameters
    ----------
    method : {"auto", "soft_bag", "ismil", "pooled", "chamfer", "covariates"}, default="auto"
        Keep to one family of models.
    effort : {"quick", "standard", "thorough"}, default="standard"
        "quick" tries a few summaries and the linear soft-bag SVM. "standard" adds the models that
        win a race against those, and "thorough" tries everything without racing.
    monotone : bool, default=False
        Keep to models in which adding an instance never lowers the evidence for `pos_label_`, or
        with more classes any column of `decision_function`. Such a model cannot learn that some
        instance speaks *against* a class, as a scanner's artefact may seem to.
    threshold : float or dict, optional
        Of two classes, `predict` gives `pos_label_` above this probability; by default 0.5. For
        `{"sensitivity": 0.95}` or `{"specificity": 0.9}`, it is chosen on the inner held-out
        scores.
    keep_instances : bool, default=False
        Whether the model may hold training instances, a row for each bag, and single patients'
        times and categories. That can gain a little accuracy. The methods "ismil" and "chamfer"
        are made of instances in any case.
    missing : {"error", "skip"}, default="error"
        With "skip", NaN in an instance means "not measured". Bags that were made or read with it
        need not repeat it.
    scoring : str or scorer, optional
        What the blend should maximise, as scikit-learn names it. By default it minimises log loss.
        It does not move the `threshold`. "f1" and the like are about `pos_label_`.
    cv : int, splitter or list of (train, test) positions, default=5
        The inner folds. With a number, the ridge models leave out one bag or group at a time.
    time_budget : float, optional
        Seconds after which to blend what has been tried; one linear model is always finished. This
        is the only option that makes the result depend on the machine's speed.
    pos_label : label, optional
        Of two classes, the positive one. By default it is 1 or True; else the one that is not
        named for an absence, as "normal" is; else the one whose bags hold the witnesses.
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
        The class that `threshold` and instance scores are about; None with more than two.
    threshold_ : float or None
        The probability that `threshold` came to.
    threshold_rates_ : dict or None
        The "sensitivity" and the "specificity" to expect at it, from the inner held-out scores.
    leaderboard_ : list of dict
        Every model tried, best first: its `family`, `params`, `inner_log_loss`, `inner_score` (by
        `scoring`, or accuracy) and `weight` in the blend. The inner figures chose the blend, so
        they flatter it: `fastmil.evaluate` measures accuracy. Last come the models that were left
        out: their `untried` gives the reason, where that of the others is None.
    blend_ : list of dict
        Those of some weight, heaviest first.
    best_k_ : int, float or "all"
        The k of the best soft-bag model for `pos_label_`: roughly, how much of a bag its
        label rests on. None if `method` names another family.

    Examples
    --------
    >>> from fastmil.datasets import make_soft_bags
    >>> bags, y = make_soft_bags(60, 60, positive_share=0.6, negative_share=0.2, random_state=0)
    >>> model = AutoMIL().fit(bags[:80], y[:80])
    >>> model.score(bags[80:], y[80:]) > 0.95, model.best_k_ != 1
    (True, True)
    """

    _stored = Stored(
        "auto_mil",
        3,
        model="_model",
        readout="_readout",
        inputs="_inputs",
        profile="_profile",
        coding="_coding",
        reading="_reading",
        training="_training",
    )
    threshold_: float | None = None
    threshold_rates_: dict[str, float] | None = None
    _model: Blend
    _rules: ClassVar = {
        **Searcher._rules,
        "monotone": FLAG,
        "threshold": NONE | THRESHOLD,
        "scoring": NONE | SCORER_NAME | FUNCTION,
    }

    def __init__(
        self,
        method: str = "auto",
        *,
        effort: str = "standard",
        monotone: bool = False,
        threshold: Any = None,
        missing: str = "error",
        keep_instances: bool = False,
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
        self.effort = effort
        self.monotone = monotone
        self.threshold = threshold
        self.missing = missing
        self.keep_instances = keep_instances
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
        return self._fit(bags, y, sample_weight, groups=groups)

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        """Up to version 2, a threshold was about `classes_[1]` unless `pos_label` was given."""
        fields = super()._upgrade(fields, version)
        unnamed = version == 2 and fields.get("threshold_") and fields["pos_label"] is None
        if unnamed and fields["pos_label_"] != fields["classes_"][1]:
            fields["threshold_"] = 1 - fields["threshold_"]
        return fields

    def predict_proba(self, bags: BagsLike) -> Floats:
        """Calibrated probabilities, with a column for each of `classes_`.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array
        """
        decisions = self.decision_function(bags)
        return self._readout.probabilities(decisions)

    def _labels(self, decisions: Floats) -> Array:
        if self.threshold_ is None:
            return self._readout.predict(decisions)
        positive = self.classes_.tolist().index(self.pos_label_)
        found = self._readout.probabilities(decisions)[:, positive] > self.threshold_
        return np.asarray(self.classes_[np.where(found, positive, 1 - positive)])

    def _train(self, bags: Bags, target: Classes) -> Blend:
        if self.monotone and self.method not in ("auto", "soft_bag"):
            raise ValueError(
                f"The models of method={self.method!r} are not monotone. "
                "With monotone=True, use method='auto' or 'soft_bag'."
            )
        if self.threshold is not None and not isinstance(target, Binary):
            raise ValueError("threshold is for two classes.")
        one_sided = not target.two_sided or (self.monotone and target.named)
        sides = (target.named or 1,) if one_sided else (1, -1)
        search = self._prepare(bags, target, sides, monotone=bool(self.monotone))
        held_out_target = cast(Classes, search.held_out_target)
        scorer = partial(make_score, self.scoring, bags[search.folds.tested], held_out_target)
        scorer(1)(held_out_target.values)  # an unfit one fails now, not after the search
        self._explore(search)

        side = choose_side(search)
        score = scorer(target.named or side)
        choice = choose(search, side, self.scoring and score)
        self.threshold_ = self.threshold_rates_ = None
        if isinstance(held_out_target, Binary) and self.threshold is not None:
            rated = replace(held_out_target, named=target.named or side)
            self.threshold_ = choose_threshold(self.threshold, rated, choice.outputs)
            self.threshold_rates_ = rates_at(self.threshold_, rated, choice.outputs)
        else:
            self._warn_of_missing_classes(choice.unshrunk, held_out_target)
        self.best_k_ = choice.best_k
        side_params = {}
        if target.two_sided:
            first, other = target.labels.tolist()
            side_params = {1: {"pos_label": first}, -1: {"pos_label": other}}
        self.leaderboard_ = rows_of(search, choice.members, score, side_params)
        if self.scoring is not None:
            self.leaderboard_.sort(key=lambda row: -row["inner_score"])
        return choice.model

    def _warn_of_missing_classes(self, log_odds: Floats, target: Classes) -> None:
        missing = target.never_predicted(log_odds)
        if missing and self.class_weight is None:
            which = listing(missing) if target.y.ndim == 1 else "having some of the labels"
            warn(
                f"No bag was predicted as {which} in the inner folds. If a rare class "
                'matters as much as a common one, use class_weight="balanced".'
            )

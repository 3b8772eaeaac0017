"""`AutoMIL`: the search for classes."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from sklearn.metrics import get_scorer_names

from .._bags.bags import Bags, BagsLike
from .._models.classifier import BagClassifier
from .._targets.classes import Classes
from .._util.messages import listing, warn
from .._util.parameters import FLAG, FUNCTION, NONE, Rule, parameter
from .._util.types import Array, Floats
from .aims import THRESHOLD, choose_threshold, make_score, rates_at
from .leaderboard import leaderboard_of
from .searcher import Searcher
from .selection import choose, choose_side

SCORER_NAME = Rule(lambda v: isinstance(v, str) and v in get_scorer_names(), "a scorer's name")


@dataclass(eq=False, repr=False, kw_only=True)
class AutoMIL(Searcher, BagClassifier, tag="auto_mil", version=4):
    """Tries many models by inner cross-validation, and blends the best. `fastmil.fit` fits one.

    Parameters
    ----------
    method : {"auto", "soft_bag", "ismil", "pooled", "covariates"}, default="auto"
        Keep to one family of models.
    effort : {"quick", "standard", "thorough"}, default="standard"
        "quick" tries a few summaries and the linear soft-bag SVM. "standard" adds more of both
        where the results so far promise a gain, and "thorough" adds them in any case.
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
        times and categories. That can gain a little accuracy. The method "ismil" is
        made of instances in any case.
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
    best_k_ : int or "all"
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

    monotone: bool = parameter(False, FLAG)
    threshold: Any = parameter(None, NONE | THRESHOLD)
    scoring: Any = parameter(None, NONE | SCORER_NAME | FUNCTION)

    def _train(self, bags: Bags, target: Classes) -> None:
        if self.monotone and self.method not in ("auto", "soft_bag"):
            raise ValueError(
                f"The models of method={self.method!r} are not monotone. "
                "With monotone=True, use method='auto' or 'soft_bag'."
            )
        if self.threshold is not None and not target.two_sided:
            raise ValueError("threshold is for two classes.")
        # A scorer that does not suit the labels fails here, before the search.
        make_score(self.scoring, bags, target)(target.values)
        one_sided = not target.two_sided or (self.monotone and target.named)
        sides = (target.named or 1,) if one_sided else (1, -1)
        search = self._search(bags, target, sides, bool(self.monotone))

        side = choose_side(search)
        held_out = replace(cast(Classes, search.held_out), named=target.named or side)
        score = make_score(self.scoring, bags[search.folds.tested], held_out)
        choice = choose(search, side, self.scoring and score)
        self._keep(choice.model, target, side)
        self.best_k_ = choice.best_k

        self.threshold_: float | None = None
        self.threshold_rates_: dict[str, float] | None = None
        if self.threshold is not None:
            self.threshold_ = choose_threshold(self.threshold, held_out, choice.outputs)
            self.threshold_rates_ = rates_at(self.threshold_, held_out, choice.outputs)
        elif self.class_weight is None and (missing := held_out.never_predicted(choice.unshrunk)):
            which = "having some of the labels" if target.multilabel else listing(missing)
            warn(
                f"No bag was predicted as {which} in the inner folds. If a rare class "
                'matters as much as a common one, use class_weight="balanced".'
            )
        labels = target.labels.tolist()
        names = (
            {1: {"pos_label": labels[0]}, -1: {"pos_label": labels[1]}} if target.two_sided else {}
        )
        self.leaderboard_ = leaderboard_of(search, choice.members, score, names)
        if self.scoring is not None:
            self.leaderboard_.sort(key=lambda row: -row["inner_score"])

    def predict_proba(self, bags: BagsLike) -> Floats:
        """Return calibrated probabilities, with a column for each of `classes_`."""
        decisions = self.decision_function(bags)
        return np.asarray(self._readout.probabilities(decisions))

    def _labels(self, decisions: Floats) -> Array:
        if self.threshold_ is None:
            return super()._labels(decisions)
        positive = self.classes_.tolist().index(self.pos_label_)
        is_above = self._readout.probabilities(decisions)[:, positive] > self.threshold_
        return np.asarray(self.classes_[np.where(is_above, positive, 1 - positive)])

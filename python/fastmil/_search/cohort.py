"""`Cohort`: labelled bags, to parts of which one model is fitted again and again."""

from hashlib import md5
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from .._bags.bags import Bags, BagsLike, as_bags
from .._bags.derived import counted, loaded_if_small
from .._models.classifier import BagClassifier
from .._models.estimator import BagEstimator, BagPredictor
from .._models.suspects import refuse_leaks
from .._models.transformers import BagPooler
from .._models.wrappers import first_step, last_step, through_steps
from .._passes.copies import find_copies, find_training_bags
from .._passes.plan import summarize
from .._passes.summaries import Pooled
from .._passes.views import hashes_of
from .._targets.grouping import grouped, with_groups_in_one_spelling
from .._targets.reading import matched_labels, read_target, task_of
from .._util.memory import allowance
from .._util.messages import collected_warnings, listing, warn
from .._util.threads import threads, workers
from .._util.types import Indices, Matrix
from .classifier import AutoMIL
from .cohort_labels import CohortLabels
from .searcher import Searcher
from .survey import Survey, passes_are_expensive

# About what a search takes: copies of the data or of its shortlist, and bytes for a pair of bags.
DATA_COPIES, LIST_COPIES, PAIR_BYTES, MAX_PAIRED = 10, 5, 32, 4096


class Cohort:
    """Labelled bags, checked as `fit` checks them. Fits to their folds share what needs no label.

    Parameters
    ----------
    model : estimator or Pipeline
    bags, y, groups
        As for `fastmil.fit`.
    frozen : bool, default=False
        Whether the model is fitted, and to be tested as it is. Its training bags are then refused.

    Attributes
    ----------
    bags : Bags
    labels : CohortLabels
    means : array or sparse matrix of shape (n_bags, n_features), or None for text
    """

    def __init__(
        self,
        model: Any,
        bags: BagsLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        frozen: bool = False,
    ) -> None:
        first, last = first_step(model), last_step(model)
        allows_gaps = isinstance(first, BagEstimator) and get_tags(first).input_tags.allow_nan
        bags = Bags(as_bags(bags, "skip" if allows_gaps else "error"), groups=groups)
        bags = bags if frozen else loaded_if_small(bags)
        self.model, self.bags = model, with_groups_in_one_spelling(bags)
        y = matched_labels(y, bags.ids, getattr(last, "label_names_", None) if frozen else None)
        for_classes = {name: getattr(last, name, None) for name in ("class_weight", "pos_label")}
        target = read_target(_task_for(model, y), y, bags.sizes, bags.ids, **for_classes)
        if isinstance(first, BagPredictor | BagPooler):
            refuse_leaks(bags, target.y)
        self._survey = None if frozen else _shared_survey(model, bags)
        self.means, originals = _means_and_copies(bags, self._survey)
        held_out = self.bags._replace(sites=None) if frozen else self.bags
        self.labels = CohortLabels(grouped(target, held_out, originals, measuring=True), self.bags)
        if frozen or isinstance(model, FrozenEstimator):
            self._refuse_training_bags()
        if frozen:
            self.labels.settle_positive_class(last)

    def find_positive_class(self) -> None:
        """Where no name tells the positive class, take the one that a fit to all bags finds."""
        if self.labels.lacks_positive_class and isinstance(last_step(self.model), BagClassifier):
            everyone = np.arange(len(self.bags))
            with collected_warnings():  # the folds will give them
                fitted = self.copy_for(everyone).fit(self.training_bags(everyone), self.labels.y)
            self.labels.settle_positive_class(last_step(fitted))

    def copy_for(self, train: Indices) -> Any:
        """Return a fresh copy of the model, to be fitted to these `training_bags`."""
        model = clone(self.model)
        inner = last_step(model)
        if isinstance(inner, BagEstimator) and getattr(inner, "verbose", False) is None:
            inner.set_params(verbose=False)  # one bar is enough
        if isinstance(inner, AutoMIL) and not self.labels.lacks_positive_class:
            inner.set_params(pos_label=self.labels.pos_label)  # for all folds' thresholds
        if self._survey:
            model._shared_passes = self._survey.some(train)
        return model

    def training_bags(self, train: Indices) -> Bags:
        """Return some bags, whose own folds will keep copies and sites together."""
        target = self.labels._target
        groups = target.units if target.repeats > 1 else self.bags.groups
        return self.bags._replace(groups=groups, sites=target.sites)[train]

    def can_fit_side_by_side(self) -> bool:
        """Tell whether the model is a search, and the memory limit allows one on each thread.

        Most of a search's passes, over small bags or shortlists, are too short for several threads.
        """
        bags = self.bags
        if not isinstance(self.model, Searcher) or self.model.time_budget or bags._store.remote:
            return False
        rows = DATA_COPIES * int(bags.sizes.sum())
        if self._survey:
            rows = LIST_COPIES * self._survey.quota * len(bags)
        need = rows * bags._store.bag_width * bags.dtype.itemsize
        need += PAIR_BYTES * min(len(bags), MAX_PAIRED) ** 2
        return need * workers().threads <= allowance(bags._in_memory)

    def _refuse_training_bags(self) -> None:
        inner = last_step(self.model)
        if not isinstance(inner, BagPredictor):
            return
        if inner._training is None:
            warn("This model does not know its training bags. Make sure that none is among these.")
            return
        with collected_warnings(), threads(inner.n_jobs):  # predicting will give them
            hashes = hashes_of(counted(inner._matching(through_steps(self.model, self.bags)[1])))
        if len(seen := find_training_bags(hashes, inner._training)):
            names = (seen if self.bags.ids is None else self.bags.ids[seen]).tolist()
            raise ValueError(
                f"The model was trained on {len(seen):,} of these {len(self.bags):,} bags, so it "
                f"would look too good: {listing(names, 5)}. Test it on other bags, or "
                "cross-validate."
            )


def _task_for(model: Any, y: Any) -> str:
    if getattr(last_step(model), "_task", None) == "survival":
        return "survival"
    if task_of(y) == "survival" and not is_classifier(model):
        return "survival"
    return "regression" if is_regressor(model) else "classification"


def _shared_survey(model: Any, bags: Bags) -> Survey | None:
    """Make the first read for all folds. Sparse bags and gaps get a view that each fold fits."""
    plain = not bags.is_sparse and bags.missing != "skip" and bags.dtype != object
    if not (isinstance(model, Searcher) and plain and passes_are_expensive(bags)):
        return None
    with threads(model.n_jobs):
        return Survey.of(counted(bags), np.random.default_rng(0))


def _means_and_copies(bags: Bags, survey: Survey | None) -> tuple[Matrix | None, Indices]:
    """Return each bag's mean, and the first bag that equals each, from one pass."""
    if bags.dtype == object:
        texts = (repr(sorted(bag[:, 0])).encode() for bag in bags)
        digests = b"".join(md5(text, usedforsecurity=False).digest() for text in texts)
        return None, find_copies(bags, np.frombuffer(digests, np.uint64).reshape(-1, 2) * 1.0)
    if survey:
        rows = survey.pooled[:, : 4 * bags.n_features]
    else:
        with threads(None):
            rows = summarize(counted(bags), Pooled(gaps=bags.missing == "skip"))
    means = rows[:, : bags.n_features].copy()
    np.nan_to_num(rows.data if sparse.issparse(rows) else rows, copy=False)
    return means, find_copies(bags, rows)

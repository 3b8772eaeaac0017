"""`CohortLabels`: the labels of a cohort, their folds, and linear models of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._models.ridge import Ridge
from .._passes.coding import Coding
from .._targets.classes import Classes
from .._targets.folds import CV, Folds, is_fold_for_each, make_folds, rebalanced
from .._targets.grouping import with_largest_site_split
from .._targets.quantities import Numbers
from .._targets.target import Target
from .._util.messages import collected_warnings
from .._util.parameters import check_parameters, legacy_state, one_of
from .._util.types import Array, Floats, Fold, Seed
from .._util.values import by_id

PENALTIES = np.logspace(-3, 2.5, 12)  # times the rows' total variance
ROUGH_FOLDS = 5


class CohortLabels:
    """What is known of a cohort's bags, but for their instances.

    Attributes
    ----------
    task : {"classification", "regression", "survival"}
    y : array
    names : list of str, or None
        Of y's columns.
    groups, originals, sites : arrays of integers
        Bags share a number if folds keep them together, if they are copies, or if they are of one
        site. `sites` is None unless folds keep those whole.
    covariates : array of shape (n_bags, n_columns), or None
        Standardised, with a 0/1 column for each category and for each number's gaps.
    """

    def __init__(self, target: Target, bags: Bags) -> None:
        self._target, self._ids, self._group_names = target, bags.ids, bags.groups
        self.task, self.y, self.names = target.task, target.y, target.names
        self.groups, self.originals, self.sites = target.units, target.originals, target.sites
        self.covariates: Floats | None = None
        if bags.covariates is not None:
            with collected_warnings():  # a fit will give them
                self.covariates = Coding.fit(bags)(bags.covariates, farthest=np.inf)

    @property
    def pos_label(self) -> Any:
        """The positive one of two classes, or None."""
        target = self._target
        two_classes = isinstance(target, Classes) and target.two_sided
        return target.labels.tolist()[target.positive] if two_classes else None  # type: ignore[attr-defined]

    @property
    def lacks_positive_class(self) -> bool:
        return self.pos_label is not None and not self._target.named

    def settle_positive_class(self, fitted: Any) -> None:
        """Take the model's positive class, unless a name tells which it is."""
        if self.lacks_positive_class:
            label = getattr(fitted, "pos_label_", None)
            label = self.pos_label if label is None else label
            self._target = replace(self._target, named=1 if label == self.y[0] else -1)

    def folds(self, cv: Any, n_repeats: int, random_state: Seed) -> tuple[list[Fold], Any]:
        """Return the folds that `fastmil.evaluate` takes `cv` for, and their names or None."""
        check_parameters("evaluate", {"cv": CV | one_of("prefit")}, {"cv": cv})
        cv, state = by_id(cv, self._ids, "cv"), legacy_state(random_state)
        folds = []
        for _ in range(n_repeats):
            folds += make_folds(cv, self._target, self._group_names, state, mend=True)
        folds = rebalanced(folds, self._target, state)
        if not is_fold_for_each(cv):
            return folds, None
        return folds, [np.array(list(cv), object)[test[0]] for _, test in folds]

    def folds_by_patient(self, bags: Array) -> list[Fold]:
        """Return five folds of some bags, which ignore the sites."""
        target = replace(self._target[bags], sites=None)
        folds = make_folds(ROUGH_FOLDS, target, None, legacy_state(0), rough=True)
        return [(bags[train], bags[test]) for train, test in folds]

    def ridge(self, tables: Sequence[Floats], fold: Fold, *, new_sites: bool = True) -> Floats:
        """Predict a fold's test bags by the table and the penalty that do best in inner folds.

        Each table has a row a bag. The result has probabilities of the sorted classes or of the
        labels, or else numbers or log risks.
        """
        train, test = fold
        target = replace(self._target[train], places=np.arange(len(train)))
        target = with_largest_site_split(target) if new_sites else replace(target, sites=None)
        try:
            inner = make_folds(ROUGH_FOLDS, target, None, legacy_state(0), rough=True)
        except ValueError:  # too few bags to tune on
            return self._for_users(target.uninformed[[0] * len(test)])
        folds, is_wide = Folds(inner, len(train)), 2 * tables[0].shape[1] > len(train)
        ridge = Ridge(
            target, folds, target.blocks, np.random.default_rng(0), None if is_wide else 1
        )
        held_out, tested = [], []
        for rows in tables:
            centred = np.asarray(rows - rows[train].mean(axis=0), np.float32)
            path = ridge.on_features(centred[train])
            for penalty in PENALTIES:
                with suppress(np.linalg.LinAlgError):  # too small for float32
                    fit = path(penalty)
                    held_out.append(fit.held_out)
                    tested.append(centred[test] @ fit.coef.T + fit.bias)
        inner_target, scores = target[folds.tested], np.array(held_out)
        slopes, offsets = inner_target.calibrate(scores)
        best = np.argmin(inner_target.loss(slopes * scores + offsets))
        return self._for_users(slopes[best] * tested[best] + offsets[best])

    def _for_users(self, outputs: Floats) -> Floats:
        target = self._target
        if isinstance(target, Classes):
            readout = target.readout()
            return readout.probabilities(readout.decisions(outputs))
        return outputs * target.spread + target.center if isinstance(target, Numbers) else outputs

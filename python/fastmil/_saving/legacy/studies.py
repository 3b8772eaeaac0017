"""Brings the studies in earlier releases' pickled results to today's form.

Their metrics keep their values. Intervals and the adjusted hazard ratio follow today's rules.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..._bags.derived import counted
from ..._study.held_out import HeldOut
from ..._study.levels import can_rank_within, p_values_of_folds
from ..._study.study import outline_of, with_coords
from ..._util.values import number_by_appearance

SIGNIFICANCE, SPREAD_SIGNIFICANCE = 0.01, 1e-6


def upgrade_study(study: Any) -> Any:
    if "sizes" not in vars(study):
        _outline(study)
    trained_on = np.concatenate([train for train, _ in study.folds])

    def upgraded(rows: HeldOut) -> HeldOut:
        shared = bool(np.isin(rows.target.places, trained_on).any())
        return replace(
            rows, folds_apart=_were_apart(rows), pools_small_folds=False, cross_validated=shared
        )

    vars(study)["held_out"] = upgraded(study.held_out)
    if "baselines" in vars(study):
        vars(study)["baselines"] = {name: upgraded(own) for name, own in study.baselines.items()}
    return study


def _were_apart(rows: HeldOut) -> bool:
    """Tell whether bags were ranked within folds: if those differed in labels or in scores."""
    folds = rows.fold_rows
    if len(folds) == 1 or not can_rank_within(rows.target, folds):
        return False
    ranks = rankdata(rows.predicted.scores, axis=0)
    levels = p_values_of_folds(np.hstack([rows.target.values, ranks]), folds)
    spreads = p_values_of_folds(np.abs(ranks - (len(ranks) + 1) / 2), folds)
    return bool(levels.min() < SIGNIFICANCE / len(levels) or spreads.min() < SPREAD_SIGNIFICANCE)


def _outline(study: Any) -> None:
    """Put an outline in the place of the bags that a pickled study held."""
    bags = study.bags
    groups = None if bags.groups is None else number_by_appearance(bags.groups, "groups")[1]
    vars(study).update(
        bags=outline_of(bags),
        sizes=bags.sizes,
        n_features=bags.n_features,
        means=None if bags.dtype == object else counted(bags),
        target=replace(study.target, groups=groups),
        examples=[with_coords(example, bags) for example in study.examples],
    )

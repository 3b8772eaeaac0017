"""Brings the studies in earlier releases' pickled results to today's form.

Their metrics keep their values. Intervals and the adjusted hazard ratio follow today's rules.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor

from ..._passes.coding import Coding
from ..._search.cohort import Cohort
from ..._targets.survival_times import survival_array
from ..._util.messages import collected_warnings, ignoring
from ..._util.records import Fields
from ..._util.types import Array
from ...study.baselines import fit_baselines
from ...study.features import Importance, feature_table
from ...study.predictions import Predictions
from ...study.ranking import mixed_folds
from ...study.result import Example, Setting
from ...study.wording import column_titles, describe_labels
from .stand_ins import Multilabel

SIGNIFICANCE, SPREAD_SIGNIFICANCE = 0.01, 1e-6


def upgrade_evaluation(stored: Fields, version: int) -> Fields:
    if not (study := stored.get("study")):
        return {"folds": stored["folds"], "_table": None, "setting": None, "_baselines": {}}
    old, blank = vars(study), _blank(study)
    table = _table(study.held_out, blank, study)
    titles, names = column_titles(table), old.get("feature_names")
    each = [Importance(*one.items) for one in old.get("importances", ())]
    each = [one for one in each if one.sizes.shape[1] == len(titles)]
    setting = Setting.of(
        study.bags,
        labels=describe_labels(*_labels(study.target), study.names),
        splits=study.folds,
        fold_names=study.fold_names,
        call=study.call,
        examples=[_example(study, titles, *example.items) for example in study.examples],
        features=feature_table(each, names, titles) if each else {},
        has_feature_names=names is not None,
        blends=old.get("blends", ()),
        command=study.command,
        outcome=old.get("outcome"),
        subgroups=old.get("subgroups") or {},
        left_out=dict(study.left_out),
    )
    baselines: Any = partial(_fitted_baselines, study, blank)
    if "sizes" in old:  # its bags are only an outline
        setting = replace(setting, sizes=study.sizes, n_features=study.n_features)
        baselines = {name: _table(rows, blank, study) for name, rows in study.baselines.items()}
    return {"folds": stored["folds"], "_table": table, "setting": setting, "_baselines": baselines}


def _labels(target: Any) -> tuple[str, Array]:
    """Return the task and y."""
    if hasattr(target, "event"):
        return "survival", survival_array(target.event, target.time)
    if hasattr(target, "numbers"):
        return "regression", target.numbers
    if isinstance(target, Multilabel):
        return "classification", np.where(np.abs(target.values) == 1, target.values == 1, np.nan)
    two_classes = target.values.shape[1] == 1
    columns = 1 * (target.values[:, 0] < 0) if two_classes else target.values.argmax(axis=1)
    return "classification", target.labels[columns]


def _blank(study: Any) -> Predictions:
    """Return the table of all bags."""
    target, bags, pos_label = study.target, study.bags, None
    if len(getattr(target, "labels", ())) == 2:
        side = getattr(target, "named", None) or target.witness
        pos_label = max(target.labels) if side is None else target.labels[0 if side > 0 else 1]
    groups = np.arange(len(bags))
    groups[study.held_out.target.places] = study.held_out.group
    with collected_warnings():
        covariates = None if bags.covariates is None else Coding.fit(bags)(bags.covariates, np.inf)
    about: dict[str, Any] = {
        "group": groups,
        "site": getattr(target, "sites", None),
        "covariates": covariates,
    }
    if (originals := getattr(target, "copy_of", None)) is not None:
        about["original"] = originals
    table = Predictions.of_labels(*_labels(target), study.names, pos_label, **about)
    return replace(table, horizons=getattr(target, "horizons", ()))


def _table(rows: Any, blank: Predictions, study: Any) -> Predictions:
    predicted, scores, calibrated, threshold, *curves = rows.predicted.items
    places, kind = rows.target.places, "probability" if calibrated else "score"
    if blank.task == "classes":
        scores = scores[:, np.argsort(study.target.labels)]
    table = replace(
        blank[places],
        repeat=rows.repeat,
        fold=rows.fold,
        predicted=predicted,
        scores=scores,
        threshold=np.array(np.broadcast_to(threshold, len(places)), float),
        kind=kind if blank.task in ("classes", "labels") else None,
        curves=curves[0] if curves else None,
        cross_validated=any(np.isin(train, places).any() for train, _ in study.folds),
        pools_ranks=False,
    )
    return replace(table, within_folds=_were_apart(table, rows.target.values))


def _were_apart(table: Predictions, values: Array) -> bool:
    """Tell whether bags were ranked within folds: if those differed in labels or in scores."""
    if len(table.fold_rows) == 1 or 2 * sum(map(len, mixed_folds(table))) <= len(table):
        return False
    ranks = stats.rankdata(table.scores, axis=0)
    with ignoring():  # a column may be constant
        levels, spreads = (
            stats.f_oneway(*(columns[rows] for rows in table.fold_rows)).pvalue
            for columns in (np.hstack([values, ranks]), np.abs(ranks - (len(ranks) + 1) / 2))
        )
    return bool(
        (levels < SIGNIFICANCE / len(levels)).any() or (spreads < SPREAD_SIGNIFICANCE).any()
    )


def _example(
    study: Any,
    titles: list[str],
    bag: int,
    scores: Array,
    shows: str,
    coords: Array | None = None,
    contributions: bool = False,
    column: int | None = None,
) -> Example:
    if coords is None and study.bags.coords is not None:
        coords = study.bags.coords[bag]
    shows = shows if column is None else titles[column]
    return Example(bag, scores, shows, coords, contributions=contributions)


def _fitted_baselines(study: Any, blank: Predictions) -> dict[str, Predictions]:
    """Fit the baselines of a study that was pickled with its bags."""
    task, y = _labels(study.target)
    model = DummyClassifier() if task == "classification" else DummyRegressor()
    model.class_weight = study.class_weight
    with collected_warnings():
        cohort = Cohort(model, study.bags, y)
    return fit_baselines(cohort.labels, blank, study.folds, cohort.means, study.bags._totals)

"""The plain models that MIL must beat: linear ones on a bag's mean, size, covariates or site."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from .._util.messages import collected_warnings
from .._util.threads import threads
from .._util.types import Array, Floats, Fold, Matrix
from .predictions import Answer, Predictions

KNOTS = (0.05, 0.35, 0.65, 0.95)  # the quantiles at which Harrell puts them
FARTHEST = 5.0  # deviations of a covariate, as in a search
MAX_SPARSE_FEATURES, MAX_SITES = 4096, 256


def fit_baselines(
    labels: Any, bags: Predictions, folds: list[Fold], means: Matrix | None, totals: Array
) -> dict[str, Predictions]:
    """Return the held-out predictions of each baseline that applies.

    `labels` are those of a `Cohort`, and `bags` has a row for each bag. `totals` are their sizes.
    """

    def tested(tables: list[Floats], splits: list[Fold], new_sites: bool = True) -> Predictions:
        kind = "probability" if bags.task in ("classes", "labels") else None
        each = [labels.ridge(tables, fold, new_sites=new_sites) for fold in splits]
        if bags.task == "classes":  # of which a frozen model's cohort may lack some
            each = [scores @ np.eye(len(bags.names))[bags.truth.any(axis=0)] for scores in each]
        threshold = 0.5 if kind else 0.0
        return bags.tested(splits, [Answer(bags.decide(s, 0.5), s, kind, threshold) for s in each])

    facts = None if bags.covariates is None else bags.covariates.clip(-FARTHEST, FARTHEST)
    everyone, baselines = np.unique(np.concatenate([test for _, test in folds])), {}
    with threads(None), collected_warnings():
        if len(folds[0][0]) == 0:  # a frozen model is set against this cohort's own covariates
            with suppress(ValueError):  # too few bags for folds
                if facts is not None:
                    splits = labels.folds_by_patient(everyone)
                    baselines["covariates"] = tested([facts, with_splines(facts)], splits, False)
            return baselines
        if means is not None:
            baselines["mean"] = tested(_with_covariates(_standardized(means), facts), folds)
        if facts is not None:
            baselines["covariates"] = tested([facts, with_splines(facts)], folds)
        if np.ptp(np.log(totals)) > 1e-3:
            baselines["size"] = tested([np.log(totals)[:, None]], folds)
        if bags.site is not None:
            largest = np.argsort(-np.bincount(bags.site))[:MAX_SITES]
            rows = 1.0 * (bags.site[:, None] == largest)
            baselines["site"] = tested([rows], labels.folds_by_patient(everyone), False)
    return baselines


def with_splines(covariates: Floats) -> Floats:
    """Let each number bend, by the two further terms of a natural cubic spline with four knots.

    A search learns bent effects of covariates, and would else get the credit for them.
    """
    columns = [covariates]
    for values in covariates.T.astype(float):
        knots = np.quantile(values, KNOTS)
        if len(np.unique(values)) > 2 * len(KNOTS) and np.diff(knots).all():
            cubes = np.maximum(values[:, None] - knots, 0) ** 3
            bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
            terms = bends[:, :-1] - bends[:, -1:]
            columns.append((terms - terms.mean(axis=0)) / terms.std(axis=0) * values.std())
    return np.hstack(columns, dtype=float)


def _standardized(means: Matrix) -> Floats:
    """Scale to a total variance of 1. Sparse features keep their proportions."""
    if is_sparse := sparse.issparse(means):
        sizes = np.ravel(means.multiply(means).sum(axis=0))
        means = means[:, np.argsort(-sizes)[:MAX_SPARSE_FEATURES]].toarray()
    known = np.ma.masked_invalid(means.astype(float))
    rows = ((known - known.mean(axis=0)) / (1 if is_sparse else known.std(axis=0))).filled(0)
    return np.asarray(rows / (np.sqrt(rows.var(axis=0).sum()) or 1), np.float32)


def _with_covariates(means: Floats, facts: Floats | None) -> list[Floats]:
    """Let a covariate count as one feature does, or as all do, so that the penalty spares it."""
    if facts is None:
        return [means]
    options = [means.shape[1] ** -0.5 * facts, facts, with_splines(facts)]
    return [np.hstack([means, columns]) for columns in options]

"""Models that only numbers and times have: sums of instance scores, and Cox's regression."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from .._models.fitted import Scorer
from .._models.linear import fit_cox
from .._models.steps import AddCovariates, Linear
from .._soft_bag.top_model import soft_bag_model, sum_model
from .._targets.survival_times import Survival
from .jobs import Candidate, Job, Needs, Standard
from .row_models import statistics_rows
from .search import Search

ADDITIVE_PENALTIES = {"linear": 0.3, "rbf": 0.1}  # from which they are tuned
SAME_TOTAL = 1e-3  # where bags differ less in size, a sum is a mean
COX_PENALTIES = np.array([0.3, 3.0, 30.0])  # for bag means of unit total variance
STANDARD_COX_PENALTY = 3.0


def quantity_jobs(search: Search) -> list[Job]:
    if isinstance(search.target, Survival):
        return [
            Job(
                "cox",
                {"rows": "means"},
                partial(_cox, search, search.target),
                needs=Needs.statistics,
            )
        ]
    if not search.target.quantity:
        return []
    one_size = np.ptp(search.bags._totals) <= SAME_TOTAL * search.bags._totals.max()
    jobs = []
    for kernel, k in product(ADDITIVE_PENALTIES, ["all"] if one_size else ["all", "sum"]):
        params, work = {"k": k, "kernel": kernel}, partial(_additive, search, kernel, k)
        jobs.append(Job("additive", params, work, needs=Needs.landmarks, explains=True))
    return jobs


def _additive(search: Search, kernel_name: str, k: Any) -> list[Candidate]:
    """Fit a score of the instances, whose sum or mean over a bag is its number."""
    if kernel_name == "linear":
        features = search.statistics.scaled(True)
        means, scaling, kernel, whitening = features.bag_means, features.scaling, None, None
    else:
        landmarks, nystroem = search.landmarks, search.landmarks.nystroem
        scaling, kernel, whitening = landmarks.scaling, nystroem.kernel, nystroem.whitening
        means = landmarks.mean @ whitening.T
    # The last number lets every instance add a constant. It is scaled like a typical feature.
    level, unit = means.mean(axis=0), float(np.sqrt(means.var(axis=0).sum())) or 1.0
    rows = np.column_stack([means - level, np.full(len(means), unit)])
    if k == "sum":
        rows = rows * search.bags._totals[:, None]
    center = rows.mean(axis=0)
    path = search.ridge.on_features((rows - center).astype("f4"))
    penalty, fit = search.ridge.tuned(path, ADDITIVE_PENALTIES[kernel_name])
    W, bias = fit.coef[:, :-1], fit.bias - fit.coef @ center
    constant = fit.coef[:, -1] * unit - W @ level
    coef = np.ascontiguousarray(W if whitening is None else W @ whitening)
    if k == "sum":
        model = sum_model(Scorer(scaling, kernel, coef, constant), bias)
    else:
        model = soft_bag_model(Scorer(scaling, kernel, coef, constant + bias), "all")
    return [
        Candidate({"k": k, "kernel": kernel_name, "penalty": penalty}, fit.held_out, model, k=k)
    ]


def _cox(search: Search, target: Survival) -> list[Candidate]:
    """Fit ridge Cox models to the bag means: the standard against which others count."""
    folds, rows = search.folds, statistics_rows(search, ["mean"], "std")
    d = rows.values.shape[1]
    rows = rows.then(Linear(np.full(d, 1 / np.sqrt(max(d, 1)))))
    if search.coding:  # each has the variance of all features, and so is hardly penalised
        rows = rows.then(AddCovariates(search.coding))
    if rows.values.shape[1] == 0:
        raise np.linalg.LinAlgError("no feature varies")
    # A problem for each penalty, and within that for each fold.
    fold_weights = folds.trains * target.weights[:, 0] / target.weights.mean()
    weights = np.tile(fold_weights, (len(COX_PENALTIES), 1))
    W = fit_cox(rows.values, target, weights, COX_PENALTIES.repeat(len(folds.trains)))
    candidates = []
    for penalty, of_folds in zip(COX_PENALTIES, np.split(W, len(COX_PENALTIES)), strict=True):
        risks = [rows.values[test] @ w for w, test in zip(of_folds, folds.tests, strict=False)]
        params = {"rows": "means", "penalty": float(penalty)}
        model = rows.model(of_folds[-1:].copy(), np.zeros(1))
        candidates.append(Candidate(params, np.concatenate(risks)[:, None], model))
        if penalty == STANDARD_COX_PENALTY:
            candidates[-1].standard = Standard.plain
    return candidates

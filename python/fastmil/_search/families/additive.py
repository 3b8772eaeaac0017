"""Ridge models that sum or average a score over a bag's instances, for quantities."""

from functools import partial
from itertools import product
from typing import Literal

import numpy as np

from ..._models.scoring import Model
from ..._models.soft_bag.model import Scorer, SoftBagModel, SumModel
from ..candidates import Candidate, Job, Needs
from ..family import Family, Tier
from ..search import Search

PENALTIES = {"linear": 0.3, "rbf": 0.1}
SAME_TOTAL = 1e-3  # where bags differ less in size, a sum is a mean


def _candidates(search: Search, name: str, k: Literal["all", "sum"]) -> list[Candidate]:
    """`name` is the kernel's."""
    summed = k == "sum"
    if name == "linear":
        features = search.statistics.scaled(True)
        means, scaling, kernel, whitening = features.bag_means, features.scaling, None, None
    else:
        survey = search.survey
        scaling = survey.landmark_scaling
        kernel = survey.nystroem.kernel
        whitening = survey.nystroem.whitening
        means = survey.mean @ whitening.T
    # The last number lets every instance add a constant. It is scaled like a typical feature.
    level = means.mean(axis=0)
    unit = float(np.sqrt(means.var(axis=0).sum())) or 1.0
    rows = np.column_stack([means - level, np.full(len(means), unit)])
    if summed:
        rows = rows * search.bags._totals[:, None]
    center = rows.mean(axis=0)
    path = search.ridge.on_features((rows - center).astype("f4"))
    penalty, fit = search.ridge.tuned(path, PENALTIES[name])
    W = fit.coef[:, :-1]
    constant = fit.coef[:, -1] * unit - W @ level
    bias = fit.bias - fit.coef @ center
    coef = np.ascontiguousarray(W if whitening is None else W @ whitening)
    model: Model
    if summed:
        model = SumModel(Scorer(scaling, kernel, coef, constant), bias)
    else:
        scorer = Scorer(scaling, kernel, coef, constant + bias)
        model = SoftBagModel(scorer, np.ones(len(bias)), "all", None)
    return [Candidate({"k": k, "kernel": name, "penalty": penalty}, fit.held_out, model, k=k)]


def jobs(search: Search) -> list[Job]:
    if not search.target.quantity:
        return []
    one_size = np.ptp(search.bags._totals) <= SAME_TOTAL * search.bags._totals.max()
    ks: list[Literal["all", "sum"]] = ["all"] if one_size else ["all", "sum"]
    return [
        Job(
            {"k": k, "kernel": name},
            partial(_candidates, search, name, k),
            needs=Needs.survey,
        )
        for name, k in product(PENALTIES, ks)
    ]


ADDITIVE = Family("additive", Tier.summaries, jobs, explains=True)

"""Ridge Cox models on the bag means and any covariates: the standard against which others count."""

from dataclasses import replace

import numpy as np

from ..._models.cox import fit_cox
from ..._models.ridge.model import RowModel
from ..._models.ridge.spaces import CovariateSpace, PooledSpace, RowSpace
from ..._passes.scaling import Scaling
from ..._targets.survival import Survival
from ..candidates import Candidate, Job, Needs
from ..family import Family, Tier
from ..search import Search

PENALTIES = np.array([0.3, 3.0, 30.0])  # for bag means of unit total variance
ANCHOR = 1  # the place of the penalty that the blend is drawn toward
# A covariate has the variance of all features together, so it is hardly penalised.
COVARIATE_FACTOR = 1.0


def jobs(search: Search) -> list[Job]:
    target, folds = search.target, search.folds
    if not isinstance(target, Survival):
        return []

    def work() -> list[Candidate]:
        means = search.statistics.bag_means
        pooled = PooledSpace.fit(means, ["mean"], "std")
        spread = np.sqrt(max(1, int(np.count_nonzero(pooled.scaling.scale))))
        scaling = Scaling(pooled.scaling.center, pooled.scaling.scale / spread)
        pooled = replace(pooled, scaling=scaling)
        space: RowSpace = pooled
        rows = pooled.rows(means, search.bags)
        if search.coding:
            space = CovariateSpace(pooled, search.coding, COVARIATE_FACTOR)
            rows = np.hstack([rows, COVARIATE_FACTOR * search.coding(search.given.covariates)])
        if rows.shape[1] == 0:
            raise np.linalg.LinAlgError("no feature varies")
        # A problem for each penalty, and within that for each fold.
        fold_weights = folds.trains * target.weights[:, 0] / target.weights.mean()
        weights = np.tile(fold_weights, (len(PENALTIES), 1))
        penalties = np.repeat(PENALTIES, len(folds.trains))
        W = fit_cox(rows.astype(float), target, weights, penalties)
        found = []
        for place, own in enumerate(np.split(W, len(PENALTIES))):
            by_fold = [rows[test] @ w for w, test in zip(own, folds.tests, strict=False)]
            scores = np.concatenate(by_fold)
            model = RowModel.linear(space, own[-1:].copy(), np.zeros(1))
            params = {"statistics": ["mean"], "penalty": float(PENALTIES[place])}
            found.append(Candidate(params, scores[:, None], model, anchor=place == ANCHOR))
        return found

    return [Job({"statistics": ["mean"]}, work, needs=Needs.statistics)]


COX = Family("cox", Tier.summaries, jobs)

"""Linear and kernel models on statistics of each feature in a bag, and on its covariates."""

from functools import cache, partial
from typing import Any

import numpy as np

from ..._models.linear import fit_cox
from ..._models.steps import AddCovariates, Scale, SparseRow
from ..._passes.summaries import STATISTICS, Nothing, Pooled, Statistic
from ..._passes.views import Chosen, Filled
from ..._targets.survival_times import Survival
from ..jobs import Candidate, Effort, Job, Needs, Tier, family
from ..rows import LINEAR_PENALTY, TUNED_BAGS, Rows, on_given_bags, ridge_candidates, row_job
from ..search import Search

SAMPLE = 4096  # bags, from which each statistic's scale is taken
MIN_COVARIATE_RATIO = 0.1  # of their part in a distance to that of the instances
# The Manhattan distance and ranks both tame features with heavy tails, as a forest would.
VARIANTS = [
    (STATISTICS, "rank", "sqeuclidean", Effort.quick),
    (("mean",), "none", "euclidean", Effort.quick),
    (STATISTICS, "rank", "manhattan", Effort.standard),
    (("mean",), "std", "euclidean", Effort.standard),
    (("mean",), "none", "manhattan", Effort.standard),
    (STATISTICS, "none", "manhattan", Effort.thorough),
]
QUANTITY_VARIANTS = [
    (("sum", "size"), "std", "sqeuclidean", Effort.quick),
    (("mean", "min", "max", "sum", "size"), "rank", "manhattan", Effort.standard),
]
FALLBACK_SIZE = 32  # instances in the usual bag, from which the model on quantiles is the fallback
REFITS = 3  # of the models on a sample of the bags
COX_PENALTIES = np.array([0.3, 3.0, 30.0])  # for bag means of unit total variance
FALLBACK_COX_PENALTY = 3.0
MAX_SPARSE_FEATURES = 1 << 15  # those that vary most. The others are too rare to learn from
# The statistic, whether a row has a length of 1, the metric and the effort.
SPARSE_VARIANTS = [
    ("sum", True, "linear", Effort.quick),
    ("max", True, "linear", Effort.standard),
    ("max", True, "sqeuclidean", Effort.standard),
    ("sum", False, "linear", Effort.standard),
    ("mean", False, "linear", Effort.thorough),
]


def _statistics(search: Search, statistics: list[Statistic]) -> Rows:
    """Take the rows from the search's first pass."""
    table, known = search.statistics.pooled, (*STATISTICS, *search.quantiles)
    if tuple(statistics) == known[: len(statistics)]:
        table = table[:, : len(statistics) * search.bags.n_features]
    else:
        columns, totals = (
            dict(zip(known, np.hsplit(table, len(known)), strict=True)),
            search.bags._totals,
        )
        columns |= {"sum": columns["mean"] * totals[:, None], "size": totals[:, None]}
        table = np.hstack([columns[name] for name in statistics])
    return Rows(Pooled(statistics), table, search.bags)


def pooled_rows(search: Search, statistics: list[Statistic], how: str, metric: str | None) -> Rows:
    """Return scaled statistics, and any covariates as a `metric` should weigh them."""
    rows, n = _statistics(search, statistics), len(search.bags)
    sample = search.rng().choice(n, SAMPLE, replace=False) if n > SAMPLE else slice(None)
    step = Scale.fit(rows.values[sample], how)
    if isinstance(search.view, Filled):  # the features that mark gaps get the first statistic only
        column, width = np.arange(len(step.scaling.scale)), search.bags.n_features
        step.scaling.scale[(column >= width) & (column % width >= search.given.n_features)] = 0
    rows = rows.then(step)
    if not (search.coding and metric):
        return rows
    # Each covariate counts as a feature does, or more.
    covariates, power = search.coding(search.given.covariates), 1 if metric == "manhattan" else 2
    of_covariates, of_rows = (
        float(np.sum(np.abs(table[:SAMPLE]) ** power)) or 1.0 for table in (covariates, rows.values)
    )
    ratio = max(MIN_COVARIATE_RATIO, len(search.coding.categories) / search.given.n_features)
    factor = float((ratio * of_rows / of_covariates) ** (1 / power))
    return rows.then(AddCovariates(search.coding, factor))


@family("pooled", Tier.means)
def _dense_jobs(search: Search) -> list[Job]:
    variants = [*VARIANTS, *(QUANTITY_VARIANTS if search.target.quantity else ())]
    if len(search.target) > TUNED_BAGS:
        variants.append((STATISTICS, "clipped", "manhattan", Effort.standard))
    distribution: list[Statistic] = [*STATISTICS, *search.quantiles, "size"]
    jobs = []
    for names, how, metric, effort in variants:
        statistics = [*(distribution if search.quantiles and names == STATISTICS else names)]
        params: dict[str, Any] = {"statistics": list(statistics), "scaling": how}
        if search.coding:
            params["covariates"] = True
        make = partial(pooled_rows, search, statistics, how, metric)
        jobs.append(row_job(search, make, metric, params, effort))
    return [*jobs, _quantile_job(search, distribution)] if search.quantiles else jobs


def _quantile_job(search: Search, statistics: list[Statistic]) -> Job:
    """Offer a linear model with a tuned penalty. On large bags it is hard to beat."""
    params = {"statistics": statistics, "scaling": "clipped", "metric": "linear"}

    def work() -> list[Candidate]:
        rows = pooled_rows(search, statistics, "clipped", None)
        (tuned,) = ridge_candidates(search, search.ridge, rows, "linear", params, LINEAR_PENALTY)
        large = np.median(search.bags.sizes) >= FALLBACK_SIZE
        tuned.fallback = bool(large) and search.target.task != "survival"  # which has its own
        return [tuned]

    return Job(params, work, Effort.quick, Needs.statistics)


@family("covariates", Tier.means, monotone=True)
def _covariate_jobs(search: Search) -> list[Job]:
    """Offer models on the covariates alone, which show what the instances add to them."""
    if search.coding is None:
        if search.settings.method == "covariates":
            raise ValueError("method='covariates' needs bags that have covariates.")
        return []
    rows = Rows(Nothing(), Nothing().pool(search.given), search.given).then(
        AddCovariates(search.coding)
    )
    jobs = [row_job(search, lambda: rows, metric, {}) for metric in ("linear", "euclidean")]
    return [on_given_bags(job, None) for job in jobs]


@family("cox", Tier.summaries)
def _cox_jobs(search: Search) -> list[Job]:
    """Offer ridge Cox models on the bag means: the standard against which others count."""
    target, folds, params = search.target, search.folds, {"statistics": ["mean"]}
    if not isinstance(target, Survival):
        return []

    def work() -> list[Candidate]:
        rows = _statistics(search, ["mean"])
        step = Scale.fit(rows.values, "std")
        step.scaling.scale[:] /= np.sqrt(max(1, int(np.count_nonzero(step.scaling.scale))))
        rows = rows.then(step)
        if search.coding:  # each has the variance of all features, and so is hardly penalised
            rows = rows.then(AddCovariates(search.coding))
        if rows.values.shape[1] == 0:
            raise np.linalg.LinAlgError("no feature varies")
        # A problem for each penalty, and within that for each fold.
        fold_weights = folds.trains * target.weights[:, 0] / target.weights.mean()
        weights = np.tile(fold_weights, (len(COX_PENALTIES), 1))
        W = fit_cox(
            rows.values.astype(float), target, weights, COX_PENALTIES.repeat(len(folds.trains))
        )
        candidates = []
        for penalty, of_folds in zip(
            COX_PENALTIES.tolist(), np.split(W, len(COX_PENALTIES)), strict=True
        ):
            risks = [rows.values[test] @ w for w, test in zip(of_folds, folds.tests, strict=False)]
            scores, model = (
                np.concatenate(risks)[:, None],
                rows.model(of_folds[-1:].copy(), np.zeros(1)),
            )
            candidates.append(Candidate(params | {"penalty": penalty}, scores, model))
            candidates[-1].fallback = penalty == FALLBACK_COX_PENALTY
        return candidates

    return [Job(params, work, needs=Needs.statistics)]


def wide_view(search: Search) -> Chosen | None:
    """Return a view of the sparse bags, if the dense one leaves some of their features out."""
    if search.sparse is None or search.sparse.varying.sum() <= search.bags.n_features:
        return None
    return Chosen.fit(search.sparse, MAX_SPARSE_FEATURES, search.gapped, dense=False)


@family("pooled", Tier.summaries)
def _sparse_jobs(search: Search) -> list[Job]:
    if (view := wide_view(search)) is None:
        return []
    bags = cache(partial(view, search.given))

    def make(statistic: str, unit: bool) -> Rows:
        return Rows.of(Pooled([statistic]), bags()).then(SparseRow(unit))

    jobs = []
    for statistic, unit, metric, effort in SPARSE_VARIANTS:
        how = "length" if unit else "none"
        params = {"statistics": [statistic], "scaling": how, "features": len(view.columns)}
        job = row_job(
            search, partial(make, statistic, unit), metric, params, effort, Needs.instances
        )
        # A centre would list rare words, so a kernel needs the training bags.
        jobs.append(on_given_bags(job, view)._replace(keeps=metric != "linear"))
    return jobs


@family("pooled", Tier.finer)
def _refit_jobs(search: Search) -> list[Job]:
    best = sorted((c for c in search.eligible if c.refit), key=lambda c: c.loss)[:REFITS]
    effort, needs = Effort.standard, Needs.statistics
    return [Job(c.params | {"exact": True}, c.refit, effort, needs) for c in best if c.refit]

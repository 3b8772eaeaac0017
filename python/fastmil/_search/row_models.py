"""The family of ridge models on one row a bag: how each makes its rows, and the table of them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from .._models.ridge import Ridge
from .._models.steps import AddCovariates, CenteredRoot, Linear, Scale, SparseRow, Step
from .._passes.coding import Coding
from .._passes.summaries import STATISTICS, Nothing, Pooled, Statistic
from .._passes.views import Chosen, Filled
from .._targets.target import Target
from .._util.constants import CONSTANTS
from .._util.types import Floats, Indices
from .batches import damping, site_damping
from .jobs import Candidate, Effort, Job, Needs, Standard
from .rows import TUNED_BAGS, Rows, fit_in_each_fold, fit_rows
from .search import Search

SAMPLE = 4096  # bags, from which each statistic's scale is taken
MIN_COVARIATE_RATIO = 0.1  # of their part in a distance to that of the instances
STANDARD_SIZE = 32  # instances in the usual bag, from which the model on quantiles is the standard


class RowModel(NamedTuple):
    name: str  # of the rows
    rows: Callable[[Search], Rows]
    metric: str
    effort: Effort = Effort.standard
    needs: Needs = Needs.statistics
    applies: Callable[[Search], Any] = lambda search: True
    factor: float | None = 1  # on the usual penalty; or None, to tune that
    adapt: Callable[[Floats, Target], Step] | None = None  # fits a last step to each fold's labels
    standard: Callable[[Search], Standard | None] = lambda search: None


def statistics_rows(search: Search, statistics: Sequence[Statistic], how: str) -> Rows:
    """Return scaled statistics of the features, from the search's first pass."""
    table = search.statistics.pooled
    known: tuple[Statistic, ...] = (*STATISTICS, *search.survey.quantiles)
    if statistics == STATISTICS and search.survey.quantiles:
        statistics = (*known, "size")
    columns = dict(zip(known, np.hsplit(table, len(known)), strict=True))
    totals, n = search.bags._totals[:, None], len(table)
    if "sum" in statistics or "size" in statistics:
        columns |= {"sum": columns["mean"] * totals, "size": totals}
    if statistics != known:
        table = np.hstack([columns[name] for name in statistics])
    sample = search.rng().choice(n, SAMPLE, replace=False) if n > SAMPLE else slice(None)
    step = Scale.fit(table[sample], how)
    if isinstance(search.view, Filled):  # the features that mark gaps get the first statistic only
        column, width = np.arange(len(step.scaling.scale)), search.bags.n_features
        step.scaling.scale[(column >= width) & (column % width >= search.given.n_features)] = 0
    return Rows(Pooled(list(statistics)), table, search.bags).then(step)


def _of(statistics: Sequence[Statistic], how: str, power: int = 2) -> Callable[[Search], Rows]:
    """Return a maker of scaled statistics and any covariates, for a distance of this power."""

    def make(search: Search) -> Rows:
        rows = statistics_rows(search, statistics, how)
        if not search.coding:
            return rows
        # Each covariate counts as a feature does, or more.
        tables = search.coding(search.given.covariates), rows.values
        of_covariates, of_rows = (float(np.sum(np.abs(t[:SAMPLE]) ** power)) or 1.0 for t in tables)
        ratio = max(MIN_COVARIATE_RATIO, len(search.coding.categories) / search.given.n_features)
        factor = float((ratio * of_rows / of_covariates) ** (1 / power))
        return rows.then(AddCovariates(search.coding, factor))

    return make


def _nearest(search: Search) -> Rows:
    """Return how near each bag comes to each landmark."""
    return Rows(search.landmarks.nearest, search.landmarks.least, search.bags).centred(CenteredRoot)


def _embedding(search: Search) -> Rows:
    """Return each bag's mean kernel values, whitened so that their products are the set kernel."""
    rows = Rows(search.landmarks.mean_kernel, search.landmarks.mean, search.bags)
    return rows.then(Linear(search.landmarks.nystroem.whitening)).centred()


def _damped(search: Search) -> Rows:
    """Return rows without much of the batches' differences. No label is used for that."""
    rows = _landmarks(search)
    return rows.then(damping(rows.values, cast(Indices, search.batches), CONSTANTS.batch_damping))


def _landmarks(search: Search) -> Rows:
    """A sample of a bag says little about its nearest instances, but much about its mean."""
    return _embedding(search) if search.expensive else _nearest(search)


def _of_sparse(statistic: str, unit: bool) -> Callable[[Search], Rows]:
    """Return a maker of a statistic of all sparse features. If `unit`, a row's length is 1."""

    def make(search: Search) -> Rows:
        view = cast(Chosen, search.wide_view)
        rows = Rows.of(Pooled([statistic]), view(search.given)).then(SparseRow(unit))
        return rows._replace(given=True, view=view)

    return make


def _covariates(search: Search) -> Rows:
    rows = Rows(Nothing(), Nothing().pool(search.given), search.given, given=True)
    return rows.then(AddCovariates(cast(Coding, search.coding)))


def _quantity(search: Search) -> bool:
    return search.target.quantity


def _many_or_quantity(search: Search) -> bool:
    return search.target.quantity or len(search.target) > TUNED_BAGS


def _seen_whole(search: Search) -> bool:
    return not search.expensive


def _has_sites(search: Search) -> bool:
    return search.target.sites is not None


def _sparse(search: Search) -> bool:
    return search.wide_view is not None


def _quantiles_as_standard(search: Search) -> Standard | None:
    """On large bags that model is hard to beat. Survival has a standard of its own."""
    large = np.median(search.bags.sizes) >= STANDARD_SIZE
    return Standard.plain if large and search.target.task != "survival" else None


def _damped_as_standard(search: Search) -> Standard | None:
    return None if search.target.task == "survival" else Standard.robust


QUICK, LANDMARKS, INSTANCES = (
    Effort.quick,
    Needs.landmarks,
    Needs.instances,
)
SUMS = ("mean", "min", "max", "sum", "size")

# The Manhattan distance and ranks both tame features with heavy tails, as a forest would.
ROW_MODELS = [
    RowModel("ranked statistics", _of(STATISTICS, "rank"), "sqeuclidean", QUICK),
    RowModel("means", _of(["mean"], "std"), "euclidean", QUICK),
    RowModel(
        "clipped statistics", _of(STATISTICS, "clipped", 1), "manhattan", applies=_many_or_quantity
    ),
    RowModel(
        "raw means",
        _of(["mean"], "none", 1),
        "manhattan",
        applies=lambda search: search.statistics.are_counts,
    ),
    RowModel("ranked sums", _of(SUMS, "rank", 1), "manhattan", applies=_quantity),
    RowModel("sums", _of(["sum", "size"], "std"), "sqeuclidean", QUICK, applies=_quantity),
    RowModel(
        "quantiles",
        partial(statistics_rows, statistics=STATISTICS, how="clipped"),
        "linear",
        QUICK,
        applies=lambda search: search.survey.quantiles,
        factor=None,
        standard=_quantiles_as_standard,
    ),
    RowModel("nearest landmarks", _nearest, "linear", QUICK, LANDMARKS, _seen_whole),
    RowModel("nearest landmarks", _nearest, "euclidean", needs=LANDMARKS, applies=_seen_whole),
    RowModel("set kernel", _embedding, "sqeuclidean", needs=LANDMARKS),
    RowModel(
        "landmarks, batches damped",
        _damped,
        "linear",
        QUICK,
        LANDMARKS,
        lambda search: search.batches is not None,
        factor=2,
        standard=_damped_as_standard,
    ),
    RowModel(
        "landmarks, sites damped",
        _landmarks,
        "linear",
        QUICK,
        LANDMARKS,
        _has_sites,
        factor=10,
        adapt=site_damping,
    ),
    RowModel(
        "statistics, sites damped",
        _of(STATISTICS, "std"),
        "linear",
        QUICK,
        applies=_has_sites,
        factor=15,
        adapt=site_damping,
    ),
    RowModel("sparse sums", _of_sparse("sum", True), "linear", QUICK, INSTANCES, _sparse),
    RowModel("sparse maxima", _of_sparse("max", True), "linear", needs=INSTANCES, applies=_sparse),
    RowModel("sparse counts", _of_sparse("sum", False), "linear", needs=INSTANCES, applies=_sparse),
    RowModel("covariates", _covariates, "linear", QUICK, applies=lambda search: search.coding),
    RowModel("covariates", _covariates, "euclidean", QUICK, applies=lambda search: search.coding),
]


def ridge_jobs(search: Search) -> list[Job]:
    """Offer each model of the table that applies."""
    if search.settings.method == "covariates" and not search.coding:
        raise ValueError("method='covariates' needs bags that have covariates.")
    return [_job(search, model) for model in ROW_MODELS if model.applies(search)]


def _job(search: Search, model: RowModel) -> Job:
    params = {"rows": model.name, "metric": model.metric}

    def fit(ridge: Ridge, rows: Rows) -> Candidate:
        return fit_rows(search, ridge, rows, model.metric, params, model.factor)

    def work() -> list[Candidate]:
        rows = model.rows(search)
        candidate = (
            fit_in_each_fold(search, rows, model.adapt, fit)
            if model.adapt
            else fit(search.ridge, rows)
        )
        candidate.standard = model.standard(search)
        return [candidate]

    alone = model.name == "covariates"
    family = "covariates" if alone else "pooled"
    return Job(family, params, work, model.effort, model.needs, monotone=alone)

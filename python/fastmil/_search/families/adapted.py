"""Ridge models on rows that are adapted to the labels, and so anew in each fold."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from ... import _core
from ..._models.ridge import Ridge
from ..._models.steps import Damp, Linear, Step
from ..._passes.distances import decayed, row_distances, usual_gamma
from ..._passes.summaries import STATISTICS, Statistic
from ..._targets.folds import Fold, Folds
from ..._targets.target import Target
from ..._util.threads import parallel_map, workers
from ..._util.types import Floats, Indices
from ..jobs import Candidate, Effort, Job, Needs, Probe, Tier, family
from ..rows import PENALTY, Rows, ridge_candidates
from ..search import Search
from .landmarks import landmark_rows
from .pooled import pooled_rows

DAMPED_LINEAR_PENALTIES, DAMPED_PENALTIES = [3.0, 15.0], [2.5]  # lower ones learn the sites
FEW_BAGS = 3  # a site of n bags counts n / (n + FEW_BAGS), since a small one's mean is mostly noise
STRENGTH = 30.0  # of damping, at unit variance. From 10 to 100, AUC on new sites moves by under .01
MAX_SITE_AXES = 64
WEIGHING_BAGS, WIDEST = 400, 320  # weights are learnt from so many bags, for so many columns
WEIGHING_ROUNDS = 4
WEIGHING_COLUMNS = 4  # of the target: those that vary most

Adapt = Callable[
    [Rows, Indices], Step
]  # the step that some training bags' rows and labels call for


def _adapted(
    search: Search,
    rows: Rows,
    adapt: Adapt,
    params: dict[str, Any],
    penalties: list[float],
    probing: bool = False,
) -> list[Candidate]:
    """Fit a model for each penalty. A probe has only the first folds."""
    folds, n = search.folds, len(search.target)
    splits = list(zip(map(np.flatnonzero, folds.trains), folds.tests, strict=False))
    if rows.values.shape[1] == 0:
        raise np.linalg.LinAlgError("no feature varies")

    def of_fold(split: Fold | None) -> list[Candidate]:
        adapted = rows.then(adapt(rows, split[0] if split else np.arange(n)))
        ridge = Ridge(search.target, Folds([split or splits[0]], n), None, search.rng())
        return ridge_candidates(search, ridge, adapted, params["metric"], params, penalties)

    wanted = splits[: search.probed_folds] if probing else [*splits, None]
    return [
        Candidate(
            each[-1].params, np.vstack([c.scores for c in each[: len(splits)]]), each[-1].model
        )
        for each in zip(*parallel_map(of_fold, wanted), strict=True)
    ]


@family("pooled", Tier.summaries)
def _damped_jobs(search: Search) -> list[Job]:
    """Offer models that damp the differences between sites, beside the others, which do not."""
    if search.target.sites is None:
        return []

    def damp(rows: Rows, train: Indices) -> Step:
        return Damp(*site_axes(rows.values[train], search.target[train]))

    def job(make: Callable[[], Rows], statistics: Any, metric: str, penalties: list[float]) -> Job:
        params = {"statistics": list(statistics), "metric": metric, "damped": True}
        return Job(params, lambda: _adapted(search, make(), damp, params, penalties))

    statistic = "mean" if search.expensive else "nearest"
    landmarks = partial(landmark_rows, search, statistic)
    moments = partial(pooled_rows, search, [*STATISTICS], "std", "sqeuclidean")
    return [
        job(landmarks, [f"landmark {statistic}"], "linear", DAMPED_LINEAR_PENALTIES),
        job(moments, STATISTICS, "sqeuclidean", DAMPED_PENALTIES),
    ]


def site_axes(rows: Floats, target: Target) -> tuple[Floats, Floats]:
    """Return the axes along which sites differ, and the share of each to take away.

    What the labels explain is taken from each row, and the rest is averaged in each site. With S
    the second moment of those averages, the rows are to be multiplied by (I + STRENGTH * S)^(-1/2).
    """
    labels = np.column_stack([np.ones(len(target)), target.values])
    _, sites, counts = np.unique(target.blocks, return_inverse=True, return_counts=True)
    shares = counts / (counts + FEW_BAGS)
    factors = np.sqrt(shares / shares.sum()) / counts
    averaging = sparse.csr_array((factors[sites], (sites, np.arange(len(target)))))
    means = averaging @ rows - (averaging @ labels) @ (np.linalg.pinv(labels) @ rows)
    _, lengths, axes = np.linalg.svd(means, full_matrices=False)
    moments = lengths[:MAX_SITE_AXES] ** 2 / (float(rows.var(axis=0).mean()) or 1)
    return axes[:MAX_SITE_AXES].astype("f4"), (1 - (1 + STRENGTH * moments) ** -0.5).astype("f4")


@family("pooled", Tier.raced)
def _weighted_jobs(search: Search) -> list[Job]:
    """Offer a kernel in which the statistics that matter count more, if they are few enough."""
    options: list[Sequence[Statistic]] = [
        [*STATISTICS, *search.quantiles[1::2]],
        STATISTICS,
        ["mean"],
    ]
    if search.bags.sizes.max() == 1:
        options = options[-1:]
    fitting = [option for option in options if len(option) * search.bags.n_features <= WIDEST]
    statistics = [*(fitting or options)[0], "size"]
    params = {"statistics": statistics, "metric": "sqeuclidean", "feature_weights": True}
    make = cache(partial(pooled_rows, search, statistics, "clipped", "sqeuclidean"))

    def weigh_columns(rows: Rows, train: Indices) -> Step:
        if len(train) > WEIGHING_BAGS:
            train = search.target.sample(train, WEIGHING_BAGS, search.rng())
        return Linear(_column_weights(rows.values[train], search.target[train]))

    def work(probing: bool = False) -> list[Candidate]:
        return _adapted(search, make(), weigh_columns, params, [PENALTY], probing)

    def probe() -> Probe:
        return Probe(search.probed, np.array([c.scores for c in work(probing=True)]))

    reason = None if fitting else "the features are too many to weigh"
    return [Job(params, work, Effort.standard, Needs.instances, probe, reason)]


def _column_weights(rows: Floats, target: Target) -> Floats:
    """Return how much each column matters, up to 1.

    A kernel ridge model is fitted, each column is weighted by how steep that model is along it, and
    so on: a recursive feature machine (Radhakrishnan and others, 2024), with a diagonal matrix.
    """
    values = target.values[:, np.argsort(-target.values.var(axis=0))[:WEIGHING_COLUMNS]]
    weights, none = np.ones(rows.shape[1], np.float32), np.zeros(1, np.int64)
    for _ in range(WEIGHING_ROUNDS):
        weighted = rows * weights
        between = row_distances(weighted, weighted, "sqeuclidean")
        gram = decayed(between, usual_gamma(between))
        penalty = PENALTY * max(1 - float(gram.mean()), PENALTY)
        _, duals, _ = _core.kernel_ridge(
            gram, penalty, np.ones(len(rows)), values, none[:0], none, workers()
        )
        terms = (gram * dual for dual in duals.astype(np.float32))
        slopes = (term @ weighted - term.sum(axis=1, keepdims=True) * weighted for term in terms)
        weights = weights * np.sqrt(sum(np.mean(term**2, axis=0) for term in slopes))
        weights /= weights.max() or 1
    return weights

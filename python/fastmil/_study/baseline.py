"""The plain models that MIL must beat: linear ones on a bag's mean, size or covariates."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._models.ridge import Ridge
from .._passes.coding import Coding
from .._passes.plan import summarize
from .._passes.statistics import Statistics
from .._passes.summaries import Pooled, sparse_gaps
from .._passes.views import Chosen, zero_filled
from .._targets.folds import Fold, Folds, make_folds
from .._targets.grouping import with_largest_site_split
from .._util.messages import collected_warnings
from .._util.parameters import legacy_state
from .._util.threads import threads
from .._util.types import Array, Floats
from .tasks import Predicted, Task

PENALTIES = np.logspace(-3, 2.5, 12)  # times the rows' total variance
INNER_FOLDS = 5
KNOTS = (0.05, 0.35, 0.65, 0.95)  # the quantiles at which Harrell puts them
MAX_SPARSE_FEATURES, MAX_SITES = 4096, 256


def baseline_answers(
    outline: Bags, source: Bags | None, target: Task, folds: list[Fold]
) -> dict[str, list[Predicted]]:
    """Each baseline that applies, with its answers for each fold's test bags.

    The means are those of `source`. `outline` has the covariates, and the size as its one feature.
    """
    with threads(None), collected_warnings():
        tables: dict[str, list[Floats]] = {}
        facts = None if outline.covariates is None else Coding.fit(outline)(outline.covariates)
        if source is not None:
            tables["mean"] = _with_covariates(_standardized_means(source), facts)
        if facts is not None:
            tables["covariates"] = [facts, with_splines(facts)]
        if np.ptp(sizes := np.log(summarize(outline, Pooled(["mean"])))) > 1e-3:
            tables["size"] = [sizes]
        return {
            name: [_tuned_answer(options, target, fold) for fold in folds]
            for name, options in tables.items()
        }


def site_answers(sites: Array, target: Task, folds: list[Fold]) -> list[Predicted]:
    """What the site alone tells of the label. The folds must share their sites."""
    codes = np.unique(sites, return_inverse=True)[1]
    rows = (codes[:, None] == np.argsort(-np.bincount(codes))[:MAX_SITES]).astype(np.float32)
    with threads(None), collected_warnings():
        return [_tuned_answer([rows], target, fold) for fold in folds]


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


def _standardized_means(bags: Bags) -> Floats:
    """Scaled to a total variance of 1. Sparse features keep their proportions."""
    if is_sparse := bags.is_sparse:
        gapped = sparse_gaps(bags)
        statistics = Statistics.of(zero_filled(bags, gapped))
        bags = Chosen.fit(statistics, MAX_SPARSE_FEATURES, gapped, dense=False)(bags)
    means = np.ma.masked_invalid(
        to_dense(summarize(bags, Pooled(["mean"], gaps=bags.missing == "skip")))
    )
    rows = (means - means.mean(axis=0)) / (1 if is_sparse else means.std(axis=0))
    return np.asarray(rows.filled(0) / (np.sqrt(rows.filled(0).var(axis=0).sum()) or 1))


def _with_covariates(means: Floats, facts: Floats | None) -> list[Floats]:
    """A covariate may count as one feature does, or as all do, so that the penalty spares it."""
    if facts is None:
        return [means]
    options = [means.shape[1] ** -0.5 * facts, facts, with_splines(facts)]
    return [np.hstack([means, own]) for own in options]


def _tuned_answer(options: list[Floats], target: Task, fold: Fold) -> Predicted:
    """Ridge regression, with the rows and the penalty that do best in inner folds."""
    train, test = fold
    own = with_largest_site_split(replace(target[train], places=np.arange(len(train))))
    try:
        inner = Folds(make_folds(INNER_FOLDS, own, None, legacy_state(0), rough=True), len(train))
    except ValueError:  # too few bags to tune on
        return target.answer(own.uninformed[[0] * len(test)])
    wide = 2 * options[0].shape[1] > len(train)
    ridge = Ridge(own, inner, own.blocks, np.random.default_rng(0), None if wide else 1)
    held_out, tested = [], []
    for rows in options:
        centred = np.asarray(rows - rows[train].mean(axis=0), np.float32)
        path = ridge.on_features(centred[train])
        for penalty in PENALTIES:
            with suppress(np.linalg.LinAlgError):  # too small for float32
                fit = path(penalty)
                held_out.append(fit.held_out)
                tested.append(centred[test] @ fit.coef.T + fit.bias)
    judge, scores = own[inner.tested], np.array(held_out)
    slopes, offsets = judge.calibrate(scores)
    best = np.argmin(judge.loss(slopes * scores + offsets))
    return target.answer(slopes[best] * tested[best] + offsets[best])

"""Ridge models on one row a bag, for the families that make such rows.

Unless it may keep training bags, a kernel model is a linear one on the row and on features that
approximate the kernel. Few bags make too few centres, and get random waves. On many bags, waves are
slower and less accurate than centres.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._models.fitted import Model
from .._models.ridge import RANK, REFIT_BAGS, Fit, PenaltyPath, Ridge
from .._models.steps import Beside, Center, KernelValues, Linear, Step, Waves
from .._passes.centres import draw_centres
from .._passes.distances import Kernel, Nystroem, decayed, distances, row_distances, usual_gamma
from .._passes.plan import summarize
from .._passes.sampling import evenly_spaced
from .._passes.summaries import Summary
from .._passes.views import View
from .._util.types import Floats, Indices, Matrix
from .jobs import Candidate, Effort, Job, Needs, Probe
from .search import Search

# For kernels of unit variance. A linear kernel has few directions, and so bears more.
PENALTY, LINEAR_PENALTY = 0.06, 1.0
TUNED_BAGS = 2048  # past so many, the penalty is tuned for classes too
THOROUGH_FACTORS = (1, 10)  # on the penalty
SITE_FACTORS = (7, 50)  # the same with sites, which a low penalty lets a model learn by heart
MAX_WAVED_BAGS = 512
MAX_CENTRES = 512
GAMMA_ROWS = 256  # whose mean distance sets the kernel's gamma
# The variance of the row itself, beside that of the kernel's features. On wide rows a kernel is
# nearly linear, and both approximations lose most of that part.
ROW_SHARE = 0.3
CENTRES_PENALTY = 3.0  # times the exact kernel's, whose diagonal is a penalty of its own

Penalties = list[float] | float  # those to try, or the one to tune from
Finish = Callable[[Fit], Model]


class Rows(NamedTuple):
    """The training bags' rows, with the summary and the steps that made them."""

    summary: Summary
    values: Matrix
    bags: Bags
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, summary: Summary, bags: Bags) -> "Rows":
        return cls(summary, summarize(bags, summary), bags)

    def then(self, step: Step) -> "Rows":
        return self._replace(values=step.forward(self.values, self.bags), steps=(*self.steps, step))

    def centred(self, kind: type[Center] = Center) -> "Rows":
        values = kind(np.zeros(1)).forward(self.values, self.bags)
        center = values.mean(axis=0, dtype=float).astype(np.float32)
        return self._replace(values=values - center, steps=(*self.steps, kind(center)))

    def model(self, coef: Floats, bias: Floats, *last_steps: Step) -> Model:
        return Model(self.summary, [*self.steps, *last_steps], Linear(coef, bias))


def row_job(
    search: Search,
    make: Callable[[], Rows],
    metric: str,
    params: dict[str, Any],
    effort: Effort = Effort.quick,
    needs: Needs = Needs.statistics,
) -> Job:
    """Return the job of fitting ridge models to the rows that `make` gives."""
    params = params | {"metric": metric}
    return Job(params, lambda: row_candidates(search, make(), metric, params), effort, needs)


def on_given_bags(job: Job, view: View | None) -> Job:
    """Return the job, for models that take this view of the user's bags and not the search's."""

    def work() -> list[Candidate]:
        return [
            Candidate(c.params, c.scores, replace(c.model, view=view), viewed=False)
            for c in job.work()
        ]

    return job._replace(work=work)


def row_probe(search: Search, rows: Rows, metric: str) -> Probe:
    """Score all held-out bags on cheaper rows, as a test of whether the true ones pay."""
    scores = [candidate.scores for candidate in row_candidates(search, rows, metric, {})]
    return Probe(np.arange(len(search.held_out)), np.array(scores))


def usual_penalties(search: Search, usual: float) -> Penalties:
    if search.target.quantity or len(search.target) > TUNED_BAGS:
        return usual
    factors = THOROUGH_FACTORS if search.settings.effort == Effort.thorough else (1,)
    if search.target.sites is not None and usual < LINEAR_PENALTY:
        factors = SITE_FACTORS
    return [usual * factor for factor in factors]


def row_candidates(
    search: Search, rows: Rows, metric: str, params: dict[str, Any]
) -> list[Candidate]:
    """Fit ridge models to some rows. Those on a sample of the bags can be refitted on all."""
    ridge = search.ridge
    penalties = usual_penalties(search, LINEAR_PENALTY if metric == "linear" else PENALTY)
    candidates = ridge_candidates(search, ridge, rows, metric, params, penalties)
    sampled = search.settings.keep_instances or rows.values.shape[1] + MAX_CENTRES > RANK
    if metric != "linear" and sampled and not ridge.exact and len(search.target) <= REFIT_BAGS:
        exactly = Ridge(search.target, search.folds, None, search.rng(), REFIT_BAGS)
        refit = partial(ridge_candidates, search, exactly, rows, metric, params | {"exact": True})
        for candidate in candidates:
            candidate.refit = partial(refit, [candidate.params["penalty"]])
    return candidates


def ridge_candidates(
    search: Search,
    ridge: Ridge,
    rows: Rows,
    metric: str,
    params: dict[str, Any],
    penalties: Penalties,
) -> list[Candidate]:
    """Fit a model for each penalty. A kernel's gamma is 1 / the mean distance between bags."""
    if metric == "linear":
        path = ridge.on_features(rows.values)
        return along(ridge, path, penalties, params, lambda fit: rows.model(fit.coef, fit.bias))
    if search.settings.keep_instances or not rows.values.shape[1]:
        gamma, path, finish = _on_training_bags(ridge, rows, metric)
    else:
        gamma, path, finish = _approximated(search, ridge, rows, metric)
    return along(ridge, path, penalties, params | {"gamma": gamma}, finish)


def along(
    ridge: Ridge, path: PenaltyPath, penalties: Penalties, params: dict[str, Any], finish: Finish
) -> list[Candidate]:
    """Return the candidates at some penalties, or the one that is tuned from a single penalty."""
    if isinstance(penalties, float):
        fits = [ridge.tuned(path, penalties)]
    else:
        fits = [(penalty, path(penalty)) for penalty in penalties]
    return [Candidate(params | {"penalty": p}, fit.held_out, finish(fit)) for p, fit in fits]


def _on_training_bags(ridge: Ridge, rows: Rows, metric: str) -> tuple[float, PenaltyPath, Finish]:
    points = rows.values[ridge.basis]
    between = row_distances(points, points, metric)
    gamma = usual_gamma(between)
    step = KernelValues(Kernel(points, metric, gamma))

    def kernel_rows(bags: Indices) -> Floats:
        return decayed(row_distances(rows.values[bags], points, metric), gamma)

    path = ridge.on_kernel(kernel_rows, decayed(between, gamma), ridge.basis)
    return gamma, path, lambda fit: rows.model(fit.coef, fit.bias, step)


def _approximated(
    search: Search, ridge: Ridge, rows: Rows, metric: str
) -> tuple[float, PenaltyPath, Finish]:
    X, rng, whitening = rows.values, search.rng(), None
    sample = X[evenly_spaced(len(X), GAMMA_ROWS)]
    gamma = usual_gamma(distances(sample, sample, metric))
    step: Step
    if len(X) <= MAX_WAVED_BAGS and metric != "manhattan":
        step = Waves.draw(X.shape[1], metric, gamma, rng)
    else:
        centres = draw_centres(X, search.statistics.patients, MAX_CENTRES, rng).astype(float)
        nystroem = Nystroem.fit(centres, metric, gamma)
        step, whitening = KernelValues(nystroem.kernel), nystroem.whitening
    values = copy.copy(step).forward(X, rows.bags)  # the model need not hold what this caches
    values -= (center := values.mean(axis=0))
    if whitening is not None:
        values = values @ whitening.T.astype(np.float32)
    of_kernel, of_rows = (float(np.einsum("ij,ij->", A, A, dtype=float)) for A in (values, X))
    factor = float(np.sqrt(ROW_SHARE * of_kernel / of_rows)) if of_kernel and of_rows else 1.0
    path = ridge.on_features(np.hstack([values, np.float32(factor) * X]))

    def finish(fit: Fit) -> Model:
        by_value, by_row = np.hsplit(fit.coef, [-X.shape[1]])
        by_value = by_value if whitening is None else by_value @ whitening
        coef = np.hstack([by_value, factor * by_row])
        return rows.model(coef, fit.bias - by_value @ center, Beside(step))

    return (
        gamma,
        lambda penalty: path(penalty * (1 if whitening is None else CENTRES_PENALTY)),
        finish,
    )

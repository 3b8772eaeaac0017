"""Ridge models on one row a bag, with a linear or a kernel head.

Unless it may keep training bags, a kernel model is a linear one on the row and on features that
approximate the kernel. Few bags make too few centres, and get random waves. On many bags, waves are
slower and less accurate than centres.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._models.fitted import Model
from .._models.ridge import Fit, PenaltyPath, Ridge
from .._models.steps import Beside, Center, Damp, KernelValues, Linear, Step, Waves
from .._passes.centres import draw_centres
from .._passes.distances import Kernel, Nystroem, decayed, distances, row_distances, usual_gamma
from .._passes.plan import summarize
from .._passes.summaries import Summary
from .._passes.views import View
from .._targets.folds import Folds
from .._targets.target import Target
from .._util.constants import CONSTANTS
from .._util.types import Floats, Indices, Matrix
from .._util.values import evenly_spaced
from .jobs import Candidate
from .search import Search

TUNED_BAGS = 2048  # past so many, the penalty is tuned for classes too
SITE_FACTOR = 20  # on a kernel's penalty, lest it learn the sites by heart
MAX_WAVED_BAGS = 512
MAX_CENTRES = 512
GAMMA_ROWS = 256  # whose mean distance sets the kernel's gamma

Finish = Callable[[Fit], Model]


class Rows(NamedTuple):
    """The training bags' rows, with the summary and the steps that made them."""

    summary: Summary
    values: Matrix
    bags: Bags
    steps: tuple[Step, ...] = ()
    given: bool = False  # whether they are of the user's bags, and not of the search's view
    view: View | None = None  # of those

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
        steps = [*self.steps, *last_steps]
        if steps and isinstance(steps[-1], Damp):  # its axes could show a batch of one patient
            coef = steps.pop().forward(coef, self.bags)
        return Model(self.summary, steps, Linear(coef, bias), view=self.view)


def fit_rows(
    search: Search,
    ridge: Ridge,
    rows: Rows,
    metric: str,
    params: dict[str, Any],
    factor: float | None = 1,
) -> Candidate:
    """Fit a ridge model to some rows. A kernel's gamma is 1 / the mean distance between bags.

    The penalty is `factor` times the usual one. Without a factor it is tuned, as the usual one
    is for numbers and for many bags.
    """
    target = search.target
    penalty = CONSTANTS.linear_penalty if metric == "linear" else CONSTANTS.kernel_penalty
    finish: Finish
    if metric == "linear":
        path, finish = ridge.on_features(rows.values), lambda fit: rows.model(fit.coef, fit.bias)
    else:
        exactly = search.settings.keep_instances or not rows.values.shape[1]
        gamma, path, finish = (_on_training_bags if exactly else _approximated)(
            search, ridge, rows, metric
        )
        params = params | {"gamma": gamma}
    learns_sites = target.sites is not None and metric != "linear"
    penalty *= max(factor or 1, SITE_FACTOR if learns_sites else 1)
    if factor is None or (factor == 1 and (target.quantity or len(target) > TUNED_BAGS)):
        penalty, fit = ridge.tuned(path, penalty)
    else:
        fit = path(penalty)
    params = params | {"penalty": penalty}
    return Candidate(params, fit.held_out, finish(fit), viewed=not rows.given)


def fit_in_each_fold(
    search: Search,
    rows: Rows,
    adapt: Callable[[Floats, Target], Step],
    fit: Callable[[Ridge, Rows], Candidate],
) -> Candidate:
    """Fit to rows after a step that depends on the labels, and so is fitted anew in each fold."""
    folds, of_folds = search.folds, []
    splits = list(zip(map(np.flatnonzero, folds.trains), folds.tests, strict=False))
    for train, split in zip(folds.trains, [*splits, splits[0]], strict=True):
        ridge = Ridge(search.target, Folds([split], len(train)), None, search.rng())
        of_folds.append(fit(ridge, rows.then(adapt(rows.values[train], search.target[train]))))
    of_folds[-1].scores = np.vstack([candidate.scores for candidate in of_folds[:-1]])
    return of_folds[-1]


def _on_training_bags(
    search: Search, ridge: Ridge, rows: Rows, metric: str
) -> tuple[float, PenaltyPath, Finish]:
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
    factor = (
        float(np.sqrt(CONSTANTS.row_share * of_kernel / of_rows)) if of_kernel and of_rows else 1.0
    )
    path = ridge.on_features(np.hstack([values, np.float32(factor) * X]))

    def finish(fit: Fit) -> Model:
        by_value, by_row = np.hsplit(fit.coef, [-X.shape[1]])
        by_value = by_value if whitening is None else by_value @ whitening
        coef = np.hstack([by_value, factor * by_row])
        return rows.model(coef, fit.bias - by_value @ center, Beside(step))

    more = 1 if whitening is None else CONSTANTS.centres_penalty
    return gamma, lambda penalty: path(more * penalty), finish

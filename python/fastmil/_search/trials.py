"""Trains soft-bag models for a search: all variants, folds and columns in shared passes."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._models.fitted import Model, Scorer
from .._passes.features import Standardize
from .._passes.plan import Plan
from .._passes.sketch import affordable_width
from .._passes.statistics import Statistics
from .._passes.views import Chosen
from .._soft_bag.batch import Batch, scores_of, split_solution
from .._soft_bag.shortlist import list_by_sketch
from .._soft_bag.space import Space
from .._soft_bag.starts import (
    Found,
    start_from_means,
    start_in_full,
    start_on_shortlist,
    start_on_sketch,
)
from .._soft_bag.top_model import K, soft_bag_model, top_of, with_covariate_term
from .._util.constants import CONSTANTS
from .._util.memory import allowance
from .._util.types import Floats, Indices
from .jobs import Candidate
from .search import Search

FEW_LANDMARKS = 128  # for a kernel beside other families
PROBLEM_BYTES = 100  # for each bag, and twice that for each feature: its tables and its history
BATCH_SHARE = 0.25  # of the memory limit
MAX_PASSES = 40


class Variant(NamedTuple):
    side: int  # 1 if the bags of high values hold the witnesses, and -1 if the others do
    k: int
    C: float  # 0 for a start
    whitened: bool  # whether w is penalised as if the features were whitened


@dataclass(eq=False)
class Trained(Candidate):
    """A variant's candidate, with the models of its folds."""

    _: KW_ONLY
    variant: Variant
    solution: Floats  # columns × folds × (w, b)
    effects: Floats  # columns × folds × covariates
    tops: Floats  # the part of `scores` that is the top instances', before the side's sign


class Trials:
    """Soft-bag models in one feature space, linear or of a kernel."""

    def __init__(
        self, search: Search, kernel: str, standardize: Standardize, view: Chosen | None = None
    ) -> None:
        """With a `view` of the sparse bags, they are trained on that, and on no shortlist."""
        self.search, self.kernel, self.standardize, self.view = search, kernel, standardize, view
        statistics = Statistics.of(view(search.given)) if view else search.statistics
        width = affordable_width(statistics.bags)
        if search.settings.method != "soft_bag":
            width = min(width, FEW_LANDMARKS)
        keep = search.settings.keep_instances
        self.space = Space(statistics, kernel, standardize, None, width, search.rng(), keep)
        self.space.shortlist = None if view else search.shortlist
        if standardize == "bounded" and search.survey.sketch:
            self.space.covariance = search.survey.sketch.axes.whitening
        self.unit = 1.0 if self.space.nystroem else 1 / self.space.whole.total_variance  # of C
        self.C = CONSTANTS.kernel_C if self.space.nystroem else CONSTANTS.C
        self.covariates: Floats = np.empty((len(search.bags), 0))
        if search.coding:
            self.covariates = search.coding(search.given.covariates)

    def start(self, sides: Sequence[int], k: int, hidden: bool) -> list[Trained]:
        """Find a first solution on each side: unless witnesses may be `hidden`, from the means.

        The covariates are fitted beside it, and then stay.
        """
        variants = [Variant(side, k, 0, False) for side in sides]
        search, space, covariates = self.search, self.space, self.covariates
        n_folds, sketch = len(search.folds.trains), search.survey.sketch
        on_sketch, pieces = self._first_list(variants), []
        for number, (_, batch) in enumerate(self._batches(variants)):
            rest = batch.beyond(covariates)
            problems = rest.values, rest.costs
            if on_sketch and sketch and not space.nystroem:
                W = start_on_shortlist(
                    space, sketch, on_sketch[number], *problems, n_folds, search.rng()
                )
            elif hidden:
                W, _ = start_in_full(space, *problems, n_folds, search.rng())
            else:
                W = start_from_means(space, *problems)
            solution, scores = rest.along(space.features, W)
            pieces.append([solution, batch.covariate_coef(covariates, scores), scores.T])
        return self._candidates(
            variants, *(self._joined(t, len(variants)) for t in zip(*pieces, strict=True))
        )

    def _first_list(self, variants: list[Variant]) -> list[Found]:
        """Start on the sketch, and fill an empty shortlist by that. Return each batch's start."""
        search, sketch, shortlist = self.search, self.search.survey.sketch, self.space.shortlist
        if sketch is None or shortlist is None or len(shortlist.instances):
            return []
        n_folds, means, found = len(search.folds.trains), search.statistics.bag_means, []
        for _, batch in self._batches(variants):
            rest = batch.beyond(self.covariates)
            found.append(
                start_on_sketch(sketch, means, rest.values, rest.costs, n_folds, search.rng())
            )
        directions = self._joined([each.directions for each in found], len(variants))
        by_fold = np.moveaxis(directions, 2, 0).reshape(n_folds, -1, directions.shape[-1])
        quotas = np.full(len(search.bags), search.survey.quota)
        list_by_sketch(shortlist, sketch, by_fold, search.folds.testing, quotas)
        return found

    def train(self, starts: list[Trained], variants: list[Variant], tol: float) -> list[Trained]:
        """Train each variant from its start, until it has converged: see `Batch.descend`."""
        solutions = np.array([start.solution for start in starts])
        effects, pieces = np.array([start.effects for start in starts]), []
        ks = np.array([start.variant.k for start in starts])
        features, covariance = self.space.features, self.space.covariance
        for columns, batch in self._batches(variants):
            if self.covariates.size:
                offsets = self.covariates @ _by_problem(effects[:, columns]).T
                batch = replace(batch, offsets=offsets)
            first = _by_problem(solutions[:, columns]).copy()
            # Another k gives the bags' scores another level and spread.
            moved = np.flatnonzero(batch.k != ks.repeat(len(first) // len(starts)))
            if len(moved):
                first[moved], _ = batch[moved].along(features, split_solution(first[moved])[0])
            solution, _ = batch.descend(features, covariance, first, MAX_PASSES, tol)
            strays, W = self._strays(solution)
            if len(strays):
                again, _ = batch[strays].along(features, W)
                solution[strays], _ = batch[strays].descend(
                    features, covariance, again, MAX_PASSES, tol
                )
            pieces.append([solution, scores_of(features, *split_solution(solution), batch.k).T])
        solutions, scores = (self._joined(t, len(variants)) for t in zip(*pieces, strict=True))
        return self._candidates(variants, solutions, effects, scores)

    def _strays(self, solution: Floats) -> tuple[Indices, Floats]:
        """Return the problems of all bags that ended far from their folds, and those folds' mean w.

        The folds' scores stand for such a model, so it must not lie in another local optimum.
        """
        n_folds, W = len(self.search.folds.trains), split_solution(solution)[0]
        whitened = self.space.covariance.times(W, 0.5).reshape(-1, n_folds, W.shape[1])
        total = whitened[:, :-1].sum(axis=1, keepdims=True)
        of_folds = _cosines(whitened[:, :-1], total - whitened[:, :-1])
        of_all = _cosines(whitened[:, -1], total[:, 0])
        far = np.flatnonzero(of_all < np.median(of_folds, axis=1) - CONSTANTS.straying)
        return (far + 1) * n_folds - 1, W.reshape(whitened.shape)[far, :-1].mean(axis=1)

    def on_whole_bags(self, trained: list[Trained]) -> list[Trained]:
        """After a shortlist, score each held-out bag whole by its fold's models, in one pass."""
        if not self.space.shortlist:
            return trained
        of_folds = []
        for fold, test in enumerate(self.search.folds.tests):
            scorers = [self._scorer(each.solution[:, fold]) for each in trained]
            plan = Plan(
                [top_of(s, each.variant.k) for s, each in zip(scorers, trained, strict=True)]
            )
            tables = plan(self.search.bags[test])
            of_folds.append([t + scorer.bias for t, scorer in zip(tables, scorers, strict=True)])
        for each, whole in zip(trained, zip(*of_folds, strict=True), strict=True):
            each.scores = each.scores + each.variant.side * (np.vstack(whole) - each.tops)
        return trained

    def _batches(self, variants: list[Variant]) -> Iterator[tuple[slice, Batch]]:
        """Yield as many columns as fit in memory, with a problem a variant, column and fold."""
        search, trains = self.search, self.search.folds.trains
        size = PROBLEM_BYTES * (
            len(search.target) + 2 * max(self.space.whole.bags.n_features, FEW_LANDMARKS)
        )
        room = BATCH_SHARE * allowance(search.bags._in_memory)
        step = max(1, int(room / (size * len(variants) * len(trains))))
        sides, k, C, whitened = map(np.array, zip(*variants, strict=True))
        C = self.unit * np.where(C > 0, C, self.C)
        for first in range(0, search.target.n_columns, step):
            columns = slice(first, first + step)
            target = search.target.columns(columns)
            costs = np.einsum("v,fb,bc->bvcf", C, trains, target.weights, order="C")
            values = np.broadcast_to(
                sides[:, None, None] * target.values[:, None, :, None], costs.shape
            )
            values, costs = (
                np.ascontiguousarray(t.reshape(len(target), -1)) for t in (values, costs)
            )
            each, loss = len(trains) * target.n_columns, target.fitting_loss
            yield columns, Batch(values, costs, k.repeat(each), loss, whitened.repeat(each))

    def _joined(self, pieces: Sequence[Floats], n_variants: int) -> Floats:
        """From a row a problem in each batch, return variants × columns × folds of rows."""
        n_folds = len(self.search.folds.trains)
        shaped = (
            p.reshape(n_variants, len(p) // (n_variants * n_folds), n_folds, p.shape[1])
            for p in pieces
        )
        return np.concatenate(list(shaped), axis=1)

    def _scorer(self, solutions: Floats) -> Scorer:
        return self.space.scorer(*split_solution(solutions))

    def _candidates(
        self, variants: list[Variant], solutions: Floats, effects: Floats, scores: Floats
    ) -> list[Trained]:
        """Return them calibrated. Each table is variants × columns × folds of rows."""
        search, folds = self.search, self.search.folds
        scores = np.moveaxis(scores, -1, 0)  # the bags come first
        tops = np.vstack([scores[test, ..., fold] for fold, test in enumerate(folds.tests)])
        scores += np.tensordot(self.covariates, effects, (1, 3))
        held_out = folds.held_out(list(np.moveaxis(scores, 3, 0))).astype(np.float32)
        trained = [
            Trained(
                self._params(variant),
                variant.side * held_out[:, n],
                self._model(variant, solutions[n, :, -1], effects[n, :, -1]),
                variant.side,
                variant.k,
                viewed=not self.view,
                variant=variant,
                solution=solutions[n],
                effects=effects[n],
                tops=tops[:, n],
            )
            for n, variant in enumerate(variants)
        ]
        return search.calibrated(trained)

    def _model(self, variant: Variant, solution: Floats, effects: Floats) -> Model:
        model = soft_bag_model(self._scorer(solution), variant.k, variant.side)
        if self.search.coding:
            model = with_covariate_term(model, self.search.coding, variant.side * effects)
        return replace(model, view=self.view)

    def _params(self, variant: Variant) -> dict[str, Any]:
        params = soft_bag_params(self.kernel, variant.k, self.standardize)
        params["gamma"] = self.space.gamma
        if variant.C:
            params["C"] = variant.C * self.unit
        if self.view:
            params["features"] = len(self.view.columns)
        return params


def _cosines(a: Floats, b: Floats) -> Floats:
    lengths = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    return np.asarray(np.sum(a * b, axis=-1) / np.where(lengths > 0, lengths, 1))


def _by_problem(table: Floats) -> Floats:
    """Turn variants × columns × folds of rows into a row a problem."""
    return table.reshape(table[..., 0].size, table.shape[-1])


def soft_bag_params(kernel: str, k: K, standardize: Standardize = True) -> dict[str, Any]:
    """Return the leaderboard's params, as `SoftBagSVM` takes them."""
    return {"k": k, "kernel": kernel, "standardize": standardize}

"""Trains soft-bag models for a search: all variants, folds and columns in shared passes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._models.fitted import Scorer
from .._passes.features import Standardize
from .._passes.statistics import Statistics
from .._passes.views import Chosen
from .._passes.whitening import Covariance, Diagonal, Whitening
from .._soft_bag.batch import Batch, scores_of, split_solution
from .._soft_bag.space import Space
from .._soft_bag.top_model import K, soft_bag_model, with_covariate_term
from .._targets.target import Target
from .._util.memory import allowance
from .._util.types import Array, Floats, Mask
from .jobs import Candidate, Effort, Setting
from .search import Search
from .survey import MIN_SAMPLE

WITNESS_ROUNDS = 2  # in which a start's witnesses are chosen anew
# In standard errors. Of many labels on large bags, one with less is left as it starts.
MIN_SIGNAL = 2.0
NEARLY_ALL = 0.9  # of the signal
FEW_LANDMARKS = 128  # for a kernel that must race against other families
PROBLEM_BYTES = 100  # for each bag, and twice that for each feature: its tables and its history
BATCH_SHARE = 0.25  # of the memory limit

Stage = tuple[float, int]  # a value of C, and the steps to take at it


class Variant(NamedTuple):
    side: int  # 1 if the bags of high values hold the witnesses, and -1 if the others do
    k: int


class Trained(NamedTuple):
    """One variant at one value of C."""

    variant: Variant
    C: float  # 0 for the start, which the witness iteration found
    scores: Floats  # the held-out bags of the folds that were trained × columns
    solution: Floats  # folds × columns × (w, b)
    effects: Floats  # folds × columns × covariates
    listed: Floats  # the part of `scores` that is the top instances', before the side's sign
    live: Mask  # the columns that were trained to the end


class Trials:
    """Soft-bag models in one feature space, linear or of a kernel."""

    def __init__(
        self, search: Search, kernel: str, standardize: Standardize, view: Chosen | None
    ) -> None:
        """With a `view` of the sparse bags, they are trained on that, which no survey has seen."""
        self.search, self.kernel, self.standardize, self.view = search, kernel, standardize, view
        self.survey = None if view else search.survey
        self.statistics = Statistics.of(view(search.given)) if view else search.statistics
        width = self.survey.width if self.survey else 0
        if search.races and search.settings.method != "soft_bag":
            width = min(width, FEW_LANDMARKS)
        keep = search.settings.keep_instances
        self.space = Space(self.statistics, kernel, standardize, None, width, search.rng(), keep)
        self.unit = 1.0 if self.space.nystroem else 1 / self.space.whole.total_variance  # of C
        self.covariates: Floats = np.empty((len(search.bags), 0))
        if search.coding:
            self.covariates = search.coding(search.given.covariates)

    def train(
        self,
        variants: list[Variant],
        stages: Sequence[Stage],
        start: Floats | None = None,
        probing: bool = False,
    ) -> list[Trained]:
        """Train from a `Trained.solution`, if given. A probe has a few folds, and no full pass."""
        search, target = self.search, self.search.target
        trains = search.folds.trains[: search.probed_folds] if probing else search.folds.trains
        self.space.shortlist = search.shortlist if self.survey else None
        whitening = self._whitening()
        size = (
            PROBLEM_BYTES * (len(target) + 2 * self.space.features.bags.n_features) * len(variants)
        )
        step = max(1, int(BATCH_SHARE * allowance(search.bags._in_memory) / (size * len(trains))))
        chunks = []
        for first in range(0, target.n_columns, step):
            columns = slice(first, first + step)
            problems = _Problems(
                self, target.columns(columns), trains, variants, whitening, probing
            )
            chunks.append(problems.train(stages, None if start is None else start[:, columns]))
        self.space.release()
        return list(map(_side_by_side, zip(*chunks, strict=True)))

    def scorer(self, solutions: Floats) -> Scorer:
        return self.space.scorer(*split_solution(solutions))

    def candidate(self, trained: Trained) -> Candidate:
        (side, k), gamma, C = trained.variant, self.space.gamma, trained.C * self.unit
        model = replace(soft_bag_model(self.scorer(trained.solution[-1]), k, side), view=self.view)
        if self.search.coding:
            model = with_covariate_term(model, self.search.coding, side * trained.effects[-1])
        params = soft_bag_params(self.kernel, k, self.standardize) | {"gamma": gamma}
        if C:
            params["C"] = C
        if self.view:
            params["features"] = len(self.view.columns)
        setting = Setting(k, self.kernel, self.standardize, gamma, C or self.unit)
        return Candidate(
            params, trained.scores, model, side, k, setting, (self, trained), viewed=not self.view
        )

    def _whitening(self) -> Covariance:
        if self.survey is None:
            return Diagonal(self.statistics.variance * self.space.whole.scaling.scale**2)
        if self.space.nystroem is None and self.standardize:
            return self.survey.whitening
        rng = self.search.rng()
        return Whitening.fit(self.space.features.sample(MIN_SAMPLE, rng), self.survey.width, rng)


def _side_by_side(pieces: Sequence[Trained]) -> Trained:
    """Join the results for some columns each."""
    tables = zip(*(piece[2:] for piece in pieces), strict=True)
    return Trained(pieces[0].variant, pieces[0].C, *map(np.hstack, tables))


def soft_bag_params(kernel: str, k: K, standardize: Standardize = True) -> dict[str, Any]:
    """Return the leaderboard's params, as `SoftBagSVM` takes them."""
    return {"k": k, "kernel": kernel, "standardize": standardize}


class _Problems:
    """As many problems as fit in memory: one for each variant, fold and column, in that order."""

    def __init__(
        self,
        trials: Trials,
        target: Target,
        trains: Mask,
        variants: list[Variant],
        whitening: Covariance,
        probing: bool,
    ) -> None:
        self.trials, self.target, self.variants, self.whitening = (
            trials,
            target,
            variants,
            whitening,
        )
        self.search, self.space = trials.search, trials.space
        self.shortlist = None if probing or not trials.survey else self.search.shortlist
        self.shape = len(variants), len(trains), target.n_columns
        sides, k = np.array(variants).T
        values = sides[:, None, None] * target.values[:, None, None]
        costs = trials.unit * trains.T[:, None, :, None] * target.weights[:, None, None]
        values, costs = (
            np.broadcast_to(table, (len(target), *self.shape)).reshape(len(target), -1).copy()
            for table in (values, costs)
        )
        self.batch = Batch(
            values, costs, k.repeat(len(trains) * target.n_columns), target.fitting_loss
        )
        self.effects: Floats = np.zeros((len(self.batch.k), 0))
        self.live = np.ones(target.n_columns, bool)

    def train(self, stages: Sequence[Stage], start: Floats | None) -> list[Trained]:
        path: dict[float, Floats] = {}
        of_seeds = None
        if self.shortlist and not self.shortlist.has_followed:
            solution = self._start(stages[0][0])
            of_seeds = self._signal(solution)
            self._follow(solution)
        if start is None:
            solution = self._start(stages[0][0])
            if self.space.nystroem is None:
                path[0] = solution  # a good model in its own right where classes are many
        else:
            solution = np.tile(start.reshape(-1, start.shape[-1]), (len(self.variants), 1))
        signal = self._signal(solution) if self.shortlist else np.empty(0)
        if len(signal) > 1 and not self.target.exclusive:
            self.live = signal > MIN_SIGNAL
        if self.trials.covariates.size:  # they are fitted beside the start, and then stay
            scores = self._bag_scores(solution, self.batch.k)
            self.effects = self.batch.covariate_coef(self.trials.covariates, scores)
            self.batch = replace(self.batch, offsets=self.trials.covariates @ self.effects.T)
        if self.shortlist and start is None and not self._shortlist_is_sufficient(of_seeds, signal):
            solution = self._descend(solution, *stages[0])
            self._follow(solution)
        for C, steps in stages:
            solution = path[C] = self._descend(solution, C, steps)
        return self._scored(path)

    def _bag_scores(self, solutions: Floats, k: Array) -> Floats:
        return scores_of(self.space.features, *split_solution(solutions), k)

    def _descend(self, solution: Floats, C: float, steps: int) -> Floats:
        live = np.flatnonzero(np.broadcast_to(self.live, self.shape))
        batch, solution = replace(self.batch, costs=C * self.batch.costs)[live], solution.copy()
        if len(live):
            solution[live] = batch.descend(
                self.space.features, self.whitening, solution[live], steps
            )
        return solution

    def _follow(self, solution: Floats) -> None:
        """Renew the shortlist with the top instances of these models, fold by fold."""
        assert self.shortlist is not None
        by_fold = np.moveaxis(solution.reshape(*self.shape, -1)[:, :, self.live], 1, 0)
        rows = by_fold.reshape(len(by_fold), -1, solution.shape[1])
        scorers = [self.trials.scorer(of_fold) for of_fold in rows]
        self.shortlist.follow(scorers, self.search.folds.testing)

    def _shortlist_is_sufficient(self, of_seeds: Floats | None, signal: Floats) -> bool:
        """Tell whether to spare a pass, since the seeds alone showed a label's witnesses."""
        search = self.search
        if not self.live.any():
            return True
        if of_seeds is None or search.target.n_columns > 1:
            return False
        if search.settings.effort == Effort.standard:
            # A cheap pass is spared only if the signal is nearly the greatest possible.
            wanted = signal[0] if search.expensive else np.sqrt(len(search.folds.tested))
            return bool(of_seeds[0] > max(MIN_SIGNAL, NEARLY_ALL * wanted))
        return search.settings.effort == Effort.quick

    def _signal(self, solution: Floats) -> Floats:
        """Return how far each column's held-out scores follow its labels, in standard errors."""
        search = self.search
        scores = self._bag_scores(solution, self.batch.k)
        held_out = search.folds.held_out(list(np.moveaxis(scores.reshape(-1, *self.shape), 2, 0)))
        sides = np.array([variant.side for variant in self.variants])[:, None]
        values = self.target.values[search.folds.tested, None]
        products = sides * (held_out - held_out.mean(axis=0)) * (values - values.mean(axis=0))
        spreads = np.sqrt(np.sum(products**2, axis=0))
        return np.asarray((products.sum(axis=0) / np.where(spreads, spreads, 1)).max(axis=0))

    def _start(self, C: float) -> Floats:
        """Find a first solution from the bag means, or for single witnesses the odd instances."""
        batch = replace(self.batch, costs=C * self.batch.costs)
        space, covariates = self.space, self.trials.covariates
        if covariates.size:  # witnesses are sought for what the covariates leave unexplained
            batch = replace(
                batch, values=batch.values - covariates @ batch.covariate_coef(covariates).T
            )
        means = self.space.features.bag_means if space.nystroem else space.whole.bag_means
        W = batch.contrast(self.whitening, means, means)
        owners = np.arange(len(batch.k))
        single = np.flatnonzero(batch.k == 1)
        if space.nystroem is None and len(single):
            sought, again = W[single], single[:0]
            if self.trials.survey:
                oddest = space.whole.scaling(self.trials.survey.oddest[:, 0])
                again = single
                sought = np.vstack([sought, batch[single].contrast(self.whitening, oddest, means)])
            twice = batch[np.r_[single, again]]
            for _ in range(WITNESS_ROUNDS):
                sought = twice.witness_round(self.space.features, self.whitening, sought, means)
            W[single] = sought[: len(single)]
            W = np.vstack([W, sought[len(single) :]])
            owners = np.r_[owners, again]
        starts = batch[owners]
        scores = scores_of(self.space.features, W, np.zeros(len(W)), starts.k)
        factor, bias, objective = starts.along(W, scores)
        order = np.lexsort([objective, owners])  # each problem's best start comes first
        best = order[np.searchsorted(owners[order], np.arange(len(batch.k)))]
        return np.column_stack([factor[:, None] * W, bias])[best]

    def _scored(self, path: dict[float, Floats]) -> list[Trained]:
        """Score all solutions in one pass; of the starts, only those of single witnesses."""
        folds, trials = self.search.folds, self.trials
        effects = self.effects.reshape(*self.shape, self.trials.covariates.shape[1])
        kept = [
            Trained(variant, C, np.empty(0), each, its_effects, np.empty(0), self.live)
            for C, solution in path.items()
            for variant, each, its_effects in zip(
                self.variants, solution.reshape(*self.shape, -1), effects, strict=True
            )
            if C or variant.k == 1
        ]
        rows = np.array([each.solution for each in kept])
        k = np.repeat([each.variant.k for each in kept], rows[0, ..., 0].size)
        scores = self._bag_scores(rows.reshape(len(k), -1), k)
        scores = scores.reshape(-1, *rows.shape[:-1])  # bags × kept × folds × columns
        listed = np.vstack(
            [scores[test, :, f] for f, test in enumerate(folds.tests[: self.shape[1]])]
        )
        if trials.covariates.size:
            scores += np.tensordot(trials.covariates, [each.effects for each in kept], (1, 3))
        held_out = folds.held_out(list(np.moveaxis(scores, 2, 0))).astype(np.float32)
        return [
            each._replace(scores=each.variant.side * held_out[:, n], listed=listed[:, n])
            for n, each in enumerate(kept)
        ]

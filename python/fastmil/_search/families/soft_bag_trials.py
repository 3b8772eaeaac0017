"""Trains soft-bag models for a search: all variants, folds and columns in shared passes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._bags import Bags
from ..._models.scoring import Viewed
from ..._models.soft_bag.batch import Variant, fold_batch
from ..._models.soft_bag.model import K, SoftBagModel, WithCovariates
from ..._models.soft_bag.space import Space
from ..._passes.features import Features, Statistics
from ..._passes.scaling import Standardize
from ..._passes.top_gradient import top_means
from ..._passes.views import Chosen
from ..._passes.whitening import Covariance, Diagonal, Whitening
from ..._runtime.types import Floats, Mask
from ..._targets.base import Target
from ..candidates import Candidate, Setting
from ..search import Search
from ..survey import LEAST_SAMPLE

WITNESS_ROUNDS = 2  # in which a start's witnesses are chosen anew
FEW_LANDMARKS = 128  # for a kernel that must race against other families
PROBLEM_BYTES = 100  # for each bag, and twice that for each feature: its tables and its history
BATCH_SHARE = 0.25  # of the memory limit

Stage = tuple[float, int]  # a value of C, and the steps to take at it


class Trained(NamedTuple):
    """One variant at one value of C."""

    variant: Variant
    C: float  # 0 for the start, which the witness iteration found
    scores: Floats  # the held-out bags of the folds that were trained × columns
    solution: Floats  # folds × columns × (w, b)
    effects: Floats  # folds × columns × covariates


class Trials:
    """Soft-bag models in one feature space, linear or of a kernel."""

    def __init__(
        self,
        search: Search,
        kernel: str,
        standardize: Standardize = True,
        view: Chosen | None = None,
    ) -> None:
        """With a `view` of the sparse bags, they are trained on that, which no survey has seen."""
        self.search, self.kernel, self.standardize, self.view = search, kernel, standardize, view
        self.survey = None if view else search.survey
        self.statistics = Statistics.of(view(search.given)) if view else search.statistics
        width = self.survey.width if self.survey else 0
        if search.races and search.settings.method != "soft_bag":
            width = min(width, FEW_LANDMARKS)
        self.space = Space(self.statistics, kernel, standardize, None, width, search.rng())
        self.unit = 1.0 if self.space.nystroem else 1 / self.space.whole.total_variance  # of C
        self.facts = (
            search.coding(search.given.covariates)
            if search.coding
            else np.empty((len(search.bags), 0))
        )

    def train(
        self,
        variants: list[Variant],
        stages: Sequence[Stage],
        start: Floats | None = None,
        probing: bool = False,
    ) -> list[Trained]:
        """From a `Trained.solution`, if given. A probe has a few folds, and no full pass."""
        target, folds = self.search.target, self.search.folds
        trains = folds.trains[: self.search.probed_folds] if probing else folds.trains
        features = self._mapped(self.survey.shortlisted if self.survey else self.statistics.bags)
        whitening = self._whitening(features)
        size = PROBLEM_BYTES * (len(target) + 2 * features.bags.n_features) * len(variants)
        step = max(1, int(BATCH_SHARE * self.search.bags._allowance / (size * len(trains))))
        chunks = []
        for first in range(0, target.n_columns, step):
            columns = slice(first, first + step)
            some = target.columns(columns)
            problems = _Problems(self, some, trains, variants, features, whitening, probing)
            chunks.append(problems.train(stages, None if start is None else start[:, columns]))
        return [
            pieces[0]._replace(
                scores=np.hstack([piece.scores for piece in pieces]),
                solution=np.concatenate([piece.solution for piece in pieces], axis=1),
                effects=np.concatenate([piece.effects for piece in pieces], axis=1),
            )
            for pieces in zip(*chunks, strict=True)
        ]

    def candidate(self, trained: Trained) -> Candidate:
        (side, k), final = trained.variant, trained.solution[-1]
        scorer = self.space.scorer(final[:, :-1].copy(), final[:, -1].copy())
        model: Any = SoftBagModel(scorer, np.full(len(final), float(side)), k, None)
        if self.search.coding:
            model = WithCovariates(model, self.search.coding, side * trained.effects[-1])
        params = soft_bag_params(self.kernel, k, self.standardize) | {"gamma": self.space.gamma}
        if trained.C:
            params["C"] = trained.C * self.unit
        setting = Setting(
            k, self.kernel, self.standardize, self.space.gamma, (trained.C or 1) * self.unit
        )
        candidate = Candidate(params, trained.scores, model, side, k, setting, (self, trained))
        if self.view:
            params["features"] = len(self.view.columns)
            candidate.model = Viewed(self.view, model)
            candidate.viewed = False
        return candidate

    def _mapped(self, bags: Bags) -> Features:
        inputs = Features(bags, self.space.whole.scaling)
        if self.space.nystroem is None:
            return inputs
        return self.space.nystroem.transform(inputs)

    def _whitening(self, features: Features) -> Covariance:
        if self.survey is None:
            return Diagonal(self.statistics.variance * features.scaling.scale**2)
        if self.space.nystroem is None and self.standardize:
            return self.survey.whitening
        rng = self.search.rng()
        return Whitening.fit(features.sample(LEAST_SAMPLE, rng), self.survey.width, rng)


def soft_bag_params(kernel: str, k: K, standardize: Standardize = True) -> dict[str, Any]:
    """For the leaderboard, as `SoftBagSVM` takes them."""
    return {"k": k, "kernel": kernel, "standardize": standardize}


class _Problems:
    """As many of the problems as fit in memory at once."""

    def __init__(
        self,
        trials: Trials,
        target: Target,
        trains: Mask,
        variants: list[Variant],
        features: Features,
        whitening: Covariance,
        probing: bool,
    ) -> None:
        self.trials = trials
        self.variants = variants
        self.features = features
        self.whitening = whitening
        self.batch = fold_batch(target, trains, variants, trials.unit)
        self.effects: Floats = np.zeros((len(self.batch.k), 0))
        self.shape = len(variants), len(trains), target.n_columns
        # A probe stays on the shortlist. Other models renew it once, and are scored on whole bags.
        self.shortlist = None if probing or not trials.survey else trials.survey.shortlist

    def train(self, stages: Sequence[Stage], start: Floats | None) -> list[Trained]:
        path: dict[float, Floats] = {}
        if start is None:
            solution = self._start(stages[0][0])
            if self.trials.space.nystroem is None:
                path[0] = solution  # a good model in its own right where classes are many
        else:
            solution = np.tile(start.reshape(-1, start.shape[-1]), (len(self.variants), 1))
        if self.trials.facts.size:  # they are fitted beside the start, and then stay
            scores = top_means(
                self.features, solution[:, :-1].copy(), solution[:, -1].copy(), self.batch.k
            )
            self.effects = self.batch.effects(self.trials.facts, scores)
            self.batch = replace(self.batch, offsets=self.trials.facts @ self.effects.T)
        if self.shortlist:
            solution = self._descend(solution, *stages[0])
            self.shortlist.follow(
                self.trials.space.scorer(solution[:, :-1].copy(), solution[:, -1])
            )
            self.features = self.trials._mapped(self.shortlist.bags)
        for C, steps in stages:
            solution = path[C] = self._descend(solution, C, steps)
        return self._scored(path)

    def _descend(self, solution: Floats, C: float, steps: int) -> Floats:
        batch = replace(self.batch, costs=C * self.batch.costs)
        return batch.descend(self.features, self.whitening, solution, steps)

    def _start(self, C: float) -> Floats:
        """A first solution from the bag means, or for a single witness the oddest instances."""
        batch = replace(self.batch, costs=C * self.batch.costs)
        space, facts = self.trials.space, self.trials.facts
        if facts.size:  # witnesses are sought for what the covariates leave unexplained
            batch = replace(batch, values=batch.values - facts @ batch.effects(facts).T)
        means = self.features.bag_means if space.nystroem else space.whole.bag_means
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
                sought = twice.witness_round(self.features, self.whitening, sought, means)
            W[single] = sought[: len(single)]
            W = np.vstack([W, sought[len(single) :]])
            owners = np.r_[owners, again]
        starts = batch[owners]
        scores = top_means(self.features, W, np.zeros(len(W)), starts.k)
        factor, bias, objective = starts.along(W, scores)
        order = np.lexsort([objective, owners])  # each problem's best start comes first
        best = order[np.searchsorted(owners[order], np.arange(len(batch.k)))]
        return np.column_stack([factor[:, None] * W, bias])[best]

    def _scored(self, path: dict[float, Floats]) -> list[Trained]:
        """Score all solutions in one pass; of the starts, only those of single witnesses."""
        folds, trials = self.trials.search.folds, self.trials
        effects = self.effects.reshape(*self.shape, self.trials.facts.shape[1])
        kept = [
            Trained(variant, C, np.empty(0), own, own_effects)
            for C, solution in path.items()
            for variant, own, own_effects in zip(
                self.variants, solution.reshape(*self.shape, -1), effects, strict=True
            )
            if C or variant.k == 1
        ]
        rows = np.array([own.solution for own in kept])
        k = np.repeat([own.variant.k for own in kept], rows[0, ..., 0].size)
        flat = rows.reshape(len(k), -1)
        features = trials._mapped(trials.search.bags) if self.shortlist else self.features
        scores = top_means(features, flat[:, :-1].copy(), flat[:, -1].copy(), k)
        scores = scores.reshape(-1, *rows.shape[:-1])  # bags × kept × folds × columns
        if trials.facts.size:
            scores += np.tensordot(trials.facts, [own.effects for own in kept], (1, 3))
        held_out = folds.held_out(list(np.moveaxis(scores, 2, 0))).astype(np.float32)
        return [
            own._replace(scores=own.variant.side * held_out[:, n]) for n, own in enumerate(kept)
        ]

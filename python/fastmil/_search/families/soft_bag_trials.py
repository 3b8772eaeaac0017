"""Trains soft-bag models for a search: all variants, folds and columns in shared passes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._bags import Bags
from ..._models.scoring import Viewed
from ..._models.soft_bag.batch import Variant, fold_batch
from ..._models.soft_bag.model import K, Scorer, SoftBagModel, WithCovariates
from ..._models.soft_bag.space import Space
from ..._passes.features import Features, Statistics
from ..._passes.scaling import Standardize
from ..._passes.top_gradient import top_means
from ..._passes.views import Chosen
from ..._passes.whitening import Covariance, Diagonal, Whitening
from ..._runtime.types import Array, Floats, Mask
from ..._targets.base import Target
from ..candidates import Candidate, Effort, Setting
from ..search import Search
from ..survey import LEAST_SAMPLE

WITNESS_ROUNDS = 2  # in which a start's witnesses are chosen anew
# In standard errors. Of many labels on large bags, one with less is left as it starts.
LEAST_SIGNAL = 2.0
NEARLY_ALL = 0.9  # of the signal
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
    listed: Floats  # the part of `scores` that is the top instances', before the side's sign
    live: Mask  # the columns that were trained to the end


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
        keep = search.settings.keep_instances
        self.space = Space(
            self.statistics, kernel, standardize, None, width, search.rng(), keep_instances=keep
        )
        self.unit = 1.0 if self.space.nystroem else 1 / self.space.whole.total_variance  # of C
        self._mapped: tuple[Bags, Features] | None = None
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
        whitening = self._whitening()
        size = PROBLEM_BYTES * (len(target) + 2 * self.features.bags.n_features) * len(variants)
        step = max(1, int(BATCH_SHARE * self.search.bags._allowance / (size * len(trains))))
        chunks = []
        for first in range(0, target.n_columns, step):
            columns = slice(first, first + step)
            some = target.columns(columns)
            problems = _Problems(self, some, trains, variants, whitening, probing)
            chunks.append(problems.train(stages, None if start is None else start[:, columns]))
        self._mapped = None
        return [
            pieces[0]._replace(
                scores=np.hstack([piece.scores for piece in pieces]),
                solution=np.concatenate([piece.solution for piece in pieces], axis=1),
                effects=np.concatenate([piece.effects for piece in pieces], axis=1),
                listed=np.hstack([piece.listed for piece in pieces]),
                live=np.concatenate([piece.live for piece in pieces]),
            )
            for pieces in zip(*chunks, strict=True)
        ]

    def scorer(self, rows: Floats) -> Scorer:
        """From a row of (w, b) for each model."""
        return self.space.scorer(rows[:, :-1].copy(), rows[:, -1].copy())

    def candidate(self, trained: Trained) -> Candidate:
        (side, k), final = trained.variant, trained.solution[-1]
        model: Any = SoftBagModel(self.scorer(final), np.full(len(final), float(side)), k, None)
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

    @property
    def features(self) -> Features:
        """What the models are trained on: the bags or their present shortlists, mapped."""
        bags = self.search.shortlisted if self.survey else self.statistics.bags
        if self._mapped is None or self._mapped[0] is not bags:
            inputs, nystroem = Features(bags, self.space.whole.scaling), self.space.nystroem
            self._mapped = bags, nystroem.transform(inputs) if nystroem else inputs
        return self._mapped[1]

    def _whitening(self) -> Covariance:
        if self.survey is None:
            return Diagonal(self.statistics.variance * self.space.whole.scaling.scale**2)
        if self.space.nystroem is None and self.standardize:
            return self.survey.whitening
        rng = self.search.rng()
        return Whitening.fit(self.features.sample(LEAST_SAMPLE, rng), self.survey.width, rng)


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
        whitening: Covariance,
        probing: bool,
    ) -> None:
        self.trials = trials
        self.variants = variants
        self.whitening = whitening
        self.batch = fold_batch(target, trains, variants, trials.unit)
        self.effects: Floats = np.zeros((len(self.batch.k), 0))
        self.shape = len(variants), len(trains), target.n_columns
        self.target = target
        self.live = np.ones(target.n_columns, bool)
        self.shortlist = None if probing or not trials.survey else trials.search.shortlist

    @property
    def features(self) -> Features:
        return self.trials.features

    def train(self, stages: Sequence[Stage], start: Floats | None) -> list[Trained]:
        path: dict[float, Floats] = {}
        of_anchors = None
        if self.shortlist and not self.shortlist.has_followed:
            solution = self._start(stages[0][0])
            of_anchors = self._signal(solution)
            self._follow(solution)
        if start is None:
            solution = self._start(stages[0][0])
            if self.trials.space.nystroem is None:
                path[0] = solution  # a good model in its own right where classes are many
        else:
            solution = np.tile(start.reshape(-1, start.shape[-1]), (len(self.variants), 1))
        signal = self._signal(solution) if self.shortlist else np.empty(0)
        if len(signal) > 1 and not self.target.exclusive:
            self.live = signal > LEAST_SIGNAL
        if self.trials.facts.size:  # they are fitted beside the start, and then stay
            scores = self._bag_scores(solution, self.batch.k)
            self.effects = self.batch.effects(self.trials.facts, scores)
            self.batch = replace(self.batch, offsets=self.trials.facts @ self.effects.T)
        if self.shortlist and start is None and not self._list_will_do(of_anchors, signal):
            solution = self._descend(solution, *stages[0])
            self._follow(solution)
        for C, steps in stages:
            solution = path[C] = self._descend(solution, C, steps)
        return self._scored(path)

    def _bag_scores(self, rows: Floats, k: Array) -> Floats:
        """Bags × models, from a row of (w, b) for each model."""
        return top_means(self.features, rows[:, :-1].copy(), rows[:, -1].copy(), k)

    def _descend(self, solution: Floats, C: float, steps: int) -> Floats:
        live = np.flatnonzero(np.broadcast_to(self.live, self.shape))
        batch, solution = replace(self.batch, costs=C * self.batch.costs)[live], solution.copy()
        if len(live):
            solution[live] = batch.descend(self.features, self.whitening, solution[live], steps)
        return solution

    def _follow(self, solution: Floats) -> None:
        """Renew the shortlist with the top instances of these models, fold by fold."""
        assert self.shortlist is not None
        by_fold = np.moveaxis(solution.reshape(*self.shape, -1)[:, :, self.live], 1, 0)
        rows = by_fold.reshape(len(by_fold), -1, solution.shape[1])
        scorers = [self.trials.scorer(own) for own in rows]
        self.shortlist.follow(scorers, self.trials.search.folds.testing)

    def _list_will_do(self, of_anchors: Floats | None, signal: Floats) -> bool:
        """Whether to spare a pass, since the anchors alone showed a label's witnesses."""
        search = self.trials.search
        if not self.live.any():
            return True
        if of_anchors is None or search.target.n_columns > 1:
            return False
        if search.settings.effort == Effort.standard:
            # A cheap pass is spared only if the signal is nearly the greatest possible.
            wanted = signal[0] if search.dear else np.sqrt(len(search.folds.tested))
            return bool(of_anchors[0] > max(LEAST_SIGNAL, NEARLY_ALL * wanted))
        return search.settings.effort == Effort.quick

    def _signal(self, solution: Floats) -> Floats:
        """How far each column's held-out scores follow its labels, at best, in standard errors."""
        search = self.trials.search
        scores = self._bag_scores(solution, self.batch.k)
        held_out = search.folds.held_out(list(np.moveaxis(scores.reshape(-1, *self.shape), 2, 0)))
        sides = np.array([variant.side for variant in self.variants])[:, None]
        values = self.target.values[search.folds.tested, None]
        products = sides * (held_out - held_out.mean(axis=0)) * (values - values.mean(axis=0))
        spreads = np.sqrt(np.sum(products**2, axis=0))
        return np.asarray((products.sum(axis=0) / np.where(spreads, spreads, 1)).max(axis=0))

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
            Trained(variant, C, np.empty(0), own, own_effects, np.empty(0), self.live)
            for C, solution in path.items()
            for variant, own, own_effects in zip(
                self.variants, solution.reshape(*self.shape, -1), effects, strict=True
            )
            if C or variant.k == 1
        ]
        rows = np.array([own.solution for own in kept])
        k = np.repeat([own.variant.k for own in kept], rows[0, ..., 0].size)
        scores = self._bag_scores(rows.reshape(len(k), -1), k)
        scores = scores.reshape(-1, *rows.shape[:-1])  # bags × kept × folds × columns
        listed = np.vstack(
            [scores[test, :, f] for f, test in enumerate(folds.tests[: self.shape[1]])]
        )
        if trials.facts.size:
            scores += np.tensordot(trials.facts, [own.effects for own in kept], (1, 3))
        held_out = folds.held_out(list(np.moveaxis(scores, 2, 0))).astype(np.float32)
        return [
            own._replace(scores=own.variant.side * held_out[:, n], listed=listed[:, n])
            for n, own in enumerate(kept)
        ]

"""What the families of models share in a search: the folds, the clock and the list of results."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._models.scoring import BagScorer
from .._passes.features import Statistics
from .._runtime.progress import Progress
from .._runtime.threads import parallel_map, time_limit, workers
from .._runtime.types import Floats
from .._targets.classes import Classes
from .._targets.folds import Fold

STAGE_TIME = 6e9  # in nanoseconds on a reference core, so that every machine tries the same models
SMO_TOL = 1e-2
MANY = np.inf  # passes: too many for bags that are not in memory


@dataclass(eq=False)
class Candidate:
    family: str
    params: dict[str, Any]
    scores: Floats  # held-out bags × columns
    model: BagScorer  # trained on all bags of the search
    side: int = 0  # 1 or -1, if the model looks for witnesses on one side
    eligible: bool = True  # for the blend
    gain: Floats | float = 1.0  # gain * the model's scores + shift are on the scale of `scores`
    shift: Floats | float = 0.0
    # Set by the search: slope * scores + offset are log odds, of this log loss.
    slope: Floats = field(init=False)
    offset: Floats = field(init=False)
    loss: float = field(init=False)

    @property
    def log_odds(self) -> Floats:
        return self.slope * self.scores + self.offset


class Job(NamedTuple):
    """Candidates that share their work, and a rough prediction of its time in nanoseconds."""

    time: float
    work: Callable[[], list[Candidate]]
    passes: float = 1  # over the instances


class Search:
    """Each model is trained once for each fold and once on all bags: the last row of `trains`."""

    def __init__(
        self,
        statistics: Statistics,
        target: Classes,
        folds: Sequence[Fold],
        method: str,
        sides: tuple[int, ...],
        seed: int,
        deadline: float,
        progress: Progress,
    ) -> None:
        self.statistics, self.bags, self.target = statistics, statistics.bags, target
        self.method, self.sides = method, sides
        self.seed, self.deadline, self.progress = seed, deadline, progress
        self.trains = np.ones((len(folds) + 1, len(self.bags)), bool)
        for mask, (train, _) in zip(self.trains, folds, strict=False):
            mask[:] = np.isin(np.arange(len(mask)), train)
        self.costs = self.trains[:, None] * target.signed_weights  # folds × columns × bags
        self.tested = np.concatenate([test for _, test in folds])
        self._fold = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        self.judge = target[self.tested]
        self.candidates: list[Candidate] = []

    def rng(self) -> np.random.Generator:
        """The same numbers for every job, whichever thread runs it and when."""
        return np.random.default_rng(self.seed)

    def held_out(self, scores: Floats) -> Floats:
        """From the scores of all bags in all folds, those of the bags that a fold left out."""
        return scores.reshape(self.costs.shape)[self._fold, :, self.tested]

    def run(self, jobs: Sequence[Job], *, needed: int = 0, serial: bool = False) -> list[Candidate]:
        """Do the jobs that a stage has time for, the first ones first, and return what they found.

        The first `needed` of them are done even if the user's time budget is spent.
        """
        affordable, left = [], STAGE_TIME
        for number, job in enumerate(jobs):
            if number < needed or job.time <= left:
                affordable.append(job)
                left -= job.time
        jobs = affordable
        self.progress.total = (self.progress.total or 0) + len(jobs)

        def attempt(job: Job) -> list[Candidate]:
            try:
                workers().check()
                return job.work()
            except (_core.Cancelled, FloatingPointError):
                return []
            finally:
                self.progress.update()

        def do(some: Sequence[Job]) -> list[list[Candidate]]:
            return list(map(attempt, some)) if serial else parallel_map(attempt, some)

        if self.deadline == np.inf:
            needed = 0  # all will be done, so all may share the threads
        results = do(jobs[:needed])
        with time_limit(self.deadline - time.perf_counter()):
            results += do(jobs[needed:])
        if found := [candidate for result in results for candidate in result]:
            slopes, offsets = self.judge.calibrate(np.array([c.scores for c in found]))
            for candidate, (slope,), (offset,) in zip(found, slopes, offsets, strict=True):
                candidate.slope, candidate.offset = slope, offset
                candidate.loss = float(self.judge.loss(candidate.log_odds))
        self.candidates += found
        return found

    def svm_path(self, gram: Floats, Cs: Sequence[float]) -> list[tuple[Floats, Floats, Floats]]:
        """For each rising C, an SVM's held-out scores, and its duals and biases on all bags."""
        if not np.isfinite(gram).all():
            raise FloatingPointError("unscaled features are too large or too small for a kernel")
        # C refers to a kernel whose bags have unit variance.
        scale = 1 / max(float(gram.diagonal().mean() - gram.mean()), 1e-6)
        costs = scale * self.costs.reshape(-1, len(gram))
        dual, last, path = np.zeros_like(costs), slice(-self.costs.shape[1], None), []
        for C in Cs:
            solved = _core.svm_on_gram(gram, C * costs, dual, SMO_TOL, workers())
            dual = solved.dual
            path.append((self.held_out(solved.scores), dual[last].copy(), solved.bias[last].copy()))
        return path

    @property
    def svm_time(self) -> float:
        """Nanoseconds for one `svm_path`."""
        return 1.0 * self.costs.size * len(self.bags)

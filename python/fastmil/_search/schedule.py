"""Runs the families' jobs tier by tier, and notes why any is left untried."""

import time
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._core import Cancelled
from .._models.scoring import Viewed
from .._runtime.progress import Progress
from .._runtime.threads import parallel_map, time_limit, workers
from .._runtime.types import Floats
from .._targets.base import Target
from .._targets.witness import DECISIVE
from .candidates import Candidate, Effort, Job, Untried
from .family import Family, Tier
from .search import Search
from .selection import EXPLAINER_STEPS, STEPS, greedy_shares, mean_outputs

RACE_SHARES = (0.25, 0.5, 1.0)  # at which a probe's models are mixed into the blend
RACE_GAIN, RACE_EVIDENCE = 0.01, 3.0  # the share of the loss, and the log likelihood, to be gained
# Of the way from the least possible loss to that without a model: for classes, and for quantities.
SOLVED, SOLVED_QUANTITY = 0.03, 0.002


def explore(search: Search, families: Sequence[Family], progress: Progress) -> None:
    for tier in Tier:
        own = [family for family in families if family.tier == tier and _takes_part(family, search)]
        jobs = [(family, job) for family in own for job in family.jobs(search)]
        progress.total = (progress.total or 0) + len(jobs)
        _run_tier(search, jobs, progress)


def _takes_part(family: Family, search: Search) -> bool:
    """The first models that score instances are needed whatever the method is."""
    first_explainers = family.explains and family.tier <= Tier.witnesses
    return first_explainers or search.plan.method in ("auto", family.name)


def _is_needed(family: Family, search: Search) -> bool:
    """Whatever it takes, there must be a model for the blend, and one that scores instances."""
    if family.explains and not any(c.explains for c in search.candidates):
        return True
    return not search.eligible and search.plan.method in ("auto", family.name)


def _run_tier(search: Search, jobs: list[tuple[Family, Job]], progress: Progress) -> None:
    """No job's fate depends on another of its tier, so threads change nothing."""
    race, side_by_side = Race(search), []

    def attempt(entry: tuple[Family, Job]) -> list[Candidate] | str:
        try:
            workers().check()
            return race.objection(*entry) or _do(search, *entry)
        except Cancelled:
            return "the time budget was spent"
        except np.linalg.LinAlgError as error:
            return f"it could not be solved: {error}"

    def note(family: Family, job: Job, result: list[Candidate] | str) -> None:
        if isinstance(result, str):
            search.untried.append(Untried(family.name, job.params, result))
        else:
            search.candidates += result
        progress.update()

    for family, job in jobs:
        if search.plan.monotone and not family.monotone:
            note(family, job, "it is not monotone")
        elif job.keeps and not search.plan.keep_instances:
            note(family, job, "it would keep training data")
        elif _is_needed(family, search):
            note(family, job, _do(search, family, job))
        elif job.effort > search.plan.effort:
            note(family, job, f"it needs effort={job.effort.name!r}")
        elif job.excuse:
            note(family, job, job.excuse)
        elif job.passes:
            with time_limit(search.plan.deadline - time.perf_counter()):
                note(family, job, attempt((family, job)))
        else:
            side_by_side.append((family, job))
    with time_limit(search.plan.deadline - time.perf_counter()):
        for entry, result in zip(side_by_side, parallel_map(attempt, side_by_side), strict=True):
            note(*entry, result)


def _do(search: Search, family: Family, job: Job) -> list[Candidate]:
    found = job.work()
    slopes, offsets = search.judge.calibrate(np.array([candidate.scores for candidate in found]))
    for candidate, (slope,), (offset,) in zip(found, slopes, offsets, strict=True):
        candidate.family, candidate.explains = family.name, family.explains
        if search.view and candidate.viewed:
            candidate.model = Viewed(search.view, candidate.model)
        candidate.slope, candidate.offset = slope, offset
        candidate.loss = float(search.judge.loss(candidate.outputs))
    return found


class Race:
    """Decides whether a job is likely to add anything to the blend of the earlier tiers."""

    def __init__(self, search: Search) -> None:
        self.search, self.judge = search, search.judge
        self.members = search.eligible
        self.explainers = [c for c in search.candidates if c.explains]

    def objection(self, family: Family, job: Job) -> str | None:
        thorough = self.search.plan.effort == Effort.thorough
        if thorough or family.tier < Tier.raced or not self.members:
            return None
        if self._solved:
            return "the models so far leave nothing to gain"
        if job.probe is None or not self.search.races:
            return None
        places, scores = job.probe()
        rival = self._rival_explainers if family.explains else self._rival
        return None if self._adds(rival[places], self.judge[places], scores) else "it lost its race"

    @cached_property
    def _solved(self) -> bool:
        """Instance scores matter too, so it takes a model that gives them."""
        blind = self.judge.loss(self.judge.uninformed)
        slopes, offsets = self.judge.calibrate(self.judge.values[None])
        least = self.judge.loss(slopes[0] * self.judge.values + offsets[0])
        share = SOLVED_QUANTITY if self.judge.quantity else SOLVED
        return bool(min(c.loss for c in self.explainers) < least + share * (blind - least))

    @cached_property
    def _rival(self) -> Floats:
        return mean_outputs(greedy_shares(self.judge, self.members, STEPS))

    @cached_property
    def _rival_explainers(self) -> Floats:
        """If those that score instances lag far behind the blend, to help them is enough."""
        own = mean_outputs(greedy_shares(self.judge, self.explainers, EXPLAINER_STEPS))
        far_behind = self.judge.loss(self._rival) < DECISIVE * self.judge.loss(own)
        return own if far_behind else self._rival

    @staticmethod
    def _adds(rival: Floats, judge: Target, scores: Floats) -> bool:
        """The rival is calibrated on the same few bags, or the probe would have an edge."""
        both = np.concatenate([rival[None], scores])
        slopes, offsets = judge.calibrate(both)
        rival, *others = slopes * both + offsets
        mixed = (rival + share * (other - rival) for other in others for share in RACE_SHARES)
        best = min(mixed, key=lambda outputs: float(judge.loss(outputs)))
        surely = judge.evidence(best) - judge.evidence(rival) > RACE_EVIDENCE
        return bool(surely and judge.loss(best) < (1 - RACE_GAIN) * judge.loss(rival))

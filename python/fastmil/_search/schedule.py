"""Runs the families' jobs tier by tier, and notes why any is left untried."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._core import Cancelled
from .._targets.target import Target
from .._targets.witness import DECISIVE
from .._util.messages import Progress
from .._util.threads import parallel_map, time_limit, workers
from .._util.types import Floats
from .jobs import FAMILIES, Candidate, Effort, Family, Job, Needs, Tier, Untried
from .search import Search
from .selection import EXPLAINER_STEPS, STEPS, greedy_shares, mean_outputs

RACE_SHARES = (0.25, 0.5, 1.0)  # at which a probe's models are mixed into the blend
RACE_GAIN, RACE_EVIDENCE = 0.01, 3.0  # the share of the loss, and the log likelihood, to be gained
# A problem is solved if this share of the loss without a model is left, beyond the least possible.
SOLVED, SOLVED_QUANTITY = 0.03, 0.002

R = TypeVar("R")
Entry = tuple[Family, Job]


def explore(search: Search, progress: Progress) -> None:
    """Run all tiers. In each, the families that score instances go first."""
    for tier in Tier:
        of_tier = [
            family for family in FAMILIES if family.tier == tier and _takes_part(family, search)
        ]
        of_tier.sort(key=lambda family: (not family.explains, family.jobs.__module__))
        jobs = [(family, job) for family in of_tier for job in family.jobs(search)]
        progress.total = (progress.total or 0) + len(jobs)
        _run_tier(search, jobs, progress)


def _takes_part(family: Family, search: Search) -> bool:
    """Tell whether the method wants a family. The first that score instances are always wanted."""
    is_basic = family.explains and family.tier in (Tier.means, Tier.witnesses, Tier.whole_bags)
    return is_basic or search.settings.method in ("auto", family.name)


def _is_needed(family: Family, search: Search) -> bool:
    """Tell whether a job must be done, since the blend or the instances have no model yet."""
    if family.explains and not any(c.explains for c in search.candidates):
        return True
    if search.scouting and family.name == "soft_bag" and family.tier != Tier.papers:
        return False
    return not search.eligible and search.settings.method in ("auto", family.name)


def _run_tier(search: Search, jobs: list[Entry], progress: Progress) -> None:
    """Run one tier's jobs. No job's fate depends on another's, so threads change nothing."""
    waiting, race = [], Race(search)

    def note(family: Family, job: Job, result: list[Candidate] | str) -> None:
        if isinstance(result, str):
            search.untried.append(Untried(family.name, job.params, result))
        else:
            search.candidates += result
        progress.update()

    for family, job in jobs:
        if reason := _forbidden(family, job, search):
            note(family, job, reason)
        elif _is_needed(family, search):
            note(family, job, _do(search, family, job))
        elif job.effort > search.settings.effort:
            note(family, job, f"it needs effort={job.effort.name!r}")
        elif job.skip_reason:
            note(family, job, job.skip_reason)
        else:
            waiting.append((family, job))

    def run(entry: Entry) -> list[Candidate] | str:
        return _attempt(lambda: _do(search, *entry))

    with time_limit(search.settings.deadline - time.perf_counter()):
        if any(job.needs == Needs.survey for _, job in waiting):
            _attempt(lambda: search.survey)  # on all threads
        reasons = parallel_map(lambda entry: _attempt(lambda: race.skip_reason(*entry)), waiting)
        results: dict[int, Any] = {n: reason for n, reason in enumerate(reasons) if reason}
        light = [
            n
            for n, (_, job) in enumerate(waiting)
            if job.needs < Needs.instances and n not in results
        ]
        results |= zip(light, parallel_map(run, [waiting[n] for n in light]), strict=True)
        for number, entry in enumerate(waiting):
            note(*entry, results.get(number) or run(entry))


def _forbidden(family: Family, job: Job, search: Search) -> str | None:
    if search.settings.monotone and not family.monotone:
        return "it is not monotone"
    asked_for = search.settings.keep_instances or search.settings.method == family.name != "pooled"
    return "it would keep training data" if job.keeps and not asked_for else None


def _attempt(work: Callable[[], R]) -> R | str:
    """Return the work's result, or why there is none."""
    try:
        workers().check()
        return work()
    except Cancelled:
        return "the time budget was spent"
    except np.linalg.LinAlgError as error:
        return f"it could not be solved: {error}"


def _do(search: Search, family: Family, job: Job) -> list[Candidate]:
    candidates = job.work()
    slopes, offsets = search.held_out.calibrate(np.array([c.scores for c in candidates]))
    for candidate, (slope,), (offset,) in zip(candidates, slopes, offsets, strict=True):
        candidate.family, candidate.explains = family.name, family.explains
        candidate.scout = search.scouting and family.tier != Tier.papers
        if search.view and candidate.viewed:
            candidate.model = replace(candidate.model, view=search.view)
        candidate.slope, candidate.offset = slope, offset
        candidate.loss = float(search.held_out.loss(candidate.outputs))
    return candidates


class Race:
    """Decides whether a job is likely to add anything to the blend of the earlier tiers."""

    def __init__(self, search: Search) -> None:
        self.search, self.target = search, search.held_out
        self.members = search.candidates if search.scouting else search.eligible
        self.explainers = [c for c in search.candidates if c.explains]

    def skip_reason(self, family: Family, job: Job) -> str | None:
        thorough = self.search.settings.effort == Effort.thorough
        if thorough or family.tier not in (Tier.raced, Tier.finer) or not self.members:
            return None
        if self._solved:
            return "the models so far leave nothing to gain"
        if job.probe is None or not self.search.races:
            return None
        places, scores = job.probe()
        rival = self._rival_explainers if family.explains else self._rival
        return None if _improves(rival[places], self.target[places], scores) else "it lost its race"

    @cached_property
    def _solved(self) -> bool:
        """Whether a model that scores instances is near perfect already."""
        target = self.target
        (slope,), (offset,) = target.calibrate(target.values[None])
        blind, least = target.loss(target.uninformed), target.loss(slope * target.values + offset)
        share = SOLVED_QUANTITY if target.quantity else SOLVED
        return bool(min(c.loss for c in self.explainers) < least + share * (blind - least))

    @cached_property
    def _rival(self) -> Floats:
        return mean_outputs(greedy_shares(self.target, self.members, STEPS))

    @cached_property
    def _rival_explainers(self) -> Floats:
        """What a model that scores instances must add to: the others that do, if they lag far."""
        others = mean_outputs(greedy_shares(self.target, self.explainers, EXPLAINER_STEPS))
        far_behind = self.target.loss(self._rival) < DECISIVE * self.target.loss(others)
        return others if far_behind else self._rival


def _improves(rival: Floats, target: Target, scores: Floats) -> bool:
    """Tell whether some scores improve the rival. Both are calibrated on the same few bags."""
    both = np.concatenate([rival[None], scores])
    slopes, offsets = target.calibrate(both)
    rival, *others = slopes * both + offsets
    mixed = (rival + share * (other - rival) for other in others for share in RACE_SHARES)
    best = min(mixed, key=lambda outputs: float(target.loss(outputs)))
    surely = target.evidence(best) - target.evidence(rival) > RACE_EVIDENCE
    return bool(surely and target.loss(best) < (1 - RACE_GAIN) * target.loss(rival))

"""Runs the families' jobs tier by tier, and notes why any is left untried."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._core import Cancelled
from .._models.scoring import Viewed
from .._runtime.progress import Progress
from .._runtime.threads import parallel_map, time_limit, workers
from .._runtime.types import Floats
from .._targets.base import Target
from .._targets.witness import DECISIVE
from .candidates import Candidate, Effort, Job, Needs, Untried
from .family import Family, Tier
from .search import Search
from .selection import EXPLAINER_STEPS, STEPS, greedy_shares, mean_outputs

RACE_SHARES = (0.25, 0.5, 1.0)  # at which a probe's models are mixed into the blend
RACE_GAIN, RACE_EVIDENCE = 0.01, 3.0  # the share of the loss, and the log likelihood, to be gained
# A problem is solved if this share of the loss without a model is left, beyond the least possible.
SOLVED, SOLVED_QUANTITY = 0.03, 0.002

R = TypeVar("R")
Entry = tuple[Family, Job]


def explore(search: Search, families: Sequence[Family], progress: Progress) -> None:
    for tier in Tier:
        own = [family for family in families if family.tier == tier and _takes_part(family, search)]
        jobs = [(family, job) for family in own for job in family.jobs(search)]
        progress.total = (progress.total or 0) + len(jobs)
        _run_tier(search, jobs, progress)


def _takes_part(family: Family, search: Search) -> bool:
    """Whether the method wants a family. The first that score instances are always wanted."""
    first_explainers = family.explains and family.tier in (
        Tier.means,
        Tier.witnesses,
        Tier.whole_bags,
    )
    return first_explainers or search.settings.method in ("auto", family.name)


def _is_needed(family: Family, search: Search) -> bool:
    """Whether a job must be done, since there is no model yet for the blend or for instances."""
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
    """The work's result, or why there is none."""
    try:
        workers().check()
        return work()
    except Cancelled:
        return "the time budget was spent"
    except np.linalg.LinAlgError as error:
        return f"it could not be solved: {error}"


def _do(search: Search, family: Family, job: Job) -> list[Candidate]:
    found = job.work()
    slopes, offsets = search.held_out_target.calibrate(
        np.array([candidate.scores for candidate in found])
    )
    for candidate, (slope,), (offset,) in zip(found, slopes, offsets, strict=True):
        candidate.family, candidate.explains = family.name, family.explains
        candidate.scout = search.scouting and family.tier != Tier.papers
        if search.view and candidate.viewed:
            candidate.model = Viewed(search.view, candidate.model)
        candidate.slope, candidate.offset = slope, offset
        candidate.loss = float(search.held_out_target.loss(candidate.outputs))
    return found


class Race:
    """Decides whether a job is likely to add anything to the blend of the earlier tiers."""

    def __init__(self, search: Search) -> None:
        self.search, self.held_out_target = search, search.held_out_target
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
        return (
            None
            if self._adds(rival[places], self.held_out_target[places], scores)
            else "it lost its race"
        )

    @cached_property
    def _solved(self) -> bool:
        """Whether a model that scores instances is near perfect already."""
        blind = self.held_out_target.loss(self.held_out_target.uninformed)
        slopes, offsets = self.held_out_target.calibrate(self.held_out_target.values[None])
        least = self.held_out_target.loss(slopes[0] * self.held_out_target.values + offsets[0])
        share = SOLVED_QUANTITY if self.held_out_target.quantity else SOLVED
        return bool(min(c.loss for c in self.explainers) < least + share * (blind - least))

    @cached_property
    def _rival(self) -> Floats:
        return mean_outputs(greedy_shares(self.held_out_target, self.members, STEPS))

    @cached_property
    def _rival_explainers(self) -> Floats:
        """What a model that scores instances must add to: the others that do, if they lag far."""
        own = mean_outputs(greedy_shares(self.held_out_target, self.explainers, EXPLAINER_STEPS))
        far_behind = self.held_out_target.loss(self._rival) < DECISIVE * self.held_out_target.loss(
            own
        )
        return own if far_behind else self._rival

    @staticmethod
    def _adds(rival: Floats, held_out_target: Target, scores: Floats) -> bool:
        """Whether some scores improve the rival. Both are calibrated on the same few bags."""
        both = np.concatenate([rival[None], scores])
        slopes, offsets = held_out_target.calibrate(both)
        rival, *others = slopes * both + offsets
        mixed = (rival + share * (other - rival) for other in others for share in RACE_SHARES)
        best = min(mixed, key=lambda outputs: float(held_out_target.loss(outputs)))
        surely = held_out_target.evidence(best) - held_out_target.evidence(rival) > RACE_EVIDENCE
        return bool(
            surely and held_out_target.loss(best) < (1 - RACE_GAIN) * held_out_target.loss(rival)
        )

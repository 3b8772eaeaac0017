"""Runs the families' jobs stage by stage, and notes why any is left untried."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._core import Cancelled
from .._util.messages import Progress
from .._util.threads import parallel_map, time_limit, workers
from .concepts import concept_jobs
from .estimators import estimator_jobs
from .jobs import Candidate, Effort, Job, Needs, Untried
from .quantity_models import quantity_jobs
from .row_models import ridge_jobs
from .search import Search
from .soft_bags import kernel_jobs, whole_bag_jobs, witness_jobs

R = TypeVar("R")

# Each is given the search with the candidates so far. The first gives a usable model at once.
STAGES = (
    whole_bag_jobs,
    ridge_jobs,
    quantity_jobs,
    witness_jobs,
    concept_jobs,
    kernel_jobs,
    estimator_jobs,
)


def explore(search: Search, progress: Progress) -> None:
    for stage in STAGES:
        jobs = [job for job in stage(search) if _is_wanted(job, search)]
        progress.total = (progress.total or 0) + len(jobs)
        _run(search, jobs, progress)


def _is_wanted(job: Job, search: Search) -> bool:
    """Tell whether the method wants a job. The quick ones that score instances always are."""
    is_basic = job.explains and job.effort == Effort.quick
    return is_basic or search.settings.method in ("auto", job.family)


def _is_needed(job: Job, search: Search) -> bool:
    """Tell whether a job must be done, since the blend or the instances have no model yet."""
    if job.explains and not any(c.explains for c in search.candidates):
        return True
    return not search.eligible and search.settings.method in ("auto", job.family)


def _run(search: Search, jobs: list[Job], progress: Progress) -> None:
    """Run one stage's jobs. No job's fate depends on another's, so threads change nothing."""
    waiting = []

    def note(job: Job, result: list[Candidate] | str) -> None:
        if isinstance(result, str):
            search.untried.append(Untried(job.family, job.params, result))
        else:
            search.candidates += result
        progress.update()

    for job in jobs:
        if search.settings.monotone and not job.monotone:
            note(job, "it is not monotone")
        elif job.skip_reason:
            note(job, job.skip_reason)
        elif _is_needed(job, search):
            note(job, _do(search, job))
        elif job.effort > search.settings.effort:
            note(job, f"it needs effort={job.effort.name!r}")
        else:
            waiting.append(job)

    def attempt(job: Job) -> list[Candidate] | str:
        return _attempt(lambda: _do(search, job))

    with time_limit(search.settings.deadline - time.perf_counter()):
        for needs in Needs:
            some = [job for job in waiting if job.needs == needs]
            if some and needs == Needs.landmarks:
                _attempt(lambda: search.landmarks)  # on all threads
            results = (
                map(attempt, some) if needs == Needs.instances else parallel_map(attempt, some)
            )
            for job, result in zip(some, results, strict=True):
                note(job, result)


def _attempt(work: Callable[[], R]) -> R | str:
    """Return the work's result, or why there is none."""
    try:
        workers().check()
        return work()
    except Cancelled:
        return "the time budget was spent"
    except np.linalg.LinAlgError as error:
        return f"it could not be solved: {error}"


def _do(search: Search, job: Job) -> list[Candidate] | str:
    if isinstance(candidates := job.work(), str):
        return candidates
    for candidate in search.calibrated(candidates):
        candidate.family, candidate.explains = job.family, job.explains
        if search.view and candidate.viewed:
            candidate.model = replace(candidate.model, view=search.view)
    return candidates

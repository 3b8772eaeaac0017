"""Ridge models on how near a bag comes to each of some instances, and how much of it lies there."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._models.ridge.spaces import LandmarkSpace
from ..candidates import Candidate, Effort, Job
from ..family import Family, Tier
from ..search import Search
from .rows import row_candidates

VARIANTS = [
    ("nearest", "linear", Effort.quick),
    ("mean", "sqeuclidean", Effort.standard),
    ("nearest", "euclidean", Effort.standard),
    ("sum", "euclidean", Effort.thorough),
]


def jobs(search: Search) -> list[Job]:
    def work(statistic: str, params: dict[str, Any]) -> list[Candidate]:
        survey = search.survey
        kernel, whitening = survey.nystroem.kernel, survey.nystroem.whitening
        space = LandmarkSpace(
            statistic,
            survey.landmark_scaling,
            kernel,
            None if statistic == "nearest" else whitening,
            np.zeros(len(kernel.points), np.float32),
        )
        rows = space.rows(survey.least, survey.mean, search.bags._totals)
        space = replace(space, center=rows.mean(axis=0, dtype=float).astype(np.float32))
        rows -= space.center
        return row_candidates(search, space, rows, params)

    found = []
    for statistic, metric, effort in VARIANTS:
        if statistic == "sum" and search.target.quantity:
            effort = Effort.standard
        params = {"statistics": [f"landmark {statistic}"], "metric": metric}
        found.append(Job(params, partial(work, statistic, params), effort))
    return found


LANDMARKS = Family("pooled", Tier.summaries, jobs)

"""Ridge models on how near a bag comes to each of some instances, and how much of it lies there."""

from functools import partial

import numpy as np

from ..._models.ridge.spaces import LandmarkSpace
from ..candidates import Effort, Job, Needs
from ..family import Family, Tier
from ..search import Search
from .rows import Rows, centred, row_job

VARIANTS = [
    ("nearest", "linear", Effort.quick),
    ("mean", "sqeuclidean", Effort.standard),
    ("nearest", "euclidean", Effort.standard),
    ("sum", "euclidean", Effort.thorough),
]


def landmark_rows(search: Search, statistic: str) -> Rows:
    survey, nearest = search.survey, statistic == "nearest"
    kernel, whitening = survey.nystroem.kernel, None if nearest else survey.nystroem.whitening
    space = LandmarkSpace(statistic, survey.landmark_scaling, kernel, whitening, np.zeros(1))
    return centred(space, survey.least if nearest else survey.mean, search.bags)


def jobs(search: Search) -> list[Job]:
    found = []
    for statistic, metric, effort in VARIANTS:
        if statistic == "sum" and search.target.quantity:
            effort = Effort.standard
        params = {"statistics": [f"landmark {statistic}"]}
        found.append(
            row_job(
                search,
                partial(landmark_rows, search, statistic),
                metric,
                params,
                effort,
                Needs.survey,
            )
        )
    return found


LANDMARKS = Family("pooled", Tier.summaries, jobs)

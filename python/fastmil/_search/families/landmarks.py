"""Ridge models on how near a bag comes to each of some instances, and how much of it lies there."""

from functools import cache, partial

import numpy as np

from ..._models.ridge.spaces import LandmarkSpace
from ..._passes.plan import Plan
from ..candidates import Effort, Job, Needs, Probe
from ..family import Family, Tier
from ..search import Search
from .rows import Rows, centred, row_job, row_probe

VARIANTS = [
    ("nearest", "linear", Effort.quick),
    ("mean", "sqeuclidean", Effort.standard),
    ("nearest", "euclidean", Effort.standard),
    ("sum", "euclidean", Effort.thorough),
]


def landmark_rows(search: Search, statistic: str, again: bool = False) -> Rows:
    """From the survey, or `again` from a pass of their own."""
    survey, nearest = search.survey, statistic == "nearest"
    kernel, whitening = survey.nystroem.kernel, None if nearest else survey.nystroem.whitening
    space = LandmarkSpace(statistic, survey.landmark_scaling, kernel, whitening, np.zeros(1))
    surveyed = survey.least if nearest else survey.mean
    return centred(space, Plan([space.summary])(search.bags)[0] if again else surveyed, search.bags)


def _surveyed_jobs(search: Search) -> list[Job]:
    found = []
    for statistic, metric, effort in VARIANTS:
        if statistic == "nearest" and search.dear:
            continue
        if statistic == "sum" and search.target.quantity:
            effort = Effort.standard
        make = partial(landmark_rows, search, statistic)
        params = {"statistics": [f"landmark {statistic}"]}
        found.append(row_job(search, make, metric, params, effort, Needs.survey))
    return found


def _raced_jobs(search: Search) -> list[Job]:
    """The survey sees a sample of a dear bag. That gives a mean, but only a probe of a minimum."""
    make = cache(partial(landmark_rows, search, "nearest", again=True))
    params = {"statistics": ["landmark nearest"]}

    def probe(metric: str) -> Probe:
        return row_probe(search, landmark_rows(search, "nearest"), metric)

    return [
        row_job(search, make, metric, params, effort, Needs.instances)._replace(
            probe=partial(probe, metric)
        )
        for statistic, metric, effort in VARIANTS
        if statistic == "nearest" and search.dear
    ]


LANDMARKS = Family("pooled", Tier.summaries, _surveyed_jobs)
NEAREST = Family("pooled", Tier.raced, _raced_jobs)

"""Ridge models on which kinds of odd instance a bag holds.

The kinds are clusters of the bags' oddest instances, found without labels. A kernel on them learns
rules that no single witness shows, such as "both of two" or "one, but not the other".
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._bags import Bags
from ..._models.ridge.spaces import ConceptSpace
from ..._runtime.types import Floats
from ..candidates import Candidate, Effort, Job, Probe
from ..family import Family, Tier
from ..search import Search
from ..shortlist import SearchShortlist
from .rows import row_candidates

N_CONCEPTS, SAMPLE, ROUNDS = 16, 2048, 10  # clusters, of so many instances, by so many steps
PARAMS = {"statistics": ["concepts"], "metric": "sqeuclidean"}


def _directions(search: Search) -> Floats:
    """By k-means on the unit sphere, in whitened coordinates."""
    survey, rng = search.survey, search.rng()
    odd = survey.oddest.reshape(-1, search.bags.n_features)
    odd = survey.features.scaling(odd[rng.permutation(len(odd))[:SAMPLE]])
    points = _unit(survey.whitening.times(odd, -0.5)).astype(np.float32)
    centers = points[:N_CONCEPTS]
    for _ in range(ROUNDS):
        nearest_center = np.argmax(points @ centers.T, axis=1)
        members = nearest_center == np.arange(len(centers))[:, None]
        centers = _unit(members.astype(np.float32) @ points)
    return survey.whitening.times(centers, -0.5)


def _unit(rows: Floats) -> Floats:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(norms > 0, norms, 1))


def jobs(search: Search) -> list[Job]:
    def candidates(bags: Bags) -> list[Candidate]:
        directions = _directions(search)
        space = ConceptSpace(search.survey.features.scaling, directions, np.zeros(len(directions)))
        rows = space(bags)
        center = rows.mean(axis=0, dtype=float)
        centred = (rows - center).astype(np.float32)
        return row_candidates(search, replace(space, center=center), centred, PARAMS)

    def probe() -> Probe:
        scores = np.array([c.scores for c in candidates(search.survey.handy)])
        return Probe(np.arange(len(search.judge)), scores)

    # A probe saves a read of large bags. On small ones it would be the work itself.
    large = SearchShortlist.pays(search.bags)
    work = partial(candidates, search.bags)
    return [Job(PARAMS, work, Effort.standard, probe=probe if large else None)]


CONCEPTS = Family("pooled", Tier.raced, jobs)

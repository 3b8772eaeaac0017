"""Ridge models on which kinds of odd instance a bag holds.

The kinds are clusters of the bags' oddest instances, found without labels. A kernel on them learns
rules that no single witness shows, such as "both of two" or "one, but not the other".
"""

from functools import partial

import numpy as np

from ..._bags import Bags
from ..._models.ridge.spaces import ConceptSpace
from ..._passes.centres import MIN_PATIENTS
from ..._passes.k_means import k_means
from ..._passes.plan import Plan
from ..._runtime.types import Floats, Indices
from ..candidates import Effort, Job, Needs, Probe
from ..family import Family, Tier
from ..search import Search
from ..survey import ODD_A_BAG
from .rows import Rows, centred, row_job, row_probe

N_CONCEPTS, SAMPLE = 16, 2048  # clusters, of so many instances
METRIC = "sqeuclidean"


def _directions(search: Search) -> Floats:
    """The kinds' directions, by k-means on the unit sphere, in whitened coordinates."""
    survey, rng = search.survey, search.rng()
    odd = survey.oddest.reshape(-1, search.bags.n_features)
    chosen = rng.permutation(len(odd))[:SAMPLE]
    points = survey.whitening.times(survey.scaling(odd[chosen]), -0.5).astype(np.float32)
    kinds, _ = k_means(points, N_CONCEPTS, spherical=True)
    if not search.settings.keep_instances:
        kinds = _shared_kinds(kinds, points, search.target.units[chosen // ODD_A_BAG])
    return survey.whitening.times(kinds, -0.5)


def _shared_kinds(kinds: Floats, points: Floats, patients: Indices) -> Floats:
    """Drop the kinds that few patients have. A kind of one instance would be that instance."""
    pairs = np.unique([np.argmax(points @ kinds.T, axis=1), patients], axis=1)
    shared = np.bincount(pairs[0], minlength=len(kinds)) >= MIN_PATIENTS
    if not shared.any():
        raise np.linalg.LinAlgError("no kind of odd instance is common to several patients")
    return kinds[shared]


def jobs(search: Search) -> list[Job]:
    def make(bags: Bags) -> Rows:
        space = ConceptSpace(search.survey.scaling, _directions(search), np.zeros(1))
        return centred(space, Plan([space.summary])(bags)[0], bags)

    def probe() -> Probe:
        return row_probe(search, make(search.shortlisted), METRIC)

    # A probe saves a read of large bags. On small ones it would be the work itself.
    params = {"statistics": ["concepts"]}
    job = row_job(
        search, partial(make, search.bags), METRIC, params, Effort.standard, Needs.instances
    )
    return [job._replace(probe=probe) if search.quota else job]


CONCEPTS = Family("pooled", Tier.raced, jobs)

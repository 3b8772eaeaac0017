"""Ridge models on what the survey found: landmarks among the instances, and kinds of odd ones."""

from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from ..._bags.bags import Bags
from ..._models.fitted import Scorer
from ..._models.steps import CenteredRoot, Linear, TimesSize
from ..._passes.centres import are_common, k_means
from ..._passes.summaries import MeanKernel, Nearest, Top
from ..._soft_bag.top_model import soft_bag_model, sum_model
from ..._util.types import Floats
from ..jobs import Candidate, Effort, Job, Needs, Probe, Tier, family
from ..rows import Rows, row_job, row_probe
from ..search import Search
from ..survey import ODD_PER_BAG

VARIANTS = [
    ("nearest", "linear", Effort.quick),
    ("mean", "sqeuclidean", Effort.standard),
    ("nearest", "euclidean", Effort.standard),
    ("sum", "euclidean", Effort.thorough),
]
N_CONCEPTS, SAMPLE = 16, 2048  # clusters, of so many instances
ADDITIVE_PENALTIES = {"linear": 0.3, "rbf": 0.1}
SAME_TOTAL = 1e-3  # where bags differ less in size, a sum is a mean


def landmark_rows(search: Search, statistic: str, again: bool = False) -> Rows:
    """Return how near a bag comes to each landmark, or how much of it lies there.

    The latter is the mean or the sum of the instances' kernel values, whitened so that the rows'
    products are those of the set kernel. The distances are the survey's, unless taken `again`.
    """
    survey, bags = search.survey, search.bags
    if statistic == "nearest":
        nearest = Nearest(survey.landmark_scaling, survey.nystroem.kernel)
        rows = Rows.of(nearest, bags) if again else Rows(nearest, survey.least, bags)
        return rows.centred(CenteredRoot)
    rows = Rows(MeanKernel(survey.landmark_scaling, survey.nystroem.kernel), survey.mean, bags)
    rows = rows.then(TimesSize()) if statistic == "sum" else rows
    return rows.then(Linear(survey.nystroem.whitening)).centred()


@family("pooled", Tier.summaries)
def _surveyed_jobs(search: Search) -> list[Job]:
    jobs = []
    for statistic, metric, effort in VARIANTS:
        if statistic == "sum" and search.target.quantity:
            effort = Effort.standard
        if not (statistic == "nearest" and search.expensive):
            make = partial(landmark_rows, search, statistic)
            params = {"statistics": [f"landmark {statistic}"]}
            jobs.append(row_job(search, make, metric, params, effort, Needs.survey))
    return jobs


@family("pooled", Tier.raced)
def _nearest_jobs(search: Search) -> list[Job]:
    """Offer a pass for the minima, if the survey saw only a sample of each bag."""
    make = cache(partial(landmark_rows, search, "nearest", again=True))

    def job(metric: str, effort: Effort) -> Job:
        whole = row_job(
            search, make, metric, {"statistics": ["landmark nearest"]}, effort, Needs.instances
        )
        return whole._replace(
            probe=lambda: row_probe(search, landmark_rows(search, "nearest"), metric)
        )

    nearest = [variant[1:] for variant in VARIANTS if variant[0] == "nearest"]
    return [job(metric, effort) for metric, effort in nearest] if search.expensive else []


@family("pooled", Tier.raced)
def _concept_jobs(search: Search) -> list[Job]:
    """Offer a kernel on which kinds of odd instance a bag holds.

    The kinds are clusters of the bags' oddest instances, found without labels. The kernel learns
    rules that no single witness shows, such as "both of two" or "one, but not the other".
    """

    def make(bags: Bags) -> Rows:
        return Rows.of(Top(search.survey.scaling, None, _kinds_of_odd(search), 1), bags).centred()

    def probe() -> Probe:
        return row_probe(search, make(search.shortlisted), metric)

    metric, params = "sqeuclidean", {"statistics": ["concepts"]}
    job = row_job(
        search, partial(make, search.bags), metric, params, Effort.standard, Needs.instances
    )
    # A probe saves a read of large bags. On small ones it would be the work itself.
    return [job._replace(probe=probe) if search.quota else job]


def _kinds_of_odd(search: Search) -> Floats:
    """Return the kinds' directions, by k-means on the unit sphere, in whitened coordinates."""
    survey = search.survey
    odd = survey.oddest.reshape(-1, search.bags.n_features)
    chosen = search.rng().permutation(len(odd))[:SAMPLE]
    points = survey.whitening.times(survey.scaling(odd[chosen]), -0.5).astype(np.float32)
    kinds, _ = k_means(points, N_CONCEPTS, spherical=True)
    if not search.settings.keep_instances:  # a kind of one instance would be that instance
        patients = search.target.units[chosen // ODD_PER_BAG]
        kinds = kinds[are_common(np.argmax(points @ kinds.T, axis=1), patients, len(kinds))]
    if not len(kinds):
        raise np.linalg.LinAlgError("no kind of odd instance is common to several patients")
    return survey.whitening.times(kinds, -0.5)


@family("additive", Tier.summaries, explains=True)
def _additive_jobs(search: Search) -> list[Job]:
    """Offer models that sum or average a score over a bag's instances, for quantities."""
    one_size = np.ptp(search.bags._totals) <= SAME_TOTAL * search.bags._totals.max()
    ks = ["all"] if one_size else ["all", "sum"]
    return [
        Job({"k": k, "kernel": kernel}, partial(_additive, search, kernel, k), needs=Needs.survey)
        for kernel, k in product(ADDITIVE_PENALTIES, ks if search.target.quantity else [])
    ]


def _additive(search: Search, kernel_name: str, k: Any) -> list[Candidate]:
    if kernel_name == "linear":
        features = search.statistics.scaled(True)
        means, scaling, kernel, whitening = features.bag_means, features.scaling, None, None
    else:
        survey, nystroem = search.survey, search.survey.nystroem
        scaling, kernel, whitening = survey.landmark_scaling, nystroem.kernel, nystroem.whitening
        means = survey.mean @ whitening.T
    # The last number lets every instance add a constant. It is scaled like a typical feature.
    level, unit = means.mean(axis=0), float(np.sqrt(means.var(axis=0).sum())) or 1.0
    rows = np.column_stack([means - level, np.full(len(means), unit)])
    if k == "sum":
        rows = rows * search.bags._totals[:, None]
    center = rows.mean(axis=0)
    path = search.ridge.on_features((rows - center).astype("f4"))
    penalty, fit = search.ridge.tuned(path, ADDITIVE_PENALTIES[kernel_name])
    W, bias = fit.coef[:, :-1], fit.bias - fit.coef @ center
    constant = fit.coef[:, -1] * unit - W @ level
    coef = np.ascontiguousarray(W if whitening is None else W @ whitening)
    if k == "sum":
        model = sum_model(Scorer(scaling, kernel, coef, constant), bias)
    else:
        model = soft_bag_model(Scorer(scaling, kernel, coef, constant + bias), "all")
    return [
        Candidate({"k": k, "kernel": kernel_name, "penalty": penalty}, fit.held_out, model, k=k)
    ]

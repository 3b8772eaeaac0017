"""The soft-bag family: a linear model on whole bags, then on witnesses, then with a kernel."""

import numpy as np

from .._models.fitted import Scorer
from .._passes.features import Standardize
from .._passes.sketch import SAMPLE
from .._passes.views import Chosen
from .._soft_bag.top_model import soft_bag_model
from .._targets.witness import plausible_sides
from .._util.constants import CONSTANTS
from .._util.values import evenly_spaced
from .jobs import Candidate, Effort, Job
from .search import Search
from .selection import least_losses
from .trials import Trained, Trials, Variant, soft_bag_params

MEANS_PENALTY = 4.0  # of the ridge model on the bag means
FINER_FACTOR = 4  # the best model is also trained at so many times its k, and its C
SIZE_PER_WITNESS = 8  # instances: a small bag has fewer witnesses
MANY_COLUMNS = 16  # past so many labels or classes, few variants repay their cost
TOL = {Effort.quick: 0.2, Effort.standard: 0.01, Effort.thorough: 0.005}
ROUGH_TOL = 0.05  # enough to choose a first variant by, and for small bags and many columns
PLAIN_EVIDENCE = 20.0
ARTEFACT, ARTEFACT_SHARE = 10.0, 0.01  # times the median oddness, and of the instances
SAME_SCALE = 0.5  # if the features' spreads vary by less than this share, scaling changes little


def whole_bag_jobs(search: Search) -> list[Job]:
    """Offer the cheapest model that scores instances: a linear one on the bag means."""
    params = soft_bag_params("linear", "all")

    def work() -> list[Candidate]:
        features = search.statistics.scaled(True)
        center = features.bag_means.mean(axis=0)
        fit = search.ridge.on_features((features.bag_means - center).astype("f4"))(MEANS_PENALTY)
        scorer = Scorer(features.scaling, None, fit.coef, fit.bias - fit.coef @ center)
        C = 1 / (MEANS_PENALTY * (float(features.bag_means.var(axis=0).sum()) or 1.0))
        return [Candidate(params | {"C": C}, fit.held_out, soft_bag_model(scorer, "all"), k="all")]

    return [Job("soft_bag", params, work, explains=True)]


def witness_jobs(search: Search) -> list[Job]:
    # Only "bounded" features are whitened, which `SoftBagSVM` cannot do, and which blows up words.
    standardize: Standardize = True if search.settings.method == "soft_bag" else "bounded"
    if search.statistics.are_counts:
        standardize = "pareto"
    jobs = [_job(search, "linear", standardize, Effort.quick)]
    if view := search.wide_view:
        jobs.append(_job(search, "linear", "pareto", Effort.quick, view))
        # A marker of small values is lost beside large counts, unless all have one scale.
        jobs.append(_job(search, "linear", True, Effort.standard, view))
    return jobs


def kernel_jobs(search: Search) -> list[Job]:
    """Offer a kernel, if whole bags show what no linear score of the instances does, or can."""
    jobs = [_job(search, "rbf", True, Effort.standard)]
    if search.settings.method == "soft_bag":  # which has no other family to blend with
        spreads = np.sqrt(search.statistics.variance[search.statistics.varying])
        if len(spreads) and spreads.std() > SAME_SCALE * spreads.mean():
            jobs.append(_job(search, "rbf", False, Effort.standard))
        if search.statistics.lowest.min() >= 0:
            jobs.append(_job(search, "chi2", False, Effort.standard))
        return jobs
    explainers = [c for c in search.candidates if c.explains]
    # A monotone search has no model of whole bags to tell.
    if (
        search.settings.effort == Effort.thorough
        or search.settings.monotone
        or search.lags(explainers, search.candidates)
        or _has_artefacts(search)
    ):
        return jobs
    return [jobs[0]._replace(skip_reason="linear scores of the instances do as well")]


def _has_artefacts(search: Search) -> bool:
    """Tell whether some instances lie so far out that linear scores are at their mercy."""
    if (sketch := search.survey.sketch) is None:
        return False
    oddness = sketch.oddness(evenly_spaced(int(sketch.sizes.sum()), SAMPLE))
    return bool(np.mean(oddness > ARTEFACT * np.median(oddness)) > ARTEFACT_SHARE)


def _job(
    search: Search,
    kernel: str,
    standardize: Standardize,
    effort: Effort,
    view: Chosen | None = None,
) -> Job:
    def work() -> list[Candidate]:
        return list(_along_path(search, Trials(search, kernel, standardize, view)))

    params = soft_bag_params(kernel, 1, standardize)
    return Job("soft_bag", params, work, effort, explains=True, monotone=True)


def _along_path(search: Search, trials: Trials) -> list[Trained]:
    """Start, train the usual variants, and go on from the best to other values of k and C."""
    settings, size = search.settings, np.median(search.bags.sizes)
    thorough = settings.effort == Effort.thorough
    # The mean of the top k is monotone only while a bag has k instances.
    longest = 1 if settings.monotone else max(1, int(size) - 1)
    k = min(int(np.clip(size // SIZE_PER_WITNESS, 2, CONSTANTS.k)), longest)
    losses = least_losses(search.candidates)
    sides = plausible_sides(losses) if losses else settings.sides
    starts = _of_plausible_sides(trials.start(sides, k, thorough or not _means_suffice(search)))

    whitened = trials.standardize == "bounded"
    many = search.target.n_columns > MANY_COLUMNS and not thorough
    ks, tol = sorted({1, k}), TOL[settings.effort]
    if many or (size < CONSTANTS.large_bag and not thorough):
        ks, tol = ks[-1:] if many else ks[:1], max(tol, ROUGH_TOL)
    variants = [Variant(start.side, k, trials.C, whitened) for start in starts for k in ks]
    trained = trials.train([start for start in starts for _ in ks], variants, max(tol, ROUGH_TOL))

    best = min(trained, key=lambda each: each.loss)
    behind = search.evidence([best, *search.candidates]) - search.evidence([best])
    if thorough or (settings.effort == Effort.standard and behind <= CONSTANTS.null_evidence):
        others = {1, k * FINER_FACTOR} if many else {k, k // 2, k * FINER_FACTOR}
        finer = [
            best.variant._replace(k=k) for k in sorted({min(k, longest) for k in others} - {0, *ks})
        ]
        finer += [] if many and finer else _other_penalties(best.variant)
        trained += trials.train([best] * len(finer), finer, tol)
    elif settings.effort == Effort.standard and len(ks) > 1 and best.variant.k == k < longest:
        # Where the label counts witnesses, every small k is behind.
        more = best.variant._replace(k=min(k * FINER_FACTOR, longest))
        trained += trials.train([best], [more], max(tol, ROUGH_TOL))
    return trials.on_whole_bags(_of_plausible_sides(starts + trained))


def _means_suffice(search: Search) -> bool:
    """Tell whether the bags are small, and their means plainly point to the witnesses."""
    of_means = [c for c in search.candidates if c.k == "all"]
    plain = bool(of_means) and search.evidence(of_means) > PLAIN_EVIDENCE
    return plain and bool(np.median(search.bags.sizes) < CONSTANTS.large_bag)


def _of_plausible_sides(trained: list[Trained]) -> list[Trained]:
    """Drop a side that is decisively worse."""
    sides = plausible_sides(least_losses(trained))
    return [each for each in trained if each.side in sides]


def _other_penalties(best: Variant) -> list[Variant]:
    weaker = best._replace(C=best.C * FINER_FACTOR)
    return [weaker, best._replace(whitened=False)] if best.whitened else [weaker]

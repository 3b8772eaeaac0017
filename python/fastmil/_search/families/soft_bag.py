"""The soft-bag family: on whole bags, then linear, then with a kernel, then at finer settings."""

from functools import cache

import numpy as np

from ..._models.fitted import Scorer
from ..._passes.features import Standardize
from ..._passes.plan import Plan
from ..._passes.views import Chosen
from ..._soft_bag.top_model import soft_bag_model, top_of
from ..._targets.witness import plausible_sides
from ..._util.types import Floats
from ..jobs import Candidate, Effort, Job, Probe, Setting, Tier, family
from ..search import Search
from ..selection import least_losses
from ..trials import Stage, Trials, Variant, soft_bag_params
from .pooled import wide_view

# Values of C, for features of unit total variance, and the steps of L-BFGS at each.
LINEAR_STAGES, KERNEL_STAGES = [(1.0, 8)], [(8.0, 6), (32.0, 4)]
QUICK_STAGES = [(1.0, 3)]
FINER_STEPS, FINER_FACTOR = 12, 4  # a finer model is trained at the best C, and this many times it
LARGE_K, FINER_KS = 8, (1, 2, 4, 16, 32)
EXPENSIVE_STEPS, EXPENSIVE_KS = 4, (3, 24)  # the same where passes are expensive
LARGE_K_DIVISOR = 3  # in small bags, the large k is the usual size over this
MEANS_PENALTY = 4.0  # of the ridge model on the bag means
SAME_SCALE = 0.5  # if the features' spreads vary by less than this share, scaling changes little


@family("soft_bag", Tier.means, explains=True)
def _whole_bag_jobs(search: Search) -> list[Job]:
    """Offer the cheapest model that scores instances: a linear one on the bag means."""
    params = soft_bag_params("linear", "all")

    def work() -> list[Candidate]:
        features = search.statistics.scaled(True)
        center = features.bag_means.mean(axis=0)
        fit = search.ridge.on_features((features.bag_means - center).astype("f4"))(MEANS_PENALTY)
        scorer = Scorer(features.scaling, None, fit.coef, fit.bias - fit.coef @ center)
        model = soft_bag_model(scorer, "all")
        variance = float(features.bag_means.var(axis=0).sum()) or 1.0
        setting = Setting("all", "linear", True, None, 1 / (MEANS_PENALTY * variance))
        return [Candidate(params | {"C": setting.C}, fit.held_out, model, k="all", setting=setting)]

    return [Job(params, work)]


def _variants(search: Search) -> list[Variant]:
    """Return a single witness and several, on each side that is not yet ruled out."""
    losses = least_losses(search.candidates)
    sides = plausible_sides(losses) if losses else search.settings.sides
    large = int(np.clip(np.ceil(np.median(search.bags.sizes) / LARGE_K_DIVISOR), 2, LARGE_K))
    # The mean of the top k is monotone only while a bag has k instances.
    single_only = search.settings.monotone or search.bags.sizes.max() == 1
    ks = [1] if single_only else [1, large]
    return [Variant(side, k) for k in ks for side in sides]


def _job(
    search: Search,
    kernel: str,
    standardize: Standardize,
    stages: list[Stage],
    effort: Effort,
    view: Chosen | None = None,
) -> Job:
    trials = cache(lambda: Trials(search, kernel, standardize, view))
    variants = _variants(search)

    def work() -> list[Candidate]:
        return [trials().candidate(trained) for trained in trials().train(variants, stages)]

    def probe() -> Probe:
        results = trials().train(variants, stages[:1], probing=True)
        return Probe(search.probed, np.array([trained.scores for trained in results]))

    params = soft_bag_params(kernel, 1, standardize)
    return Job(params, work, effort, probe=probe)


@family("soft_bag", Tier.witnesses, explains=True, monotone=True)
def _linear_jobs(search: Search) -> list[Job]:
    stages = QUICK_STAGES if search.settings.effort == Effort.quick else LINEAR_STAGES
    jobs = [_job(search, "linear", True, stages, Effort.quick)]
    if view := wide_view(search):
        jobs.append(_job(search, "linear", "pareto", stages, Effort.quick, view))
        # A marker of small values is lost beside large counts, unless all have one scale.
        jobs.append(_job(search, "linear", True, stages, Effort.standard, view))
    return jobs


@family("soft_bag", Tier.raced, explains=True, monotone=True)
def _kernel_jobs(search: Search) -> list[Job]:
    # Two kernels seldom add to a blend of all families, but do to one of soft-bag models alone.
    seldom = Effort.standard if search.settings.method == "soft_bag" else Effort.thorough
    unscaled = [
        _job(search, "linear", False, LINEAR_STAGES, Effort.standard),
        _job(search, "rbf", False, KERNEL_STAGES, seldom),
    ]
    spreads = np.sqrt(search.statistics.variance[search.statistics.varying])
    if not len(spreads) or spreads.std() < SAME_SCALE * spreads.mean():
        unscaled = [
            job._replace(skip_reason="the features have one scale already") for job in unscaled
        ]
    jobs = [_job(search, "rbf", True, KERNEL_STAGES, Effort.standard), *unscaled]
    if search.statistics.lowest.min() >= 0:
        jobs.append(_job(search, "chi2", False, KERNEL_STAGES, seldom))
    return jobs


@family("soft_bag", Tier.finer, explains=True, monotone=True)
def _finer_jobs(search: Search) -> list[Job]:
    """Offer other values of k and C, from the best solution so far."""
    if not (solved := [c for c in search.candidates if c.start]):
        return []
    best = min(solved, key=lambda candidate: candidate.loss)
    trials, start = best.start
    sparing = search.expensive and search.settings.effort < Effort.thorough
    steps, others = (EXPENSIVE_STEPS, EXPENSIVE_KS) if sparing else (FINER_STEPS, FINER_KS)
    ks = [1] if search.settings.monotone else sorted({start.variant.k, *others})
    usual_size = np.median(search.bags.sizes)
    variants = [Variant(best.side, k) for k in ks if k == start.variant.k or k < usual_size]
    C = start.C or LINEAR_STAGES[0][0]
    stages = [(C, steps), (C * FINER_FACTOR, steps)]

    def work() -> list[Candidate]:
        results = trials.train(variants, stages, start.solution)
        return [trials.candidate(trained) for trained in results]

    skip_reason = None
    behind = best.loss > min(c.loss for c in search.eligible or solved)
    if behind and search.settings.effort < Effort.thorough:
        skip_reason = "other models are ahead of the soft-bag ones"
    params = soft_bag_params(trials.kernel, variants[-1].k, trials.standardize)
    return [Job(params, work, Effort.standard, skip_reason=skip_reason)]


@family("soft_bag", Tier.whole_bags, explains=True, monotone=True)
def _rescoring_jobs(search: Search) -> list[Job]:
    """Offer one pass, in which each held-out bag is scored whole by its own fold's models."""
    listed = [c for c in search.candidates if search.quota and c.start and c.start[0].survey]
    sides = plausible_sides(least_losses(listed)) if listed else ()
    listed = [c for c in listed if c.side in sides and c.start[1].live.any()]

    def tops(fold: int) -> list[Floats]:
        scorers, summaries = [], []
        for trials, trained in (c.start for c in listed):
            scorers.append(trials.scorer(trained.solution[fold, trained.live]))
            summaries.append(top_of(scorers[-1], trained.variant.k))
        tables = Plan(summaries)(search.bags[search.folds.tests[fold]])
        return [table + scorer.bias for table, scorer in zip(tables, scorers, strict=True)]

    def work() -> list[Candidate]:
        rescored = []
        tables = zip(*map(tops, range(len(search.folds.tests))), strict=True)
        for c, whole in zip(listed, tables, strict=True):
            trials, trained = c.start
            scores, live = trained.scores.copy(), trained.live
            scores[:, live] += trained.variant.side * (np.vstack(whole) - trained.listed[:, live])
            rescored.append(trials.candidate(trained._replace(scores=scores)))
        search.candidates = [c for c in search.candidates if c not in listed]
        return rescored

    return [Job({"whole_bags": True}, work)] if listed else []

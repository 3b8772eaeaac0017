"""The papers' own algorithms: families that fit an estimator to each fold. For classes only."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._ismil.estimator import ISMIL
from ..._models.classifier import BagClassifier
from ..._models.fitted import Model
from ..._passes.sampling import evenly_spaced
from ..._soft_bag.estimator import SoftBagSVM
from ..._soft_bag.weights import GMMWeights
from ..._targets.classes import Classes
from ..._targets.witness import better_side
from ..._util.messages import collected_warnings
from ..._util.types import Mask
from ..jobs import Candidate, Effort, Job, Tier, family
from ..search import Search
from ..selection import STEPS, greedy_shares, least_losses

FEW_PROTOTYPES, FEW_SOURCES = 128, 256  # with which IS-MIL costs about one pass a fold
MAX_FINISHED = 4  # settings that CCCP is run for, beside the explainer's
EXPLAINER_C_FACTOR = 8  # the explainer is also fitted at this many times its C
LEVEL_SAMPLE = 24  # bags. All folds' models score the same ones, so their chance errors cancel
COMPONENTS, TOL = 4, 0.02  # a rough mixture, and a rough solution, are enough to weigh instances


def _job(
    search: Search,
    estimator: type[BagClassifier],
    params: dict[str, Any],
    effort: Effort,
    like: Candidate | None = None,
) -> Job:
    """Return the job of fitting an estimator, on the side of any fast model that it is `like`."""
    side, k = (like.side, like.k) if like else (0, None)
    target = search.target
    target = replace(target, witness=side or 1, named=side or 1) if target.two_sided else target
    params = params | {"random_state": search.settings.seed}
    if estimator is SoftBagSVM:
        params["keep_instances"] = search.settings.keep_instances
    viewed = not (like and search.given.is_sparse and search.given.missing != "skip")
    bags = search.bags if viewed else search.given

    def trained(train: Mask) -> Model:
        fitted = estimator(**params)
        with collected_warnings():  # a poor model just gets no weight
            fitted._train(bags[train], target[train])
        return fitted._model.members[0]

    def work() -> list[Candidate]:
        models = list(map(trained, search.folds.trains))
        # As in `Folds.held_out`, with the models' levels taken from a sample of the bags.
        sample = bags[evenly_spaced(len(bags), LEVEL_SAMPLE)]
        levels = [model.bag_scores(sample).mean(axis=0) for model in models]
        of_folds = zip(models, levels, search.folds.tests, strict=False)
        scores = np.vstack(
            [model.bag_scores(bags[test]) - level for model, level, test in of_folds]
        )
        shown = _as_users_give(params, search)
        return [Candidate(shown, scores + levels[-1], models[-1], side, k, viewed=viewed)]

    return Job(params, work, effort, keeps=estimator is ISMIL)


def _as_users_give(params: dict[str, Any], search: Search) -> dict[str, Any]:
    """Return the arguments that build the same model. The search's weights average 1."""
    given = params | {"C": params["C"] / search.mean_weight}
    class_weight = search.settings.class_weight
    return given | {"class_weight": class_weight} if class_weight else given


@family("ismil", Tier.raced, explains=True)
def _prototype_jobs(search: Search) -> list[Job]:
    """Offer IS-MIL. Beside other families it adds little, and keeps its initial prototypes."""
    if not isinstance(search.target, Classes):
        return []
    usual = {"C": ISMIL().C}
    few = usual | {"max_prototypes": FEW_PROTOTYPES, "max_sources": FEW_SOURCES}
    if search.settings.method == "ismil":
        return [_job(search, ISMIL, params, Effort.standard) for params in (usual, few)]
    return [_job(search, ISMIL, usual | {"max_iter": 1, "kde": "exact"}, Effort.thorough)]


@family("soft_bag", Tier.papers, explains=True, monotone=True)
def _cccp_jobs(search: Search) -> list[Job]:
    """Offer `SoftBagSVM`, at the settings of the fast models that blend best and explain best."""
    if not search.scouting:
        return []
    losses = least_losses(c for c in search.candidates if c.k == 1)
    side = better_side(losses) if losses else 1  # whatever the classes are called
    monotone = search.settings.monotone
    scouts = [c for c in search.candidates if c.setting and not (monotone and c.side == -side)]
    shares = greedy_shares(search.held_out, scouts, STEPS)
    chosen = sorted(shares, key=lambda c: -shares[c])[:MAX_FINISHED]
    explainer = min((c for c in scouts if c.side != -side), key=lambda c: c.loss)
    jobs = {}
    for c, factor in [*((c, 1) for c in chosen), (explainer, 1), (explainer, EXPLAINER_C_FACTOR)]:
        assert c.setting is not None
        setting = c.setting._replace(C=c.setting.C * factor)
        jobs[setting, c.side] = _job(search, SoftBagSVM, setting._asdict(), Effort.quick, c)
    return list(jobs.values())


@family("soft_bag", Tier.papers, explains=True)
def _weighted_jobs(search: Search) -> list[Job]:
    """Offer the best soft-bag model that takes a mean, with the paper's instance weights in it."""
    options = [c for c in search.candidates if c.setting and c.viewed and c.k not in (1, "all")]
    if not options or not isinstance(search.target, Classes):
        return []
    best = min(options, key=lambda candidate: candidate.loss)
    assert best.setting is not None
    params = best.setting._asdict() | {"weighting": GMMWeights(COMPONENTS), "tol": TOL}
    return [_job(search, SoftBagSVM, params, Effort.thorough, best)]

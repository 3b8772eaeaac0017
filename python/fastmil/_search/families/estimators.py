"""The papers' own algorithms: families that fit an estimator to each fold. For classes only."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..._bags import Bags
from ..._models.classifier import BagClassifier
from ..._models.ismil.estimator import ISMIL
from ..._models.scoring import Model, score_bags
from ..._models.soft_bag.estimator import SoftBagSVM
from ..._models.soft_bag.weights import GMMWeights
from ..._passes.sampling import evenly_spaced
from ..._runtime.messages import collected_warnings
from ..._runtime.types import Floats, Mask
from ..._targets.classes import Classes
from ..._targets.witness import better_side
from ..candidates import Candidate, Effort, Job
from ..family import Family, Tier
from ..search import Search
from ..selection import STEPS, greedy_shares, least_losses

FEW_PROTOTYPES, FEW_SOURCES = 128, 256  # with which IS-MIL costs about one pass a fold
MOST_FINISHED = 4  # settings that CCCP is run for, beside the explainer's
CLOSER = 8  # the explainer is also fitted at this many times its C
LEVEL_SAMPLE = 24  # bags. All folds' models score the same ones, so their chance errors cancel
COMPONENTS, TOL = 4, 0.02  # a rough mixture, and a rough solution, are enough to weigh instances


def _job(
    search: Search,
    estimator: type[BagClassifier],
    params: dict[str, Any],
    like: Candidate | None = None,
) -> Job:
    """The job of fitting `estimator(**params)`, on the side of any fast model that it is `like`."""
    side = like.side if like else 0
    target = cast(Classes, search.target)
    target = replace(target, witness=side or 1, named=side or 1) if target.two_sided else target
    params = params | {"random_state": search.settings.seed}
    if estimator is SoftBagSVM:
        params["keep_instances"] = search.settings.keep_instances
    plain = search.given._sparse and search.given.missing != "skip" and like is not None

    def trained(bags: Bags, train: Mask) -> Model:
        with collected_warnings():  # a poor model just gets no weight
            return estimator(**params)._train(bags[train], target[train])

    def held_out(bags: Bags, models: list[Model]) -> Floats:
        """As `Folds.held_out`, with the models' levels taken from a sample of the bags."""
        sample = bags[evenly_spaced(len(bags), LEVEL_SAMPLE)]
        levels = [score_bags(model.bag_scores, sample).mean(axis=0) for model in models]
        return np.vstack(
            [
                score_bags(model.bag_scores, bags[test]) - level + levels[-1]
                for model, level, test in zip(models, levels, search.folds.tests, strict=False)
            ]
        )

    def work() -> list[Candidate]:
        bags = search.given if plain else search.bags
        models = [trained(bags, train) for train in search.folds.trains]
        scores, k = held_out(bags, models), like.k if like else None
        return [
            Candidate(_as_users_give(params, search), scores, models[-1], side, k, viewed=not plain)
        ]

    return Job(params, work, Effort.standard, keeps=estimator is ISMIL)


def _as_users_give(params: dict[str, Any], search: Search) -> dict[str, Any]:
    """The arguments that build the same model. The search's own weights have a mean of 1."""
    given = params | {"C": params["C"] / search.mean_weight}
    class_weight = search.settings.class_weight
    return given | {"class_weight": class_weight} if class_weight else given


def _prototype_jobs(search: Search) -> list[Job]:
    """IS-MIL. Beside other families it adds little, and keeps its initial prototypes."""
    if not isinstance(search.target, Classes):
        return []
    usual = {"C": ISMIL().C}
    few = usual | {"max_prototypes": FEW_PROTOTYPES, "max_sources": FEW_SOURCES}
    if search.settings.method == "ismil":
        return [_job(search, ISMIL, own) for own in (usual, few)]
    initial = usual | {"max_iter": 1, "kde": "exact"}
    return [_job(search, ISMIL, initial)._replace(effort=Effort.thorough)]


def _cccp_jobs(search: Search) -> list[Job]:
    """`SoftBagSVM`, at the settings of the fast models that blend best and explain best."""
    if not search.scouting:
        return []
    losses = least_losses(c for c in search.candidates if c.k == 1)
    side = better_side(losses) if losses else 1  # whatever the classes are called
    scouts = [
        c
        for c in search.candidates
        if c.setting and not (search.settings.monotone and c.side == -side)
    ]
    shares = greedy_shares(search.held_out_target, scouts, STEPS)
    chosen = sorted(shares, key=lambda c: -shares[c])[:MOST_FINISHED]
    explainer = min((c for c in scouts if c.side != -side), key=lambda c: c.loss)
    jobs = {}
    for c, factor in [*((c, 1) for c in chosen), (explainer, 1), (explainer, CLOSER)]:
        assert c.setting is not None
        setting = c.setting._replace(C=c.setting.C * factor)
        job = _job(search, SoftBagSVM, setting._asdict(), c)
        jobs[setting, c.side] = job._replace(effort=Effort.quick)
    return list(jobs.values())


def _weighted_jobs(search: Search) -> list[Job]:
    """The best soft-bag model that takes a mean, with the paper's instance weights in it."""
    options = [c for c in search.candidates if c.setting and c.viewed and c.k not in (1, "all")]
    if not options or not isinstance(search.target, Classes):
        return []
    best = min(options, key=lambda candidate: candidate.loss)
    assert best.setting is not None
    params = best.setting._asdict() | {"weighting": GMMWeights(COMPONENTS), "tol": TOL}
    return [_job(search, SoftBagSVM, params, best)._replace(effort=Effort.thorough)]


PROTOTYPES = Family("ismil", Tier.raced, _prototype_jobs, explains=True)
CCCP = Family("soft_bag", Tier.papers, _cccp_jobs, explains=True, monotone=True)
WEIGHTED = Family("soft_bag", Tier.papers, _weighted_jobs, explains=True)

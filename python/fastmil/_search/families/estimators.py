"""Families that fit one of the package's estimators to each fold, for classes only."""

import warnings
from dataclasses import replace
from typing import Any, cast

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ..._bags import Bags
from ..._models.classifier import BagClassifier
from ..._models.ismil.estimator import ISMIL
from ..._models.scoring import Model, score_bags
from ..._models.soft_bag.estimator import SoftBagSVM
from ..._models.soft_bag.weights import GMMWeights
from ..._passes.sampling import evenly_spaced
from ..._runtime.types import Floats, Mask
from ..._targets.classes import Classes
from ..candidates import Candidate, Effort, Job, Probe
from ..family import Family, Tier
from ..search import Search

FEW_PROTOTYPES, FEW_SOURCES = 128, 256  # with which IS-MIL costs about one pass a fold
LEVEL_SAMPLE = 24  # bags. All folds' models score the same ones, so their chance errors cancel
COMPONENTS, TOL = 4, 0.02  # a rough mixture, and a rough solution, are enough to weigh instances


def _job(search: Search, estimator: BagClassifier, params: dict[str, Any], side: int) -> Job:
    """`side` is 0 for an estimator whose bag scores favour neither."""
    target = replace(cast(Classes, search.target), witness=side or 1)

    def trained(bags: Bags, train: Mask) -> Model:
        own = clone(estimator).set_params(**params, random_state=search.plan.seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return cast(Model, own._train(bags[train], target[train]))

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
        models = [trained(search.bags, train) for train in search.folds.trains]
        return [Candidate(params, held_out(search.bags, models), models[-1], side)]

    def probe() -> Probe:
        bags = search.survey.handy
        models = [trained(bags, train) for train in search.folds.trains[: search.probed_folds]]
        return Probe(search.probed, held_out(bags, models)[None])

    return Job(params, work, Effort.standard, probe=probe)


def _prototype_jobs(search: Search) -> list[Job]:
    """IS-MIL keeps its initial prototypes here: updates hardly change its accuracy."""
    if not isinstance(search.target, Classes):
        return []
    few = {"max_prototypes": FEW_PROTOTYPES, "max_sources": FEW_SOURCES}
    rough = _job(search, ISMIL(kde="exact"), {"max_iter": 1, **few}, 0)
    whole = _job(search, ISMIL(kde="exact"), {"max_iter": 1}, 0)
    if search.plan.method == "ismil":
        return [whole._replace(probe=None), rough]
    return [rough, whole._replace(effort=Effort.thorough)]


def _weighted_jobs(search: Search) -> list[Job]:
    """The best soft-bag model that takes a mean, with the paper's instance weights in it."""
    options = [c for c in search.candidates if c.side and c.params.get("k") not in (1, "all")]
    options = [c for c in options if c.viewed]  # the others were trained on wider bags
    if not options or not isinstance(search.target, Classes):
        return []
    best = min(options, key=lambda candidate: candidate.loss)
    params = best.params | {"weighting": GMMWeights(COMPONENTS)}
    return [_job(search, SoftBagSVM(tol=TOL), params, best.side)._replace(effort=Effort.thorough)]


PROTOTYPES = Family("ismil", Tier.raced, _prototype_jobs, explains=True)
WEIGHTED = Family("soft_bag", Tier.finer, _weighted_jobs, explains=True)

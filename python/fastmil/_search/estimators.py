"""The family of the papers' own algorithms, which are fitted to each fold. For classes only."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._ismil.estimator import ISMIL
from .._models.classifier import BagClassifier
from .._models.fitted import Model
from .._soft_bag.estimator import SoftBagSVM
from .._soft_bag.weights import GMMWeights
from .._targets.classes import Classes
from .._targets.witness import better_side
from .._util.constants import CONSTANTS
from .._util.messages import collected_warnings
from .._util.types import Mask
from .._util.values import evenly_spaced
from .jobs import KEEPS_DATA, Candidate, Effort, Job
from .search import Search
from .selection import greedy_shares, side_losses

FEW_PROTOTYPES, FEW_SOURCES = 128, 256  # with which IS-MIL costs about one pass a fold
MAX_FINISHED = 4  # settings that CCCP is run for, beside the explainer's
EXPLAINER_C_FACTOR = 8  # the explainer is also fitted at this many times its C
LEVEL_SAMPLE = 24  # bags. All folds' models score the same ones, so their chance errors cancel
COMPONENTS, TOL = 4, 0.02  # a rough mixture, and a rough solution, are enough to weigh instances
SETTINGS = ("k", "kernel", "standardize", "gamma", "C")


def estimator_jobs(search: Search) -> list[Job]:
    if not isinstance(search.target, Classes):
        return []
    if search.settings.method == "soft_bag":
        return _cccp_jobs(search)
    usual = {"C": ISMIL().C}
    if search.settings.method == "ismil":
        few = usual | {"max_prototypes": FEW_PROTOTYPES, "max_sources": FEW_SOURCES}
        return [_job(search, ISMIL, params, Effort.standard) for params in (usual, few)]
    # Beside other families IS-MIL adds little, and keeps its initial prototypes.
    job = _job(search, ISMIL, usual | {"max_iter": 1, "kde": "exact"}, Effort.thorough)
    return [job if search.settings.keep_instances else job._replace(skip_reason=KEEPS_DATA)]


def _cccp_jobs(search: Search) -> list[Job]:
    """Offer `SoftBagSVM` in the place of the fast models, at the best ones' settings."""
    side = better_side(side_losses(search) or {1: 0.0})  # whatever the classes are called
    monotone = search.settings.monotone
    fast = [c for c in search.candidates if "C" in c.params and not (monotone and c.side == -side)]
    search.candidates = []
    shares = greedy_shares(search.held_out, fast, CONSTANTS.blend_steps)
    explainer = min((c for c in fast if c.side != -side), key=lambda c: c.loss)
    chosen = [(c, 1) for c in sorted(shares, key=lambda c: -shares[c])[:MAX_FINISHED]]
    jobs = {}
    for c, factor in [(explainer, 1), *chosen, (explainer, EXPLAINER_C_FACTOR)]:
        params = _settings(c) | {"C": c.params["C"] * factor}
        jobs[c, factor] = _job(search, SoftBagSVM, params, Effort.quick, c)._replace(monotone=True)
    # The paper's instance weights need a mean of several instances.
    if means := [c for c in fast if c.viewed and c.k not in (1, "all")]:
        best = min(means, key=lambda c: c.loss)
        params = _settings(best) | {"weighting": GMMWeights(COMPONENTS), "tol": TOL}
        return [*jobs.values(), _job(search, SoftBagSVM, params, Effort.thorough, best)]
    return list(jobs.values())


def _settings(candidate: Candidate) -> dict[str, Any]:
    return {name: candidate.params.get(name) for name in SETTINGS}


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

    return Job("ismil" if estimator is ISMIL else "soft_bag", params, work, effort, explains=True)


def _as_users_give(params: dict[str, Any], search: Search) -> dict[str, Any]:
    """Return the arguments that build the same model. The search's weights average 1."""
    given = params | {"C": params["C"] / search.mean_weight}
    class_weight = search.settings.class_weight
    return given | {"class_weight": class_weight} if class_weight else given

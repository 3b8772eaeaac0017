"""The order of a search, and the way from its candidates to a `Blend`."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from .._bags import Bags
from .._base import BagScorer, Model
from .._core import Cancelled
from .._ismil.estimator import ISMIL
from .._labels import Targets
from .._soft_bag.estimator import SoftBagSVM
from .._threads import time_limit
from .._types import Floats
from . import chamfer, ismil, pooled
from .blend import STEPS, Blend
from .search import Candidate, Job, Search
from .soft_bag import DECISIVE, SoftBagSearch

FAMILIES = ("soft_bag", "ismil", "pooled", "chamfer")
EXPLAINER_STEPS = 3

Shares = dict[Candidate, float]


def explore(search: Search, method: str, sides: tuple[int, ...]) -> None:
    """The cheap and strong come first, for a time budget's sake."""

    def try_family(name: str, jobs: Callable[[Search], list[Job]], may: bool = True) -> None:
        if method == name or (method == "auto" and may and time.perf_counter() < search.deadline):
            search.run(jobs(search), needed=int(method == name))

    soft_bag = SoftBagSearch(search, sides)
    soft_bag.begin()
    try_family("pooled", pooled.jobs)
    if soft_bag.trials.shortlist_k or search.targets.task == "binary" or method != "auto":
        soft_bag.find_side()
    try_family("chamfer", chamfer.jobs, search.bags._store.in_memory)  # each takes many passes
    try_family("ismil", ismil.jobs, search.bags._store.in_memory)
    if method in ("auto", "soft_bag"):
        soft_bag.widen()


def choose_members(search: Search, method: str, score: Callable[[Floats], float] | None) -> Shares:
    options = [c for c in search.candidates if c.eligible and method in ("auto", c.family)]
    return _select(search, options, STEPS, score)


def choose_explainers(search: Search, usual_side: int | None) -> tuple[Shares, int]:
    """The best models of single instances, and the side that holds the witnesses.

    That is the labels' usual side, unless the other fits clearly better.
    """
    options = [c for c in search.candidates if c.eligible and c.family in ("soft_bag", "ismil")]
    sharp = [c for c in options if c.params.get("k") == 1]
    losses = {c.side: c.loss for c in sorted(sharp, key=lambda c: -c.loss)}
    side = min(
        sorted(losses),
        key=lambda s: losses[s] * (DECISIVE if s == usual_side else 1),
        default=usual_side or 1,
    )
    # Whole-bag models rank instances too, but their scores say little of any single one.
    fitting = [c for c in options if c.side != -side and c.params.get("k") != "all"]
    return _select(search, fitting or options, EXPLAINER_STEPS, None), side


def _select(
    search: Search, options: list[Candidate], steps: int, score: Callable[[Floats], float] | None
) -> Shares:
    shares = search.judge.select(np.array([c.log_odds for c in options]), steps, score)
    return {c: float(share) for c, share in zip(options, shares, strict=True) if share}


def retrain(candidate: Candidate, bags: Bags, targets: Targets, seed: int, deadline: float) -> None:
    """Give a model that was trained on a sample all the bags, if its family scales to them."""
    if candidate.family not in ("soft_bag", "ismil"):
        return
    kind = SoftBagSVM if candidate.family == "soft_bag" else ISMIL
    estimator = kind(**candidate.params, random_state=seed)
    if isinstance(estimator, SoftBagSVM):
        estimator.tol = 2e-2
    with contextlib.suppress(Cancelled), time_limit(deadline - time.perf_counter()):
        candidate.model = estimator._train(bags, replace(targets, witness=candidate.side or 1))


def assemble(
    search: Search, members: Shares, explainers: Shares, side: int
) -> tuple[Blend, Floats]:
    """The blend, calibrated as a whole, and its out-of-fold log odds."""

    def mix(shares: Shares) -> tuple[Floats, Floats, Floats]:
        mean = np.sum([share * c.log_odds for c, share in shares.items()], axis=0)
        ((slope,),), ((offset,),) = search.judge.calibrate(mean[None])
        slopes = slope * np.array([share * c.slope for c, share in shares.items()])
        offsets = slope * sum(share * c.offset for c, share in shares.items()) + offset
        return slopes, offsets, slope * mean + offset

    slopes, offsets, log_odds = mix(members)
    models: list[BagScorer] = [c.model for c in members]
    scorers = [cast(Model, c.model) for c in explainers]
    blend = Blend(
        models,
        slopes,
        offsets,
        scorers,
        *mix(explainers)[:2],
        np.full(len(offsets), float(side)),
        search.judge.joint,
    )
    return blend, log_odds

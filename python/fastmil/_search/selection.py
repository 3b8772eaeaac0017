"""The way from a search's candidates to a `Blend`."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._bags import Bags
from .._core import Cancelled
from .._models.scoring import BagScorer, Model, score_bags
from .._runtime.threads import time_limit
from .._runtime.types import Floats
from .._stores.base import offsets_of
from .._targets.classes import Classes
from .._targets.witness import DECISIVE, better_side
from .blend import Blend
from .families import FAMILIES
from .family import Family
from .search import Candidate, Search

STEPS = 10  # of the greedy selection; longer ones fit the noise of the inner scores
EXPLAINER_STEPS = 3
NO_WORSE = 1.02  # a loss within this factor of another is as good

Shares = dict[Candidate, float]


def choose_members(search: Search, method: str, score: Callable[[Floats], float] | None) -> Shares:
    options = [c for c in search.candidates if c.eligible and method in ("auto", c.family)]
    return _select(search, options, STEPS, score)


def choose_explainers(search: Search, usual_side: int | None) -> tuple[Shares, int]:
    """The best models of single instances, and the side that holds the witnesses.

    That is the labels' usual side, unless the other fits clearly better.
    """
    options = [c for c in search.candidates if c.eligible and _family(c).explains]
    sharp = [c for c in options if c.params.get("k") == 1]
    losses = {c.side: c.loss for c in sorted(sharp, key=lambda c: -c.loss)}
    side = better_side(losses, usual_side) if losses else usual_side or 1
    if not sharp and usual_side is None and search.target.two_sided:
        side = _heavier_tail(search, cast(Model, options[0].model))
    # Whole-bag models rank instances too, but less sharply, so they must fit clearly better.
    fitting = [c for c in options if c.side != -side and c.params.get("k") != "all"]
    bar = DECISIVE * min((c.loss for c in fitting), default=np.inf)
    fitting += [c for c in options if c.params.get("k") == "all" and c.loss < bar]
    return _select(search, fitting, EXPLAINER_STEPS, None), side


def _heavier_tail(search: Search, model: Model) -> int:
    """If time ran out before both sides were tried: witnesses stretch their bags' scores."""
    chosen = search.target.sample(np.arange(len(search.bags)), 60, search.rng())
    scores, sizes = (
        score_bags(model.instance_scores, search.bags[chosen]),
        search.bags.sizes[chosen],
    )
    member, starts = search.target.member[chosen, 0], offsets_of(sizes)[:-1]
    high, low = (extreme.reduceat(scores[:, 0], starts) for extreme in (np.maximum, np.minimum))
    return better_side({1: -(high - low)[member].mean(), -1: -(high - low)[~member].mean()})


def _select(
    search: Search, options: list[Candidate], steps: int, score: Callable[[Floats], float] | None
) -> Shares:
    shares = greedy_shares(search.judge, np.array([c.log_odds for c in options]), steps, score)
    return {c: float(share) for c, share in zip(options, shares, strict=True) if share}


def retrain(candidate: Candidate, search: Search, bags: Bags, target: Classes, end: float) -> None:
    """Give a model that was trained on a sample all the bags, if its family scales to them.

    The new model is put on the old one's scale. It may end in a worse local optimum, so it must
    fit the sample as well as the old one did out of fold.
    """
    if (estimator := _family(candidate).estimator(candidate, search.seed)) is None:
        return
    with contextlib.suppress(Cancelled), time_limit(end - time.perf_counter()):
        model = estimator._train(bags, replace(target, witness=candidate.side or 1))
        old, new = candidate.scores, score_bags(model.bag_scores, search.bags)[search.tested]
        gain = old.std(axis=0) / np.maximum(new.std(axis=0), 1e-6)
        shift = old.mean(axis=0) - gain * new.mean(axis=0)
        loss = search.judge.loss(candidate.slope * (gain * new + shift) + candidate.offset)
        if loss <= NO_WORSE * candidate.loss:
            candidate.model, candidate.gain, candidate.shift = model, gain, shift


def assemble(
    search: Search, members: Shares, explainers: Shares, side: int
) -> tuple[Blend, Floats]:
    """The blend, calibrated as a whole, and its out-of-fold log odds."""

    def mix(shares: Shares) -> tuple[Floats, Floats, Floats]:
        mean = np.sum([share * c.log_odds for c, share in shares.items()], axis=0)
        ((slope,),), ((offset,),) = search.judge.calibrate(mean[None])
        slopes = slope * np.array([share * c.slope for c, share in shares.items()])
        offsets = slope * sum(share * c.offset for c, share in shares.items()) + offset
        offsets += sum(own * c.shift for own, c in zip(slopes, shares, strict=True))
        slopes = np.array([own * c.gain for own, c in zip(slopes, shares, strict=True)])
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
        search.judge.exclusive,
    )
    return blend, log_odds


def greedy_shares(
    target: Classes, log_odds: Floats, steps: int, score: Callable[[Floats], float] | None = None
) -> Floats:
    """Each model's share of a blend (Caruana and others, 2004).

    Each step adds the model, new or not, that improves the mean of the chosen ones most: by
    `score` if given, and between equals by log loss.
    """
    counts, total = np.zeros(len(log_odds)), np.zeros(log_odds.shape[1:])
    for step in range(1, steps + 1):
        trials = (total + log_odds) / step
        keys: list[Any] = [
            target.loss(trials),
            *([[-score(trial) for trial in trials]] if score else []),
        ]
        best = np.lexsort(keys)[0]
        counts[best] += 1
        total += log_odds[best]
    return counts / steps


def _family(candidate: Candidate) -> Family:
    return next(family for family in FAMILIES if family.name == candidate.family)

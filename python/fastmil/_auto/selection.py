"""The way from a search's candidates to a `Blend`."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from .._bags import Bags
from .._base import BagScorer, Model, score_bags
from .._core import Cancelled
from .._ismil.estimator import ISMIL
from .._labels import Targets
from .._soft_bag.estimator import SoftBagSVM
from .._store import offsets_of
from .._threads import time_limit
from .._types import Floats
from .blend import STEPS, Blend
from .search import Candidate, Search
from .soft_bag import DECISIVE
from .soft_bag_trials import TOL

EXPLAINER_STEPS = 3

Shares = dict[Candidate, float]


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
    if not sharp and usual_side is None and search.targets.task == "binary":
        side = _heavier_tail(search, cast(Model, options[0].model))
    # Whole-bag models rank instances too, but less sharply, so they must fit clearly better.
    fitting = [c for c in options if c.side != -side and c.params.get("k") != "all"]
    bar = DECISIVE * min((c.loss for c in fitting), default=np.inf)
    fitting += [c for c in options if c.params.get("k") == "all" and c.loss < bar]
    return _select(search, fitting, EXPLAINER_STEPS, None), side


def _heavier_tail(search: Search, model: Model) -> int:
    """If time ran out before both sides were tried: witnesses stretch their bags' scores."""
    chosen = search.targets.sample(np.arange(len(search.bags)), 60, search.rng())
    scores, sizes = (
        score_bags(model.instance_scores, search.bags[chosen]),
        search.bags.sizes[chosen],
    )
    member, starts = search.targets.member[chosen, 0], offsets_of(sizes)[:-1]
    high, low = (extreme.reduceat(scores[:, 0], starts) for extreme in (np.maximum, np.minimum))
    return 1 if (high - low)[member].mean() >= (high - low)[~member].mean() else -1


def _select(
    search: Search, options: list[Candidate], steps: int, score: Callable[[Floats], float] | None
) -> Shares:
    shares = search.judge.select(np.array([c.log_odds for c in options]), steps, score)
    return {c: float(share) for c, share in zip(options, shares, strict=True) if share}


def retrain(candidate: Candidate, search: Search, bags: Bags, targets: Targets, end: float) -> None:
    """Give a model that was trained on a sample all the bags, if its family scales to them.

    The new model is put on the old one's scale. It may end in a worse local optimum, so it must
    fit the sample as well as the old one did out of fold.
    """
    if candidate.family not in ("soft_bag", "ismil") or candidate.params.get("kernel") == "chi2":
        return  # for chi2, only the sample is known to be free of negative values
    kind = SoftBagSVM if candidate.family == "soft_bag" else ISMIL
    estimator = kind(**candidate.params, random_state=search.seed)
    if isinstance(estimator, SoftBagSVM):
        estimator.tol = TOL
    with contextlib.suppress(Cancelled), time_limit(end - time.perf_counter()):
        model = estimator._train(bags, replace(targets, witness=candidate.side or 1))
        old, new = candidate.scores, score_bags(model.bag_scores, search.bags)[search.tested]
        gain = old.std(axis=0) / np.maximum(new.std(axis=0), 1e-6)
        shift = old.mean(axis=0) - gain * new.mean(axis=0)
        loss = search.judge.loss(candidate.slope * (gain * new + shift) + candidate.offset)
        if loss <= 1.02 * candidate.loss:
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
        search.judge.joint,
    )
    return blend, log_odds

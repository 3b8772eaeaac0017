"""The way from a search's candidates to a `Blend`."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

import numpy as np

from .._models.scoring import Model, score_bags
from .._passes.distances import VALUES_AT_ONCE
from .._passes.parts import join
from .._runtime.types import Floats
from .._stores.base import offsets_of
from .._targets.base import Target
from .._targets.witness import DECISIVE, better_side
from .blend import Blend
from .candidates import Candidate
from .search import Search

STEPS = 10  # of the greedy selection; longer ones fit the noise of the inner scores
EXPLAINER_STEPS = 3
COVARIATE_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
TAIL_SAMPLE = 60  # bags
LUCK = 5.0  # the log likelihood ratio that a search of pure noise seldom passes
ANCHOR_LEAD, LEAST_OFF_ANCHOR = 8.0, 0.25  # the log likelihood ratio that wins half of the blend
LEAST_TRUST = 0.1  # keeps the bags' order
LEEWAY = 0.5  # of the range of a member's held-out scores: how far past it a new score may count
QUANTITY_LEEWAY = 10.0  # a sum may well be over a larger bag than any so far

Shares = dict[Candidate, float]
Score = Callable[[Floats], float]


class Choice(NamedTuple):
    """What a search ends with."""

    model: Blend
    members: Shares
    outputs: Floats  # of the model, for the held-out bags
    unshrunk: Floats  # the same before they were shrunk
    best_k: Any


def choose(search: Search, side: int, score: Score | None) -> Choice:
    held_out_target = search.held_out_target
    options = [c for c in search.eligible if not (search.settings.monotone and c.side == -side)]
    members = greedy_shares(
        held_out_target, options, STEPS, score, search.settings.choosing_deadline
    )
    explainers = choose_explainers(search, side)
    members = toward_anchor(held_out_target, members, options)
    members = with_covariates(held_out_target, members, options)
    if held_out_target.quantity:  # its one explainer may have no side
        side = next(iter(explainers)).side or 1
    with_k = [c for c in search.eligible if c.k and c.side != -side]
    best_k = min(with_k, key=lambda c: c.loss).k if with_k else None
    blend, outputs, unshrunk = assemble(held_out_target, members, explainers, side)
    return Choice(blend, members, outputs, unshrunk, best_k)


def greedy_shares(
    held_out_target: Target,
    options: list[Candidate],
    steps: int,
    score: Score | None = None,
    deadline: float = np.inf,
) -> Shares:
    """Each model's share of a blend (Caruana and others, 2004).

    Each step adds the model, new or not, that improves the mean of the chosen ones most: by `score`
    if given, and between equals by loss.
    """
    outputs = np.array([candidate.outputs for candidate in options])
    total, counts = np.zeros_like(outputs[0]), np.zeros(len(options))
    blocks = np.array_split(outputs, min(len(outputs), 1 + outputs.size // VALUES_AT_ONCE))
    for step in range(1, steps + 1):
        keys: list[Any] = [join(held_out_target.loss((total + block) / step) for block in blocks)]
        if score:
            keys.append([-score((total + own) / step) for own in outputs])
        best = np.lexsort(keys)[0]
        counts[best] += 1
        total += outputs[best]
        if time.perf_counter() > deadline:
            break
    return {c: float(count / step) for c, count in zip(options, counts, strict=True) if count}


def mean_outputs(shares: Shares) -> Floats:
    return np.asarray(sum(share * candidate.outputs for candidate, share in shares.items()))


def with_covariates(held_out_target: Target, members: Shares, options: list[Candidate]) -> Shares:
    """The blend with as much of a model on the covariates alone as helps it.

    Their evidence adds to the bag's, so each mixture is calibrated anew. A mean would halve both.
    """
    if not (alone := [c for c in options if c.family == "covariates"]):
        return members
    best = min(alone, key=lambda candidate: candidate.loss)
    blend = mean_outputs(members)
    mixtures = np.array([blend + share * (best.outputs - blend) for share in COVARIATE_SHARES])
    slopes, offsets = held_out_target.calibrate(mixtures)
    share = COVARIATE_SHARES[int(np.argmin(held_out_target.loss(slopes * mixtures + offsets)))]
    if share == 0:
        return members
    mixed = {c: (1 - share) * own for c, own in members.items()}
    return mixed | {best: mixed.get(best, 0) + share}


def toward_anchor(held_out_target: Target, members: Shares, options: list[Candidate]) -> Shares:
    """The blend, drawn toward a standard model unless it is better: inner scores are noisy."""
    anchor = next((c for c in options if c.anchor), None)
    if anchor is None:
        return members
    _, _, outputs = _mix(held_out_target, members)
    lead = held_out_target.evidence(outputs) - held_out_target.evidence(anchor.outputs)
    trust = lead**2 / (lead**2 + ANCHOR_LEAD**2) if lead > 0 else 0
    trust = max(trust, LEAST_OFF_ANCHOR)
    mixed = {c: trust * share for c, share in members.items()}
    return mixed | {anchor: mixed.get(anchor, 0) + 1 - trust}


def least_losses(candidates: Iterable[Candidate]) -> dict[int, float]:
    """For each side on which any of them looks for witnesses."""
    losses: dict[int, float] = {}
    for c in candidates:
        if c.side:
            losses[c.side] = min(c.loss, losses.get(c.side, np.inf))
    return losses


def choose_side(search: Search) -> int:
    """Return the side that scores instances: the positive, unless the other fits far better."""
    usual = search.target.named
    losses = least_losses(c for c in search.candidates if c.k == 1)
    if losses:
        return better_side(losses, usual)
    if usual is None and len(search.settings.sides) > 1:
        return _heavier_tail(search)
    return usual or 1


def _heavier_tail(search: Search) -> int:
    """If time ran out before both sides were tried: witnesses stretch their bags' scores."""
    chosen = search.target.sample(np.arange(len(search.bags)), TAIL_SAMPLE, search.rng())
    bags = search.given[chosen]
    model = cast(Model, search.candidates[0].model)
    scores = score_bags(model.instance_scores, bags)[:, 0]
    starts = offsets_of(bags.sizes)[:-1]
    ranges = np.maximum.reduceat(scores, starts) - np.minimum.reduceat(scores, starts)
    high = search.target.values[chosen, 0] > 0
    return better_side({1: -ranges[high].mean(), -1: -ranges[~high].mean()})


def choose_explainers(search: Search, side: int) -> Shares:
    """Whole-bag models rank instances too, but less sharply, so they must fit decisively better.

    A quantity is explained by one model, so that instance scores keep their meaning in its units.
    """
    if search.held_out_target.quantity:
        return {min((c for c in search.candidates if c.explains), key=lambda c: c.loss): 1.0}
    options = [c for c in search.candidates if c.explains and c.side != -side]
    options = [c for c in options if not c.scout] or options
    sharp = [c for c in options if c.k != "all"]
    bar = DECISIVE * min((c.loss for c in sharp), default=np.inf)
    whole = [c for c in options if c not in sharp and c.loss < bar]
    return greedy_shares(
        search.held_out_target,
        sharp + whole,
        EXPLAINER_STEPS,
        None,
        search.settings.choosing_deadline,
    )


def assemble(
    held_out_target: Target, members: Shares, explainers: Shares, side: int
) -> tuple[Blend, Floats, Floats]:
    """The blend, its held-out outputs, and those before they were shrunk.

    The same scores chose the blend and calibrate it, so on few bags it looks good by luck. Its
    outputs are therefore shrunk by the share of its evidence that luck could give. They move toward
    the uninformed ones only as far as it errs: a blend without errors keeps its decisions.
    """
    slopes, offsets, outputs = _mix(held_out_target, members)
    trust = max(LEAST_TRUST, 1 - LUCK / max(held_out_target.evidence(outputs), LUCK))
    errors = 1 - held_out_target.score(outputs)
    blind_errors = 1 - held_out_target.score(held_out_target.uninformed)
    error_ratio = errors / blind_errors if errors < blind_errors else 1
    doubt = (1 - trust) * held_out_target.uninformed[0] * error_ratio
    low = np.array([c.scores.min(axis=0) for c in members], float)
    high = np.array([c.scores.max(axis=0) for c in members], float)
    reach = (QUANTITY_LEEWAY if held_out_target.quantity else LEEWAY) * (high - low)
    explainer_slopes, explainer_offsets, _ = _mix(held_out_target, explainers)
    if any(c.k == "sum" for c in explainers):  # the offset is no instance's share
        explainer_offsets = held_out_target.zero
    blend = Blend(
        [c.model for c in members],
        trust * slopes,
        trust * offsets + doubt,
        [cast(Model, c.model) for c in explainers],
        explainer_slopes,
        explainer_offsets,
        np.full(len(offsets), float(side)),
        held_out_target.exclusive,
        np.stack([low - reach, high + reach], axis=1),
        trust * outputs.mean(axis=0, dtype=float) + doubt,
    )
    return blend, trust * outputs + doubt, outputs


def _mix(held_out_target: Target, shares: Shares) -> tuple[Floats, Floats, Floats]:
    """Each model's slope, the offset and the held-out outputs, once calibrated as a whole."""
    mean = mean_outputs(shares)
    ((slope,),), ((offset,),) = held_out_target.calibrate(mean[None])
    slopes = slope * np.array([share * c.slope for c, share in shares.items()])
    offsets = slope * sum(share * c.offset for c, share in shares.items()) + offset
    return slopes, offsets, slope * mean + offset

"""The way from a search's candidates to a `Blend`."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._bags.derived import join
from .._bags.store import offsets_of
from .._models.fitted import Blend
from .._passes.distances import VALUES_AT_ONCE
from .._targets.target import Target
from .._targets.witness import DECISIVE, better_side
from .._util.constants import CONSTANTS
from .._util.types import Floats
from .jobs import Candidate, Standard
from .search import Search

EXPLAINER_STEPS = 3
COVARIATE_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
TAIL_SAMPLE = 60  # bags
MIN_OFF_STANDARD = 0.25  # of the blend
MIN_SHARE = 0.01  # of the blend: a smaller one does not repay its time in `predict`
MIN_TRUST = 0.1  # keeps the bags' order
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
    side: int  # whose instances the model scores


def choose(search: Search, side: int, score: Score | None = None) -> Choice:
    target = search.held_out
    options = [c for c in search.eligible if not (search.settings.monotone and c.side == -side)]
    members = greedy_shares(
        target, options, CONSTANTS.blend_steps, score, search.settings.choosing_deadline
    )
    explainers = _choose_explainers(search, side)
    members = _with_covariates(target, _toward_standard(target, members, options), options)
    if target.quantity:  # its one explainer may have no side
        side = next(iter(explainers)).side or 1
    with_k = [c for c in search.eligible if c.k and c.side != -side]
    best_k = min(with_k, key=lambda c: c.loss).k if with_k else None
    blend, outputs, unshrunk = _assemble(target, members, explainers)
    return Choice(blend, members, outputs, unshrunk, best_k, side)


def greedy_shares(
    target: Target,
    options: list[Candidate],
    steps: int,
    score: Score | None = None,
    deadline: float = np.inf,
) -> Shares:
    """Return each model's share of a blend (Caruana and others, 2004).

    Each step adds the model, new or not, that improves the mean of the chosen ones most: by `score`
    if given, and between equals by loss.
    """
    outputs = np.array([candidate.outputs for candidate in options])
    total, counts = np.zeros_like(outputs[0]), np.zeros(len(options))
    blocks = np.array_split(outputs, min(len(outputs), 1 + outputs.size // VALUES_AT_ONCE))
    for step in range(1, steps + 1):
        keys: list[Any] = [join(target.loss((total + block) / step) for block in blocks)]
        if score:
            keys.append([-score((total + added) / step) for added in outputs])
        best = np.lexsort(keys)[0]
        counts[best] += 1
        total += outputs[best]
        if time.perf_counter() > deadline:
            break
    return {c: float(count / step) for c, count in zip(options, counts, strict=True) if count}


def mean_outputs(shares: Shares) -> Floats:
    return np.asarray(sum(share * candidate.outputs for candidate, share in shares.items()))


def _with_covariates(target: Target, members: Shares, options: list[Candidate]) -> Shares:
    """Add as much of a model on the covariates alone as helps the blend.

    Their evidence adds to the bag's, so each mixture is calibrated anew. A mean would halve both.
    """
    if not (alone := [c for c in options if c.family == "covariates"]):
        return members
    best = min(alone, key=lambda candidate: candidate.loss)
    blend = mean_outputs(members)
    mixtures = np.array([blend + share * (best.outputs - blend) for share in COVARIATE_SHARES])
    slopes, offsets = target.calibrate(mixtures)
    share = COVARIATE_SHARES[int(np.argmin(target.loss(slopes * mixtures + offsets)))]
    if share == 0:
        return members
    mixed = {c: (1 - share) * before for c, before in members.items()}
    return mixed | {best: mixed.get(best, 0) + share}


def _toward_standard(target: Target, members: Shares, options: list[Candidate]) -> Shares:
    """Draw the blend toward a standard model. At an `even` lead over that, each gets half."""
    standard = next((c for c in options if c.standard), None)
    if standard is None:
        return members
    _, _, outputs = _mix(target, members)
    if standard.standard == Standard.plain:
        lead, even = (
            target.evidence(outputs) - target.evidence(standard.outputs),
            CONSTANTS.plain_lead,
        )
    else:  # it must be about as good, beside both what it has learnt and what is left to learn
        loss, blind = float(target.loss(outputs)), float(target.loss(target.uninformed))
        lead, even = standard.loss - loss, CONSTANTS.robust_lead * min(loss, blind - standard.loss)
    trust = max(MIN_OFF_STANDARD, lead**2 / (lead**2 + max(even, 0) ** 2) if lead > 0 else 0)
    mixed = {c: trust * share for c, share in members.items()}
    mixed[standard] = mixed.get(standard, 0) + 1 - trust
    return mixed if 1 - trust > MIN_SHARE else members


def least_losses(candidates: Iterable[Candidate]) -> dict[int, float]:
    """Return the least loss on each side on which any candidate looks for witnesses."""
    losses: dict[int, float] = {}
    for c in candidates:
        if c.side:
            losses[c.side] = min(c.loss, losses.get(c.side, np.inf))
    return losses


def side_losses(search: Search) -> dict[int, float]:
    """Single witnesses tell the sides apart best: many of them are nearly a bag's mean."""
    single = [candidate for candidate in search.candidates if candidate.k == 1]
    return least_losses(single or search.candidates)


def choose_side(search: Search) -> int:
    """Return the side that scores instances: the positive, unless the other fits far better."""
    usual = search.target.named
    losses = side_losses(search)
    if losses:
        return better_side(losses, usual)
    if usual is None and len(search.settings.sides) > 1:
        return _heavier_tail(search)
    return usual or 1


def _heavier_tail(search: Search) -> int:
    """Guess the side, if time ran out before both were tried: witnesses stretch their bags."""
    chosen = search.target.sample(np.arange(len(search.bags)), TAIL_SAMPLE, search.rng())
    bags = search.given[chosen]
    scores = search.candidates[0].model.instance_scores(bags)[:, search.column]
    starts = offsets_of(bags.sizes)[:-1]
    spans = np.maximum.reduceat(scores, starts) - np.minimum.reduceat(scores, starts)
    high = search.target.values[chosen, 0] > 0
    return better_side({1: -spans[high].mean(), -1: -spans[~high].mean()})


def _choose_explainers(search: Search, side: int) -> Shares:
    """Choose the models that score instances. Those of whole bags must fit decisively better.

    A quantity is explained by one model, so that instance scores keep their meaning in its units.
    A model of its top instances says little of the others, and must lead by more than chance.
    """
    if search.held_out.quantity:
        options = [c for c in search.candidates if c.explains]
        whole = [c for c in options if c.k in ("all", "sum")] or options
        if search.evidence(options) - search.evidence(whole) <= CONSTANTS.null_evidence:
            options = whole
        return {min(options, key=lambda c: c.loss): 1.0}
    options = [c for c in search.candidates if c.explains and c.side != -side]
    sharp = [c for c in options if c.k != "all"]
    bar = DECISIVE * min((c.loss for c in sharp), default=np.inf)
    whole = [c for c in options if c not in sharp and c.loss < bar]
    deadline = search.settings.choosing_deadline
    return greedy_shares(search.held_out, sharp + whole, EXPLAINER_STEPS, None, deadline)


def _assemble(target: Target, members: Shares, explainers: Shares) -> tuple[Blend, Floats, Floats]:
    """Return the blend, its held-out outputs, and those before they were shrunk.

    The same scores chose the blend and calibrate it, so on few bags it looks good by luck. Its
    outputs are therefore shrunk by the share of its evidence that luck could give. They move toward
    the uninformed ones only as far as it errs: a blend without errors keeps its decisions.
    """
    slopes, offsets, outputs = _mix(target, members)
    luck = target.shrinking * CONSTANTS.null_evidence
    trust = max(MIN_TRUST, 1 - luck / max(target.evidence(outputs), luck))
    errors = 1 - target.score(outputs)
    blind_errors = 1 - target.score(target.uninformed)
    error_ratio = errors / blind_errors if errors < blind_errors else 1
    doubt = (1 - trust) * target.uninformed[0] * error_ratio
    low = np.array([c.scores.min(axis=0) for c in members], float)
    high = np.array([c.scores.max(axis=0) for c in members], float)
    reach = (QUANTITY_LEEWAY if target.quantity else LEEWAY) * (high - low)
    explainer_slopes, explainer_offsets, _ = _mix(target, explainers)
    if any(c.k == "sum" for c in explainers):  # the offset is no instance's share
        explainer_offsets = target.zero
    blend = Blend(
        [c.model for c in members],
        trust * slopes,
        trust * offsets + doubt,
        [c.model for c in explainers],
        explainer_slopes,
        explainer_offsets,
        target.exclusive,
        np.stack([low - reach, high + reach], axis=1),
        trust * outputs.mean(axis=0, dtype=float) + doubt,
    )
    return blend, trust * outputs + doubt, outputs


def _mix(target: Target, shares: Shares) -> tuple[Floats, Floats, Floats]:
    """Return each model's slope, the offset and the held-out outputs, calibrated as a whole."""
    mean = mean_outputs(shares)
    ((slope,),), ((offset,),) = target.calibrate(mean[None])
    slopes = slope * np.array([share * c.slope for c, share in shares.items()])
    offsets = slope * sum(share * c.offset for c, share in shares.items()) + offset
    return slopes, offsets, slope * mean + offset

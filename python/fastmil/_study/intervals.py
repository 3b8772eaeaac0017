"""95% intervals for metrics, from their values on resamples of whole groups.

Percentiles of the resamples would be too narrow on few groups, and have no width where no bag is
wrong. So the resamples give only a variance, and each metric gets an interval that suits its range.
`bench/claims.py` measures how often they cover the truth.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from .._util.types import Floats

TAIL = 0.025  # on each side of an interval
PROPORTIONS = ("accuracy", "sensitivity", "specificity")
NOT_SHARES = ("rmse", "mae", "r2", "spearman")  # all other metrics are shares
MARGIN = 1.05  # on their spread, which a sample that lacks the largest errors understates
MIN_GROUPS = 6.5  # for them: resamples of fewer say nothing of that spread
# Errors that a sample may happen to lack: so many imagined groups that are wholly wrong.
UNSEEN_ERRORS, UNSEEN_BRIER_ERRORS = 1.0, 0.3

Interval = dict[str, float]  # the value, low and high


class Resampled(NamedTuple):
    value: float
    draws: Floats  # the metric on each resample in which it is defined
    # So many groups of equal weight would tell as much: few, if the metric rests on a rare class.
    n_groups: float
    exact: bool  # whether it is a plain share of independent bags
    most: float  # that the metric can be, if it is bounded
    variance_factor: int  # on that of the draws
    worse: float  # the factor by which the errors may be larger than any resample shows


def interval(name: str, metric: Resampled) -> Interval:
    """A metric's value, with its interval. That is NaN if nothing can be said."""
    ends = [np.nan, np.nan]
    too_few = name in NOT_SHARES and metric.n_groups < MIN_GROUPS
    if len(metric.draws) > 1 and not (too_few or np.isnan(metric.value)):
        ends = _on_a_scale(name, metric) if name in NOT_SHARES else _of_a_share(name, metric)
    return {"value": metric.value, "low": float(min(ends)), "high": float(max(ends))}


def paired_interval(name: str, own: Resampled, other: Resampled) -> Interval:
    """The difference of two metrics that were resampled alike.

    Two models may agree on all of a few bags, so shares get an imagined disagreement, as in Agresti
    and Min (2005).
    """
    value, draws, n = own.value - other.value, own.draws - other.draws, own.n_groups
    half = np.nan
    if len(draws) > 1 and n > 1:
        unseen = 0 if name in NOT_SHARES else _unseen(name)
        half = _student(n) * np.sqrt(
            own.variance_factor * draws.var() * n / (n - 1) + unseen / n**2
        )
    reach = np.inf if name in NOT_SHARES else own.most
    low, high = np.clip([value - half, value + half], -reach, reach).tolist()
    return {"value": value, "low": low, "high": high}


def _of_a_share(name: str, metric: Resampled) -> list[float]:
    """Clopper and Pearson's interval, at Korn and Graubard's (1998) effective sample size.

    That is the number of independent trials whose share would vary as much as the metric does.
    Where no bag is wrong, it is the number of groups, and for AUC the same as Newcombe's (2006).
    """
    share, n = np.clip(metric.value / metric.most, 0, 1), metric.n_groups
    if not metric.exact:
        unseen = _unseen(name)
        variance = np.var(metric.draws / metric.most) + unseen / n**2
        few = (ndtri(1 - TAIL) / _student(n + 1)) ** 2
        n = few * (share * (1 - share) + unseen / n) / variance
    n /= metric.variance_factor
    hits, misses = n * share, n * (1 - share)
    low = betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1.0
    return [metric.most * low, metric.most * high]


def _on_a_scale(name: str, metric: Resampled) -> list[float]:
    """Student's interval, on the scale on which the metric is about normal."""
    values, n = np.r_[metric.value, metric.draws], metric.n_groups
    tiny = np.finfo(float).tiny
    if name == "spearman":  # Fisher's z
        scaled = np.arctanh(values.clip(-1 + 1e-9, 1 - 1e-9))
    else:
        scaled = np.log(np.maximum(1 - values if name == "r2" else values, tiny))
    spread = MARGIN * np.sqrt(metric.variance_factor * scaled[1:].var() * n / max(n - 3, 0.5))
    ends = scaled[0] + _student(n / 2) * spread * np.array([-1, 1])
    ends[1] += np.log(metric.worse)
    if name == "spearman":
        return list(np.tanh(ends))
    with np.errstate(over="ignore"):
        return list(1 - np.exp(ends) if name == "r2" else np.exp(ends))


def _unseen(name: str) -> float:
    return UNSEEN_BRIER_ERRORS if name.endswith("brier") else UNSEEN_ERRORS


def _student(n: float) -> float:
    return float(stdtrit(max(n - 1, 1), 1 - TAIL))

"""95% intervals for metrics, from their values on resamples of whole groups or sites.

Percentiles of the resamples would be too narrow on few groups, and have no width where no bag is
wrong. So the resamples give only a variance, and each metric gets an interval that suits its range.
`bench/claims.py` measures how often they cover the truth.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from .._util.threads import threads
from .._util.types import Floats, Indices
from .metrics import metrics, ratio, shares
from .predictions import Predictions
from .ranking import Statistic

RESAMPLES, COUNTS_AT_ONCE = 1000, 1 << 18
TAIL = 0.025  # on each side of an interval
PER_GROUP = "_per_group"  # ends the name of a metric that rates patients
PROPORTIONS = ("accuracy", "sensitivity", "specificity", "ppv", "npv")
NOT_SHARES = ("rmse", "mae", "r2", "spearman")  # all other metrics are shares
MARGIN = 1.05  # on their spread, which a sample that lacks the largest errors understates
MIN_GROUPS = 6.5  # for them: resamples of fewer say nothing of that spread
UNSEEN_SIZE = 1.5  # times the largest error: heavy tails hide such a one from most samples
# Errors that a sample may happen to lack: so many imagined groups that are wholly wrong.
UNSEEN_ERRORS, UNSEEN_BRIER_ERRORS = 1.0, 0.3

Interval = dict[str, float]  # the value, low and high
Metrics = dict[str, Interval]


class Resampled(NamedTuple):
    """One metric of a table."""

    table: Predictions
    name: str
    values: Floats  # on the table, and then on each resample

    @property
    def n_blocks(self) -> float:
        """How many values the variance rests on. Sites have skewed effects, and count one less."""
        return self._effective(self.table.blocks) - (self.table.blocks is self.table.site)

    @property
    def n_groups(self) -> float:
        return self._effective(self.table.group)

    def _effective(self, units: Indices) -> float:
        """So many units of equal weight would tell as much: few, if a rare class decides."""
        weights = np.bincount(units, shares(self.table, self.name))
        return float(weights.sum() ** 2 / (weights @ weights or 1))

    @property
    def draws(self) -> Floats:
        """The resamples' values that are defined; none if they cannot show the uncertainty."""
        usable = np.ptp(self.table.blocks) > 0 and not self.table.has_too_few_sites
        return np.asarray(self.values[1:][~np.isnan(self.values[1:]) & usable])

    @property
    def most(self) -> float:
        """The largest value of a share."""
        several_classes = self.table.task == "classes" and self.table.positive is None
        return 2.0 if self.name == "brier" and several_classes else 1.0


def resample(statistic: Statistic, table: Predictions, n: int) -> dict[Any, Floats]:
    """Return a statistic's values on the table, and then on n resamples of its blocks.

    The draws depend on the blocks alone, so two studies of the same bags are paired.
    """
    blocks, block = np.unique(table.blocks, return_inverse=True)
    rng, pieces, step = np.random.default_rng(0), [], max(1, COUNTS_AT_ONCE // len(blocks))
    for first in range(0, n + 1, step):
        drawn = rng.integers(len(blocks), size=(min(step, n + 1 - first), len(blocks)))
        drawn += len(blocks) * np.arange(len(drawn))[:, None]  # so that one count serves all
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) * 1.0
        if first == 0:
            counts[0] = 1
        with threads(None):
            pieces.append(statistic(table, counts.take(block, axis=1)))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def intervals(table: Predictions) -> Metrics:
    """Return each metric with its interval, for bags and then for patients."""
    return {name: interval(metric) for name, metric in _resampled(table).items()}


def differences(table: Predictions, other: Predictions) -> Metrics:
    """Return the metrics less those of another table of the same groups, with paired intervals."""
    ours, theirs = _resampled(table), _resampled(other)
    return {name: _paired(ours[name], theirs[name]) for name in ours if name in theirs}


def interval(metric: Resampled) -> Interval:
    """Return a metric's value with its interval, which is NaN if nothing can be said."""
    ends, value, is_share = [np.nan, np.nan], metric.values[0], metric.name not in NOT_SHARES
    if (
        len(metric.draws) > 1
        and not np.isnan(value)
        and (is_share or metric.n_blocks >= MIN_GROUPS)
    ):
        ends = _of_a_share(metric) if is_share else _on_a_scale(metric)
    return {"value": float(value), "low": float(min(ends)), "high": float(max(ends))}


def student(n: float) -> float:
    """Return the half width of an interval for the mean of n values, in standard errors."""
    return float(stdtrit(max(n - 1, 1), 1 - TAIL))


def _resampled(table: Predictions) -> dict[str, Resampled]:
    """Resample every metric. A table keeps the result, since several comparisons may need it."""
    if "resampled" not in vars(table):
        levels = {"": table} | ({PER_GROUP: table.per_group} if table.per_group else {})
        vars(table)["resampled"] = {
            name + ending: Resampled(rows, name, values)
            for ending, rows in levels.items()
            for name, values in resample(metrics, rows, RESAMPLES).items()
        }
    return dict(vars(table)["resampled"])


def _paired(metric: Resampled, other: Resampled) -> Interval:
    """Two models may agree on all of a few bags, so shares get an imagined disagreement.

    That follows Agresti and Min (2005).
    """
    gap = metric._replace(values=metric.values - other.values)
    value, n, half, is_share = gap.values[0], gap.n_blocks, np.nan, gap.name not in NOT_SHARES
    is_enough = n > 1 if is_share else n >= MIN_GROUPS
    if len(gap.draws) > 1 and is_enough and not other.table.has_too_few_sites:
        factor = max(metric.table.variance_factor, other.table.variance_factor)
        unseen = _unseen_groups(gap.name) if is_share else 0
        half = student(n) * np.sqrt(
            factor * gap.draws.var() * n / (n - 1) + unseen / gap.n_groups**2
        )
    reach = gap.most if is_share else np.inf
    low, high = np.clip([value - half, value + half], -reach, reach).tolist()
    return {"value": float(value), "low": low, "high": high}


def _of_a_share(metric: Resampled) -> list[float]:
    """Return Clopper and Pearson's interval, at Korn and Graubard's (1998) effective sample size.

    That is the number of independent trials whose share would vary as much as the metric does.
    Where no bag is wrong, it is the number of groups, and for AUC the same as Newcombe's (2006).
    """
    table, share, n = metric.table, np.clip(metric.values[0] / metric.most, 0, 1), metric.n_groups
    independent = table.task == "classes" and np.bincount(table.blocks).max() == 1
    if not (independent and metric.name in PROPORTIONS):
        unseen, blocks = _unseen_groups(metric.name), max(metric.n_blocks, 2)
        variance = np.var(metric.draws / metric.most) * blocks / (blocks - 1) + unseen / n**2
        few = (ndtri(1 - TAIL) / student(blocks)) ** 2
        n = few * (share * (1 - share) + unseen / n) / variance
    hits, misses = n * share / table.variance_factor, n * (1 - share) / table.variance_factor
    low = betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1.0
    return [metric.most * low, metric.most * high]


def _on_a_scale(metric: Resampled) -> list[float]:
    """Return Student's interval, on the scale on which the metric is about normal."""
    name, values, n = metric.name, np.r_[metric.values[0], metric.draws], metric.n_blocks
    if name == "spearman":  # Fisher's z
        scaled = np.arctanh(values.clip(-1 + 1e-9, 1 - 1e-9))
    else:
        scaled = np.log(np.maximum(1 - values if name == "r2" else values, np.finfo(float).tiny))
    variance = metric.table.variance_factor * scaled[1:].var() * n / max(n - 3, 0.5)
    ends = scaled[0] + student(n / 2) * MARGIN * np.sqrt(variance) * np.array([-1, 1])
    if name == "spearman":
        return list(np.tanh(ends))
    ends[1] += np.log(_with_unseen_error(metric.table, name))
    with np.errstate(over="ignore"):
        return list(1 - np.exp(ends) if name == "r2" else np.exp(ends))


def _with_unseen_error(table: Predictions, name: str) -> float:
    """Return the factor by which a large error that the sample lacks would worsen a metric."""
    power, repeats = 1 if name == "mae" else 2, len(table) / len(np.unique(table.original))
    terms = np.abs(np.nan_to_num(table.scores - table.truth)) ** power
    unseen = UNSEEN_SIZE**power * repeats * terms.max(axis=0)
    factor = 1 + float(np.mean(np.nan_to_num(ratio(unseen, terms.sum(axis=0)))))
    return factor**0.5 if name == "rmse" else factor


def _unseen_groups(name: str) -> float:
    return UNSEEN_BRIER_ERRORS if name.endswith("brier") else UNSEEN_ERRORS

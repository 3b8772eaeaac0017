"""Sums of Gaussians: the improved fast Gauss transform, or every pair, whichever is faster."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._bags.convert import not_finite, to_dense, to_floats, to_matrix
from .._util.parameters import POSITIVE, SHARE, check_parameters, one_of
from .._util.threads import workers
from .._util.types import Floats
from .features import Features, Scaling

METHOD = one_of("auto", "exact", "ifgt")
# A forced IFGT may take this many nanoseconds, or this many times as long as the exact sum.
AFFORDABLE_TIME, AFFORDABLE_RATIO = 2e9, 3
SETUP_TIME = 4e4  # what the exact sum costs before its first pair
PAIR_TIME, NARROW_FEATURE_TIME, WIDE_FEATURE_TIME = 0.85, 0.045, 0.04  # measured, in float64
FLOAT32_TIME = 0.42  # as a share of that
NARROW = 16  # up to so many features, the core subtracts before it squares
# The relative error of a sum in each precision, for points within a bandwidth of their centre.
FLOAT32_ERROR, FLOAT64_ERROR = 4e-6, 1e-14
EXACT_ERROR = 1e-10  # the most that a sum of every pair may be off, whatever eps is
MAX_EXTENT = 1e300  # a squared norm that float64 can still add up


def gauss_transform(
    sources: ArrayLike,
    targets: ArrayLike,
    sigma: float,
    weights: ArrayLike | None = None,
    eps: float = 1e-6,
    method: str = "auto",
) -> Floats:
    """For each target t, sum `weight * exp(-|t - s|² / (2 sigma²))` over the sources s.

    Parameters
    ----------
    sources, targets : arrays of shape (n, d) and (m, d)
    sigma : float
    weights : array of shape (n,), optional
        Of any sign; 1 by default.
    eps : float, default=1e-6
        Each result is within `eps * sum(abs(weights))`, down to rounding errors of about 1e-14.
    method : {"auto", "exact", "ifgt"}, default="auto"
        "exact" sums every pair in float64. "ifgt" pays in few dimensions or for a large sigma, and
        is refused where it would take far longer. "auto" predicts which is faster, and sums pairs
        in float32 where eps allows.

    Examples
    --------
    >>> gauss_transform([[0.0], [1.0]], [[0.0]], sigma=1.0).round(4)
    array([1.6065])
    """
    rules = {"sigma": POSITIVE, "eps": SHARE, "method": METHOD}
    check_parameters("gauss_transform", rules, locals())
    S, T = _points(sources, "sources"), _points(targets, "targets")
    if S.shape[1] != T.shape[1]:
        raise ValueError(f"The sources have {S.shape[1]} features, but the targets {T.shape[1]}.")
    factors = np.ones(len(S)) if weights is None else np.asarray(weights, float)
    if factors.shape != (len(S),) or not np.isfinite(factors).all():
        raise ValueError(f"weights needs one finite value for each of the {len(S)} sources.")
    if not (factors.any() and len(T)):
        return np.zeros(len(T))

    largest = np.abs(factors).max()
    factors = factors / largest
    with np.errstate(over="ignore", invalid="ignore"):
        scaling = Scaling(S.mean(axis=0, dtype=float), np.array(np.sqrt(0.5) / sigma))
        S, T = scaling(S), scaling(T)
        extent = max(np.einsum("ij,ij->i", X, X).max() for X in (S, T))
    if not extent < MAX_EXTENT:
        raise ValueError(f"sigma={sigma} is too small beside the spread of the points.")
    # Subtracting first loses digits with the points' distance from their centre, and the faster
    # form, from inner products, with its square.
    loss = np.sqrt(extent) if S.shape[1] <= NARROW else extent
    single = method == "auto" and FLOAT32_ERROR * (1 + loss) < eps
    sums = fast_sums(S, T, factors, eps, method, single)
    if sums is None:
        bag = Features.of_rows(T.astype(np.float32) if single else T)
        direct = not single and FLOAT64_ERROR * extent > min(eps, EXACT_ERROR)
        (sums,) = bag.map(lambda block, _: block.gauss_sum(S, factors, direct, workers()))
    return np.asarray(sums * largest)


def fast_sums(
    sources: Floats, targets: Floats, weights: Floats, eps: float, method: str, single: bool
) -> Floats | None:
    """Sum `weight * exp(-|t - s|²)` by IFGT. Return None if every pair should be summed."""
    if method == "exact":
        return None
    budget = exact_time(len(sources), len(targets), targets.shape[1], single)
    if method == "ifgt":
        budget = max(AFFORDABLE_TIME, AFFORDABLE_RATIO * budget)
    sums = _core.ifgt(sources, targets, weights, eps, budget, workers())
    if sums is None and method == "ifgt":
        raise ValueError(
            f"The IFGT would take over {AFFORDABLE_RATIO} times as long as the exact sum: these "
            f"points span too many bandwidths in {targets.shape[1]} dimensions. Use 'auto'."
        )
    return sums


def exact_time(n_sources: int, n_targets: int, d: int, single: bool) -> float:
    """Return the nanoseconds to sum every pair, on the reference core of cpp/gauss/plan.cpp."""
    pair = PAIR_TIME + (NARROW_FEATURE_TIME if d <= NARROW else WIDE_FEATURE_TIME) * d
    return SETUP_TIME + n_sources * n_targets * pair * (FLOAT32_TIME if single else 1)


def _points(values: ArrayLike, name: str) -> Floats:
    if np.ndim(values) != 2 or np.shape(values)[1] == 0:
        raise ValueError(f"{name} must be 2-D, points × features; got shape {np.shape(values)}.")
    points = to_floats(to_dense(to_matrix(values, name)))
    if not np.isfinite(points).all():
        raise not_finite(points, name, None, advice="Drop that point.")
    return np.asarray(points)

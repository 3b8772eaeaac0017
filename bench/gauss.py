"""`gauss_transform` at eps=1e-3 on one thread, for standard normal points."""

import multiprocessing
import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn.neighbors import KernelDensity

from common import header, main, row, timed
from fastmil import gauss_transform

EPS, LIMIT = 1e-3, 20
os.environ["OMP_NUM_THREADS"] = "1"


def blocked_numpy(sources: np.ndarray, targets: np.ndarray, sigma: float) -> np.ndarray:
    """One matrix product gives the exponents, in blocks that stay in cache."""
    S, T = sources / sigma, targets / sigma
    S = np.column_stack([S, -(S**2).sum(axis=1) / 2, np.ones(len(S))])
    T = np.column_stack([T, np.ones(len(T)), -(T**2).sum(axis=1) / 2])
    sums = np.zeros(len(T))
    for t in range(0, len(T), 256):
        for s in range(0, len(S), 512):
            block = T[t : t + 256] @ S[s : s + 512].T
            sums[t : t + 256] += np.exp(block, out=block).sum(axis=1)
    return sums


def kernel_density(sources: np.ndarray, targets: np.ndarray, sigma: float) -> np.ndarray:
    height = (2 * np.pi * sigma**2) ** (-sources.shape[1] / 2)
    kde = KernelDensity(bandwidth=sigma, atol=EPS * height).fit(sources)
    return np.exp(kde.score_samples(targets)) / height * len(sources)


def figtree(sources: np.ndarray, targets: np.ndarray, sigma: float) -> np.ndarray:
    import pyfigtree  # GPL, so never more than a benchmark's peer

    weights = np.ones(len(sources))
    return pyfigtree.figtree(sources, targets, weights, np.sqrt(2) * sigma, epsilon=EPS)


def peers() -> None:
    """Against other implementations, with sigma half the root of the total variance"""
    others = [blocked_numpy, kernel_density, *([figtree] if find_spec("pyfigtree") else [])]
    header("d", "Points", "fastmil, ms", *(other.__name__ for other in others))
    for d, n in [(2, 50_000), (9, 20_000), (166, 5_000)]:
        problem = *np.random.default_rng(0).standard_normal((2, n, d)), np.sqrt(d) / 2
        time, ours = timed(partial(gauss_transform, *problem, eps=EPS))
        theirs, exact = timed(partial(blocked_numpy, *problem))
        assert np.abs(ours - exact).max() <= EPS * n
        slow = (_ratio(other, problem, time) for other in others[1:])
        row(d, f"{n:,}", 1e3 * time, f"{theirs / time:.1f}×", *slow)


def _ratio(other: Callable[..., np.ndarray], problem: tuple, ours: float) -> str:
    """In a process of its own, which is stopped after LIMIT seconds."""
    with multiprocessing.Pool(1) as pool:
        try:
            return f"{pool.apply_async(_seconds, (other, problem)).get(LIMIT) / ours:.1f}×"
        except multiprocessing.TimeoutError:
            return f"over {LIMIT / ours:.0f}×"


def _seconds(other: Callable[..., np.ndarray], problem: tuple) -> float:
    return timed(partial(other, *problem), 1)[0]


def sweep() -> None:
    """The time of "auto" over that of the better method, by sigma / the root of d"""
    widths = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)
    header("d", "Points", *map(str, widths))
    for d in (1, 2, 3, 5, 9, 32, 166):
        for n in (300, 2_000, 10_000):
            points = np.random.default_rng(0).standard_normal((2, n, d))
            times = [
                [_time(*points, width * np.sqrt(d), method) for method in ("auto", "exact", "ifgt")]
                for width in widths
            ]
            row(d, n, *(f"{auto / min(forced):.2f}" for auto, *forced in times))


def _time(sources: np.ndarray, targets: np.ndarray, sigma: float, method: str) -> float:
    try:
        work = partial(gauss_transform, sources, targets, sigma, eps=EPS, method=method)
        return timed(work, limit=0.3)[0]
    except ValueError:  # a refused IFGT
        return np.inf


if __name__ == "__main__":
    main(__doc__, peers, sweep)

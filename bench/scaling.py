"""How time and memory grow with the bags, the instances and C. Synthetic bags, one thread."""

import tracemalloc
import warnings
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import is_classifier, is_regressor

import fastmil
from common import header, load, main, row, timed
from fastmil import ISMIL, MILES, Bags, SoftBagSVM, classic
from slides import make_cohort

ESTIMATORS = {
    "Linear `SoftBagSVM`": SoftBagSVM(kernel="linear"),
    "`SoftBagSVM`": SoftBagSVM(),
    "`ISMIL`": ISMIL(),
    "`MILES`": MILES(),
    "`AutoMIL`": fastmil.AutoMIL(),
    "`AutoMILRegressor`": fastmil.AutoMILRegressor(),
    "`AutoMILSurvival`": fastmil.AutoMILSurvival(),
    **{f"`{name}`": getattr(classic, name)() for name in classic.__all__},
}


def _bags(n: int, size: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Noise. In odd bags, the first instance lies 4 deviations out."""
    X = np.random.default_rng(0).standard_normal((n, size, d), np.float32)
    y = np.arange(n) % 2
    X[y == 1, 0, :16] += 1
    return X, y


def _labels(model: Any, y: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(1)
    if is_classifier(model):
        return y
    if is_regressor(model):
        return y + 0.3 * rng.standard_normal(len(y))
    events = rng.random(len(y)) < 0.7
    times = rng.exponential(np.exp(-y))
    return np.rec.fromarrays([events, times], names="event,time")


def _cost(model: Any, n: int, size: int) -> np.ndarray:
    """Seconds, and the peak megabytes of numpy's arrays, the data included."""
    X, y = _bags(n, size, 32)
    fit = partial(model.set_params(n_jobs=1).fit, Bags(X), _labels(model, y))
    with warnings.catch_warnings(action="ignore"):
        tracemalloc.start()
        seconds, _ = timed(fit, 1)
        megabytes = (tracemalloc.get_traced_memory()[1] + X.nbytes) / 1e6
        tracemalloc.stop()
        if seconds < 2:  # tracing slows a short fit
            seconds, _ = timed(fit, 3, 1)
    return np.array([seconds, megabytes])


def _tenfold_row(name: str, n: int) -> list[str]:
    shapes = (n, 10), (10 * n, 10), (n, 100)
    base, *larger = (_cost(ESTIMATORS[name], *shape) for shape in shapes)
    ratios = (f"{time:.1f}×, {memory:.1f}×" for time, memory in larger / base)
    return [name, f"{n:,}", f"{base[0]:.2g} s, {base[1]:.0f} MB", *ratios]


def tenfold() -> None:
    """Time and memory for bags of 10 × 32, and their growth"""
    header("", "Bags", "Cost", "10× the bags", "10× the instances")
    cases = [("`ISMIL`", 200), *((name, 2000) for name in ESTIMATORS)]
    for cells in Parallel(-1, return_as="generator")(delayed(_tenfold_row)(*c) for c in cases):
        row(*cells)


def million() -> None:
    """The linear soft-bag SVM on a million bags of 10 × 128"""
    header("Fit, s", "One numpy product, s", "Ratio", "Test accuracy")
    (X, y), n = _bags(1_010_000, 10, 128), 1_000_000
    product, _ = timed(partial(np.matmul, X[:n].reshape(-1, 128), np.ones(128, np.float32)))
    seconds, model = timed(partial(SoftBagSVM(kernel="linear", n_jobs=1).fit, X[:n], y[:n]), 1)
    row(seconds, f"{product:.2f}", f"{seconds / product:.0f}×", 100 * model.score(X[n:], y[n:]))


def large_c() -> None:
    """The time of a fit at C = 1,000 over that at C = 10"""
    sets = {name: load(name) for name in ("musk2", "elephant", "fox")}
    sets["100 × 1,000 × 256"] = make_cohort(100, 1000, 256)[:2]
    sets["2,000 × 10 × 32"] = _bags(2000, 10, 32)
    header("", *sets)
    for name in list(ESTIMATORS)[:3]:
        model, cells = ESTIMATORS[name], []
        for data in sets.values():
            low, high = (
                timed(partial(model.set_params(C=C, n_jobs=1).fit, *data))[0] for C in (10, 1000)
            )
            cells.append(f"{high / low:.1f}×")
        row(name, *cells)


if __name__ == "__main__":
    main(__doc__, tenfold, million, large_c)

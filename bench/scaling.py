"""How time and memory grow with the bags, the instances and C. Synthetic bags, one thread."""

import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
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


def _cost(name: str, n: int, size: int) -> np.ndarray:
    """Seconds, and the peak megabytes of the fit and its data. For a fresh process."""
    warnings.simplefilter("ignore")
    model = ESTIMATORS[name].set_params(n_jobs=1)
    X, y = _bags(40, 10, 32)
    model.fit(X, _labels(model, y))  # so that all code is loaded
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    X, y = _bags(n, size, 32)
    seconds, _ = timed(partial(model.fit, Bags(X), _labels(model, y)), 1)
    return np.array([seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3])


def _tenfold_row(name: str, n: int) -> list[str]:
    costs = []
    for shape in (n, 10), (10 * n, 10), (n, 100):
        with ProcessPoolExecutor(1) as fresh:
            costs.append(fresh.submit(_cost, name, *shape).result())
    base, *larger = costs
    ratios = (f"{time:.1f}×, {memory:.1f}×" for time, memory in larger / base)
    return [name, f"{n:,}", f"{base[0]:.2g} s, {base[1]:.0f} MB", *ratios]


def tenfold() -> None:
    """Time and memory for bags of 10 × 32, and their growth"""
    header("", "Bags", "Cost", "10× the bags", "10× the instances")
    row(*_tenfold_row("`ISMIL`", 200))
    for name in ESTIMATORS:
        row(*_tenfold_row(name, 2000))


def million() -> None:
    """The linear soft-bag SVM on a million bags of 10 × 128"""
    header("Fit, s", "One numpy product, s", "Ratio", "Test accuracy")
    (X, y), n = _bags(1_010_000, 10, 128), 1_000_000
    product, _ = timed(partial(np.matmul, X[:n].reshape(-1, 128), np.ones(128, np.float32)))
    seconds, model = timed(
        partial(SoftBagSVM(kernel="linear", pos_label=1, n_jobs=1).fit, X[:n], y[:n]), 1
    )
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

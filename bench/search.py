"""`fastmil.fit` on real cohorts beside an attention network, and on bags with known witnesses."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

import fastmil
from attention import Attention, TopK
from common import header, load, main, row, timed
from fastmil import ISMIL, AutoMIL, SoftBagSVM
from slides import make_cohort
from tasks import COHORTS, FIELDS, Split, auc, planted, spiked, stored_folds

PLANTED = {
    "25 classes, 500 × 120 × 32": partial(planted, 25, 500, 120, 32),
    "3 classes, 1,000 × 100 × 512, shift 8": partial(planted, 3, 1000, 100, 512, 8),
    "20 classes, 300 × 100 × 32": partial(planted, 20, 300, 100, 32),
    "The same, 10× the bags": partial(planted, 20, 3000, 100, 32),
    "2 classes, 200 × 100 × 32": partial(planted, 2, 200, 100, 32),
    "The same, 10× the bags ": partial(planted, 2, 2000, 100, 32),
    "The same, 10× the instances": partial(planted, 2, 200, 1000, 32),
    "The same, 10× the features": partial(planted, 2, 200, 100, 320),
    "The same, 10× the classes": partial(planted, 20, 200, 100, 32),
    "AND, 200 × 200 × 64, shift 8": partial(planted, "and", 200, 200, 64, 8),
    "XOR, the same": partial(planted, "xor", 200, 200, 64, 8),
    "Spiked: 3 CHRCC in 500 PRCC": partial(spiked, "slides/tcga_rcc", "PRCC", "CHRCC", 3, 500),
    "Spiked: 9 LUSC in 300 LUAD": partial(spiked, "slides/tcga_nsclc", "LUAD", "LUSC", 9, 300),
}


def _auc_and_time(model: Any, split: Split) -> tuple[float, float]:
    begin = time.perf_counter()
    model.fit(split.train, split.y)
    seconds = getattr(model, "seconds_", time.perf_counter() - begin)
    return auc(split.truth, model.decision_function(split.test)), seconds


def _stored_table(tasks: dict[str, tuple[str, str]], models: dict[str, Any]) -> None:
    """The models take turns on each fold, so that the machine's moods fall on all alike."""
    header("", *tasks, "Mean")
    results = np.array(
        [
            np.mean(
                [[_auc_and_time(m, s) for m in models.values()] for s in stored_folds(*task)], 0
            )
            for task in tasks.values()
        ]
    )
    for name, own in zip(models, results.transpose(1, 0, 2), strict=True):
        row(name, *(f"{value:.3f}, {seconds:.2f} s" for value, seconds in [*own, own.mean(axis=0)]))


def cohorts() -> None:
    """AUC and seconds a fit on real slides: the stored folds, one thread"""
    models = {f"`fit`, {e}": AutoMIL(effort=e, n_jobs=1) for e in ("quick", "standard")}
    _stored_table(COHORTS, {**models, "Gated attention": Attention(), "Top-k network": TopK()})


def fields() -> None:
    """The same on molecules and on texts"""
    _stored_table(FIELDS, {"`fit`": AutoMIL(n_jobs=1), "Gated attention": Attention()})


def _planted_row(name: str, make: Callable[[], Split]) -> list[str]:
    split, cells = make(), [name]
    for model in (AutoMIL(), SoftBagSVM(), SoftBagSVM(kernel="linear"), ISMIL()):
        with warnings.catch_warnings(action="ignore"):
            seconds, _ = timed(partial(model.set_params(n_jobs=1).fit, split.train, split.y), 1)
        if name.startswith("Spiked"):
            value = auc(split.truth, model.decision_function(split.test))
        else:
            value = model.score(split.test, split.truth)
        cells.append(f"{100 * value:.1f}, {seconds:.1f} s")
    return cells


def witnesses() -> None:
    """Accuracy on planted bags and AUC on spiked ones, with seconds on one thread"""
    header("", "`fit`", "`SoftBagSVM()`", "Linear", "`ISMIL()`")
    for cells in Parallel(-1)(delayed(_planted_row)(*case) for case in PLANTED.items()):
        row(*cells)


def growth() -> None:
    """Planted bags of 10 × 128, two classes, shift 4, one thread"""
    header("Bags", "Seconds", "Accuracy")
    for n in (300, 3000, 30_000):
        split = planted(2, n, 10, 128, 4, n_test=5000)
        seconds, model = timed(partial(fastmil.fit, split.train, split.y, n_jobs=1), 1)
        row(f"{n:,}", seconds, 100 * model.score(split.test, split.truth))


def noise() -> None:
    """The percentage of predictions over 0.8, after a fit to pure noise; 100 draws each"""
    shapes = [(10, 8, 10), (20, 8, 10), (20, 20, 100), (40, 8, 10)]
    header(*(" × ".join(map(str, shape)) for shape in shapes))

    def confident(n: int, size: int, d: int, seed: int) -> float:
        X = np.random.default_rng(seed).standard_normal((n + 100, size, d))
        with warnings.catch_warnings(action="ignore"):
            model = fastmil.fit(X[:n], np.arange(n) % 2, n_jobs=1)
        return 100 * np.mean(model.predict_proba(X[n:]).max(axis=1) > 0.8)

    row(*(float(np.mean([confident(*shape, seed) for seed in range(100)])) for shape in shapes))


def budget() -> None:
    """Seconds that effort="thorough" takes on one thread, for each `time_budget`"""
    budgets = (1, 2, 4)
    header("Data", *map(str, budgets))
    sets = {
        "corel2000": load("corel2000"),
        "100 × 2,000 × 128": make_cohort(100, 2000, 128)[:2],
        "300 classes, 1,500 × 20 × 320": planted(300, 1500, 20, 320, 8)[:2],
    }
    for name, data in sets.items():
        fit = partial(fastmil.fit, *data, effort="thorough", class_weight="balanced", n_jobs=1)
        row(name, *(f"{timed(partial(fit, time_budget=b), runs=1)[0]:.2f}" for b in budgets))


if __name__ == "__main__":
    main(__doc__, cohorts, fields, witnesses, growth, noise, budget)

"""IS-MIL beside its paper and beside MILES."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from baselines import NumpyMILES
from common import FIVE_HALVES, header, load, main, percent, row, timed
from fastmil import ISMIL, MILES
from slides import make_cohort


def corel() -> None:
    """Accuracy over five 50/50 splits, tuned on the training half"""
    header("", "COREL 1000", "COREL 2000")
    published = ISMIL(prototypes="positive", update="dual", standardize=False, n_jobs=1)
    grid = {
        "standardize": [True, "pareto"],
        "bandwidth": [None, 0.15],
        "gamma": [1, 1.5],
        "C": [0.5, 1],
    }
    models = {
        "`ISMIL`, defaults": (ISMIL(n_jobs=1), {}),
        "`ISMIL`, tuned": (ISMIL(n_jobs=1), grid),
        "`ISMIL` as published, C tuned": (published, {"C": [1, 4, 16, 64]}),
        "`MILES`, defaults": (MILES(n_jobs=1), {}),
    }
    inner = StratifiedKFold(5, shuffle=True, random_state=0)
    for name, (model, own) in models.items():
        search = GridSearchCV(model, own, cv=inner) if own else model
        sets = (load(data) for data in ("corel1000", "corel2000"))
        row(name, *(percent(cross_val_score(search, *s, cv=FIVE_HALVES, n_jobs=-1)) for s in sets))


def speed() -> None:
    """Default settings on half of COREL 2000, one thread each, mean of five splits"""
    header("", "Seconds", "Ratio", "Accuracy")
    bags, y = load("corel2000")
    models = {
        "`ISMIL`": ISMIL(n_jobs=1),
        "`MILES`": MILES(n_jobs=1),
        "MILES in numpy": NumpyMILES(),
    }
    fastest = None
    for name, model in models.items():
        results = [
            (
                timed(partial(model.fit, bags[train], y[train]), 3)[0],
                model.score(bags[test], y[test]),
            )
            for train, test in FIVE_HALVES.split(bags, y)
        ]
        time, accuracy = np.mean(results, axis=0)
        fastest = fastest or time
        row(name, f"{time:.2f}", f"{time / fastest:.0f}×", 100 * accuracy)


def scale() -> None:
    """Bags of 500 × 128 float32: time on one thread, and memory beyond the data"""
    header("Bags", "Caps", "Seconds", "MB", "Test accuracy")
    fixed = {"max_prototypes": 200, "max_candidates": 4, "max_sources": 2000}
    for n, caps in [(200, fixed), (2000, fixed), (2000, {})]:
        with ProcessPoolExecutor(1) as fresh:  # so that the peak is this fit's
            row(n, "fixed" if caps else "default", *fresh.submit(_measure, n, caps).result())


def _measure(n: int, caps: dict[str, int]) -> tuple[float, int, float]:
    X, y, _ = make_cohort(n, 500, 128)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    time, model = timed(partial(ISMIL(n_jobs=1, **caps).fit, X, y), runs=1)
    extra = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1000
    return time, extra, 100 * model.score(*make_cohort(200, 500, 128, first=n)[:2])


if __name__ == "__main__":
    main(__doc__, corel, speed, scale)

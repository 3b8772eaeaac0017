"""IS-MIL beside its paper and beside MILES."""

from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from baselines import NumpyMILES
from common import FIVE_HALVES, header, load, main, percent, row, timed
from fastmil import ISMIL, MILES
from fastmil.datasets import make_mixture_bags


def synthetic() -> None:
    """Figure 3: percent of positive bags whose first prototype is their witness; 20 draws"""
    header("Witnesses chosen", "Milliseconds a fit")
    found, seconds = [], []
    for seed in range(20):
        bags, y, truth = make_mixture_bags(return_instance_labels=True, random_state=seed)
        model = ISMIL(prototypes="positive", standardize=False, max_iter=1, pos_label=1, n_jobs=1)
        seconds.append(timed(partial(model.fit, bags, y), 3)[0])
        found += [truth[bag][row] for bag, row in model.prototypes_ if y[bag]]
    row(percent(found), 1000 * float(np.median(seconds)))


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
        "Crammer and Singer's SVM": (ISMIL(multiclass="crammer_singer", n_jobs=1), {}),
        "Pareto scaling": (ISMIL(standardize="pareto", n_jobs=1), {}),
        "Features unscaled": (ISMIL(standardize=False, n_jobs=1), {}),
        "Squared distances": (ISMIL(metric="sqeuclidean", n_jobs=1), {}),
        "Narrower densities": (ISMIL(bandwidth=0.15, n_jobs=1), {}),
        "No prototype update": (ISMIL(max_iter=1, n_jobs=1), {}),
        "The paper's update": (ISMIL(update="dual", n_jobs=1), {}),
        "Prototypes from a class's own bags": (ISMIL(prototypes="positive", n_jobs=1), {}),
        "As published, C tuned": (published, {"C": [1, 4, 16, 64]}),
        "`MILES`, defaults": (MILES(n_jobs=1), {}),
    }
    inner = StratifiedKFold(3, shuffle=True, random_state=0)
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


if __name__ == "__main__":
    main(__doc__, synthetic, corel, speed)

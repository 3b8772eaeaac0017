"""The classic methods beside their published figures, and beside plain versions of themselves."""

import sys
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.preprocessing import StandardScaler

from baselines import UnitVariance
from common import CLASSIC, header, load, main, percent, row, timed
from fastmil import SoftBagSVM, classic

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import plain

OUTER = StratifiedKFold(10, shuffle=True, random_state=0)
INNER = StratifiedKFold(3, shuffle=True, random_state=0)
SCALINGS = {"standardize": [True, "pareto"]}
AS_PUBLISHED = {"pos_label": 1, "keep_instances": True}  # in those methods that have these options


class SML(ClassifierMixin, BaseEstimator):
    """Carneiro, Chan, Moreno and Vasconcelos (2007), by what they call direct estimation.

    A Gaussian mixture is fitted to the instances of each class's bags, and a bag goes to the class
    under which its instances are most likely.
    """

    def __init__(self, n_components: int = 8) -> None:
        self.n_components = n_components

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.prior_ = np.log(counts[1] / counts[0])
        self.scaler_ = StandardScaler().fit(np.vstack(list(bags)))
        mixture = GaussianMixture(
            self.n_components, covariance_type="diag", reg_covar=0.1, random_state=0
        )
        self.mixtures_ = [
            clone(mixture).fit(self.scaler_.transform(np.vstack(list(bags[y == c]))))
            for c in self.classes_
        ]
        return self

    def decision_function(self, bags: Any) -> np.ndarray:
        X = self.scaler_.transform(np.vstack(list(bags)))
        low, high = (mixture.score_samples(X) for mixture in self.mixtures_)
        return np.add.reduceat(high - low, np.cumsum(bags.sizes) - bags.sizes) + self.prior_

    def predict(self, bags: Any) -> np.ndarray:
        return self.classes_[(self.decision_function(bags) > 0).astype(int)]


# Each method's grid, and its accuracies in the soft-bag paper's Table 1.
METHODS = {
    "EM-DD": (classic.EMDD(), SCALINGS, (84.8, 84.9, 78.3, 56.1, 72.1)),
    "MI-SVM": (SoftBagSVM(), {"C": [3, 30], **SCALINGS}, (77.9, 84.3, 81.4, 59.4, 84.0)),
    "NSK": (SoftBagSVM("all"), {"C": [3, 30], **SCALINGS}, (88.0, 89.3, 84.3, 60.3, 84.2)),
    "TLC": (classic.TLC(), {"min_bags": [1, 4]}, (88.7, 83.1, 80.5, 62.4, 82.2)),
    "MI/LR": (classic.MILR(), {"C": [10, 100], **SCALINGS}, (85.4, 87.1, 89.3, 63.1, 86.2)),
    "sbMIL": (classic.SbMIL(), {"eta": [0.3, 0.7], **SCALINGS}, (89.8, 87.3, 88.0, 69.0, 82.1)),
    "PPMM": (classic.PPMM(), {"C": [1, 10], **SCALINGS}, (95.6, 81.2, 82.4, 60.3, 80.2)),
    "miGraph": (
        classic.MiGraph(),
        {"C": [3, 30], "gamma": [0.5, 1], **SCALINGS},
        (88.9, 90.3, 86.8, 61.6, 86.0),
    ),
    "Soft-bag SVM": (
        SoftBagSVM(),
        {"k": [2, 4, 8], "C": [3, 30], **SCALINGS},
        (90.3, 88.5, 89.0, 69.0, 86.5),
    ),
    "Soft-bag SVM, weighted": (
        SoftBagSVM(weighting="gmm"),
        {"k": [2, 4, 8], "C": [3, 30], **SCALINGS},
        (89.6, 90.2, 89.5, 67.7, 86.0),
    ),
    "SIL": (classic.SIL(), SCALINGS, ()),
    "mi-SVM": (classic.MiSVM(), SCALINGS, ()),
    "DD-SVM": (classic.DDSVM(), SCALINGS, ()),
    "SML": (SML(), {"n_components": [4, 16]}, ()),
}


def table() -> None:
    """The soft-bag paper's Table 1: our accuracy (the published one)"""
    header("", *CLASSIC, "Mean", "In hindsight")
    for name, (model, grid, published) in METHODS.items():
        options = {"n_jobs": 1, **AS_PUBLISHED}
        model.set_params(**{key: options[key] for key in options.keys() & model.get_params()})
        search = GridSearchCV(model, grid, cv=INNER, scoring="accuracy")
        runs = [cross_validate(search, *load(data), cv=OUTER, n_jobs=-1) for data in CLASSIC]
        ours = [100 * run["test_score"].mean() for run in runs]
        theirs = (
            [f" ({value:.1f})" for value in [*published, np.mean(published)]]
            if published
            else [""] * 6
        )
        on_test_folds = GridSearchCV(model, grid, cv=OUTER, refit=False, n_jobs=-1)
        row(
            name,
            *(f"{a:.1f}{b}" for a, b in zip([*ours, np.mean(ours)], theirs, strict=True)),
            percent(on_test_folds.fit(*load(data)).best_score_ for data in CLASSIC),
        )


def speed() -> None:
    """Seconds to fit Musk2 on one thread, against the plain versions in tests/plain.py"""
    header("", "fastmil", "Plain", "Ratio")
    bags, y = load("musk2")
    scaler = UnitVariance().fit(np.vstack(list(bags)))
    scaled = [scaler.transform(bag).astype(float) for bag in bags]
    for name in classic.__all__:
        ours, _ = timed(partial(getattr(classic, name)(pos_label=1, n_jobs=1).fit, bags, y), 3)
        theirs, _ = timed(partial(plain.METHODS[name], scaled, y), 1)
        row(f"`{name}`", f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main(__doc__, table, speed)

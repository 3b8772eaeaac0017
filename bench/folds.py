"""Whether intervals and p-values hold after cross-validation, in simulated studies of noise."""

from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin

from common import header, main, percent, row
from fastmil import Bags, evaluate

STUDIES, FEATURES = 200, 20
DESIGNS = ((60, 0), (120, 0), (120, 5), (120, 10), (400, 30))  # patients and sites


class Centroids(ClassifierMixin, BaseEstimator):
    """A cheap learner, for bags of one instance."""

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        self.classes_, self.coef_ = np.array([0, 1]), (y - y.mean()) @ np.vstack(list(bags))
        return self

    def decision_function(self, bags: Any) -> np.ndarray:
        return np.vstack(list(bags)) @ self.coef_

    def predict(self, bags: Any) -> np.ndarray:
        return 1 * (self.decision_function(bags) > 0)


def _study(n: int, n_sites: int, seed: int) -> list[bool]:
    """Each site has a look and a prevalence of its own. A bag tells nothing else."""
    rng, site = np.random.default_rng(seed), np.arange(n) % max(n_sites, 1)
    X, y = rng.normal(size=(n, 1, FEATURES)), np.arange(n) % 2
    if n_sites:
        X += 1.5 * rng.normal(size=(n_sites, 1, FEATURES))[site]
        y = 1 * (rng.random(n) < rng.uniform(0.15, 0.85, n_sites)[site])
    found = evaluate(Centroids(), Bags(X, sites=site if n_sites else None), y, cv=5).per_label[1]
    covered = [found[name]["low"] <= 0.5 <= found[name]["high"] for name in ("auc", "accuracy")]
    return [*covered, found["p"] < 0.05]


def noise() -> None:
    """Percent of 95% intervals that cover the truth, and of p-values under 0.05"""
    header("Cohort", "AUC covers", "Accuracy covers", "p < 0.05")
    for n, n_sites in DESIGNS:
        found = Parallel(-1)(delayed(_study)(n, n_sites, seed) for seed in range(STUDIES))
        title = f"{n} patients" + (f" of {n_sites} sites" if n_sites else "")
        row(title, *map(percent, np.transpose(found)))


if __name__ == "__main__":
    main(__doc__, noise)

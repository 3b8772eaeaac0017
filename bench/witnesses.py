"""Rare witnesses in real embeddings: `fit` and `SoftBagSVM` beside two networks."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from common import header, main, row
from embedded import SETS, Embedded, bag_auc, splits, witness_precision
from fastmil import AutoMIL, SoftBagSVM

Maker = Callable[[int], Any]  # of a model, from a seed


def _fit(seed: int) -> AutoMIL:
    return AutoMIL(random_state=seed, n_jobs=1)


def _svm(seed: int) -> SoftBagSVM:
    return SoftBagSVM(random_state=seed, n_jobs=1)


def _network(name: str) -> Maker:
    def make(seed: int) -> Any:
        import attention  # torch takes seconds to load

        return getattr(attention, name)(seed)

    return make


def _forty(train: Embedded, seed: int) -> Embedded:
    rng, chosen = np.random.default_rng(seed), np.zeros(len(train.y), bool)
    for label in (0, 1):
        chosen[rng.choice(np.flatnonzero(train.y == label), 20, replace=False)] = True
    return train[chosen]


def measure(make: Maker, name: str, seed: int, few: bool = False) -> np.ndarray:
    """The bags' AUC, the witnesses' average precision and the seconds, as means over the folds."""
    results = []
    for train, test in splits(name):
        used, begin = _forty(train, seed) if few else train, time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            model = make(seed).fit(used.bags, used.y)
            seconds = getattr(model, "seconds_", time.perf_counter() - begin)
            scores, of_instances = (
                model.decision_function(test.bags),
                model.instance_scores(test.bags),
            )
        results.append([bag_auc(test, scores), witness_precision(test, of_instances), seconds])
    return np.mean(results, axis=0)


def _table(make: Maker, names: list[str], seeds: int, few: bool = False) -> np.ndarray:
    """Sets × seeds × what `measure` gives."""
    jobs = (delayed(measure)(make, name, seed, few) for name in names for seed in range(seeds))
    return np.reshape(Parallel(-1)(jobs), (len(names), seeds, 3))


def embeddings() -> None:
    """Bag AUC, the witnesses' average precision, and seconds a fit on one thread"""
    header("", *SETS, "Mean")
    models = {
        "`fit`": (_fit, 3),
        "`SoftBagSVM()`": (_svm, 1),
        "Top-k network": (_network("TopK"), 1),
        "Gated attention": (_network("Attention"), 1),
    }
    for title, (make, n_seeds) in models.items():
        means = _table(make, SETS, n_seeds).mean(axis=1)
        row(title, *(f"{a:.3f}, {p:.2f}, {s:.1f} s" for a, p, s in [*means, means.mean(axis=0)]))


def seeds() -> None:
    """`fit`'s bag AUC over seven seeds"""
    header("", *SETS)
    aucs = _table(_fit, SETS, 7)[..., 0]
    for title, statistic in {"Median": np.median, "Lowest": np.min}.items():
        row(title, *(f"{value:.3f}" for value in statistic(aucs, axis=1)))


def few() -> None:
    """With 40 training bags of malaria_pooled, drawn three times for each fold"""
    header("", "Bag AUC", "Witnesses")
    for title, make in {"`fit`": _fit, "Top-k network": _network("TopK")}.items():
        auc, precision, _ = _table(make, ["malaria_pooled"], 3, few=True).mean(axis=(0, 1))
        row(title, f"{auc:.3f}", f"{precision:.2f}")


if __name__ == "__main__":
    main(__doc__, embeddings, seeds, few)

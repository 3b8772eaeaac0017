"""The soft-bag SVM beside its paper, and beside a hand-made MI-SVM."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from baselines import HandMadeMISVM, UnitVariance
from common import CLASSIC, TEN_FOLD_TWICE, header, load, main, percent, row, timed
from fastmil import GMMWeights, SoftBagSVM
from fastmil.datasets import make_soft_bags
from slides import make_cohort

INNER = StratifiedKFold(5, shuffle=True, random_state=0)


def synthetic() -> None:
    """Figure 4: test accuracy on the 15 synthetic sets"""
    header(
        "Witness shares", "k = n⁺", "k = n⁺ + 1", "Best k", "Its accuracy", "Tuned", "Tuned, GMM"
    )
    tuned = []
    for seed, (low, high) in enumerate(combinations(range(0, 21, 4), 2)):
        shares = {"positive_share": high / 20, "negative_share": low / 20}
        bags, y = make_soft_bags(**shares, random_state=seed)
        order = np.argsort(y, kind="stable")
        train, test = (bags[order[::2]], y[order[::2]]), (bags[order[1::2]], y[order[1::2]])
        model, ks = SoftBagSVM(kernel="linear", C=100, n_jobs=1), list(range(1, 21))
        curve = [100 * model.set_params(k=k).fit(*train).score(*test) for k in ks]
        choices = (["uniform"], [GMMWeights(2, alpha) for alpha in (0, 0.5, 2)])
        grids = ({"k": ks[1::2], "weighting": weighting} for weighting in choices)
        # Accuracy ties at 100% for many settings, so the hinge loss chooses.
        searches = (
            GridSearchCV(model, grid, scoring=_hinge, cv=INNER, n_jobs=-1) for grid in grids
        )
        tuned.append([100 * s.fit(*train).best_estimator_.score(*test) for s in searches])
        best = int(np.argmax(curve))
        around = curve[low - 1] if low else "", curve[low]
        row(f"{high / 20} and {low / 20}", *around, ks[best], curve[best], *tuned[-1])
    row("Mean", "", "", "", "", *(f"{mean:.2f}" for mean in np.mean(tuned, axis=0)))


def _hinge(model: SoftBagSVM, bags: list[np.ndarray], y: np.ndarray) -> float:
    return -float(np.maximum(0, 1 - (2 * y - 1) * model.decision_function(bags)).mean())


def classic() -> None:
    """Table 1 and Figure 5: accuracy, with C and any k chosen in the training folds"""
    header("", *CLASSIC, "Mean")
    ks = [1, 2, 4, 8, "all"]
    grids = {
        "Uniform weights": {"k": ks},
        "GMM weights": {"k": ks[1:], "weighting": [GMMWeights(4)]},
        **{f"k = {k}": {"k": [k]} for k in ks},
    }
    for name, grid in grids.items():
        search = GridSearchCV(SoftBagSVM(n_jobs=1), {"C": [3, 10, 30], **grid}, cv=INNER)
        scores = [
            percent(cross_val_score(search, *load(data), cv=TEN_FOLD_TWICE, n_jobs=-1))
            for data in CLASSIC
        ]
        row(name, *scores, float(np.mean(scores)))


def speed() -> None:
    """A linear fit at k=1, C=10 against a hand-made MI-SVM, one thread each"""
    header("Data", "fastmil, ms", "Hand-made, ms", "Ratio", "fastmil, AUC", "Hand-made, AUC")
    for name in ("elephant", "musk2", "100 × 1,000 × 256"):
        results = []
        for train, y_train, test, y_test in _splits(name):
            scaler = UnitVariance().fit(np.vstack(train))
            train, test = ([scaler.transform(bag) for bag in bags] for bags in (train, test))
            ours = SoftBagSVM(1, C=10, kernel="linear", standardize=False, n_jobs=1)
            for model in (ours, HandMadeMISVM(C=10)):
                time, _ = timed(partial(model.fit, train, y_train), runs=3)
                results.append((1e3 * time, roc_auc_score(y_test, model.decision_function(test))))
        times, aucs = np.reshape(results, (-1, 2, 2)).mean(axis=0).T
        row(name, *times, f"{times[1] / times[0]:.0f}×", *(f"{auc:.3f}" for auc in aucs))


def _splits(
    name: str,
) -> Iterator[tuple[list[np.ndarray], np.ndarray, list[np.ndarray], np.ndarray]]:
    if name in CLASSIC:
        bags, y = load(name)
        for train, test in TEN_FOLD_TWICE.split(bags, y):
            yield list(bags[train]), y[train], list(bags[test]), y[test]
    else:
        X, y, _ = make_cohort(200, 1000, 256)
        yield list(X[:100]), y[:100], list(X[100:]), y[100:]


if __name__ == "__main__":
    main(__doc__, synthetic, classic, speed)

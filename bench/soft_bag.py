"""The soft-bag SVM beside its paper, and beside a hand-made MI-SVM."""

from functools import partial
from itertools import combinations

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from baselines import HandMadeMISVM, QpMISVM, UnitVariance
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
        model = SoftBagSVM(kernel="linear", C=100, pos_label=1, n_jobs=1)
        ks = list(range(1, 21))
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


def against_k() -> None:
    """Figure 5: accuracy against k, with the other settings at their defaults; 10 folds twice"""
    ks = [1, 2, 4, 6, 8, 10]
    header("", *(f"k = {k}" for k in ks))
    for name in CLASSIC:
        models = (SoftBagSVM(k, pos_label=1, keep_instances=True, n_jobs=1) for k in ks)
        row(
            name,
            *(
                percent(cross_val_score(model, *load(name), cv=TEN_FOLD_TWICE, n_jobs=-1))
                for model in models
            ),
        )


def causes() -> None:
    """Accuracy as one thing at a time is changed from k = 4 and the defaults; 10 folds twice"""
    header("", *CLASSIC, "Mean")
    changes = {
        "Nothing": {},
        "k = 1": {"k": 1},
        "k = all": {"k": "all"},
        "GMM weights": {"weighting": GMMWeights(4)},
        "Linear kernel": {"kernel": "linear"},
        "Features unscaled": {"standardize": False},
        "Pareto scaling": {"standardize": "pareto"},
        "A kernel twice as wide": {"gamma": 0.5},
        "C = 100": {"C": 100},
        "Witnesses in the other class": {"pos_label": 0},
        "Instances as landmarks": {"keep_instances": True},
        "1,000 landmarks": {"n_components": 1000},
        "A tolerance ten times finer": {"tol": 1e-3},
    }
    table = []
    for name, change in changes.items():
        model = SoftBagSVM(4, pos_label=1, n_jobs=1).set_params(**change)
        runs = (cross_val_score(model, *load(d), cv=TEN_FOLD_TWICE, n_jobs=-1) for d in CLASSIC)
        table.append([percent(scores) for scores in runs])
        row(name, *table[-1], float(np.mean(table[-1])))
    best = np.max(table, axis=0)
    row("The best of these in hindsight", *best, best.mean())


def speed() -> None:
    """A linear fit at k=1, C=10 against two hand-made MI-SVMs, one thread each"""
    header("Data", "fastmil", "Same objective, by QP", "Other objective, by `LinearSVC`")
    ours = SoftBagSVM(1, C=10, kernel="linear", standardize=False, pos_label=1, n_jobs=1)
    sets = {name: load(name) for name in ("elephant", "musk2")}
    sets["100 × 1,000 × 256"] = make_cohort(100, 1000, 256)[:2]
    for name, (bags, y) in sets.items():
        scaler = UnitVariance().fit(np.vstack(list(bags)))
        bags = [scaler.transform(bag) for bag in bags]
        seconds, _ = timed(partial(ours.fit, bags, y))
        same, qp = timed(partial(QpMISVM(C=10).fit, bags, y), 3)
        other, _ = timed(partial(HandMadeMISVM(C=10).fit, bags, y), 3)
        hinges = np.maximum(0, 1 - (2 * y - 1) * qp.decision_function(bags))
        row(
            name,
            f"{1e3 * seconds:.1f} ms, to {ours.objective_history_[-1]:.1f}",
            f"{same / seconds:.0f}×, to {qp.w_ @ qp.w_ / 2 + 10 * hinges.sum():.1f}",
            f"{other / seconds:.0f}×",
        )


if __name__ == "__main__":
    main(__doc__, synthetic, against_k, causes, speed)

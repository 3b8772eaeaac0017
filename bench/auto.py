"""`fastmil.fit` beside the baselines, with one set of defaults for all data."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate

import fastmil
from baselines import NumpyMILES, SetKernel, pooled_forest, pooled_svc
from common import (
    CLASSIC,
    FIVE_HALVES,
    NINE,
    TEN_FOLD_TWICE,
    data_folder,
    header,
    load,
    main,
    percent,
    row,
)
from fastmil import AutoMIL
from slides import make_cohort

BASELINES = {
    "Pooling + RBF SVC, tuned": pooled_svc(),
    "Pooling + random forest": pooled_forest(),
    "Normalised set kernel": SetKernel(),
    "MILES in numpy": NumpyMILES(),
}
TEN_FOLD = StratifiedKFold(10, shuffle=True, random_state=0)
FIVE_FOLD = StratifiedKFold(5, shuffle=True, random_state=0)


def _accuracy_row(name: str, model: object) -> None:
    scores = [percent(cross_val_score(model, *load(n), cv=TEN_FOLD_TWICE, n_jobs=-1)) for n in NINE]
    row(name, *scores, float(np.mean(scores[:5])), float(np.mean(scores)))


def nine() -> None:
    """Accuracy, log loss and seconds a fit, 10 folds twice"""
    header("", *NINE, "Five", "Nine")
    options = {"cv": TEN_FOLD_TWICE, "scoring": ["accuracy", "neg_log_loss"], "n_jobs": -1}
    figures = {
        "accuracy": ("test_accuracy", 100, ".1f"),
        "log loss": ("test_neg_log_loss", -1, ".3f"),
        "seconds": ("fit_time", 1, ".2f"),
    }
    for effort in ("quick", "standard", "thorough"):
        model = AutoMIL(effort=effort, n_jobs=1)
        results = [cross_validate(model, *load(data), **options) for data in NINE]
        for name, (key, factor, form) in figures.items():
            means = [factor * result[key].mean() for result in results]
            cells = [*means, np.mean(means[:5]), np.mean(means)]
            row(f"{effort}, {name}", *(format(cell, form) for cell in cells))


def baselines() -> None:
    """The baselines' accuracy on the same folds"""
    header("", *NINE, "Five", "Nine")
    for name, model in BASELINES.items():
        _accuracy_row(name, model)


def soft_bag() -> None:
    """The search kept to the soft-bag SVM, on the same folds"""
    header("", *CLASSIC, "Mean")
    for title, keep in {"Defaults": False, "`keep_instances=True`": True}.items():
        model = AutoMIL("soft_bag", keep_instances=keep, n_jobs=1)
        scores = [
            percent(cross_val_score(model, *load(n), cv=TEN_FOLD_TWICE, n_jobs=-1)) for n in CLASSIC
        ]
        row(title, *scores, float(np.mean(scores)))


def corel() -> None:
    """Accuracy over five 50/50 splits"""
    header("COREL 1000", "COREL 2000")
    sets = load("corel1000"), load("corel2000")
    row(*(percent(cross_val_score(AutoMIL(n_jobs=1), *s, cv=FIVE_HALVES, n_jobs=-1)) for s in sets))


def species() -> None:
    """Twelve more labels on the Birds bags: means over them, five folds"""
    header("", "Accuracy", "Balanced accuracy")
    bags, Y = load("birds_multilabel")
    others = [y for y in Y.T if not np.array_equal(y, load("birds_brown_creeper")[1])]
    assert len(others) == 12
    for name, model in {"`fastmil.fit`": AutoMIL(n_jobs=1), **BASELINES}.items():
        options = {"cv": FIVE_FOLD, "scoring": ["accuracy", "balanced_accuracy"], "n_jobs": -1}
        results = [cross_validate(model, bags, y, **options) for y in others]
        row(name, *(percent(r[f"test_{key}"] for r in results) for key in options["scoring"]))


def instances() -> None:
    """AUC for held-out bags and for their instances"""
    header("Data", "Bags", "Instances")
    for name in ("newsgroups_rec_sport_hockey", "birds_brown_creeper"):
        bags, y = load(name)
        with np.load(data_folder() / "bags" / f"{name}.npz") as data:
            truth = np.split(data["instance_y"], data["offsets"][1:-1])
        aucs = [
            _aucs(fastmil.fit(bags[train], y[train]), bags[test], y[test], [truth[b] for b in test])
            for train, test in FIVE_FOLD.split(bags, y)
        ]
        row(name, *(f"{auc:.3f}" for auc in np.mean(aucs, axis=0)))
    X, y, truth = make_cohort(200, 2000, 128, share=0.005)
    aucs = _aucs(fastmil.fit(X[:100], y[:100]), X[100:], y[100:], list(truth[100:]))
    row("100 × 2,000 × 128, 0.5% witnesses", *(f"{auc:.3f}" for auc in aucs))


def _aucs(model: AutoMIL, bags: object, y: np.ndarray, truth: list[np.ndarray]) -> list[float]:
    labels = np.concatenate(truth)
    scores = np.concatenate(model.instance_scores(bags))
    scores = scores if model.pos_label_ == 1 else -scores
    known = labels >= 0
    return [
        roc_auc_score(y, model.decision_function(bags)),
        roc_auc_score(labels[known], scores[known]),
    ]


def seeds() -> None:
    """The standard deviation of ten-fold accuracy over five model seeds"""
    header(*CLASSIC)
    models = [AutoMIL(n_jobs=1, random_state=seed) for seed in range(5)]
    scores = [
        [percent(cross_val_score(model, *load(name), cv=TEN_FOLD, n_jobs=-1)) for model in models]
        for name in CLASSIC
    ]
    row(*np.std(scores, axis=1, ddof=1).tolist())


if __name__ == "__main__":
    main(__doc__, nine, baselines, soft_bag, corel, species, instances, seeds)

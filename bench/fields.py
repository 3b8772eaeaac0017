"""Bags from other fields, beside the pooled models that people use there."""

import resource
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import fastmil
from common import header, main, row, timed
from fastmil import AutoMIL, BagPooler, Bags, SoftBagSVM
from tasks import Split, auc, stored_folds

NUMBERS = ["esol_atoms", "chembl2148_conformers", "clear_readability", "icu_sofa", "bulk_modulus"]
PENALTIES = np.logspace(-5, 5, 21)
LANDMARKS = 1000


def _pooled(split: Split, statistics: list[str]) -> list[np.ndarray]:
    """With any covariates, and NaN where nothing was measured."""
    pooler = BagPooler(statistics).fit(split.train)
    return [pooler.transform(bags) for bags in (split.train, split.test)]


def pooled_ridge(split: Split) -> np.ndarray:
    train, test = _pooled(split, ["mean", "std", "min", "max", "sum", "size"])
    model = make_pipeline(SimpleImputer(), StandardScaler(), RidgeCV(PENALTIES))
    return model.fit(train, split.y).predict(test).clip(split.y.min(), split.y.max())


def pooled_trees(split: Split) -> np.ndarray:
    """The leaves and the rounds are chosen on a fifth of the training bags."""
    gaps = ["observed"] if split.train.missing == "skip" else []
    train, test = _pooled(split, ["mean", "std", "min", "max", "sum", "size", *gaps])
    groups = np.arange(len(train)) if split.train.groups is None else split.train.groups
    used, held = next(GroupShuffleSplit(test_size=0.2, random_state=0).split(train, groups=groups))
    kind = LGBMClassifier if len(np.unique(split.y)) == 2 else LGBMRegressor
    usual = kind(n_estimators=1000, learning_rate=0.05, colsample_bytree=0.3, n_jobs=1, verbose=-1)
    stopping = {
        "eval_set": [(train[held], split.y[held])],
        "callbacks": [early_stopping(40, verbose=False)],
    }
    tried = [
        clone(usual).set_params(num_leaves=n).fit(train[used], split.y[used], **stopping)
        for n in (7, 31)
    ]
    best = min(tried, key=lambda model: min(model.best_score_["valid_0"].values()))
    return (
        clone(best)
        .set_params(n_estimators=best.best_iteration_)
        .fit(train, split.y)
        .predict(test, raw_score=True)
    )


def set_kernel(split: Split) -> np.ndarray:
    """The mean or the sum of an RBF map, at the bandwidth that leaves bags out best."""
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(
        np.vstack(list(split.train)).astype("f4")
    )
    both = [
        (scaler.transform(np.vstack(list(bags)).astype("f4")), bags)
        for bags in (split.train, split.test)
    ]
    fitted = []
    for gamma in np.array([0.1, 0.3, 1]) / both[0][0].shape[1]:
        mapping = Nystroem(gamma=gamma, n_components=LANDMARKS, random_state=0).fit(both[0][0])
        sums = []
        totals = []
        for X, bags in both:
            weights = np.concatenate(bags.weights) if bags.weights else np.ones(len(X))
            adding = sparse.csr_array((weights, np.arange(len(X)), np.r_[0, np.cumsum(bags.sizes)]))
            sums.append(adding @ mapping.transform(X))
            totals.append(adding.sum(axis=1)[:, None])
        for train, test in (sums, map(np.divide, sums, totals)):
            model = RidgeCV(PENALTIES).fit(train, split.y)
            fitted.append((model.best_score_, model.predict(test)))
    return max(fitted, key=lambda pair: pair[0])[1]


def pooled_logistic(split: Split) -> np.ndarray:
    train, test = map(sparse.csr_array, _pooled(split, ["sum"]))
    search = GridSearchCV(LogisticRegression(), {"C": [1, 10, 100]}, scoring="roc_auc")
    return make_pipeline(Normalizer(), search).fit(train, split.y).decision_function(test)


def _timed(method: Callable[[Split], Any], split: Split) -> tuple[Any, float]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        begin = time.perf_counter()
        return method(split), time.perf_counter() - begin


def _numbers_fold(split: Split) -> list[float]:
    """R² of each method; last, the intervals' coverage."""
    model = fastmil.AutoMILRegressor(n_jobs=1)
    methods = [
        lambda s: model.fit(s.train, s.y).predict(s.test),
        pooled_ridge,
        pooled_trees,
        set_kernel,
    ]
    scores = [r2_score(split.truth, _timed(method, split)[0]) for method in methods]
    low, high = model.predict_interval(split.test).T
    return [*scores, 100 * np.mean((low <= split.truth) & (split.truth <= high))]


def numbers() -> None:
    """R², and what the 90% intervals cover"""
    header("", "`fit`", "Pooled ridge", "Pooled LightGBM", "Set kernel", "Covered")
    table = [
        np.mean(Parallel(-1)(map(delayed(_numbers_fold), stored_folds(f"fields/{name}"))), axis=0)
        for name in NUMBERS
    ]
    for name, own in zip([*NUMBERS, "Mean"], [*table, np.mean(table, axis=0)], strict=True):
        row(name, *(f"{value:.3f}" for value in own[:-1]), own[-1])


def _fit(split: Split) -> np.ndarray:
    return fastmil.fit(split.train, split.y, n_jobs=1).decision_function(split.test)


def _covariates_alone(split: Split) -> np.ndarray:
    model = fastmil.fit(split.train, split.y, method="covariates", effort="quick", n_jobs=1)
    return model.decision_function(split.test)


def classes() -> None:
    """AUC and seconds to fit and predict a fold, one thread"""
    header("Data", "Model", "AUC", "Seconds")
    cases = {
        "hotel_tfidf": {
            "`fit`": _fit,
            "Pooled logistic": pooled_logistic,
        },
        "icu_mortality": {
            "`fit`": _fit,
            "`fit`, covariates alone": _covariates_alone,
            "Pooled LightGBM": pooled_trees,
        },
    }
    for data, methods in cases.items():
        splits = list(stored_folds(f"fields/{data}"))
        for name, method in methods.items():
            runs = Parallel(-1)(delayed(_timed)(method, split) for split in splits)
            aucs = [
                auc(split.truth, scores) for split, (scores, _) in zip(splits, runs, strict=True)
            ]
            row(
                data, name, f"{np.mean(aucs):.3f}", float(np.mean([seconds for _, seconds in runs]))
            )


def _wide(name: str) -> list[Any]:
    n, size, d = 11_000, 20, 2**20
    columns = np.random.default_rng(0).integers(d, size=(n * size, 30), dtype=np.int32)
    y = np.arange(n) % 2
    columns[size :: 2 * size, 0] = 12345
    borders = np.arange(n * size + 1, dtype=np.int32) * 30
    X = sparse.csr_array(
        (np.ones(columns.size, np.float32), columns.ravel(), borders), (n * size, d)
    )
    bags = Bags.from_offsets(X, np.arange(n + 1) * size)
    if name == "`LinearSVC` on the instances":
        seconds, _ = timed(
            partial(LinearSVC().fit, X[: 10_000 * size], np.repeat(y[:10_000], size)), 1
        )
        found = ["", ""]
    else:
        model = (
            AutoMIL(n_jobs=1)
            if name == "`fit`"
            else SoftBagSVM(kernel="linear", pos_label=1, n_jobs=1)
        )
        seconds, _ = timed(partial(model.fit, bags[:10_000], y[:10_000]), 1)
        found = [
            100 * model.score(bags[10_000:], y[10_000:]),
            100 * np.mean(np.array(model.top_instances(bags[10_001::2])) == 0),
        ]
    return [
        name,
        seconds,
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f}",
        *found,
    ]


def wide() -> None:
    """10,000 synthetic bags of 20 instances, with 30 non-zeros among 2²⁰ features, one thread"""
    header("", "Seconds", "Peak GB", "Accuracy", "Planted instance on top")
    for name in ("`fit`", "Linear `SoftBagSVM`", "`LinearSVC` on the instances"):
        with ProcessPoolExecutor(1) as fresh:  # so that the peak is this fit's
            row(*fresh.submit(_wide, name).result())


if __name__ == "__main__":
    main(__doc__, numbers, classes, wide)

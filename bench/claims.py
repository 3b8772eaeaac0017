"""Checks the manual's statistical claims on simulated cohorts, whose truth is known."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from scipy import special
from sklearn.base import BaseEstimator

import fastmil
from common import header, main, row
from fastmil._search.fit import estimator_for
from fastmil.study.significance import p_value

PATIENTS = (20, 40, 120, 400)
DESIGNS = ("one bag", "several bags", "ties", "copies", "rare", "uneven sites")
AUCS = (0.5, 0.8, 0.95, 0.995)
SHARED = 0.64  # of the variance of a patient's bags' noise
SITE_SHARES, SITE_PREVALENCES = np.array([0.55, 0.3, 0.15]), np.array([0.25, 0.5, 0.75])
POPULATION = 60_000  # patients, whose metrics stand for the true ones
WIDTH = 6  # features, of which the model reads the first


class FirstValue(BaseEstimator):
    """A model that learns nothing, so that its true metrics are known. A bag's score is given."""

    def __init__(self, task: str, level: float = 0) -> None:
        self.task, self.level = task, level

    def fit(self, bags: Any, y: Any) -> Self:
        """Only its level follows the training labels, as that of any model does."""
        self.classes_ = np.array([0, 1])
        self.offset_ = self.level * (y.mean() - 0.5) if self.level else 0
        return self

    def predict_proba(self, bags: Any) -> np.ndarray:
        scores = self._scores(bags)
        return special.expit(np.column_stack([-scores, scores]))

    def predict(self, bags: Any) -> np.ndarray:
        scores = self._scores(bags)
        return (scores > 0).astype(int) if self.task == "classes" else scores

    def _scores(self, bags: Any) -> np.ndarray:
        return np.array([bag[0, 0] for bag in bags]) + self.offset_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = {"classes": "classifier", "numbers": "regressor"}.get(self.task)
        return tags


class Cohort(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    sites: np.ndarray


def cohort(task: str, design: str, n: int, auc: float, seed: int) -> Cohort:
    """Scores whose strength is that of this AUC for two classes."""
    rng = np.random.default_rng([seed, n])
    several = design in ("several bags", "uneven sites")
    groups = np.repeat(np.arange(n), rng.integers(1, 5, n) if several else 1)
    sites = np.searchsorted(SITE_SHARES.cumsum(), (np.arange(n) + 0.5) / n)
    noise = np.sqrt(SHARED) * rng.normal(size=n)[groups]
    noise += np.sqrt(1 - SHARED) * rng.normal(size=len(groups))
    gap = np.sqrt(2) * special.ndtri(auc)
    if task == "classes":
        prevalence = {"rare": 0.15, "uneven sites": SITE_PREVALENCES[sites]}.get(design, 0.5)
        y = (rng.random(n) < prevalence).astype(int)[groups]
        scores = max(gap, 0.5) * (gap * (y - 0.5) + noise)  # the true log odds, if there is a gap
    else:
        hidden = rng.normal(size=n)[groups]
        scores = (gap * hidden + noise) * max(gap, 0.5) / (1 + gap**2)
        y = hidden if task == "numbers" else _times(rng, 2 * hidden, groups, design)
    X = rng.normal(size=(len(groups), 1, WIDTH))
    X[:, 0, 0] = np.round(scores) + 0.5 * (task == "classes") if design == "ties" else scores
    kept = np.repeat(np.arange(len(X)), rng.integers(1, 5, len(X)) if design == "copies" else 1)
    return Cohort(X[kept], y[kept], groups if several else None, sites[groups][kept])


def _times(rng: Any, risks: np.ndarray, groups: np.ndarray, design: str) -> np.ndarray:
    n = groups.max() + 1
    time = rng.exponential(size=n)[groups] * np.exp(-risks)
    end = rng.exponential(0.15 if design == "rare" else 2, n)[groups]
    seen = np.minimum(time, end)
    return np.rec.fromarrays(
        [time < end, np.ceil(4 * seen) if design == "ties" else seen], names="event,time"
    )


def measure(task: str, design: str, data: Cohort) -> Any:
    """A frozen model's result; or with sites, that of leaving one out at a time."""
    with warnings.catch_warnings(action="ignore"):
        if design == "uneven sites":
            model = FirstValue(task, level=4 * (task == "classes"))
            return fastmil.evaluate(model, data.X, data.y, cv=data.sites, groups=data.groups)
        model = FirstValue(task).fit(None, None)
        times = {"ties": [2], "rare": [0.1]}.get(design, [0.5]) if task == "survival" else None
        return fastmil.evaluate(model, data.X, data.y, cv="prefit", groups=data.groups, times=times)


def true_metrics(task: str, design: str, auc: float) -> dict[str, float]:
    folds = measure(task, design, cohort(task, design, POPULATION, auc, 0)).folds
    if design == "uneven sites":  # the metrics that no level may move
        return {n: folds[n] @ SITE_SHARES for n in ("auc", "spearman", "c_index") if n in folds}
    return {name: own[0] for name, own in folds.items() if name != "fit_time"}


def coverage(task: str, design: str, auc: float, patients: Any, draws: int) -> dict[Any, Any]:
    """For each number of patients and metric: the share of intervals that cover, and the width."""
    truths, found = true_metrics(task, design, auc), {}
    for n, seed in product(patients, range(1, draws + 1)):
        try:
            metrics = measure(task, design, cohort(task, design, n, auc, seed)).metrics
        except ValueError:  # one class alone was drawn, or no early event
            continue
        for name, truth in truths.items():
            _, low, high = metrics[name].values()
            if not np.isnan(low):
                found.setdefault((n, name), []).append([low <= truth <= high, high - low])
    return {key: np.mean(own, axis=0) for key, own in found.items()}


def intervals(draws: int = 500) -> None:
    """Percent of 95% intervals that cover the truth: the least over all cells, and the mean"""
    cells = list(product(("classes", "numbers", "survival"), DESIGNS, AUCS))
    cells = [cell for cell in cells if cell[:2] != ("numbers", "rare")]
    results = Parallel(-1)(delayed(coverage)(*cell, PATIENTS, draws) for cell in cells)
    header("", *(f"{n} patients" for n in PATIENTS))
    for name in dict.fromkeys(name for own in results for _, name in own):
        if name.startswith("auc_at_"):  # each design has its own time; the tests cover these
            continue
        shares = [[100 * own[n, name][0] for own in results if (n, name) in own] for n in PATIENTS]
        row(name, *(f"{min(own):.1f}, {np.mean(own):.1f}" for own in shares))


def learnable(task: str, design: str, n: int, seed: int) -> tuple[Any, ...]:
    """Bags whose highest first feature sets the label."""
    rng = np.random.default_rng([seed, n])
    groups = np.repeat(np.arange(n), 3 if design == "several bags" else 1)
    X = rng.normal(size=(n, 6, 5))[groups] + 0.3 * rng.normal(size=(len(groups), 6, 5))
    top = 2 * (X[:, :, 0].max(axis=1) - 1.3)
    top = (np.bincount(groups, top) / np.bincount(groups))[groups]
    if task == "classes":
        y = (rng.random(n)[groups] < special.expit(top)).astype(int)
    elif task == "numbers":
        y = top + rng.normal(size=n)[groups]
    else:
        time = rng.exponential(3, n)[groups] * np.exp(-top / 2)
        time = np.ceil(time) if design == "ties" else time
        y = np.rec.fromarrays([time <= 3, time.clip(0, 3)], names="event,time")
    kept = np.repeat(np.arange(len(X)), rng.integers(1, 5, len(X)) if design == "copies" else 1)
    return fastmil.Bags(X[kept], groups=groups if design == "several bags" else None), y[kept]


def promises(design: str, n: int, seed: int) -> list[float]:
    """What three fitted models do on new patients."""

    def fitted(task: str, **options: Any) -> tuple[Any, ...]:
        model = fastmil.fit(*learnable(task, design, n, seed), effort="quick", n_jobs=1, **options)
        return model, *learnable(task, design, 500, seed + 10**6)

    with warnings.catch_warnings(action="ignore"):
        model, bags, y = fitted("numbers")
        low, high = model.predict_interval(bags).T
        inside = np.mean((low <= y) & (y <= high))
        model, bags, y = fitted("classes", threshold={"sensitivity": 0.8})
        found = model.predict(bags)[y == 1].mean()
        p = model.predict_proba(bags)[:, 1]
        sureness = np.maximum(p, 1 - p).mean() - np.mean((p > 0.5) == y)
        model, bags, y = fitted("survival")
        curves = model.predict_survival_function(bags, [2])[:, 0]
        riskier = curves < np.median(curves)
        gaps = [np.mean(curves[own] - (y["time"][own] > 2)) for own in (riskier, ~riskier)]
    return [inside, found, sureness, *gaps]


def _mean(trial: Callable[[int], list[float]], draws: int) -> list[float]:
    return (100 * np.nanmean(Parallel(-1)(map(delayed(trial), range(draws))), axis=0)).tolist()


def predictions(draws: int = 100) -> None:
    """What fitted models give on new patients, in percent, as the mean over simulated cohorts"""
    header(
        "Training cohort",
        "Inside the 90% interval",
        "Sensitivity, set for 80%",
        "Probability of the likelier class, less its share",
        "Survival less the truth: riskier half",
        "Other half",
    )
    for design, n in product(DESIGNS[:4], (20, 120, 400)):
        row(f"{n} patients, {design}", *_mean(partial(promises, design, n), draws))


def false_alarms(task: str, design: str, n: int, seed: int) -> list[float]:
    """The p-values of a study whose labels were shuffled among the patients."""
    rng = np.random.default_rng([seed, n])
    groups = np.repeat(np.arange(n), rng.integers(1, 5, n) if design == "several bags" else 1)
    X = rng.normal(size=(n, 1, 5))[groups] + 0.5 * rng.normal(size=(len(groups), 6, 5))
    y = {
        "labels": rng.permuted(np.arange(n)[:, None] < n * np.array([0.5, 0.3, 0.15]), axis=0),
        "numbers": rng.exponential(size=(n, 3)),
        "survival": _times(rng, np.zeros(n), np.arange(n), design),
    }[task][groups]
    model = estimator_for("auto", y, {"effort": "quick", "n_jobs": 1})
    repeats = 3 if design == "three repeats" else 1
    with warnings.catch_warnings(action="ignore"):
        result = fastmil.evaluate(model, X, y, cv=5, groups=groups, n_repeats=repeats)
    found = list(map(p_value, result.label_tables.values()))  # `per_label` would add intervals
    return [*found, result.log_rank["p"]] if task == "survival" else found


def p_values(draws: int = 150) -> None:
    """Percent of p-values under 0.05 where the labels tell nothing; five folds of a quick `fit`"""
    tasks = "labels", "numbers", "survival"
    header("Cohort", "Labels", "Numbers", "Survival", "Log-rank test")
    for design, n in product(("one bag", "several bags", "three repeats"), (30, 120)):
        found = (
            Parallel(-1)(delayed(false_alarms)(t, design, n, s) for s in range(draws))
            for t in tasks
        )
        labels, numbers, survival = (100 * np.less(own, 0.05) for own in found)
        row(f"{n} patients, {design}", labels.mean(), numbers.mean(), *survival.mean(axis=0))


if __name__ == "__main__":
    main(__doc__, intervals, predictions, p_values)

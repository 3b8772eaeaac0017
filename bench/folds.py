"""Whether a study's intervals and p-values hold, in simulated studies whose truth is known."""

import warnings
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, Self
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.base import BaseEstimator

import fastmil
from common import header, main, row
from fastmil._bags.derived import rows_of
from fastmil.study import figures
from fastmil.study.metrics import metrics
from fastmil.study.risk_groups import RiskGroups

TASKS, PATIENTS = ("classification", "regression", "survival"), (60, 120, 400)
DESIGNS = ("one bag", "several bags", "ties", "covariates", "5 sites", "10 sites", "30 sites")
FEATURES, FOLDS, TIMES = 8, 5, [1.0]
REFERENCES, LARGE = 30, 1000  # cohorts, and their patients, from which the truth is taken
ROC_POINT = 20  # on the ROC curve's grid: a specificity of 0.8


class Linear(BaseEstimator):
    """A ridge model for bags of one instance and their covariates, which is quick to fit."""

    def __init__(self, task: str) -> None:
        self.task = task

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        self.classes_ = np.array([0, 1])
        rows, is_class = self.rows(bags), self.task == "classification"
        y = -y["time"] if self.task == "survival" else 4 * y - 2 if is_class else y
        self.coef_ = np.linalg.solve(rows.T @ rows + 10 * np.eye(rows.shape[1]), rows.T @ y)
        return self

    def predict_proba(self, bags: Any) -> np.ndarray:
        return expit(np.outer(self.rows(bags) @ self.coef_, [-1, 1]))

    def predict(self, bags: Any) -> np.ndarray:
        scores = self.rows(bags) @ self.coef_
        return 1 * (scores > 0) if self.task == "classification" else scores

    @staticmethod
    def rows(bags: Any) -> np.ndarray:
        facts = [] if bags.covariates is None else [bags.covariates.astype(float)]
        return np.column_stack([rows_of(bags), *facts, np.ones(len(bags))])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kinds = {"classification": "classifier", "regression": "regressor"}
        tags.estimator_type = kinds.get(self.task)
        return tags


def sites_in(design: str) -> int:
    return int(design.split()[0]) if design.endswith("sites") else 0


def cohort(task: str, design: str, n: int, n_sites: int, signal: float, seed: Any) -> Any:
    """Each site has a look and a level of its own. The first feature bears on the label."""
    rng = np.random.default_rng(seed)
    X, age, site = rng.normal(size=(n, 1, FEATURES)), rng.normal(size=n), np.arange(n)
    level = signal * X[:, 0, 0] + age * (design == "covariates")
    if n_sites:
        site %= n_sites
        X += 0.7 * rng.normal(size=(n_sites, 1, FEATURES))[site]
        level += 0.7 * rng.normal(size=n_sites)[site]
    time, end = rng.exponential(np.exp(-level)), rng.exponential(3, n)
    seen = np.ceil(2 * np.minimum(time, end)) / 2 if design == "ties" else np.minimum(time, end)
    y = {
        "classification": 1 * (rng.random(n) < expit(1.5 * level)),
        "regression": level + rng.normal(size=n),
        "survival": np.rec.fromarrays([time < end, seen], names="event,time"),
    }[task]
    patient = np.repeat(np.arange(n), rng.integers(1, 5, n) if design == "several bags" else 1)
    X = X[patient] + 0.3 * rng.normal(size=(len(patient), 1, FEATURES))
    X[..., 0] = X[..., 0].round() if design == "ties" else X[..., 0]
    about = {"covariates": {"age": age}} if design == "covariates" else {}
    return fastmil.Bags(X, groups=patient, sites=site if n_sites else None, **about), y[patient]


@cache
def frozen_model(task: str, design: str) -> Any:
    return fastmil.fit(*cohort(task, design, 200, 0, 1, 0), task=task, effort="quick", n_jobs=1)


def study(task: str, design: str, bags: Any, y: Any, cv: Any) -> Any:
    model = frozen_model(task, design) if isinstance(cv, str) else Linear(task)
    return fastmil.evaluate(model, bags, y, cv=cv, times=TIMES if task == "survival" else None)


def roc_point(result: Any) -> list[float]:
    """Return the sensitivity at one specificity, and the ends of its band."""
    return figures.roc(MagicMock(), replace(result, _baselines={}))[1 + ROC_POINT][2:]


def reference(task: str, design: str, n: int, signal: float, frozen: bool, seed: int) -> Any:
    """Rate a model on many new patients. In place of a fold's, it learns from as many as that."""
    n_sites, cv = sites_in(design), "prefit"
    if frozen:
        bags, y = cohort(task, design, 10 * LARGE, n_sites and LARGE, signal, [1, seed])
    else:
        bags, y = cohort(task, design, LARGE, n_sites // FOLDS, signal, [1, seed])
        known, labels = cohort(task, design, n * 4 // 5, n_sites * 4 // 5, signal, [2, seed])
        cv = np.repeat([-1, 0], [len(known), len(bags)])
        groups = np.r_[known.groups, n + bags.groups]
        facts = None if bags.covariates is None else np.r_[known.covariates, bags.covariates]
        bags, y = fastmil.Bags([*known, *bags], groups=groups, covariates=facts), np.r_[labels, y]
    result = study(task, design, bags, y, cv)
    values = {}
    for ending, table in {"": result.table, "_per_group": result.table.per_group}.items():
        each = metrics(table, np.ones((1, len(table)))) if table else {}
        values |= {name + ending: value[0] for name, value in each.items()}
    if halves := RiskGroups.of(result.table):
        values |= {name: ratio["value"] for name, ratio in halves.hazard_ratios.items()}
    if task == "classification":
        points = figures._roc_points(result.table, np.ones((1, len(result.table))))
        values["roc"] = list(points.values())[ROC_POINT][0]
    return values


def rates_of_folds(result: Any, bags: Any, y: np.ndarray, new: Any) -> dict[str, float]:
    """Return what a study's own models give on new patients, at their threshold.

    Where that threshold lies differs from cohort to cohort, and the intervals are for this one's.
    """
    (others, truth), rates = new, {}
    models = (
        Linear("classification").fit(bags[train], y[train]) for train, _ in result.setting.splits
    )
    chances = expit(Linear.rows(others) @ np.array([model.coef_ for model in models]).T)
    means = pd.DataFrame(chances).assign(truth=truth).groupby(others.groups).mean()
    levels = {
        "": (chances, truth),
        "_per_group": (means.to_numpy()[:, :-1], means.truth.to_numpy()),
    }
    for ending, (scores, labels) in levels.items():
        called, ill = np.broadcast_arrays(scores > 0.5, labels[:, None] == 1)
        among = {"sensitivity": ill, "specificity": ~ill, "ppv": called, "npv": ~called}
        rates |= {name + ending: np.mean((called == ill)[mask]) for name, mask in among.items()}
    return rates


def cell(task: str, design: str, n: int, signal: float, frozen: bool, draws: int) -> Any:
    """Return whether each interval covered its truth, and each test rejected a true null."""
    covered, rejected = defaultdict(list), defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        count = 2 if frozen else REFERENCES * (4 if sites_in(design) else 1)
        each = [reference(task, design, n, signal, frozen, seed) for seed in range(count)]
        truths = {name: np.nanmean([values[name] for values in each]) for name in each[0]}
        new = cohort(task, design, 4 * LARGE, sites_in(design) and LARGE, signal, 3)
        for seed in range(draws):
            data = cohort(task, design, n, sites_in(design), signal, [n, seed])
            result = study(task, design, *data, "prefit" if frozen else FOLDS)
            found = {name: list(ends.values()) for name, ends in result.metrics.items()}
            found |= {"roc": roc_point(result)} if task == "classification" else {}
            if task == "classification" and not frozen:
                truths |= rates_of_folds(result, *data, new)
            for name in truths.keys() & found.keys():
                if not np.isnan(found[name][1]):
                    covered[name].append(found[name][1] <= truths[name] <= found[name][2])
            if not signal:
                for name, is_rejected in _tests(result, design).items():
                    rejected[f"{name}, {task}"].append(is_rejected)
    return covered, rejected


def _tests(result: Any, design: str) -> dict[str, bool]:
    if design == "covariates":  # which do tell the label, so the null is that the bags add nothing
        gains = result.compare(result.baselines["covariates"])
        return {"gain": gains[next(n for n in ("auc", "c_index", "r2") if n in gains)]["low"] > 0}
    tests = {"against chance": list(result.per_label.values())[-1]["p"] < 0.05}
    return tests | ({"log-rank": result.log_rank["p"] < 0.05} if result.log_rank else {})


def studies(draws: int = 100) -> None:
    """Percent covered by the worst metric's interval, and of nulls rejected by the worst test"""
    cells = list(product(TASKS, DESIGNS, PATIENTS, (0, 1), (True, False)))
    results = Parallel(-1)(delayed(cell)(*one, draws) for one in cells)
    header("Cohorts", "Frozen: covers", "Rejects", "Cross-validated: covers", "Rejects")
    for value in (*PATIENTS, *DESIGNS):
        extremes = []
        for frozen, (part, worst) in product((True, False), enumerate((min, max))):
            pooled = defaultdict(list)
            for one, result in zip(cells, results, strict=True):
                for name, outcomes in result[part].items():
                    pooled[name] += outcomes if value in one[1:3] and one[-1] == frozen else []
            share, name = worst((np.mean(own), name) for name, own in pooled.items() if own)
            extremes.append(f"{100 * share:.1f} ({name})")
        row(f"{value} patients" if value in PATIENTS else value, *extremes)


if __name__ == "__main__":
    main(__doc__, studies)

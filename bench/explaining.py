"""How well `explain` agrees with leaving instances out, finds planted genes, and what it costs."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import spearmanr

import fastmil
from common import header, main, row, timed
from fastmil import Bags
from tasks import COHORTS, FIELDS, stored_folds

TASKS = {name: COHORTS[name] for name in ("BRCA", "TP53", "NSCLC")} | FIELDS
TASKS |= {name: (f"large/{name}", "y") for name in ("colon_nuclei", "lymphocytes")}
MAX_BAGS = 40


def _losses(model: Any, one: Bags) -> np.ndarray:
    """What the score loses without each instance."""
    variants = [one[0], *(np.delete(one[0], i, 0) for i in range(one.sizes[0]))]
    covariates = one[[0] * len(variants)].covariates
    scores = model.decision_function(Bags(variants, covariates=covariates))
    return scores[0] - scores[1:]


def leaving_out() -> None:
    """The median rank correlation with leaving each instance out, and the time beside predict's"""
    header("", "`explain`", "`instance_scores`", "Time")
    for name, task in TASKS.items():
        split = next(stored_folds(*task))
        model, test = fastmil.fit(split.train, split.y), split.test
        some = test[(test.sizes >= 5) & (test.sizes <= 200)][:MAX_BAGS]
        sign = 1 if model.pos_label_ == model.classes_[1] else -1
        with warnings.catch_warnings(action="ignore"):  # near copies of one bag are no cohort
            losses = [_losses(model, some[[b]]) for b in range(len(some))]
        kinds = model.explain(some).instances, [sign * own for own in model.instance_scores(some)]
        medians = [
            np.nanmedian([spearmanr(*pair)[0] for pair in zip(own, losses, strict=True)])
            for own in kinds
        ]
        explain, predict = (timed(partial(f, test))[0] for f in (model.explain, model.predict))
        row(name, *(f"{median:.2f}" for median in medians), f"{explain / predict:.1f}×")


def _donors(rare: bool, seed: int) -> tuple[Bags, np.ndarray]:
    """80 donors of 300 cells of six types. The first 30 of 1,500 genes mark a state."""
    rng, y = np.random.default_rng(seed), np.arange(80) % 2
    types = rng.normal(-0.5, 0.7, 1500) + rng.normal(0, 0.5, (6, 1500)) * (np.arange(1500) >= 30)
    bags = []
    for sick in y:
        logs = types[rng.choice(6, 300, p=rng.dirichlet(np.full(6, 8)))] + rng.normal(0, 0.1, 1500)
        share = 0.03 * sick if rare else 0.1 + 0.15 * sick
        logs[rng.random(300) < share, :30] += 2
        bags.append(np.log1p(rng.poisson(np.exp(logs))).astype("f4"))
    return Bags(bags), y


def genes() -> None:
    """Planted genes among the 30 of the greatest mean absolute contribution, in three draws"""
    header("", "Found")
    for name, rare in {"A state of 3% of the cells": True, "A share of 25% for 10%": False}.items():
        found = []
        for seed in range(3):
            bags, y = _donors(rare, seed)
            sizes = np.abs(fastmil.fit(bags[:60], y[:60]).explain(bags[60:]).features).mean(axis=0)
            found.append(np.sum(np.argsort(-sizes)[:30] < 30))
        row(name, ", ".join(map(str, found)))


if __name__ == "__main__":
    main(__doc__, leaving_out, genes)

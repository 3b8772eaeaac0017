"""Studies on the real slide cohorts: survival, published splits, other hospitals and intervals."""

import tempfile
import time
import warnings
from functools import partial
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from threadpoolctl import threadpool_limits

import fastmil
from attention import CoxAttention
from common import data_folder, header, main, row
from fastmil import AutoMIL, BagPooler, Bags, evaluate
from tasks import COHORTS, FIELDS, auc, stored, stored_folds

SURVIVAL = {"KIRC": "rcc", "KIRP": "rcc", "LUAD": "nsclc", "LUSC": "nsclc", "BRCA": "brca"}
HIPT = {"BRCA": 0.874, "NSCLC": 0.952, "RCC": 0.980}


def _array(cohort: str, name: str) -> np.ndarray:
    with np.load(data_folder() / f"{COHORTS[cohort][0]}.npz") as data:
        return data[name]


class TunedCox:
    """scikit-survival's ridge Cox model on the bag means, tuned by three folds of patients."""

    def fit(self, bags: Bags, y: np.ndarray) -> Self:
        self.rows_ = make_pipeline(BagPooler("mean"), StandardScaler()).fit(bags)
        search = GridSearchCV(
            CoxPHSurvivalAnalysis(tol=1e-5),
            {"alpha": [30, 100, 300, 1000, 3000, 10_000]},
            cv=GroupKFold(3),
        )
        self.cox_ = search.fit(self.rows_.transform(bags), y, groups=bags.groups)
        return self

    def predict(self, bags: Bags) -> np.ndarray:
        return self.cox_.predict(self.rows_.transform(bags))


def _survival_fold(bags: Bags, y: np.ndarray, test: np.ndarray) -> list[list[float]]:
    found = []
    for model in (fastmil.AutoMILSurvival(n_jobs=1), TunedCox(), CoxAttention()):
        with threadpool_limits(1):
            begin = time.perf_counter()
            risks = model.fit(bags[~test], y[~test]).predict(bags[test])
        found.append(
            [
                concordance_index_censored(y["event"][test], y["time"][test], risks)[0],
                getattr(model, "seconds_", time.perf_counter() - begin),
            ]
        )
    return found


def survival() -> None:
    """The c-index and seconds a fold: the stored folds, one thread"""
    header("", "`fit`", "Ridge Cox on the mean", "Attention, Cox loss")
    table = []
    for cohort, file in SURVIVAL.items():
        path = data_folder() / "slides" / f"tcga_{file}.npz"
        where = {"cohort": [cohort]}
        bags, y = fastmil.read(path, time="time", event="event", where=where)
        fold = fastmil.read(path, label="fold", where=where)
        folds = dict(zip(fold[0].ids, fold[1], strict=True))
        fold = np.array([folds[name] for name in bags.ids])
        table.append(
            np.mean(
                Parallel(-1)(delayed(_survival_fold)(bags, y, fold == f) for f in range(5)), axis=0
            )
        )
    for name, own in zip([*SURVIVAL, "Mean"], [*table, np.mean(table, axis=0)], strict=True):
        row(name, *(f"{value:.3f}, {seconds:.1f} s" for value, seconds in own))


def hipt() -> None:
    """AUC on HIPT's own ten splits, as the mean and the deviation over them"""
    header("", "`fit`", "HIPT")
    for cohort, published in HIPT.items():
        (bags, y, _) = stored(*COHORTS[cohort])
        parts = _array(cohort, "hipt_splits")
        splits = [(np.isin(own, (0, 1)), own == 2) for own in parts.T]
        with warnings.catch_warnings(action="ignore"):  # they put some patients on both sides
            result = evaluate(AutoMIL(n_jobs=1), bags, y, cv=splits, n_jobs=-1)
        aucs = result.folds["auc"]
        row(cohort, f"{aucs.mean():.3f} ± {aucs.std():.3f}", f"{published:.3f}")


def familiarity() -> None:
    """Percent of slides with p < 0.05, for a BRCA model of half the sites; mean of five halves"""
    (bags, y, _), site = stored(*COHORTS["BRCA"]), _array("BRCA", "site")
    organs = Bags([bag for name in ("NSCLC", "RCC") for bag in stored(*COHORTS[name])[0]])
    header("", "Unseen hospitals", "Lung and kidney", "Features permuted", "Noise")
    for title, sites in {"With `sites`": site, "Without": None}.items():
        flagged = []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            seen = np.isin(site, rng.permutation(np.unique(site))[::2])
            model, order = (
                fastmil.fit(Bags(bags, sites=sites)[seen], y[seen]),
                rng.permutation(bags.n_features),
            )
            rest, rows = bags[~seen], np.vstack(list(bags)).astype(float)
            noise = [
                rng.normal(rows.mean(axis=0), rows.std(axis=0), bag.shape) for bag in rest[:50]
            ]
            others = rest, organs, [bag[:, order] for bag in rest], noise
            flagged.append([100 * np.mean(model.familiarity(other) < 0.05) for other in others])
        row(title, *np.mean(flagged, axis=0).tolist())


def cost() -> None:
    """Seconds for the BRCA study in ten folds, and for its intervals, baseline and report"""
    header("Study", "Intervals and report", "Share")
    bags, y, _ = stored(*COHORTS["BRCA"])
    begin = time.perf_counter()
    result = evaluate(AutoMIL(), bags, y)
    study = time.perf_counter() - begin
    with tempfile.TemporaryDirectory() as folder:
        result.report(f"{folder}/report.html")
    extra = time.perf_counter() - begin - study
    row(study, f"{extra:.2f}", f"{extra / study:.0%}")


def sharing() -> None:
    """AUC on the stored folds, with and without `keep_instances`"""
    tasks = COHORTS | FIELDS
    header("", *tasks)
    for keep in (True, False):
        fit = delayed(partial(fastmil.fit, keep_instances=keep, n_jobs=1))
        cells = []
        for task in tasks.values():
            splits = list(stored_folds(*task))
            models = Parallel(-1)(fit(split.train, split.y) for split in splits)
            cells.append(
                np.mean(
                    [
                        auc(s.truth, m.decision_function(s.test))
                        for s, m in zip(splits, models, strict=True)
                    ]
                )
            )
        row(f"`{keep}`", *(f"{cell:.3f}" for cell in cells))


if __name__ == "__main__":
    main(__doc__, survival, hipt, familiarity, cost, sharing)

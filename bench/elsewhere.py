"""`fastmil.fit` on hospitals that it has not seen, and on large bags that are distributions."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sksurv.metrics import concordance_index_censored

import fastmil
from attention import Attention
from common import data_folder, header, main, percent, row
from fastmil import BagPooler, Bags
from fastmil.study.wording import with_interval
from study import SURVIVAL, TunedCox
from tasks import COHORTS, Split, auc, stored, stored_folds

LARGE = [
    "slides_til_brca",
    "flow_crohn",
    "codex_crc",
    "apnea_ecg",
    "ki67_breast",
    "colon_nuclei",
    "lymphocytes",
    "ct_rsna",
]
QUANTILES = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]

Learner = Callable[[Split], Any]


def site_splits(task: str) -> Iterator[Split]:
    """Three repeats of four folds that keep hospitals whole. Training bags know their sites."""
    file, label = COHORTS[task]
    bags, y, _ = stored(file, label)
    with np.load(data_folder() / f"{file}.npz") as data:
        known = data[label] >= 0 if label != "y" else slice(None)
        bags = Bags(bags, sites=data["site"][known])
    for repeat in np.load(data_folder() / "slides" / "site_folds.npz")[task.lower()]:
        for fold in range(4):
            test = repeat == fold
            yield Split(bags[~test], y[~test], bags[test], y[test])


def _fit(split: Split, **options: Any) -> Any:
    return fastmil.fit(split.train, split.y, n_jobs=1, **options)


def _fit_instances_alone(split: Split) -> Any:
    """With the patients, but like the peers without sites and covariates."""
    return _fit(split._replace(train=Bags(list(split.train), groups=split.train.groups)))


def _logistic_on_means(split: Split) -> Any:
    steps = BagPooler("mean"), StandardScaler(), LogisticRegression(C=0.01, max_iter=1000)
    return make_pipeline(*steps).fit(split.train, split.y)


def _linear_on_quantiles(split: Split) -> Any:
    def rows(bags: Bags) -> np.ndarray:
        tables = ([X.mean(axis=0), X.std(axis=0), *np.quantile(X, QUANTILES, axis=0)] for X in bags)
        return np.array([np.concatenate(table) for table in tables], float)

    head = RidgeCV(np.logspace(-1, 5, 13))
    if split.y.dtype.kind != "f":
        head = LogisticRegressionCV(Cs=np.logspace(-4, 1, 6), scoring="neg_log_loss", max_iter=1000)
    model = make_pipeline(FunctionTransformer(rows), StandardScaler(), head)
    return model.fit([bag.astype("f4") for bag in split.train], split.y)


def _score(learn: Learner, split: Split) -> float:
    with warnings.catch_warnings(action="ignore"):
        model, test = learn(split), [bag.astype("f4") for bag in split.test]
        if split.y.dtype.names:
            outcome = split.truth["event"], split.truth["time"]
            return concordance_index_censored(*outcome, model.predict(split.test))[0]
        if split.y.dtype.kind == "f":
            return r2_score(split.truth, model.predict(test))
        return auc(split.truth, model.decision_function(Bags(test)))


def _table(tasks: dict[str, list[Split]], learners: dict[str, Learner]) -> None:
    header("", *tasks, "Mean")
    for name, learn in learners.items():
        means = [
            np.mean(Parallel(-1)(delayed(_score)(learn, split) for split in splits))
            for splits in tasks.values()
        ]
        row(name, *(f"{value:.3f}" for value in [*means, np.mean(means)]))


def hospitals() -> None:
    """AUC on unseen hospitals"""
    learners: dict[str, Learner] = {
        "`fit`, with `sites`": _fit,
        "`fit`, told only the patients": _fit_instances_alone,
        "Logistic regression on the mean": _logistic_on_means,
        "Gated attention": lambda split: Attention().fit(split.train, split.y),
    }
    _table({task: list(site_splits(task)) for task in COHORTS}, learners)


def _rates(split: Split) -> tuple[float, float]:
    model = _fit(split, threshold={"sensitivity": 0.9}, pos_label=np.unique(split.y)[1])
    called, positive = (
        own == model.classes_[1] for own in (model.predict(split.test), split.truth)
    )
    return called[positive].mean(), 1 - called[~positive].mean()


def intervals() -> None:
    """AUC on unseen hospitals, and the gain over a ridge model on the mean, with 95% intervals"""
    header("", "Hospitals", "AUC", "Gain over the bag mean")
    for task in COHORTS:
        split = next(site_splits(task))
        bags, y = Bags.concatenate([split.train, split.test]), np.r_[split.y, split.truth]
        with warnings.catch_warnings(action="ignore"):  # of patients with slides in two hospitals
            result = fastmil.evaluate(fastmil.AutoMIL(), bags, y, cv=5)
        figures = result.metrics["auc"], result.compare(result.baselines["mean"])["auc"]
        row(task, str(len(set(bags.sites))), *map(with_interval, figures))


def thresholds() -> None:
    """What a threshold for 90% sensitivity gives on unseen hospitals"""
    header("", "Sensitivity", "Specificity")
    for task in ("BRCA", "NSCLC", "TP53"):
        rates = Parallel(-1)(delayed(_rates)(split) for split in site_splits(task))
        row(task, *map(percent, np.transpose(rates)))


def _survival_splits(cohort: str) -> Iterator[Split]:
    path = data_folder() / "slides" / f"tcga_{SURVIVAL[cohort]}.npz"
    bags, y = fastmil.read(path, time="time", event="event", site="site", where={"cohort": cohort})
    for seed in range(2):
        folds = StratifiedGroupKFold(4, shuffle=True, random_state=seed)
        for train, test in folds.split(y, y["event"], bags.sites):
            yield Split(bags[train], y[train], bags[test], y[test])


def survival() -> None:
    """The c-index on unseen hospitals: four folds, twice"""
    learners: dict[str, Learner] = {
        "`fit`, with `sites`": _fit,
        "Ridge Cox on the mean": lambda split: TunedCox().fit(split.train, split.y),
    }
    _table({cohort: list(_survival_splits(cohort)) for cohort in SURVIVAL}, learners)


def distributions() -> None:
    """AUC, or R² for apnea_ecg, on the stored folds"""
    tasks = {name: list(stored_folds(f"large/{name}")) for name in LARGE}
    _table(tasks, {"`fit`": _fit_instances_alone, "Linear, on quantiles": _linear_on_quantiles})


def _instance_auc(name: str, number: int) -> float:
    bags, y, fold = stored(f"large/{name}")
    with np.load(data_folder() / "large" / f"{name}.npz") as data:
        truth = data["instance_y"][np.repeat(fold == number, bags.sizes)]
    model = fastmil.fit(bags[fold != number], y[fold != number], n_jobs=1)
    scores = np.concatenate(model.instance_scores(bags[fold == number]))
    scores = scores if getattr(model, "pos_label_", 1) == 1 else -scores
    return roc_auc_score(truth[truth >= 0], scores[truth >= 0])


def instances() -> None:
    """AUC for the instances of held-out bags"""
    names = ("apnea_ecg", "colon_nuclei")
    header(*names)
    aucs = (Parallel(-1)(delayed(_instance_auc)(name, f) for f in range(5)) for name in names)
    row(*(f"{np.mean(own):.3f}" for own in aucs))


if __name__ == "__main__":
    main(__doc__, hospitals, intervals, thresholds, survival, distributions, instances)

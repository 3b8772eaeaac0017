"""Halves and doubles each constant that shapes a model, on sets that it can bear on."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from itertools import islice

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import r2_score
from sklearn.model_selection import StratifiedKFold

import embedded
import fastmil
from common import header, load, main, row
from elsewhere import site_splits
from fastmil import Bags
from fastmil._util.constants import CONSTANTS
from tasks import Split, auc, planted, stored_folds

USUAL = asdict(CONSTANTS)


def _embedded(name: str, n_folds: int) -> list[Split]:
    pairs = islice(embedded.splits(name), n_folds)
    return [Split(train.bags, train.y, test.bags, test.y) for train, test in pairs]


def _classic(name: str) -> list[Split]:
    bags, y = load(name)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)
    return [Split(bags[train], y[train], bags[test], y[test]) for train, test in folds]


def _hospitals(told: bool) -> list[Split]:
    splits = list(islice(site_splits("NSCLC"), 4))
    untold = [s._replace(train=Bags(list(s.train), groups=s.train.groups)) for s in splits]
    return splits if told else untold


def _xor() -> list[Split]:
    return [planted("xor", 200, 100, 32, 6)]


SETS: dict[str, Callable[[], list[Split]]] = {
    "malaria_rare": lambda: _embedded("malaria_rare", 5),
    "pcam_shift": lambda: _embedded("pcam_shift", 1),
    "contracts": lambda: _embedded("contracts", 1),
    "musk1": lambda: _classic("musk1"),
    "fox": lambda: _classic("fox"),
    "esol_atoms": lambda: list(islice(stored_folds("fields/esol_atoms"), 2)),
    "apnea_ecg": lambda: list(stored_folds("large/apnea_ecg")),
    "unseen hospitals": lambda: _hospitals(False),
    "with sites": lambda: _hospitals(True),
    "synthetic XOR": _xor,
}
WITNESSES = ["malaria_rare", "pcam_shift", "contracts"]
ROWS = ["musk1", "fox", "esol_atoms", "apnea_ecg", "unseen hospitals"]
BEARS_ON = {
    **dict.fromkeys(USUAL, ROWS),
    **dict.fromkeys(
        ("scale_bound", "whitening_floor", "start_bags", "start_k", "longest", "straying"),
        WITNESSES,
    ),
    **dict.fromkeys(("instance_starts", "witness_rounds", "k", "C", "large_bag"), WITNESSES),
    **dict.fromkeys(("batches", "batch_damping", "robust_lead"), ("unseen hospitals",)),
    "landmarks": [*ROWS, "pcam_shift"],
    "concepts": ["synthetic XOR", "apnea_ecg"],
    "site_damping": ["with sites"],
    "shortlist": ["pcam_shift"],
}


@cache
def _splits(name: str) -> list[Split]:
    return SETS[name]()


def _score(name: str, changes: dict[str, float]) -> float:
    vars(CONSTANTS).update(USUAL | changes)
    scores = []
    for split in _splits(name):
        with warnings.catch_warnings(action="ignore"):
            model = fastmil.fit(split.train, split.y, n_jobs=1)
            if split.y.dtype.kind == "f":
                scores.append(r2_score(split.truth, model.predict(split.test)))
            else:
                scores.append(auc(split.truth, model.decision_function(split.test)))
    return 100 * float(np.mean(scores))


def _changes(constant: str, usual: dict[str, float]) -> list[str]:
    cells, value = [f"`{constant}`", str(USUAL[constant])], USUAL[constant]
    for factor in (0.5, 2):
        changed = {constant: type(value)(factor * value)}
        gains = {name: _score(name, changed) - usual[name] for name in BEARS_ON[constant]}
        most = max(gains, key=lambda name: abs(gains[name]))
        cells.append(f"{np.mean(list(gains.values())):+.1f} ({gains[most]:+.1f}, {most})")
    return cells


def halved() -> None:
    """Points of AUC or R² that are gained: the mean over the sets, and the largest change"""
    header("Constant", "Value", "Halved", "Doubled")
    usual = {name: _score(name, {}) for name in SETS}
    jobs = (delayed(_changes)(constant, usual) for constant in USUAL)
    for cells in Parallel(-1, backend="multiprocessing")(jobs):
        row(*cells)


if __name__ == "__main__":
    main(__doc__, halved)

"""Cohorts on disk: synthetic slides of 8,000 tiles × 1,024 float16 features, 1% witnesses."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import cloudpickle
import h5py
import numpy as np
from dask.distributed import Client, LocalCluster
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

from common import CACHE, header, main, row, timed
from fastmil import ISMIL, AutoMIL, Bags, SoftBagSVM
from fastmil._bags.cluster_store import ClusterStore
from fastmil._soft_bag import solving
from fastmil.io.formats.sources import Source
from slides import make_cohort, make_slide
from tasks import COHORTS, stored

TILES, D, TEST = 8000, 1024, range(400, 440)


def slide_file(number: int, chunked: bool = False, tiles: int = TILES, d: int = D) -> Path:
    path = CACHE / ("one-row-chunks" if chunked else f"slides-{tiles}-{d}") / f"{number:03}.h5"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        X, witness = make_slide(number, tiles, d)
        with h5py.File(draft := path.with_suffix(".part"), "w") as file:
            file.create_dataset("features", data=X.astype("f2"), chunks=(1, D) if chunked else None)
            file["witness"] = witness
        draft.rename(path)
    return path


def slide_files(numbers: range, chunked: bool = False, **shape: int) -> list[Path]:
    return list(Parallel(-1)(delayed(slide_file)(number, chunked, **shape) for number in numbers))


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> Any:
    """So that the peak of resident memory is this work's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def fit_files(model: Any, paths: list[Path], tests: list[Path]) -> list[Any]:
    rows, read_into, take = [0], Source.read_into, Source.take
    Source.read_into = lambda source, out: rows.append(len(out)) or read_into(source, out)
    Source.take = lambda source, some: rows.append(len(some)) or take(source, some)
    begin = time.perf_counter()
    model.fit(training := Bags.from_files(paths), np.arange(len(paths)) % 2)
    seconds = time.perf_counter() - begin
    reads = sum(rows) / training.sizes.sum()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    bags = Bags.from_files(tests)
    truth = np.array([h5py.File(path)["witness"] for path in tests])
    aucs = (
        roc_auc_score(truth.any(axis=1), model.decision_function(bags)),
        roc_auc_score(truth.ravel(), np.ravel(model.instance_scores(bags))),
    )
    return [seconds, reads, f"{peak:.2f}", *(f"{auc:.3f}" for auc in aucs)]


def cohort() -> None:
    """Fits from .h5 files under the default memory limit, on all cores"""
    header("Model", "Slides", "Seconds", "Full reads", "Peak GB", "Bag AUC", "Instance AUC")
    linear, tests = SoftBagSVM(kernel="linear"), slide_files(TEST)
    cases = [
        ("Linear", linear, 40, False),
        ("Linear", linear, 400, False),
        ("Linear, one-row chunks", linear, 40, True),
        ("RBF", SoftBagSVM(kernel="rbf"), 400, False),
        ("`ISMIL`", ISMIL(), 400, False),
        ("`fastmil.fit`", AutoMIL(), 40, False),
        ("`fastmil.fit`", AutoMIL(), 400, False),
    ]
    for name, model, n, chunked in cases:
        row(name, n, *in_fresh_process(fit_files, model, slide_files(range(n), chunked), tests))


def objective() -> None:
    """The linear model's objective"""
    header("Slides", "From files", "In memory", "In memory, with no shortlist")
    for n in (40, 200):
        files = Bags.from_files(slide_files(range(n)))
        y = np.arange(n) % 2
        loaded, model = Bags(list(files)), SoftBagSVM(kernel="linear")
        values = [model.fit(bags, y).objective_history_[-1] for bags in (files, loaded)]
        with mock.patch.object(solving, "pays_for_cccp", return_value=False):
            values.append(model.fit(loaded, y).objective_history_[-1])
        row(n, *(f"{value:.2f}" for value in values))


def extremes() -> None:
    """A memory map of over 2³¹ values"""
    header("Case", "Seconds", "Result")
    X, y, _ = make_cohort(20, 1000, D)
    model, n = SoftBagSVM(kernel="linear").fit(X, y), 2100
    CACHE.mkdir(exist_ok=True)
    mapped = np.memmap(CACHE / "holes.bin", np.float16, "w+", shape=(n * 1000, D))
    mapped[-20_000:] = X.reshape(-1, D)
    seconds, scores = timed(lambda: model.decision_function(Bags(mapped.reshape(n, -1, D))), 1)
    (CACHE / "holes.bin").unlink()
    same = np.array_equal(scores[-20:], model.decision_function(X.astype(np.float16)))
    row(f"Scoring {mapped.size:,} values", seconds, f"the last bags score as in memory: {same}")


def threads() -> None:
    """Two threads against one, on 200 × 1,000 × 256 in memory and on real slides"""
    header("Work", "One thread, s", "Two, s", "Ratio")
    X, y, _ = make_cohort(200, 1000, 256)
    bags, rbf = Bags(X), SoftBagSVM(kernel="rbf").fit(X, y)
    brca, nsclc = (stored(*COHORTS[name])[:2] for name in ("BRCA", "NSCLC"))
    works = {
        "`fit`, BRCA": lambda n: AutoMIL(n_jobs=n).fit(*brca),
        "`fit`, NSCLC": lambda n: AutoMIL(n_jobs=n).fit(*nsclc),
        "`fit`": lambda n: AutoMIL(n_jobs=n).fit(bags, y),
        "`ISMIL.fit`": lambda n: ISMIL(n_jobs=n).fit(bags, y),
        "RBF `SoftBagSVM.fit`": lambda n: SoftBagSVM(kernel="rbf", n_jobs=n).fit(bags, y),
        "RBF `SoftBagSVM.predict`": lambda n: rbf.set_params(n_jobs=n).predict(bags),
    }
    for name, work in works.items():
        one, two = (timed(partial(work, n))[0] for n in (1, 2))
        row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}×")


def cluster() -> None:
    """100 slides on two Dask workers: what a pass sends, as pickled"""
    header("k", "Passes", "Seconds", "kB out a worker", "kB back a slide", "Objective", "Local")
    paths = slide_files(range(100))
    y = np.arange(100) % 2
    plain = ClusterStore.map
    sizes: list[tuple[int, int]] = []

    def measured(store: ClusterStore, function: Any, numbers: np.ndarray) -> Any:
        results = list(plain(store, function, numbers))
        sizes.append((len(cloudpickle.dumps(function)), len(cloudpickle.dumps(results))))
        return iter(results)

    ClusterStore.map = measured
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as workers, Client(workers) as client:
        bags = Bags.from_files(paths, client=client)
        for k in (1, 0.1):
            sizes.clear()
            seconds, model = timed(
                partial(SoftBagSVM(k, kernel="linear", pos_label=1).fit, bags, y), 1
            )
            local = SoftBagSVM(k, kernel="linear", pos_label=1).fit(Bags.from_files(paths), y)
            out, back = np.mean(sizes, axis=0) / [1e3, 1e3 * len(paths)]
            values = (f"{m.objective_history_[-1]:.2f}" for m in (model, local))
            row(str(k), len(sizes), seconds, out, back, *values)


if __name__ == "__main__":
    main(__doc__, cohort, objective, extremes, threads, cluster)

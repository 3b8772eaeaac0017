"""Shortlists, streaming within a memory limit, and Dask."""

import os
import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import h5py
import joblib
import numpy as np
import pytest
from dask.distributed import Client, KilledWorker, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import fastmil
from fastmil import ISMIL, AutoMIL, Bags, SoftBagSVM
from fastmil._bags import cluster_store
from fastmil._search.leaderboard import describe
from fastmil._soft_bag import solving
from fastmil._util.memory import allowance, under_this_limit
from fastmil.io.formats.sources import Source
from oracles import hinge_objective, top_mean
from samples import rare_witnesses

X, Y, _ = rare_witnesses(40, 2000, 64, 0.01, shift=10)
X = X.astype(np.float16)  # 10 MB


@pytest.fixture
def paths(tmp_path):
    for number, bag in enumerate(X):
        np.save(tmp_path / f"{number:02}.npy", bag)
    return sorted(tmp_path.iterdir())


@pytest.fixture
def small_memory():
    with fastmil.memory_limit("30MB"):
        yield


@pytest.fixture
def reads(monkeypatch):
    """The files that were read whole."""
    log, read_into = [], Source.read_into
    monkeypatch.setattr(Source, "read_into", lambda s, out: log.append(s.path) or read_into(s, out))
    return log


@pytest.mark.parametrize("k", [1, 5])
def test_a_shortlist_reaches_the_objective_of_all_the_data(
    paths, small_memory, reads, monkeypatch, k
):
    model = SoftBagSVM(k, C=0.05, kernel="linear", standardize=False).fit(Bags.from_files(paths), Y)
    assert 2 < len(reads) / 40 <= 10
    scores = np.array([top_mean(bag @ model.coef_[0], k) for bag in X]) + model.intercept_
    found = model.objective_history_[-1]
    assert found == pytest.approx(hinge_objective(model.coef_, scores, 2 * Y - 1, 0.05), rel=1e-3)
    with fastmil.memory_limit(None):
        assert found == pytest.approx(model.fit(X, Y).objective_history_[-1], rel=0.01)
    monkeypatch.setattr(
        solving, "pays_for_cccp", lambda *_: False
    )  # this ends in another local optimum
    assert found < 1.1 * model.fit(X, Y).objective_history_[-1]


@pytest.mark.parametrize(
    "model",
    [
        SoftBagSVM(n_components=100),
        SoftBagSVM(0.5, n_components=100, tol=0.05),
        SoftBagSVM("all", kernel="linear"),
        SoftBagSVM(3, kernel="linear", weighting="gmm"),
        ISMIL(max_candidates=4, max_sources=500),
    ],
    ids=repr,
)
def test_files_give_the_model_of_the_same_bags_in_memory(paths, small_memory, model):
    order = np.random.default_rng(0).permutation(40)[:34]
    files = Bags.from_files(paths)[order]
    expected = model.fit(X[order], Y[order]).decision_function(X[order])
    objective = model.objective_history_[-1]
    assert_allclose(model.fit(files, Y[order]).decision_function(files), expected, atol=0.1)
    assert model.objective_history_[-1] == pytest.approx(objective, rel=0.01)


def test_the_whole_search_in_few_reads_and_little_memory(paths, small_memory, reads):
    bags = Bags.from_files(paths)
    assert not reads
    tracemalloc.start()
    model = AutoMIL().fit(bags[:32], Y[:32])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert len(reads) / 32 <= 5
    reads.clear()
    assert model.score(bags, Y) == 1
    assert len(reads) == 40


@pytest.mark.parametrize("store", ["files", "cluster"])
def test_the_search_is_the_same_on_every_store(paths, small_memory, request, store):
    y = np.where(np.arange(40) < 6, 1 - Y, Y)  # not so easy that the later tiers are left out
    bags = Bags.from_files(
        paths, client=request.getfixturevalue("client") if store == "cluster" else None
    )
    boards = [
        {
            describe(row): (row["untried"], row["inner_log_loss"])
            for row in AutoMIL(cv=2).fit(own, y).leaderboard_
        }
        for own in (X, bags)
    ]
    assert boards[0].keys() == boards[1].keys()
    for name, (untried, loss) in boards[0].items():
        assert boards[1][name] == (untried, pytest.approx(loss, abs=0.01))


def test_a_memory_map_is_streamed(tmp_path, small_memory):
    np.save(tmp_path / "all.npy", X.reshape(-1, 64))
    bags = Bags.from_offsets(np.load(tmp_path / "all.npy", mmap_mode="r"), 2000 * np.arange(41))
    assert not bags._in_memory
    model = SoftBagSVM(kernel="linear").fit(bags, Y)
    assert_array_equal(model.decision_function(bags), model.decision_function(X))
    assert model.score(X, Y) == 1


@pytest.mark.parametrize("damage", ["vanish", "cut short", "NaN"])
def test_a_bad_file_is_named(paths, small_memory, damage):
    if damage == "NaN":
        np.load(paths[17], mmap_mode="r+")[5, 3] = np.nan
    bags = Bags.from_files(paths)
    if damage == "vanish":
        paths[17].unlink()
    elif damage == "cut short":
        paths[17].write_bytes(paths[17].read_bytes()[:-100])
    message = {
        "vanish": "",
        "cut short": ": it has been cut short",
        "NaN": " has NaN.* row 5, column 3",
    }
    with pytest.raises((ValueError, FileNotFoundError), match=rf"17\.npy{message[damage]}"):
        SoftBagSVM().fit(bags, Y)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as workers, Client(workers) as connection:
        yield connection


@pytest.mark.parametrize("k", [1, 0.2])
def test_a_cluster_gives_the_model_of_one_machine(paths, small_memory, client, reads, k):
    model = SoftBagSVM(k, kernel="linear", tol=0.01)
    found = model.fit(Bags.from_files(paths, client=client), Y).decision_function(X)
    assert not reads
    assert_allclose(found, model.fit(Bags.from_files(paths), Y).decision_function(X), atol=0.02)


def test_every_model_predicts_on_a_cluster(paths, client):
    bags = Bags.from_files(paths, client=client)[::-3]
    for model in (ISMIL(), fastmil.MILES(), AutoMIL(cv=2)):
        model.fit(X[:12, :30], Y[:12])
        assert_allclose(model.decision_function(bags), model.decision_function(X[::-3]))
        assert_allclose(model.explain(bags).instances, model.explain(X[::-3]).instances, atol=1e-4)
        assert_array_equal(model.top_instances(bags), model.top_instances(X[::-3]))


def test_workers_open_files_as_this_process_would(tmp_path, client):
    np.save(tmp_path / "maps.npy", np.ones((3, 16, 2, 2)))
    with pytest.raises(ValueError, match="feature maps"):
        Bags.from_files([tmp_path / "maps.npy"], client=client)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("features", data=np.zeros((2000, 3000), "f4"), compression="gzip")
        file["coords"] = np.zeros((2000, 2))
    with fastmil.memory_limit("1MB"), pytest.raises(ValueError, match="too large"):
        Bags.from_files([tmp_path / "a.h5"], client=client)
    bags = Bags.from_files([tmp_path / "a.h5"], client=client)
    assert bags.coords[0].shape == (2000, 2)
    assert len(pickle.dumps(bags._store.sources[0][0].bare())) < 2000


def test_a_lent_memory_limit_is_that_of_one_task_alone():
    with fastmil.memory_limit("5MB"), ThreadPoolExecutor(1) as other:
        task = under_this_limit(lambda: (allowance(), other.submit(allowance).result()))
        with fastmil.memory_limit("7MB"):
            assert task() == (5e6, 7e6)


def test_evaluate_spreads_its_folds(paths, client, reads):
    model, bags = SoftBagSVM(kernel="linear"), Bags.from_files(paths, client=client)
    with joblib.parallel_config(backend="dask"):
        result = fastmil.evaluate(model, bags, Y, cv=2)
    assert not reads
    assert_allclose(result.folds["auc"], fastmil.evaluate(model, X, Y, cv=2).folds["auc"])


def test_a_fit_outlives_a_worker(paths, client, monkeypatch):
    model, bags = SoftBagSVM(kernel="linear"), Bags.from_files(paths, client=client)
    expected, passes, plain = model.fit(bags, Y).coef_, [], cluster_store.ClusterStore.map

    def kill_in_second_pass(store, function, numbers):
        passes.append(function)
        if len(passes) == 2:
            holder = next(iter(client.who_has(store.blocks).values()))[0]
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
        return plain(store, function, numbers)

    monkeypatch.setattr(cluster_store.ClusterStore, "map", kill_in_second_pass)
    assert_array_equal(model.fit(bags, Y).coef_, expected)
    assert len(passes) > 2


def test_the_memory_limit_reaches_other_processes():
    with fastmil.memory_limit("50MB"):
        sent = cloudpickle.dumps(under_this_limit(allowance))
    assert allowance() != cloudpickle.loads(sent)() == 50_000_000


def test_a_task_that_dask_gives_up_says_why():
    class Doomed:
        def gather(self, tasks):
            raise KilledWorker("load", None, 3)

    with pytest.raises(KilledWorker, match="allowed-failures"):
        cluster_store.gathered(Doomed(), [])

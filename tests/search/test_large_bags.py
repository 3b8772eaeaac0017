"""Bags so large that the search spares passes, and the folds of a study share a survey."""

import tempfile

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil import AutoMIL, Bags
from fastmil._bags import store
from fastmil._bags.file_store import FileStore
from fastmil._passes import sketch
from fastmil._search import searcher, survey
from fastmil.study import running

N, SIZE, D = 60, 800, 24
FOLD = np.arange(N) // 2 % 3


@pytest.fixture(autouse=True)
def _every_pass_is_expensive(monkeypatch):
    monkeypatch.setattr(survey, "MIN_EXPENSIVE_VALUES", 0)
    monkeypatch.setattr(running, "EXPLAINED_VALUES", 0)


def slides(seed=0, n=N):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.standard_normal((n, SIZE, D), np.float32)
    X[y == 1, :6, :4] += 3
    return X.astype("f2"), y


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Slides in files, their labels, and a list that gains the number of bags in each pass."""
    X, y = slides()
    for number, bag in enumerate(X):
        np.save(tmp_path / f"{number}.npy", bag)
    passes, plain = [], FileStore.map
    monkeypatch.setattr(FileStore, "map", lambda s, f, b: passes.append(len(b)) or plain(s, f, b))
    with fastmil.memory_limit("8MB"):
        yield Bags.from_files([tmp_path / f"{number}.npy" for number in range(N)]), y, passes


def test_a_fit_reads_twice(files):
    bags, y, passes = files
    model = fastmil.fit(bags, y)
    assert sum(passes) <= 2 * N
    assert roc_auc_score(y, model.decision_function(slides(1)[0])) > 0.99


def test_folds_share_the_passes_without_labels(files):
    bags, y, passes = files
    assert fastmil.evaluate(AutoMIL(effort="quick"), bags, y, cv=FOLD).auc > 0.97
    # One shared read; one of each fold's training bags and two of its test bags, which
    # are so few that the check for a shift takes all; and examples.
    assert sum(passes) <= (1 + 2 + 2 + 0.3) * N


def test_no_label_of_a_test_fold_touches_its_model():
    X, y = slides()
    one, other = (
        fastmil.evaluate(AutoMIL(), X, own, cv=np.where(FOLD == 0, 0, -1)).predictions
        for own in (y, np.where(FOLD == 0, 1 - y, y))
    )
    np.testing.assert_array_equal(one["probability_1"], other["probability_1"])


@pytest.mark.filterwarnings("ignore:No bag was predicted")
def test_shuffled_labels_give_chance():
    aucs = [
        fastmil.evaluate(AutoMIL(), slides(s)[0], np.random.default_rng(s).permutation(N) % 2, cv=3)
        for s in range(10)
    ]
    assert abs(np.mean([result.auc for result in aucs]) - 0.5) < 0.075  # 2.5 standard errors


@pytest.mark.parametrize("size", [10, SIZE])
def test_threads_change_no_bit_of_a_study(size):
    X, y = slides()
    found = [
        fastmil.evaluate(AutoMIL(n_jobs=n), X[:, :size], y, cv=FOLD).predictions["probability_1"]
        for n in (1, 3)
    ]
    np.testing.assert_array_equal(*found)


def test_held_out_scores_are_those_of_whole_bags(monkeypatch):
    searches, explore = [], searcher.explore
    monkeypatch.setattr(
        searcher, "explore", lambda s, *rest: searches.append(s) or explore(s, *rest)
    )
    X, y = slides()
    fastmil.fit(X, y, effort="quick", pos_label=1)
    (search,) = searches
    test, listed = search.folds.tests[0], [c for c in search.candidates if c.side]
    assert listed
    for c in listed:
        scores = c.model.scorer.scaling(X[test]) @ c.solution[0, 0, :-1]
        tops = np.sort(scores)[:, -c.k :].mean(1)
        assert np.ptp(c.side * c.scores[: len(test), 0] - tops) < 1e-3


def test_labels_without_signal_do_not_spoil_another():
    X, y = slides()
    Y = np.column_stack([y, np.random.default_rng(0).integers(2, size=(N, 8))])
    model = fastmil.fit(X, Y, effort="quick")
    assert roc_auc_score(y, model.decision_function(slides(1)[0])[:, 0]) > 0.99


def off_the_axes(seed, n):
    """The tissue varies in 100 features. Witnesses lie 8 noise deviations along the others."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.standard_normal((n, 500, 256), np.float32)
    X[..., :100] *= 2
    X[y == 1, :3, -64:] += 1
    return X, y


def test_witnesses_off_the_axes_of_the_sketch_are_found(monkeypatch):
    monkeypatch.setattr(sketch, "WORK", 0)  # so that it has the fewest axes, as on real slides
    model, (X, y) = fastmil.fit(*off_the_axes(0, 80)), off_the_axes(1, 60)
    assert roc_auc_score(y, model.decision_function(X)) >= 0.97
    assert np.mean([top[0] < 3 for top in model.top_instances(X[y == 1])]) > 0.9


def test_a_list_too_long_for_memory_goes_to_a_file_that_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    opened, plain = [], store.TemporaryFile
    monkeypatch.setattr(store, "TemporaryFile", lambda: opened.append(1) or plain())
    X, y = slides(n=80)
    with fastmil.memory_limit("1MB"):
        model = fastmil.fit(X.astype("f4"), y, effort="quick")
    assert opened
    assert not list(tmp_path.iterdir())
    assert roc_auc_score(y[:N], model.decision_function(slides(1)[0])) > 0.99


def test_a_part_of_the_shared_passes_is_that_of_its_bags():
    rng = np.random.default_rng(0)
    bags = Bags([rng.normal(size=(n, 5)) for n in rng.integers(700, 1200, 12)])
    chosen = np.array([9, 2, 3, 7])
    part, some = survey.Survey.of(bags, rng).some(chosen), bags[chosen]
    axes = part.sketch.axes
    exact = axes.scaling(np.vstack(list(some))) @ axes.whitened.T
    np.testing.assert_allclose((part.sketch.bytes() - 128.0) / 8, exact, atol=0.2)
    np.testing.assert_allclose(part.pooled[:, :5], [bag.mean(axis=0) for bag in some], atol=1e-12)

"""What the search tries, what it finds, and what it says of the rest."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastmil
from fastmil import Bags
from fastmil._models import ridge as solver
from fastmil._passes.summaries import Summary
from fastmil._search import row_models
from fastmil._search.leaderboard import tried
from fastmil._search.row_models import RowModel
from fastmil._search.rows import Rows
from samples import concepts, planted

pytestmark = pytest.mark.filterwarnings("ignore:No bag was predicted")


@pytest.mark.parametrize("effort", ["quick", "standard"])
def test_many_classes_of_few_bags(effort):
    model = fastmil.fit(*concepts(25, 300, 60, 32), effort=effort)
    assert model.score(*concepts(25, 500, 60, 32, seed=1)) > 0.97


@pytest.mark.parametrize("rule", ["and", "xor"])
@pytest.mark.parametrize("store", ["memory", "files"])
def test_rules_of_two_concepts(rule, store, tmp_path):
    X, y = concepts(rule, 120, 300, 24, shift=8)
    if store == "files":
        for b, bag in enumerate(X):
            np.save(tmp_path / f"{b:03}.npy", bag)
        X = Bags.from_files(sorted(tmp_path.iterdir()))
    with fastmil.memory_limit("13MB"):
        model = fastmil.fit(X, y)
    assert model.score(*concepts(rule, 300, 300, 24, shift=8, seed=1)) >= 0.95


def test_bags_past_the_exact_solver_all_count_and_keep_their_priors(monkeypatch):
    monkeypatch.setattr(solver, "EXACT_BAGS", 120)
    monkeypatch.setattr(solver, "RANK", 60)
    bags, y = planted(2000, n_classes=5, shift=3)
    model = fastmil.fit(bags[:1000], y[:1000] == 1)
    assert model.predict_proba(bags[1000:])[:, 1].mean() == pytest.approx(0.2, abs=0.03)
    assert model.score(bags[1000:], y[1000:] == 1) > 0.87
    assert not [row for row in model.leaderboard_ if "solved" in (row["untried"] or "")]


def test_more_effort_tries_more_and_the_rest_is_listed_with_its_reason():
    bags, y = planted(shift=2.5)
    bags = [bag * [1, 1, 1, 1, 9] for bag in bags]
    boards = [
        fastmil.fit(bags, y, effort=e, keep_instances=True).leaderboard_
        for e in ("quick", "standard", "thorough")
    ]
    assert len(tried(boards[0])) < len(tried(boards[1])) < len(tried(boards[2])) == len(boards[2])
    reasons = {(row["family"], row["untried"]) for row in boards[0]}
    assert ("pooled", "it needs effort='standard'") in reasons
    assert boards[0][: len(tried(boards[0]))] == tried(boards[0])
    papers = fastmil.fit(bags, y, method="soft_bag", effort="thorough").leaderboard_
    assert any(row["params"].get("weighting") for row in papers)


@pytest.mark.parametrize("method", ["soft_bag", "ismil", "pooled"])
def test_a_named_method_gives_a_model_whatever_the_effort_and_the_time(method):
    bags, y = planted(sizes=(20, 30), shift=9)
    model = fastmil.fit(bags, y, method=method, effort="quick", time_budget=1e-9)
    assert [row["family"] for row in model.blend_] == [method]
    assert model.score(*planted(sizes=(20, 30), shift=9, seed=1)) > 0.6


def test_the_best_k_is_of_the_side_that_holds_the_witnesses():
    bags, y = planted(200, shift=2.5)
    for seed in range(3):
        model = fastmil.fit(bags, y, random_state=seed, effort="thorough")
        rows = [row["params"] for row in model.leaderboard_ if row["family"] == "soft_bag"]
        own = [row for row in rows if row.get("pos_label", model.pos_label_) == model.pos_label_]
        assert model.pos_label_ == 1
        assert model.best_k_ == own[0]["k"]


def test_noise_gives_no_confident_prediction():
    confident = []
    for seed in range(30):
        X = np.random.default_rng(seed).standard_normal((120, 8, 10))
        confident.append(fastmil.fit(X[:20], np.arange(20) % 2).predict_proba(X[20:]).max(1) > 0.8)
    assert np.mean(confident) < 0.05


def test_few_bags_of_a_plain_signal_still_give_confident_predictions():
    model, (bags, y) = fastmil.fit(*planted(20, shift=10)), planted(100, shift=10, seed=1)
    assert np.median(model.predict_proba(bags)[np.arange(100), y]) > 0.8


@dataclass(frozen=True, eq=False)
class Parity(Summary, tag="a test's parity"):
    def pool(self, bags):
        return bags.sizes[:, None] % 2 * 1.0


def test_a_new_row_model_is_blended_and_saved(monkeypatch, tmp_path):
    """The label is whether a bag's size is even, which no other model can tell."""
    parity = RowModel("parity", lambda search: Rows.of(Parity(), search.bags).centred(), "linear")
    monkeypatch.setattr(row_models, "ROW_MODELS", [*row_models.ROW_MODELS, parity])
    bags, _ = planted(100, sizes=(20, 40))
    y = np.array([len(bag) % 2 == 0 for bag in bags])
    fastmil.save(fastmil.fit(bags, y), tmp_path / "m")
    model = fastmil.load(tmp_path / "m")
    assert model.blend_[0]["params"]["rows"] == "parity"
    assert_array_equal(model.predict(bags), y)


def test_a_few_plain_bags_of_a_rarer_class_are_still_predicted():
    bags, y = planted(14, shift=30)
    chosen = np.flatnonzero((y == 0) | (np.arange(14) < 6))
    assert fastmil.fit([bags[b] for b in chosen], y[chosen]).score(bags, y) == 1


def test_xor_in_small_bags():
    model = fastmil.fit(*concepts("xor", 120, 20, 24))
    assert model.score(*concepts("xor", 300, 20, 24, seed=1)) >= 0.9

"""A fit that is told the sites holds for another one."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil import Bags
from fastmil._search.batches import site_damping
from fastmil._targets.reading import read_target
from samples import times_for

pytestmark = pytest.mark.filterwarnings("ignore::fastmil.base.ForeignBagsWarning")
D = 30


def hospitals(n_sites, seed, each=16):
    """Each site mostly has one class, and a signature in the last ten features."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(n_sites), each)
    y = (site % 2 ^ (rng.random(len(site)) < 0.05)).astype(int)
    X = rng.normal(size=(len(site), 6, D))
    X[:, :, :20] += 0.22 * y[:, None, None]
    X[:, :, 20:] += 2 * rng.normal(size=(n_sites, 1, 10))[site]
    return X, y, site


@pytest.fixture(scope="module")
def elsewhere():
    return hospitals(120, 99, each=4)[:2]


def test_sites_help_on_unseen_sites(elsewhere):
    gains = []
    for seed in range(3):
        X, y, site = hospitals(12, seed)
        told, untold = (
            roc_auc_score(elsewhere[1], fastmil.fit(bags, y).decision_function(elsewhere[0]))
            for bags in (Bags(X, sites=site), X)
        )
        gains.append(told - untold)
    assert np.mean(gains) > 0.05


def test_a_threshold_is_set_for_unseen_sites(elsewhere):
    found = []
    for seed in range(3):
        X, y, site = hospitals(16, seed)
        model = fastmil.fit(Bags(X, sites=site), y, threshold={"sensitivity": 0.9}, pos_label=1)
        found.append(model.predict(elsewhere[0])[elsewhere[1] == 1].mean())
    assert np.mean(found) > 0.85


def test_damping_is_the_inverse_root_of_the_sites_moments():
    X, y, site = hospitals(8, 0)
    rows = X.mean(axis=1)
    target = read_target("classification", y, np.ones(len(y), int), None)
    target = type(target)(**vars(target) | {"sites": site})
    step = site_damping(rows, target)
    residuals = rows - np.array([rows[y == c].mean(axis=0) for c in (0, 1)])[y]
    means = np.array([residuals[site == s].mean(axis=0) for s in range(8)])
    damping = np.eye(D) - step.axes.T * step.shares @ step.axes
    moments = 30 * means.T @ means / 8 / residuals.var(axis=0).mean()
    np.testing.assert_allclose(damping @ (np.eye(D) + moments) @ damping, np.eye(D), atol=1e-3)


@pytest.mark.parametrize("task", ["numbers", "survival"])
def test_numbers_and_times_take_sites_and_new_bags_need_none(task):
    X, _, site = hospitals(10, 0)
    signal = X[:, :, :3].mean(axis=1).sum(axis=1)
    model = fastmil.fit(Bags(X, sites=site), signal if task == "numbers" else times_for(2 * signal))
    assert any("sites damped" in row["params"].get("rows", "") for row in model.leaderboard_)
    assert np.corrcoef(model.predict(X), signal)[0, 1] > 0.7


def plain(n=60):
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    return rng.normal(size=(n, 4, 3)) + 1.5 * y[:, None, None], y


@pytest.mark.parametrize("site", [np.arange(60) // 30, np.arange(60).clip(55) // 2])
def test_two_sites_or_a_huge_one_give_a_model(site):
    X, y = plain()
    assert fastmil.fit(Bags(X, sites=site), y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"sites": ["a"] * 60}, "All bags are of one site"),
        ({"sites": np.arange(60) % 2}, "cannot be told apart from the label"),
        ({"sites": np.arange(60) // 15, "groups": np.arange(60) // 2}, "in several sites"),
    ],
)
def test_sites_that_cannot_be_used_as_given_are_named(facts, message):
    X, y = plain()
    with pytest.warns(UserWarning, match=message):
        assert fastmil.fit(Bags(X, **facts), y).score(X, y) > 0.9


def test_sites_follow_slicing():
    assert Bags(plain(3)[0], sites=["a", "b", "c"])[[2, 0]].sites.tolist() == ["c", "a"]


def test_a_study_keeps_sites_whole_and_says_what_they_give_alone(tmp_path):
    X, y, site = hospitals(8, 0)
    result = fastmil.evaluate(fastmil.AutoMIL(effort="quick"), Bags(X, sites=site), y, cv=4)
    assert len(set(zip(site, result.predictions["fold"], strict=True))) == 8
    assert result.baselines["site"].auc > 0.85
    right = np.equal(result.predictions["prediction"], y)
    for value, metrics in result.by("site").items():
        assert metrics["accuracy"]["value"] == pytest.approx(right[site == value].mean())
    result.report(tmp_path / "report.html")
    assert "By site" in (tmp_path / "report.html").read_text("utf-8")

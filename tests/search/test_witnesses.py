"""Rare witnesses in wide features, batches that nobody named, and groups at levels of their own."""

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import fastmil
from fastmil import AutoMIL, SoftBagSVM
from fastmil._search import row_models


def stained(n, seed):
    """Each bag has a stain of its own, far stronger than its two witnesses' effect on its mean."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.standard_normal((n, 80, 128), np.float32)
    X[..., :8] += 2 * rng.standard_normal((n, 1, 8))
    X[y == 1, :2, -36:] += 1.1
    return X, y


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("model", [AutoMIL(), SoftBagSVM()], ids=repr)
def test_witnesses_are_found_also_if_all_bags_have_one_mean(model, centred):
    (X, y), (new, truth) = stained(80, 0), stained(100, 1)
    if centred:
        X, new = (bags - bags.mean(axis=1, keepdims=True) for bags in (X, new))
    model.fit(X, y)
    assert roc_auc_score(truth, model.decision_function(new)) > 0.97
    assert np.mean(np.array(model.top_instances(new[truth == 1])) < 2) > 0.9


def test_the_default_kernel_is_linear_only_for_large_and_wide_bags():
    X, y = stained(20, 0)
    assert hasattr(SoftBagSVM().fit(X, y), "coef_")
    for model, bags in [
        (SoftBagSVM(), X[:, :9]),
        (SoftBagSVM(), X[..., -40:]),
        (SoftBagSVM(gamma=1), X),
        (SoftBagSVM(n_components=50), X),
    ]:
        assert not hasattr(model.fit(bags, y), "coef_")


def test_a_model_with_damped_batches_holds_no_axis_of_theirs(monkeypatch):
    damped = [model for model in row_models.ROW_MODELS if "batches" in model.name]
    monkeypatch.setattr(row_models, "ROW_MODELS", damped)
    X = np.random.default_rng(0).standard_normal((192, 16, 130), np.float32)
    X[::2, :, :20] += 1
    model = fastmil.fit(X, np.arange(192) % 2, method="pooled")
    assert [type(step).__name__ for step in model._model.members[0].steps] == ["CenteredRoot"]
    assert model.score(X, np.arange(192) % 2) > 0.9


def test_real_hospitals_are_allowed_for_without_being_named(data_folder):
    """Without damping, the AUC on these folds is 0.73."""
    folder = data_folder / "slides"
    slides, y = fastmil.read(folder / "tcga_nsclc.npz")
    bags = fastmil.Bags(list(slides), groups=slides.groups)
    with np.load(folder / "site_folds.npz") as stored:
        tests = [stored["nsclc"][0] == fold for fold in range(4)]
    scores = [fastmil.fit(bags[~t], y[~t]).decision_function(bags[t]) for t in tests]
    assert np.mean([roc_auc_score(y[t], own) for t, own in zip(tests, scores, strict=True)]) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_three_groups_at_levels_of_their_own_do_not_flatten_a_regression(seed):
    rng, group = np.random.default_rng(seed), np.arange(300) % 3
    X = rng.normal(size=(300, 20, 8)) + 0.5 * rng.normal(size=(3, 8))[group][:, None]
    y = 4.5 * X[..., 0].mean(axis=1) + (group - 1) + 0.3 * rng.normal(size=300)
    model = fastmil.fit(X[:150], y[:150], groups=group[:150])
    predicted = model.predict(X[150:])
    assert r2_score(y[150:], predicted) > 0.85
    assert all(r2_score(y[150 + g :: 3], predicted[g::3]) > 0.4 for g in range(3))


@pytest.mark.parametrize("unit", ["groups", "sites"])
@pytest.mark.parametrize("gap", [3, 30])
def test_levels_that_no_feature_shows_leave_the_slope_and_widen_the_interval(gap, unit):
    rng, group = np.random.default_rng(0), np.arange(300) % 3
    X = rng.normal(size=(300, 10, 6))
    signal = 3 * X[..., 0].mean(axis=1)
    y = signal + gap * group + 0.2 * rng.normal(size=300)
    model = fastmil.fit(fastmil.Bags(X[:120], **{unit: group[:120]}), y[:120])
    slope, level = np.polyfit(signal[120:], model.predict(X[120:]), 1)
    assert 0.9 < slope < 1.1
    assert level == pytest.approx(gap, abs=0.2)
    low, high = model.predict_interval(X[120:]).T
    assert np.mean((low < y[120:]) & (y[120:] < high)) > 0.85


def test_the_params_of_a_fast_soft_bag_model_are_arguments_of_the_svm():
    (X, y), (new, truth) = stained(60, 0), stained(60, 1)
    rows = [row for row in fastmil.fit(X, y).blend_ if row["family"] == "soft_bag"]
    model = SoftBagSVM(**rows[0]["params"]).fit(X, y)
    assert roc_auc_score(truth, model.decision_function(new)) > 0.9


def wide_bags(seed, n=200, size=300, d=128):
    rng = np.random.default_rng(seed)
    direction = np.linalg.qr(rng.normal(size=(d, 1)))[0][:, 0].astype("f4")
    return rng, rng.standard_normal((n, size, d), "f4"), np.arange(n) % 2, direction


def held_out_auc(X, y):
    return roc_auc_score(y[120:], fastmil.fit(X[:120], y[:120]).decision_function(X[120:]))


@pytest.mark.parametrize("seed", range(2))
def test_artefacts_in_every_bag_do_not_hide_the_witnesses(seed):
    _, X, y, direction = wide_bags(seed, d=256)
    X[y == 1, :4] += 7 * direction
    X[:, -10:] *= 5
    assert held_out_auc(X, y) > 0.97


@pytest.mark.parametrize("seed", range(2))
def test_a_label_that_counts_the_witnesses_of_large_bags(seed):
    rng, X, y, direction = wide_bags(seed)
    for bag, label in zip(X, y, strict=True):
        bag[: rng.integers(9, 14) if label else rng.integers(3, 9)] += 8 * direction
    assert held_out_auc(X, y) > 0.95

"""Rare witnesses in wide features, batches that nobody named, and groups at levels of their own."""

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import fastmil
from fastmil import AutoMIL, SoftBagSVM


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
    ]:
        assert not hasattr(model.fit(bags, y), "coef_")


def hospitals(n_sites, seed):
    """Twelve bags a hospital, most of them of one class."""
    rng = np.random.default_rng(seed)
    site = np.arange(12 * n_sites) // 12
    y = (site % 2) ^ (rng.random(len(site)) < 0.15)
    X = rng.standard_normal((len(y), 16, 130), np.float32)
    X += 0.5 * rng.standard_normal((n_sites, 1, 130))[site]
    X[y == 1, :, :10] += 0.4
    return X, y


def test_a_model_of_unnamed_batches_holds_no_axis_of_theirs():
    model = fastmil.fit(*hospitals(16, 0), method="pooled")
    assert any("batches damped" in row["params"]["rows"] for row in model.blend_)
    steps = [type(step).__name__ for member in model._model.members for step in member.steps]
    assert "Damp" not in steps


@pytest.mark.parametrize("seed", range(3))
def test_three_groups_at_levels_of_their_own_do_not_flatten_a_regression(seed):
    rng, group = np.random.default_rng(seed), np.arange(300) % 3
    X = rng.normal(size=(300, 20, 8)) + 0.5 * rng.normal(size=(3, 8))[group][:, None]
    y = 4.5 * X[..., 0].mean(axis=1) + (group - 1) + 0.3 * rng.normal(size=300)
    model = fastmil.fit(X[:150], y[:150], groups=group[:150])
    predicted = model.predict(X[150:])
    assert r2_score(y[150:], predicted) > 0.85
    assert all(r2_score(y[150 + g :: 3], predicted[g::3]) > 0.6 for g in range(3))

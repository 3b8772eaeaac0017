"""Labels that rest on a bag's distribution, on a few features, or on a covariate too."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import fastmil
from fastmil import Bags

METHOD = "averaged_inverted_cdf"


def held_out(bags, y, n=300):
    model = fastmil.fit(bags[:n], y[:n])
    if hasattr(model, "classes_"):
        return roc_auc_score(y[n:], model.decision_function(bags[n:]))
    return model.score(bags[n:], y[n:])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_quantiles_are_numpys(dtype):
    rng, levels = np.random.default_rng(0), [0.001, 0.1, 0.5, 0.77, 0.999]
    bags = [rng.normal(size=(n, 19)).astype(dtype) for n in (1, 2, 3, 8, 31, 64, 65, 700, 5000)]
    expected = [np.quantile(bag.astype(float), levels, 0, method=METHOD).ravel() for bag in bags]
    np.testing.assert_allclose(fastmil.BagPooler(levels).fit_transform(bags), expected, atol=1e-5)


def test_heavy_tails_do_not_hide_a_shift():
    rng = np.random.default_rng(1)
    X, y = rng.standard_cauchy((700, 50, 8)), rng.integers(2, size=700)
    X[:, :, 3] += 0.8 * y[:, None]
    assert held_out(X, y) > roc_auc_score(y[300:], np.median(X[300:, :, 3], axis=1)) - 0.03


def test_a_number_that_is_a_median():
    X = np.random.default_rng(1).exponential(size=(700, 30, 12))
    assert held_out(X, np.median(X[:, :, 2], axis=1)) > 0.9


def test_a_class_that_is_the_size():
    rng = np.random.default_rng(1)
    sizes = rng.integers(5, 30, 600)
    assert held_out([rng.normal(size=(n, 4)) for n in sizes], sizes > 16) > 0.98


def test_a_faint_sparse_marker_among_large_counts():
    rng = np.random.default_rng(1)
    y, shape = rng.integers(2, size=500), (500, 8, 600)
    X = (rng.random(shape) < 0.03) * rng.poisson(40, shape)
    X[:, :, 11] = 0
    X[:, 2, 11] = y
    assert held_out([sparse.csr_array(bag.astype("f4")) for bag in X], y) > 0.97


def test_a_witness_is_found_with_age_allowed_for():
    rng = np.random.default_rng(1)
    X, age = rng.normal(size=(800, 20, 30)), rng.normal(size=800)
    highest = (X @ rng.normal(size=30)).max(axis=1)
    y = highest / highest.std() + age
    assert held_out(Bags(X, covariates={"age": age}), y, 400) > 0.9

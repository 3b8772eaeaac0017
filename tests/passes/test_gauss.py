import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmil import gauss_transform
from fastmil._util.threads import threads
from oracles import distance_matrix


def reference(sources, targets, sigma, weights):
    return np.exp(-distance_matrix(targets, sources, "sqeuclidean") / (2 * sigma**2)) @ weights


@pytest.mark.parametrize("method", ["ifgt", "auto", "exact"])
@pytest.mark.parametrize("d", [1, 2, 3, 6, 20])
def test_within_eps_of_the_plain_sum(method, d):
    rng = np.random.default_rng(d)
    for _ in range(25):
        n, m = rng.choice([1, 2, 63, 65, 700], 2)
        sigma, eps = 10 ** rng.uniform(-3, 2), 10 ** rng.uniform(-11, -1)
        points = rng.standard_t(3, (n + m, d)) + rng.choice([0, 1e4])
        points = points[rng.integers(rng.choice([3, n + m]), size=n + m) % (n + m)]  # duplicates
        points = points.astype(rng.choice(["f4", "f8"]))
        weights = rng.normal(rng.choice([0, 3]), size=n) * 10 ** rng.uniform(-50, 50)
        found = gauss_transform(points[:n], points[n:], sigma, weights, eps, method)
        allowed = (1e-9 if method == "exact" else max(eps, 1e-10)) * np.abs(weights).sum()
        assert_allclose(found, reference(points[:n], points[n:], sigma, weights), 0, allowed)


@pytest.mark.parametrize("eps", [1e-2, 1e-5, 1e-9])
@pytest.mark.parametrize("sigma", [0.05, 0.3, 2])
def test_the_bound_holds_when_one_source_has_all_the_weight(rng, eps, sigma):
    sources, targets = rng.random((3000, 2)), rng.uniform(-2, 3, (3000, 2))
    errors = []
    for i in [*range(8), *sources.sum(axis=1).argsort()[[0, -1]]]:
        found = gauss_transform(sources, targets, sigma, np.arange(3000) == i, eps, "ifgt")
        errors.append(np.abs(found - reference(sources[[i]], targets, sigma, [1])).max())
    assert eps / 1e4 < max(errors) <= eps  # it is an approximation, and no wasteful one


@pytest.mark.parametrize("method", ["ifgt", "exact"])
def test_threads_change_no_bit(rng, method):
    points = rng.random((9000, 2))
    with threads(1):
        expected = gauss_transform(points, points, 0.05, method=method)
    with threads(3):
        assert_array_equal(gauss_transform(points, points, 0.05, method=method), expected)


def test_an_ifgt_that_cannot_be_afforded_is_refused(rng):
    points = rng.standard_normal((20_000, 166))
    with pytest.raises(ValueError, match="too many bandwidths in 166 dimensions"):
        gauss_transform(points, points, 5.0, method="ifgt")


def test_empty_sets():
    assert_array_equal(gauss_transform(np.empty((0, 2)), np.ones((3, 2)), 1), np.zeros(3))
    assert gauss_transform(np.ones((3, 2)), np.empty((0, 2)), 1).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sigma": 0}, "sigma must be"),
        ({"sigma": 1e-200}, "too small"),
        ({"eps": 0}, "eps must be"),
        ({"method": "fast"}, "method must be"),
        ({"weights": [1]}, "each of the 2 sources"),
        ({"targets": [[1.0]]}, "2 features, but the targets 1"),
        ({"targets": [1.0, 2.0]}, "targets must be 2-D"),
        ({"sources": [[0, np.nan]]}, "sources has NaN.* row 0, column 1"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        gauss_transform(**{"sources": np.eye(2), "targets": np.eye(2), "sigma": 1, **change})

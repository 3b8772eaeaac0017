"""The weighted top instances of eqs. 14 and 15."""

import numpy as np
import pytest

from fastmil import _core
from oracles import lfp_by_enumeration, lfp_by_linear_program


def solve(scores, weights, k):
    """The optimal value, checked against the set that is said to reach it."""
    shape = np.array([len(scores)]), np.array([k])
    (value,) = _core.bag_scores(scores, *shape, weights, _core.Workers(1))
    top = _core.mark_top(scores, *shape, 0, weights, _core.Workers(1))
    assert top.sum() == k
    assert np.average(scores[top], weights=weights[top]) == pytest.approx(value, abs=1e-12)
    return value


def draw(rng, n, ties, decades):
    scores = rng.integers(-2, 3, n).astype(float) if ties else rng.standard_normal(n)
    exponents = rng.uniform(-decades, decades, n)
    return scores, 10 ** (exponents.round() if ties else exponents)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("decades", [0, 1, 6, 30])
def test_equals_brute_force(rng, ties, decades):
    for _ in range(150):
        n = rng.integers(1, 9)
        scores, weights = draw(rng, n, ties, decades)
        k = rng.integers(1, n + 1)
        expected = lfp_by_enumeration(scores, weights, k)
        assert solve(scores, weights, k) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("decades", [1, 3])
def test_equals_the_charnes_cooper_program(rng, ties, decades):
    for k in (1, 7, 50, 119, 120):
        scores, weights = draw(rng, 120, ties, decades)
        expected = lfp_by_linear_program(scores, weights, k)
        assert solve(scores, weights, k) == pytest.approx(expected, abs=1e-6)


def test_the_scale_of_the_weights_does_not_matter(rng):
    scores, weights = draw(rng, 50, False, 2)
    for factor in (1e-100, 1e100):
        assert solve(scores, factor * weights, 9) == pytest.approx(solve(scores, weights, 9))

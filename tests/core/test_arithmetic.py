"""The small solvers of the core, each against a plain reference."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from fastmil import _core
from fastmil._models.linear import minimize_together

ONE = _core.Workers(1)


def test_lbfgs_solves_quadratics(rng):
    roots, aims = rng.normal(size=(3, 12, 5)), rng.normal(size=(3, 5))
    curvatures = roots.transpose(0, 2, 1) @ roots

    def objective(x):
        gradients = np.einsum("pij,pj->pi", curvatures, x - aims)
        return 1 + np.sum(gradients * (x - aims), axis=1) / 2, gradients

    scales = 1 / curvatures.diagonal(axis1=1, axis2=2)
    assert_allclose(
        minimize_together(objective, lambda g: g * scales, 0 * aims, 30), aims, atol=1e-4
    )


def test_scaled_ranks(rng):
    table, knots = rng.integers(9, size=(150, 5)) * 1.0, rng.integers(9, size=(4, 5)) * 1.0
    ranks = np.sum(np.sign(table[:, None] - knots) + 1, axis=1)
    scale = np.array([1, 0, 2, 0.5, 1])
    found = _core.scale_rows(table, knots, np.full(5, 4.0), scale, 5, ONE)
    assert_allclose(found, ((ranks - 4) * scale).clip(-5, 5)[:, scale > 0])


def test_best_ranks(rng):
    sizes = np.array([1, 7, 40, 3])
    scores = rng.normal(size=(5, sizes.sum()))
    each_bag = np.hsplit(scores, np.cumsum(sizes)[:-1])
    expected = np.hstack([rankdata(-own, axis=1).min(axis=0) - 1 for own in each_bag])
    assert_array_equal(_core.best_ranks(scores, sizes, 4, ONE), expected.clip(0, 4))

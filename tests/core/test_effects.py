"""The core's way back, against the same sums in numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from fastmil import _core

SIZES, WORKERS = np.array([1, 4, 70]), _core.Workers(2)


class Case:
    """Weighted bags, some points, and effects for so many columns."""

    def __init__(self, d, columns, dtype):
        self.rng = rng = np.random.default_rng(d)
        X, self.columns = rng.normal(size=(SIZES.sum(), d)).astype(dtype), columns
        center, scale = rng.normal(size=d).round(1), rng.uniform(0.5, 1, d)
        weights, self.starts = rng.uniform(0.5, 2, len(X)), np.cumsum(SIZES) - SIZES
        self.block = _core.Block(X, self.starts, SIZES, center, scale, weights)
        self.bags = np.split((X - center) * scale, self.starts[1:])
        self.shares = [w / w.sum() for w in np.split(weights, self.starts[1:])]
        self.points, self.gamma = rng.normal(size=(21, d)), 0.5 / d
        self.squares = [cdist(bag, self.points, "sqeuclidean") for bag in self.bags]
        table = np.vstack(self.squares).astype("f4")
        self.to = _core.PointDistances(self.points, _core.Metric.sqeuclidean, self.gamma, table)
        self.instances = np.zeros((columns, len(X)), "f4")
        self.features = np.zeros((len(SIZES) * columns, d), "f4")
        self.effects = _core.Effects(self.instances, self.features)

    def gradient(self, entries):
        table = self.rng.normal(size=(len(SIZES) * self.columns, entries)).astype("f4")
        return table, np.split(table, len(SIZES))

    def check(self, instances, features):
        assert_allclose(self.instances, np.hstack(instances), atol=2e-3, rtol=1e-3)
        assert_allclose(self.features, np.vstack(features), atol=2e-3, rtol=1e-3)


@pytest.fixture(params=[(1, 1, "f8"), (19, 7, "f4"), (40, 2, "f2")])
def case(request):
    return Case(*request.param)


def leads(table):
    """What each column's least value would rise by without each row."""
    if len(table) == 1:
        return 0 * table
    return np.array([np.delete(table, i, 0).min(0) - table.min(0) for i in range(len(table))])


def test_nearest(case):
    table, gradients = case.gradient(21)
    case.effects.add_nearest(case.block, case.to, table, WORKERS)
    each = list(zip(gradients, case.bags, case.squares, strict=True))
    case.check(
        [-G @ leads(squares).T for G, _, squares in each],
        [G @ (-2 * Z[squares.argmin(0)] * case.points) for G, Z, squares in each],
    )


def test_mean_kernel(case):
    table, gradients = case.gradient(21)
    case.effects.add_mean_kernel(case.block, case.to, table, WORKERS)
    values = [
        share[:, None] * np.exp(-case.gamma * squares)
        for share, squares in zip(case.shares, case.squares, strict=True)
    ]
    each = list(zip(gradients, case.bags, values, strict=True))
    case.check(
        [G @ V.T for G, _, V in each],
        [G @ (2 * case.gamma * (V.T @ Z) * case.points) for G, Z, V in each],
    )


def test_the_best_instance_by_a_kernel(case):
    table, gradients = case.gradient(1)
    coef = case.rng.normal(size=(1, 21))
    case.effects.add_top(case.block, case.to, coef, 1, table, WORKERS)
    instances, features = [], []
    for G, Z, squares, shares in zip(gradients, case.bags, case.squares, case.shares, strict=True):
        terms = np.exp(-case.gamma * squares) * coef
        is_top = np.arange(len(Z)) == terms.sum(1).argmax()
        rest = np.average(terms.sum(1)[~is_top], weights=shares[~is_top]) if len(Z) > 1 else 0
        instances.append(G * is_top * (terms[is_top].sum() - rest))
        features.append(G * Z[is_top] * (2 * case.gamma * terms[is_top] @ case.points))
    case.check(instances, features)


@pytest.mark.parametrize("columns", [1, 9])
def test_manhattan_gradient(rng, columns):
    rows, points = rng.normal(size=(4, 19)).astype("f4"), rng.normal(size=(35, 19)).astype("f4")
    weights = rng.normal(size=(4, columns, 35)).astype("f4")
    found = _core.manhattan_gradient(rows, points, weights.reshape(-1, 35), WORKERS)
    assert_allclose(found, np.vstack(weights @ np.sign(rows[:, None] - points)), atol=1e-5)

"""The closed forms equal a plain refit without the held-out bags."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge as Oracle
from sklearn.model_selection import KFold, LeaveOneGroupOut, ShuffleSplit

from fastmil._models import ridge as solver
from fastmil._targets.folds import Folds
from fastmil._targets.reading import read_target

N = 60


@pytest.fixture
def problem(rng):
    X = rng.standard_normal((N, 7)).astype("f4")
    target = read_target(
        "classification", rng.integers(3, size=N), np.ones(N, int), None, rng.uniform(0.5, 2, N)
    )
    return X - X.mean(axis=0), target


def refitted(X, target, train):
    weights = target.weights[:, 0] / target.weights[:, 0].mean()
    penalty = 2 * np.mean(np.sum(X**2, axis=1))
    model = Oracle(penalty).fit(X[train].astype(float), target.values[train], weights[train])
    model.intercept_ += np.average(target.values - model.predict(X), 0, weights)  # of all bags
    return model


@pytest.mark.parametrize("exact_bags", [N, 10])
@pytest.mark.parametrize(
    "cv", [KFold(3), ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0)]
)
def test_folds(problem, rng, monkeypatch, cv, exact_bags):
    monkeypatch.setattr(solver, "EXACT_BAGS", exact_bags)
    (X, target), splits = problem, list(cv.split(problem[0]))
    fit = solver.Ridge(target, Folds(splits, N), None, rng).on_features(X)(2)
    expected = [refitted(X, target, train).predict(X[test]) for train, test in splits]
    assert_allclose(fit.held_out, np.vstack(expected), atol=1e-5)
    assert_allclose(
        X @ fit.coef.T + fit.bias, refitted(X, target, slice(None)).predict(X), atol=1e-5
    )


def test_each_group_left_out_in_turn(problem, rng):
    (X, target), groups = problem, np.unique(rng.integers(30, size=N), return_inverse=True)[1]
    fit = solver.Ridge(target, Folds(list(KFold(2).split(X)), N), groups, rng).on_features(X)(2)
    for train, test in LeaveOneGroupOut().split(X, groups=groups):
        assert_allclose(fit.held_out[test], refitted(X, target, train).predict(X[test]), atol=1e-5)


def test_a_low_rank_kernel_comes_near_the_whole_one(rng, monkeypatch):
    X = rng.standard_normal((600, 2))
    target = read_target("classification", X[:, 0] * X[:, 1] > 0, np.ones(600, int), None)
    gram = np.exp(-np.sum((X[:, None] - X) ** 2, axis=2) / 4).astype("f4")
    monkeypatch.setattr(solver, "RANK", 150)
    found = []
    for solver_bags in (600, 100):
        monkeypatch.setattr(solver, "EXACT_BAGS", solver_bags)
        ridge = solver.Ridge(target, Folds(list(KFold(3).split(X)), 600), None, rng)
        own = gram[:, ridge.basis]
        found.append(ridge.on_kernel(own.__getitem__, own[ridge.basis], ridge.basis)(0.3).held_out)
    assert 0 < np.abs(found[0] - found[1]).mean() < 0.05

"""The solvers behind IS-MIL and MILES."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.svm import SVC

from fastmil import _core
from oracles import hinge_objective

ONE = _core.Workers(1)


def make_problems(rng, n, d, C):
    Z = rng.random((n, d))
    sign = np.where(
        rng.standard_normal((3, d)) @ (Z - 0.5).T + rng.normal(size=(3, n)) / 4 > 0, 1, -1
    )
    return Z - Z.mean(axis=0), sign * C * rng.uniform(0.5, 2, (3, n))


def solve(solver, Z, cost, start):
    if solver == "gram":
        return _core.svm_on_gram(Z @ Z.T, cost, start, 1e-7, ONE)
    return _core.svm_on_features(Z, cost, start, 1e-7, ONE)


@pytest.mark.parametrize("solver", ["gram", "features"])
@pytest.mark.parametrize(("n", "d"), [(13, 40), (151, 3), (90, 90)])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_reaches_libsvm_s_optimum_cold_or_warm(rng, solver, n, d, C):
    Z, cost = make_problems(rng, n, d, C)
    cost[:, -2:] = 0
    elsewhere = solve(solver, Z[::-1].copy(), cost / 2, np.zeros_like(cost)).dual
    for start in (np.zeros_like(cost), elsewhere):
        found = solve(solver, Z, cost, start)
        for p, (sign, size) in enumerate(zip(np.sign(cost), np.abs(cost), strict=True)):
            svc = SVC(kernel="linear", tol=1e-9).fit(Z[:-2], sign[:-2], sample_weight=size[:-2])
            optimum = np.abs(svc.dual_coef_).sum() - np.sum(svc.coef_**2) / 2
            w = found.dual[p] @ Z
            assert_allclose(found.scores[p], Z @ w + found.bias[p], atol=1e-8)
            assert found.objective[p] == pytest.approx(
                hinge_objective(w, found.scores[p], sign, size)
            )
            assert found.objective[p] == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize("C", [0.1, 3])
def test_the_one_norm_svm_reaches_the_optimum(rng, C):
    Z, cost = make_problems(rng, 70, 45, C)
    W, bias, converged = _core.l1_svm(Z.T.astype("f4", order="C"), cost, 1e-4, ONE)
    assert converged
    for w, b, own in zip(W, bias, cost, strict=True):

        def objective(v, own=own):
            slack = 1 - np.sign(own) * (Z @ (v[:45] - v[45:90]) + v[90])
            return v[:90].sum() + np.abs(own) @ np.maximum(slack, 0) ** 2

        bounds = [(0, None)] * 90 + [(None, None)]
        best = minimize(objective, np.zeros(91), bounds=bounds, tol=1e-12, options={"maxfun": 1e5})
        found = objective(np.r_[np.maximum(w, 0), np.maximum(-w, 0), b])
        assert found == pytest.approx(best.fun, rel=1e-4)


def make_pool(rng):
    offsets = np.r_[0, np.cumsum(rng.integers(1, 6, 12))]
    return (
        rng.random((offsets[-1], 37), np.float32),
        offsets,
        rng.integers(offsets[:-1], offsets[1:]),
    )


def replay(offsets, chosen, order, objective):
    """The update by full recomputation."""
    chosen, deltas = chosen.copy(), np.zeros(len(chosen))
    for k in order:
        before, values = objective(chosen), []
        for candidate in range(offsets[k], offsets[k + 1]):
            chosen[k] = candidate
            values.append(objective(chosen))
        chosen[k], deltas[k] = offsets[k] + np.argmin(values), min(values) - before
    return chosen, deltas


@pytest.mark.parametrize("problems", [1, 3])
def test_each_primal_delta_equals_a_full_recomputation(rng, problems):
    S, offsets, chosen = make_pool(rng)
    W = rng.normal(size=(problems, 12))
    cost = rng.normal(size=(problems, 37))
    order = rng.permutation(12)

    def objective(chosen):
        return hinge_objective(W, W @ S[chosen] + 0.3, np.sign(cost), np.abs(cost))

    moves = _core.update_primal(S, offsets, chosen, order, W, W @ S[chosen] + 0.3, cost, ONE)
    expected = replay(offsets, chosen, order, objective)
    assert (moves[0] != chosen).any()
    assert_array_equal(moves[0], expected[0])
    assert_allclose(moves[1], expected[1], atol=1e-10)


@pytest.mark.parametrize("problems", [1, 3])
def test_each_dual_delta_equals_a_full_recomputation(rng, problems):
    S, offsets, chosen = make_pool(rng)
    dual = rng.normal(size=(problems, 37))

    def twice_eq_4(chosen):
        Z = S[chosen].astype(float)
        return np.einsum("pi,ij,pj->", dual, Z.T @ Z, dual)

    moves = _core.update_dual(S, offsets, chosen, dual, ONE)
    expected = replay(offsets, chosen, rng.permutation(12), twice_eq_4)
    assert_array_equal(moves[0], expected[0])
    assert_allclose(moves[1], expected[1], atol=1e-9)


@pytest.mark.parametrize("d", [3, 40])
def test_large_costs_on_overlapping_classes_reach_the_optimum_of_smo(d, rng):
    """Coordinate steps crawl here, so that the steps on faces do the work."""
    X, cost = rng.normal(size=(300, d)), rng.choice([-1000.0, 1000.0], (1, 300))
    X[cost[0] > 0, 0] += 1
    found = _core.svm_on_features(X, cost, 0 * cost, 1e-7, _core.Workers(1))
    right = _core.svm_on_gram(X @ X.T, cost, found.dual, 1e-6, _core.Workers(1))
    assert found.objective == pytest.approx(right.objective, rel=1e-6)

"""One convex step of the soft-bag SVM, against a QP that lists every possible cut."""

from itertools import combinations

import numpy as np
import pytest

from fastmil._core import Bundle, Workers
from oracles import hinge_objective, svm_optimum
from samples import ragged


def make_problem(seed, d, k, scale=1.0):
    rng = np.random.default_rng(seed)
    sign = np.where(np.arange(30) % 3 == 0, 1.0, -1.0)
    cuts = [
        scale * np.array([np.mean(h, axis=0) for h in combinations(bag, min(k, len(bag)))])
        for bag in ragged(rng, 30, d, largest=7)
    ]
    cuts = [rows[:1] + scale if s > 0 else rows for rows, s in zip(cuts, sign, strict=True)]
    return cuts, sign, rng.uniform(0.2, 2, 30)


def start(cuts, sign, cost, max_cuts=10**6):
    d = cuts[0].shape[1]
    bundle = Bundle(sign, cost, d, max_cuts)
    bundle.restart(np.zeros(d), np.zeros(30), np.arange(30), np.array([rows[0] for rows in cuts]))
    return bundle


def minimise(bundle, cuts, tol=1e-6):
    """Answer the bundle's questions from the list. Returns the number of passes."""
    for passes in range(1, 3000):
        w = bundle.ask(tol / 10, Workers(1))
        top = np.array([rows[np.argmax(rows @ w)] for rows in cuts])
        news = np.flatnonzero(top @ w > bundle.floors())
        bundle.tell(top @ w, news, top[news])
        if bundle.upper - bundle.lower <= tol * bundle.upper:
            return passes
    raise AssertionError("the gap did not close")


@pytest.mark.parametrize("d", [1, 3, 60])
@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize(("C", "scale"), [(0.01, 1), (1, 1), (1000, 1), (1, 100)])
def test_reaches_the_optimum_and_brackets_it(d, k, C, scale):
    cuts, sign, cost = make_problem(d + k, d, k, scale)
    bundle = start(cuts, sign, C * cost)
    minimise(bundle, cuts)
    optimum = svm_optimum(cuts, sign, C * cost)
    assert bundle.upper == pytest.approx(optimum, rel=1e-5, abs=1e-7)
    assert bundle.lower <= optimum * (1 + 1e-7) + 1e-8
    scores = np.array([(rows @ bundle.w).max() for rows in cuts]) + bundle.bias
    assert hinge_objective(bundle.w, scores, sign, C * cost) == pytest.approx(bundle.upper)


def test_merged_cuts_reach_the_same_optimum():
    cuts, sign, cost = make_problem(0, 8, 2)
    bundle = start(cuts, sign, cost, max_cuts=1)
    minimise(bundle, cuts, tol=1e-3)
    assert bundle.upper == pytest.approx(svm_optimum(cuts, sign, cost), rel=1e-3)


def test_a_bag_of_no_cost_takes_no_part():
    cuts, sign, cost = make_problem(2, 5, 2)
    cost[20:] = 0
    bundle = start(cuts, sign, cost)
    minimise(bundle, cuts)
    assert bundle.upper == pytest.approx(svm_optimum(cuts[:20], sign[:20], cost[:20]), rel=1e-5)


def test_the_lower_bound_holds_where_a_bag_has_many_cuts_on_a_face():
    for rng in map(np.random.default_rng, range(3500, 3600)):
        d, C = rng.choice([3, 8, 20]), rng.choice([0.3, 3, 30])
        sign = np.tile([1.0, -1.0], 15)
        cuts = [rng.normal(size=(1 if own > 0 else 12, d)) + 0.3 * (own > 0) for own in sign]
        owners = np.repeat(np.arange(30), list(map(len, cuts)))
        bundle = Bundle(sign, np.full(30, C), d, 10**6)
        bundle.restart(np.zeros(d), np.zeros(30), owners, np.vstack(cuts))
        w = bundle.ask(1e-6, Workers(1))
        scores = np.array([(own @ w).max() for own in cuts])
        hinges = np.maximum(0, 1 - sign * (scores + (sign - scores)[:, None])).sum(axis=1)
        assert bundle.lower <= (w @ w / 2 + C * hinges.min()) * (1 + 1e-7)

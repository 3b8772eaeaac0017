"""Each pass against numpy, over odd sizes and all precisions. test_levels.py repeats this file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from fastmil import _core
from fastmil._core import Block, Loss, Metric, Workers
from oracles import distance_matrix, top_mean

UNIFORM = np.empty(0)


class Case:
    """Bags out of order and with gaps between them, far from the origin."""

    def __init__(self, d, dtype, offset=100):
        self.rng = rng = np.random.default_rng(d)
        self.sizes = np.array([1, 2, 3, 5, 17, 97, 230, 8])
        self.starts = rng.permutation(len(self.sizes)) * 240
        self.X = (offset + 4 * rng.random((240 * len(self.sizes), d))).astype(dtype)
        self.X[rng.random(self.X.shape) < 0.1] = offset
        center, scale = np.full(d, float(offset)), rng.uniform(0.5, 2, d) / np.sqrt(d)
        self.scaling = center, scale
        self.block = Block(self.X, self.starts, self.sizes, center, scale)
        raw = [
            self.X[s : s + n].astype(float) for s, n in zip(self.starts, self.sizes, strict=True)
        ]
        self.bags = [(bag - center) * scale for bag in raw]
        self.raw, self.Z = raw, np.vstack(self.bags)
        self.tol = 1e-11 if dtype == np.float64 else 1e-4

    def points(self, m):
        return self.Z[self.rng.integers(len(self.Z), size=m)] * self.rng.uniform(0.5, 0.9, (m, 1))


@pytest.fixture(params=[1, 2, 3, 9, 16, 17, 33, 166])
def d(request):
    return request.param


@pytest.fixture(params=[np.float16, np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture(params=list(Metric))
def metric(request):
    return request.param


def case_for(d, dtype, metric):
    return Case(d, dtype, 0 if metric == Metric.chi2 else 100)


def test_summary(d, dtype):
    case = Case(d, dtype)
    found = case.block.summarize(Workers(1))
    for values, statistic in zip(found, (np.mean, np.var, np.min, np.max), strict=True):
        assert_allclose(values, [statistic(bag, axis=0) for bag in case.raw], atol=1e-10)


@pytest.mark.parametrize("m", [1, 2, 7])
def test_scores(d, dtype, m):
    case = Case(d, dtype)
    W = case.rng.standard_normal((m, d))
    assert_allclose(case.block.scores(W, Workers(1)), W @ case.Z.T, atol=case.tol)


@pytest.mark.parametrize("k", [1, 3, 40, 500])
def test_top_pass_gives_scores_and_the_cuts_above_their_floors(d, dtype, k):
    case = Case(d, dtype)
    w, counts = case.rng.standard_normal(d), np.minimum(case.sizes, k)
    expected = np.array([top_mean(bag @ w, k) for bag in case.bags])
    floors = expected + np.tile([-0.1, 0.1], 4)
    floors[-1] = np.inf
    ((scores, bags, cuts),) = case.block.top_pass([(w, counts, floors, UNIFORM)], Workers(1))
    assert_allclose(scores, [*expected[:-1], np.nan], atol=case.tol)
    assert_array_equal(bags, [0, 2, 4, 6])
    assert_allclose(cuts @ w, expected[bags], atol=case.tol)


@pytest.mark.parametrize("n", [1, 2, 15, 16, 17, 130, 1000, 5003])
@pytest.mark.parametrize("levels", [1, 3, 10**9])
def test_top_k_equals_a_stable_sort(rng, n, levels):
    for arrange in (np.asarray, np.sort, lambda s: np.sort(s)[::-1].copy()):
        scores = arrange(rng.integers(levels, size=n).astype(float))
        for k in {1, min(2, n), n // 20 + 1, n // 2 + 1, n}:
            marks = _core.mark_top(scores, np.array([n]), np.array([k]), 0, UNIFORM, Workers(1))
            expected = np.sort(np.argsort(-scores, kind="stable")[:k])
            assert_array_equal(np.flatnonzero(marks), expected)


@pytest.mark.parametrize("m", [1, 37])
def test_distances(d, dtype, metric, m):
    case = case_for(d, dtype, metric)
    points = case.points(m)
    found = case.block.distances(points, metric, Workers(1))
    assert_allclose(found, distance_matrix(case.Z, points, metric.name), atol=case.tol)


def test_kernel_map(d, dtype, metric):
    case = case_for(d, dtype, metric)
    points, projection = case.points(41), np.tril(case.rng.standard_normal((35, 41)))
    found = case.block.kernel_map(points, metric, 0.7, projection, Workers(1))
    expected = np.exp(-0.7 * distance_matrix(case.Z, points, metric.name)) @ projection.T
    assert_allclose(found, expected, atol=case.tol)


@pytest.mark.parametrize("gamma", [0.5, 1e4])
def test_log_density_does_not_underflow(d, dtype, gamma):
    case = Case(d, dtype)
    points = case.points(600)
    found = case.block.log_density(points, gamma, Workers(1))
    exponents = -gamma * distance_matrix(case.Z, points, "sqeuclidean")
    assert_allclose(found, logsumexp(exponents, axis=1) - np.log(600), atol=gamma * case.tol)


@pytest.mark.parametrize("m", [3, 530])
def test_nearest_instance(d, dtype, metric, m):
    case = case_for(d, dtype, metric)
    points = case.points(m)
    found = case.block.nearest(points, metric, Workers(1))
    for b, bag in enumerate(case.bags):
        expected = distance_matrix(bag, points, metric.name)
        assert_allclose(found[b], expected.min(axis=0), atol=case.tol)


@pytest.mark.parametrize("m", [3, 530])
def test_a_plan_of_every_pooling(d, dtype, m, metric, rng):
    case = case_for(d, dtype, metric)
    points, none, tops = case.points(m), np.empty((0, 0)), np.array([1, 0.3, np.inf, 4])
    W, coef = rng.standard_normal((4, d)), rng.standard_normal((4, m)) / m
    poolings = [
        _core.Pooling(*case.scaling, points, metric, 0.3, True, True, coef, tops),
        _core.Pooling(*case.scaling, points, metric, 0.3, False, False, coef[:1], tops[:1]),
        _core.Pooling(*case.scaling, points, metric, 0.3, True, False, none, tops[:0]),
        _core.Pooling(*case.scaling, none, metric, 0, False, False, W, tops),
    ]
    plan = (_core.Plan64 if dtype == np.float64 else _core.Plan32)(poolings, True, False)
    (first, single, alone, linear), moments = plan.run(case.block, False, Workers(1))
    least, mean, top, _ = first
    assert_array_equal(moments, case.block.summarize(Workers(1)))
    assert_array_equal(alone[0], least)
    assert_allclose(single[2], top[:, :1], atol=case.tol)
    tol = case.tol * (100 if metric == Metric.euclidean else 10)
    for b, bag in enumerate(case.bags):
        distances = distance_matrix(bag, points, metric.name)
        kernel, ks = np.exp(-0.3 * distances), [1, int(np.ceil(0.3 * len(bag))), len(bag), 4]
        assert_allclose(least[b], distances.min(axis=0), atol=tol)
        assert_allclose(mean[b], kernel.mean(axis=0), atol=tol)
        for found, scores in [(top[b], coef @ kernel.T), (linear[2][b], W @ bag.T)]:
            expected = [np.sort(own)[-k:].mean() for own, k in zip(scores, ks, strict=True)]
            assert_allclose(found, expected, atol=tol)


@pytest.mark.parametrize("m", [16, 80])
def test_sketch(d, dtype, m, rng):
    """Whole numbers make the rounding certain, and so the products exact."""
    sizes = np.array([1, 7, 300, 33])
    X = rng.integers(-150, 150, (sizes.sum(), d)).astype(dtype)
    axes, weights = rng.integers(-63, 64, (m, d)), rng.uniform(-1, 1, m)
    axes[:, 0], step = 63, 2.0**-9
    block = Block(X, np.cumsum(sizes) - sizes, sizes, np.full(d, 3.0), np.ones(d))
    moments, places, oddness = block.sketch(step * axes, weights, Workers(1))
    assert_array_equal(moments, block.summarize(Workers(1)))
    features = X.astype(float) - 3
    products = step * (features.clip(-127, 127) @ axes.T)
    assert_array_equal(places, np.floor(products.clip(-127, 127) + 128.5))
    scale = np.sum(features**2, axis=1) + np.sum(products**2, axis=1)
    expected = np.sum(features**2, axis=1) + products**2 @ weights
    assert_allclose(oddness / (1 + scale), expected / (1 + scale), atol=1e-5)


def test_witnesses_are_chosen_under_the_other_bags_direction(rng):
    sizes, k = rng.integers(1, 12, 20), rng.integers(1, 4, 30)
    X, starts = (rng.standard_normal((n, 19), np.float32) for n in (sizes.sum(), 30))
    shares = rng.normal(size=(20, 30)) * (rng.random((20, 30)) < 0.8)
    directions, scores = _core.find_witnesses(X, sizes, shares, starts, k, 2, Workers(3))
    for p, own in enumerate(shares.T):
        witnesses, last = np.zeros((20, 19)), np.zeros(20)
        for turn in range(3):
            for b, bag in enumerate(np.split(X, np.cumsum(sizes)[:-1])):
                witnesses[b] = 0
                w = own @ witnesses if turn else starts[p]
                witnesses[b] = bag[np.argsort(bag @ w)[-k[p] :]].mean(axis=0)
                last[b] = witnesses[b] @ w * (own[b] != 0)
        assert_allclose(directions[p], own @ witnesses, atol=1e-3)
        assert_allclose(scores[:, p], last, atol=1e-2)


@pytest.mark.parametrize("m", [1, 16, 41])
def test_cosines_in_bytes_and_in_floats(d, m, rng):
    """Whole directions that reach 63 lose nothing by rounding."""
    sizes = np.array([1, 7, 300, 33])
    X, directions = rng.integers(1, 256, (sizes.sum(), d)), rng.integers(-63, 64, (m, d))
    directions[:, 0], lengths = -63, rng.uniform(1, 2, len(X)).astype("f4")
    products = (X - 128) @ directions.T / lengths[:, None]
    expected = np.maximum.reduceat(products, np.cumsum(sizes) - sizes)
    for rows in (X.astype("u1"), (X - 128).astype("f4")):
        found = _core.best_cosines(rows, sizes, lengths, directions.astype("f4"), Workers(2))
        assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("width", [19, 64])
def test_bytes_find_the_witnesses_that_floats_do(width, rng):
    sizes, high = rng.integers(20, 90, 40), np.arange(40) % 2 == 1
    X = np.round(8 * rng.standard_normal((sizes.sum(), width)))
    X[(np.cumsum(sizes) - 3)[high], -5:] += 40
    shares = np.tile(np.where(high, 1.0, -1.0)[:, None], 30)
    starts = (np.eye(width)[-1] + 0.05 * rng.standard_normal((30, width))).astype("f4")
    exact, rounded = (
        _core.find_witnesses(rows, sizes, shares, starts, np.ones(30, int), 4, Workers(2))
        for rows in (X.astype("f4"), (X + 128).astype("u1"))
    )
    for own, other in zip(exact, rounded, strict=True):
        assert np.linalg.norm(own - other) < 0.1 * np.linalg.norm(own)
    assert (rounded[0][:, -5:].min(axis=1) > rounded[0][:, :-5].max(axis=1)).all()


@pytest.mark.parametrize("loss", list(Loss))
def test_top_gradient(d, dtype, loss, rng):
    case, m = case_for(d, dtype, Metric.sqeuclidean), 35
    W, bias, k = case.points(m), rng.standard_normal(m), rng.integers(1, 9, m)
    W[0] = 0  # all instances tie
    values = rng.choice([-1.0, 1.0], (len(case.bags), m))
    costs = rng.integers(3, size=(len(case.bags), m))
    scores, sums = case.block.top_gradient(W, bias, k, values, 1.0 * costs, loss, Workers(1))
    for p in range(m):
        tops = np.array(
            [bag[np.argsort(-bag @ W[p], kind="stable")[: k[p]]].mean(0) for bag in case.bags]
        )
        s, v = tops @ W[p] + bias[p], values[:, p]
        errors = np.where((loss == Loss.squared_hinge) & (v * s > 1), 0, s - v)
        terms, slopes = {
            Loss.linear: (-v * s, -v),
            Loss.hinge: (np.maximum(0, 1 - v * s), -v * (v * s < 1)),
        }.get(loss, (errors**2 / 2, errors))
        expected = costs[:, p] @ np.c_[slopes[:, None] * tops, slopes, terms]
        assert_allclose(scores[:, p], s, atol=case.tol)
        assert_allclose(sums[p], expected, atol=30 * case.tol, rtol=case.tol)


def test_every_finite_float16_is_read_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    X = values[np.isfinite(values)].reshape(-1, 32)
    block = Block(X, np.array([0]), np.array([len(X)]), np.zeros(32), np.ones(32))
    assert_array_equal(block.scores(np.eye(32), Workers(1)).T, X)


def test_threads_change_no_bit(rng):
    X = rng.standard_normal((60_000, 64), np.float32)
    sizes = np.full(200, 300)
    block = Block(X, np.arange(200) * 300, sizes, np.zeros(64), np.ones(64))
    points = rng.standard_normal((40, 64))

    def everything(workers):
        query = (points[0], np.full(200, 5), np.full(200, -np.inf), UNIFORM)
        yield from block.summarize(workers)
        yield from block.top_pass([query], workers)[0]
        yield block.nearest(points, Metric.euclidean, workers)
        yield block.scores(points, workers)
        yield from block.sketch(points[:32], np.ones(32), workers)[1:]
        scaling, coef = (np.zeros(64), np.ones(64)), points[:2, :40]
        pooling = _core.Pooling(
            *scaling, points, Metric.sqeuclidean, 0.01, True, True, coef, [1, 9]
        )
        yield from _core.Plan32([pooling], False, False).run(block, False, workers)[0][0]
        ones = np.ones((200, 40))
        yield from block.top_gradient(
            points, ones[0], np.full(40, 3), ones, ones, Loss.squared, workers
        )
        yield block.kernel_map(points, Metric.sqeuclidean, 0.01, np.eye(40), workers)
        yield block.log_density(points, 0.01, workers)

    for one, three in zip(everything(Workers(1)), everything(Workers(3)), strict=True):
        assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("starts", "sizes"), [([0], [5]), ([-1], [2]), ([3], [2]), ([0], [0]), ([0, 1], [1])]
)
def test_bags_outside_the_array_are_refused(starts, sizes):
    with pytest.raises(ValueError, match=r"outside|empty|differ"):
        Block(np.zeros((4, 2)), np.array(starts), np.array(sizes), np.zeros(2), np.ones(2))

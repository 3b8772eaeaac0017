"""Every pass gives on sparse bags what it gives on the same bags made dense."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastmil import BagPooler, Bags
from fastmil._bags.convert import to_dense
from fastmil._core import Loss
from fastmil._passes.distances import Kernel
from fastmil._passes.features import Features, Query, Scaling
from fastmil._passes.plan import Plan, summarize
from fastmil._passes.statistics import Statistics
from fastmil._passes.summaries import MeanKernel, Nearest, Top
from fastmil._soft_bag.batch import Batch
from samples import ragged


def both(seed, d=40, dtype=np.float64, n_bags=30):
    rng = np.random.default_rng(seed)
    dense = [bag * (rng.random(bag.shape) < 0.15) for bag in ragged(rng, n_bags, d, 30, dtype)]
    weights = [rng.uniform(0.5, 3, len(bag)) for bag in dense] if seed % 2 else None
    order = rng.permutation(n_bags)
    return [
        Bags(some, weights=weights)[order] for some in (list(map(sparse.csr_array, dense)), dense)
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_passes(seed, dtype):
    bags, dense = both(seed, dtype=dtype)
    assert bags.is_sparse
    rng, n = np.random.default_rng(seed), len(bags)
    scaling = Scaling(np.zeros(40), rng.uniform(0.5, 2, 40))
    W, k, values = rng.normal(size=(35, 40)), rng.integers(1, 6, 35), rng.normal(size=(n, 35))
    query = Query(W[0], np.minimum(bags.sizes, 3), np.full(n, -np.inf), bags._weights)

    kernel = Kernel(W, "sqeuclidean", 0.01)

    def results(some):
        features, statistics = Features(some, scaling), Statistics.of(some)
        return [
            features.scores(W),
            *features.top_pass([query])[0],
            *Batch(values, values**2, k, Loss.squared).gradient(features, W, W[:, 0].copy()),
            *Plan(
                [Nearest(scaling, kernel), MeanKernel(scaling, kernel), Top(scaling, None, W, 2)]
            )(some),
            summarize(some, Nearest(scaling, Kernel(W, "euclidean", 0))),
            summarize(some, Nearest(scaling, Kernel(W, "manhattan", 0))),
            features.log_density(W, 0.1),
            Features(some, Scaling(W[0], W[1])).scores(W),
            BagPooler(["mean", "std", "min", "max", "sum", "size"]).fit_transform(some),
            BagPooler("median").fit_transform(some),
            statistics.mean,
            statistics.variance,
            statistics.span,
            statistics.lowest,
        ]

    for found, expected in zip(results(bags), results(dense), strict=True):
        assert_allclose(
            to_dense(found), expected, rtol=1e-4, atol=1e-3 if dtype == np.float32 else 1e-9
        )


def test_the_weighted_gradient_is_that_of_the_fractional_program():
    _, bags = both(1, n_bags=6)
    w, one = np.random.default_rng(0).normal(size=(1, 40)), np.ones((6, 1))
    scores, sums = Batch(one, one, np.array([2]), Loss.linear).gradient(
        Features(bags), w, np.zeros(1)
    )
    best = [
        max(
            (
                np.average(X[list(top)], 0, d[list(top)])
                for top in combinations(range(len(X)), min(2, len(X)))
            ),
            key=lambda mean: mean @ w[0],
        )
        for X, d in zip(bags, bags.weights, strict=True)
    ]
    assert_allclose(scores[:, 0], best @ w[0])
    assert_allclose(sums[0, :-2], -np.sum(best, axis=0), atol=1e-12)


def test_duplicate_and_unsorted_entries_are_summed_and_the_user_s_matrix_is_left_alone():
    X = sparse.csr_array(([1, 2, 4], [7, 3, 7], [0, 3, 3]), (2, 20))
    assert_array_equal(BagPooler("max").fit_transform([X]), X.toarray()[:1])
    assert X.indices.tolist() == [7, 3, 7]


def test_indices_outside_the_matrix_are_refused():
    X = sparse.csr_array(np.eye(9))
    X.indices[2] = 50
    with pytest.raises(ValueError, match="bag 0 is no valid sparse matrix"):
        Bags([X])

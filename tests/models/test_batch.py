import numpy as np
import pytest
from scipy.optimize import minimize

from fastmil import Bags
from fastmil._core import Loss
from fastmil._passes.statistics import Statistics
from fastmil._passes.whitening import Whitening
from fastmil._soft_bag.batch import Batch
from samples import planted


@pytest.mark.parametrize("loss", [Loss.squared, Loss.squared_hinge])
def test_convex_problems_reach_the_optimum_of_scipy(rng, loss):
    """With k past the bags' size, a bag's score is linear in w."""
    bags, y = planted(shift=3)
    features = Statistics.of(Bags(bags)).scaled(True)
    values, costs = np.tile(2.0 * y[:, None] - 1, 3), rng.uniform(0, 30, (60, 3))
    batch = Batch(values, costs, np.full(3, 99), loss)
    found, _ = batch.descend(
        features, Whitening.fit(features.sample(999, rng), 9, rng), np.zeros((3, 6)), 40, 0
    )

    def objective(x, cost):
        slack = 1 - values[:, 0] * (features.bag_means @ x[:-1] + x[-1])
        return (
            x[:-1] @ x[:-1] + cost @ (slack if loss == Loss.squared else slack.clip(0)) ** 2
        ) / 2

    for solution, cost in zip(found, costs.T, strict=True):
        assert objective(solution, cost) == pytest.approx(
            minimize(objective, np.zeros(6), (cost,)).fun
        )


@pytest.mark.parametrize("rank", [40, 6])
def test_whitening_is_the_floored_covariance(rng, rank):
    X = (
        rng.standard_normal((20_000, 40))
        * np.r_[30, 20, np.ones(38)]
        @ np.linalg.qr(rng.random((40, 40)))[0]
    )
    covariance = X.T @ X / len(X)
    covariance += 0.5 * np.trace(covariance) / 40 * np.eye(40)
    solved = Whitening.fit(X, rank, rng).times(covariance, -1)
    assert np.abs(solved - np.eye(40)).max() < (1e-4 if rank == 40 else 0.3)

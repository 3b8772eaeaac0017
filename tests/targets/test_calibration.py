import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastmil._targets.reading import read_target


@pytest.mark.parametrize("signal", [0, 1, 8])
@pytest.mark.parametrize("n_columns", [1, 4])
def test_calibration_reaches_the_loss_of_a_general_optimiser(rng, n_columns, signal):
    y = rng.choice(
        max(2, n_columns), 2000, p=[0.9, 0.1] if n_columns == 1 else [0.6, 0.2, 0.1, 0.1]
    )
    target = read_target("classification", y, np.ones(2000, int), None)
    member = target.member
    # Platt's aims stop short of 0 and 1 by one imagined bag.
    each = target.per_class(member)
    doubt = 1 / (each @ each.sum(axis=0) + 2)[:, None]
    aims = np.where(each, 1 - doubt, doubt / (each.shape[1] - 1))
    scores = 50 + 0.1 * (rng.standard_normal(member.shape) + signal * member)

    def loss(z):
        return -np.sum(aims * log_softmax(np.c_[z, 0 * z] if n_columns == 1 else z, axis=1)) / 2000

    best = minimize(lambda v: loss(10 * v[0] * (scores - 50) + v[1:]), np.zeros(1 + n_columns)).fun
    (slope,), (offset,) = target.calibrate(scores[None])
    assert loss(slope * scores + offset) == pytest.approx(best, abs=1e-3)

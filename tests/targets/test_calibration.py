import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastmil._targets.calibration import Platt


@pytest.mark.parametrize("signal", [0, 1, 8])
@pytest.mark.parametrize("n_columns", [1, 4])
def test_calibration_reaches_the_loss_of_a_general_optimiser(rng, n_columns, signal):
    y = rng.choice(
        max(2, n_columns), 2000, p=[0.9, 0.1] if n_columns == 1 else [0.6, 0.2, 0.1, 0.1]
    )
    member = y[:, None] == np.arange(n_columns)
    scores = 50 + 0.1 * (rng.standard_normal(member.shape) + signal * member)
    platt = Platt(member, np.ones(member.shape), n_columns > 1)

    def loss(z):
        aims = np.c_[platt.aims, 1 - platt.aims] if n_columns == 1 else platt.aims
        return -np.sum(aims * log_softmax(np.c_[z, 0 * z] if n_columns == 1 else z, axis=1)) / 2000

    best = minimize(lambda v: loss(10 * v[0] * (scores - 50) + v[1:]), np.zeros(1 + n_columns)).fun
    (slope,), (offset,) = platt.calibrate(scores[None])
    assert loss(slope * scores + offset) == pytest.approx(best, abs=1e-3)

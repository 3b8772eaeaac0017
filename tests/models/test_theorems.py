"""Theorems 1 to 3 of the soft-bag paper, on the bag scores that fastmil computes."""

import numpy as np
import pytest

from fastmil import _core

PAIRS = 4000


def draw(rng, n, n_positive, positive=(1, 2), negative=(-3, -1)):
    """Instance scores of many bags, witnesses first."""
    sides = (
        rng.uniform(*positive, (PAIRS, n_positive)),
        rng.uniform(*negative, (PAIRS, n - n_positive)),
    )
    return np.hstack(sides)


def bag_scores(scores, k, witness_weight=1.0):
    sizes, weights = np.full(PAIRS, scores.shape[1]), np.where(scores > 0, witness_weight, 1.0)
    return _core.bag_scores(
        scores.ravel(), sizes, np.full(PAIRS, k), weights.ravel(), _core.Workers(1)
    )


def test_1_expected_separability_rises_with_k_and_then_fades(rng):
    positive, negative = draw(rng, 30, 15), draw(rng, 30, 6)
    gaps = np.array(
        [np.mean(bag_scores(positive, k) - bag_scores(negative, k)) for k in range(1, 16)]
    )
    assert gaps[0] > 0
    assert (np.diff(gaps[:6]) > 0).all()
    assert (gaps[6:] > gaps[5]).all()
    whole = [
        np.mean(bag_scores(draw(rng, n, 15), n) - bag_scores(draw(rng, n, 6), n)) for n in (30, 600)
    ]
    assert whole[1] == pytest.approx(whole[0] / 20, rel=0.1)


def test_2_every_pair_is_separable_at_k_equal_mu(rng):
    mu, margin, spread = 12, 2, 1
    allowed = int(mu / (1 + spread / margin))
    lowest = bag_scores(np.hstack([np.ones((PAIRS, mu)), -np.ones((PAIRS, 8))]), mu).min()
    extreme = {"positive": (1.99, 2), "negative": (-1.01, -1)}
    assert lowest > bag_scores(draw(rng, 20, allowed, **extreme), mu).max()
    assert lowest < bag_scores(draw(rng, 20, allowed + 1, **extreme), mu).min()  # and it is tight


def test_3_an_oracle_s_weights_give_the_supervised_margin(rng):
    positive, negative = draw(rng, 20, 10), draw(rng, 20, 8)
    gaps = [
        bag_scores(positive, 9, gamma).min() - bag_scores(negative, 9, gamma).max()
        for gamma in (1, 1e-2, 1e-9)
    ]
    assert gaps[0] < gaps[1] < gaps[2]
    assert gaps[0] < 2 <= gaps[2]

"""A quick, seeded part of the simulations in bench/claims.py."""

import numpy as np
import pytest

import claims


@pytest.mark.parametrize(
    ("task", "design", "auc"),
    [
        ("classes", "one bag", 0.995),
        ("classes", "several bags", 0.95),
        ("classes", "copies", 0.8),
        ("classes", "uneven sites", 0.5),
        ("numbers", "several bags", 0.8),
        ("survival", "ties", 0.95),
    ],
)
def test_intervals_cover_the_truth_on_few_patients(task, design, auc):
    found = claims.coverage(task, design, auc, patients=[20], draws=120)
    assert min(covered for covered, _ in found.values()) >= 0.92


def test_the_interval_of_an_auc_is_about_as_wide_as_the_auc_varies():
    cohorts = (claims.cohort("classes", "several bags", 120, 0.8, seed) for seed in range(100))
    aucs = [claims.measure("classes", "several bags", data).metrics["auc"] for data in cohorts]
    width = np.mean([auc["high"] - auc["low"] for auc in aucs])
    assert width == pytest.approx(2 * 1.96 * np.std([auc["value"] for auc in aucs]), rel=0.2)


@pytest.mark.parametrize("design", ["ties", "copies"])
def test_fitted_models_keep_their_promises(design):
    found = np.mean([claims.promises(design, 120, seed) for seed in range(12)], axis=0)
    assert found == pytest.approx([0.9, 0.8, 0, 0, 0], abs=0.06)

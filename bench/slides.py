"""Synthetic slides: tissue clusters whose shares differ by slide, and a few witnesses."""

import numpy as np

CLUSTERS = 12


def make_slide(
    number: int, size: int, d: int, share: float = 0.01, shift: float = 8.0
) -> tuple[np.ndarray, np.ndarray]:
    """A slide's tiles in float32, and which are witnesses. Odd numbers are the positive slides.

    Tiles have unit noise about their cluster's centre, and centres unit spread. A witness is a
    tile of the first cluster, moved by `shift` in one direction.
    """
    tissue = np.random.default_rng(d)
    centers = tissue.standard_normal((CLUSTERS, d), np.float32)
    direction = tissue.standard_normal(d, np.float32)
    rng = np.random.default_rng([number, size, d])
    clusters = rng.choice(CLUSTERS, size, p=rng.dirichlet(np.ones(CLUSTERS)))
    witness = np.zeros(size, bool)
    witness[rng.choice(size, number % 2 * round(share * size), replace=False)] = True
    clusters[witness] = 0
    X = rng.standard_normal((size, d), np.float32)
    X += centers[clusters]
    X[witness] += shift * direction / np.linalg.norm(direction)
    return X, witness


def make_cohort(
    n: int, size: int, d: int, first: int = 0, **options: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slides × tiles × features, the slides' labels, and the tiles'."""
    X = np.empty((n, size, d), np.float32)
    truth = np.empty((n, size), bool)
    for b in range(n):
        X[b], truth[b] = make_slide(first + b, size, d, **options)
    return X, truth.any(axis=1).astype(int), truth

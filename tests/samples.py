"""Small data sets whose truth is known."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from fastmil import Bags


def ragged(rng, n_bags, d, largest=12, dtype=np.float64, smallest=1):
    sizes = rng.integers(smallest, largest + 1, n_bags)
    return [rng.standard_normal((size, d)).astype(dtype) for size in sizes]


def planted(n_bags=60, d=5, n_classes=2, seed=0, shift=6.0, sizes=(1, 12)):
    """Ragged bags. Class 0 is background; in class c the last row stands out in feature c."""
    bags = ragged(np.random.default_rng(seed), n_bags, d, sizes[1], smallest=sizes[0])
    y = np.arange(n_bags) % n_classes
    for bag, label in zip(bags, y, strict=True):
        bag[-1, label] += shift * (label > 0)
    return bags, y


def multilabel(n_bags=80, seed=0):
    rng = np.random.default_rng(seed)
    bags = [rng.standard_normal((size, 4)) for size in rng.integers(3, 9, n_bags)]
    Y = rng.integers(0, 2, (n_bags, 3))
    for bag, labels in zip(bags, Y, strict=True):
        bag[[0, 1, 2], [0, 1, 2]] += 7 * labels
    return bags, Y


def rare_witnesses(n_bags, size, d, share, seed=0, shift=6.0):
    """Tissue clusters whose shares differ by bag. Odd bags start with their witnesses."""
    rng = np.random.default_rng(seed)
    centers = 2 * rng.standard_normal((8, d))
    direction = rng.standard_normal(d)
    direction *= shift / np.linalg.norm(direction)
    X = rng.standard_normal((n_bags, size, d), np.float32)
    for bag in X:
        bag += centers[rng.choice(8, size, p=rng.dirichlet(np.ones(8)))]
    y = np.arange(n_bags) % 2
    truth = y[:, None] * (np.arange(size) < round(share * size))
    X[truth > 0] = centers[0] + direction + rng.standard_normal((truth.sum(), d))
    return X, y, truth


def row_weights(X):
    """A user's own weight function. The pickles under tests/saving/released/ refer to it."""
    return 1 + np.abs(X[:, 0])


def patients(rng, n=40):
    """Three near copies of each patient's bag, and labels that have nothing to do with them."""
    groups = np.repeat(np.arange(n), 3)
    originals = ragged(rng, n, 8)
    return [originals[g] + 0.01 * rng.standard_normal(8) for g in groups], groups % 2, groups


def outputs(model, bags):
    if hasattr(model, "transform"):
        return np.concatenate(list(model.transform(bags)), None)
    scores = getattr(model, "decision_function", model.predict)(bags)
    return np.r_[scores.ravel(), np.concatenate(model.instance_scores(bags), None)]


def concepts(rule, n_bags, size, d, shift=7.0, seed=0):
    """Noise bags, in which a concept is one instance that stands out in a feature of its own.

    `rule` is a number of classes with a concept each, or "and" or "xor" of two concepts.
    """
    rng, n_classes = np.random.default_rng(seed), rule if isinstance(rule, int) else 2
    y, coin = np.arange(n_bags) % n_classes, rng.integers(2, size=n_bags)
    holds = {"and": [y | coin, y | (1 - coin)], "xor": [coin, coin ^ y]}.get(rule)
    X = rng.standard_normal((n_bags, size, d), np.float32)
    for concept, held in enumerate(holds or [y == c for c in range(n_classes)]):
        X[held > 0, concept % 2, concept] += shift
    return X, y


def sparse_planted(n_bags, d, seed=0, size=6, stored=8):
    """In every odd bag, the first instance has feature 7."""
    rng, y = np.random.default_rng(seed), np.arange(n_bags) % 2
    columns = rng.integers(8, d, (n_bags * size, stored))
    columns[size :: 2 * size, 0] = 7
    values, borders = rng.uniform(1, 2, columns.size), np.arange(len(columns) + 1) * stored
    X = sparse.csr_array((values, columns.ravel(), borders), (len(columns), d))
    return Bags.from_offsets(X, np.arange(n_bags + 1) * size), y


def one_sets_it(n_bags, size=200, d=16, seed=0):
    """Noise bags, and a value for each: 0, or in half of them what their first instance holds."""
    rng = np.random.default_rng(seed)
    X, has = rng.standard_normal((n_bags, size, d), np.float32), rng.random(n_bags) < 0.5
    X[has, 0, 0] = rng.uniform(6, 10, has.sum())
    return X, has * (X[:, 0, 0] - 4) / 2


def times_for(log_risks, seed=0):
    """Exponential times, of which about a third are censored."""
    rng = np.random.default_rng(seed + 100)
    time = rng.exponential(np.exp(-log_risks))
    end = rng.exponential(2 * np.exp(-log_risks.mean()), len(log_risks))
    return np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time").view(
        np.ndarray
    )


class Doubler(BaseEstimator):
    """A user's own transformer. A pickle under tests/saving/released/ refers to it."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X

    def __getstate__(self):
        return {}  # scikit-learn would add its version, and warn under any other


def adds_up(model, bags):
    """The model's explanation, once it is known to sum to the scores in both ways."""
    found = model.explain(bags)
    scores = getattr(model, "decision_function", model.predict)(bags)
    rest = found.base + (0 if found.covariates is None else found.covariates.sum(axis=1))
    instances = np.array([own.sum(axis=0) for own in found.instances])
    np.testing.assert_allclose(rest + instances, scores, atol=1e-3)
    np.testing.assert_allclose(rest + found.features.sum(axis=1), scores, atol=1e-3)
    return found


def witnessed(n=40, size=10, shift=3.0, seed=0):
    """Noise bags of six features. In every other, the first instance stands out in two."""
    X, y = np.random.default_rng(seed).normal(size=(n, size, 6)), np.arange(n) % 2
    X[y == 1, 0, :2] += shift
    return X, y


def table_of(X, **columns):
    """A frame with a row an instance, from a 3-D array and a value a bag in each column."""
    n, size, d = X.shape
    columns = {"bag": [f"b{b}" for b in range(n)]} | columns
    frame = pd.DataFrame(X.reshape(-1, d)).add_prefix("f")
    return frame.assign(**{name: np.repeat(values, size) for name, values in columns.items()})


def write_slides(X, folder, **attributes):
    Path(folder).mkdir()
    for b, bag in enumerate(X):
        with h5py.File(f"{folder}/s{b}.h5", "w") as file:
            file["features"] = bag
            file["features"].attrs.update(attributes)
            file["coords"] = 256 * np.column_stack(np.divmod(np.arange(len(bag)), 4))

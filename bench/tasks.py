"""Tasks with fixed training and test bags: real cohorts, and bags whose witnesses are known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

import fastmil
from common import data_folder
from fastmil import Bags

# The file, and its labels.
COHORTS = {
    "BRCA": ("slides/tcga_brca", "y"),
    "NSCLC": ("slides/tcga_nsclc", "y"),
    "RCC": ("slides/tcga_rcc", "y"),
    "TP53": ("slides/tcga_brca", "y_tp53"),
}
FIELDS = {name: (f"fields/{name}", "y") for name in ("bace_fragments", "hotel_minilm")}


class Split(NamedTuple):
    train: Bags
    y: np.ndarray
    test: Bags
    truth: np.ndarray


def stored(file: str, label: str = "y") -> tuple[Bags, np.ndarray, np.ndarray]:
    """The bags that have this label, their labels and their folds."""
    path = data_folder() / f"{file}.npz"
    with np.load(path) as data:
        bags, _ = fastmil.read(path, missing="skip" if "icu" in file else "error")
        y, fold = data[label], data["fold"]
    known = y >= 0 if label != "y" else np.ones(len(y), bool)
    return bags[known], y[known], fold[known]


def stored_folds(file: str, label: str = "y") -> Iterator[Split]:
    bags, y, fold = stored(file, label)
    for number in np.unique(fold):
        test = fold == number
        yield Split(bags[~test], y[~test], bags[test], y[test])


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Of decisions; with several classes, the mean of each one's against the rest."""
    if scores.ndim == truth.ndim:
        return roc_auc_score(truth, scores)
    shifted = np.exp(scores - scores.max(axis=1, keepdims=True))
    return roc_auc_score(truth, shifted / shifted.sum(axis=1, keepdims=True), multi_class="ovr")


def planted(
    rule: int | str, n: int, size: int, d: int, shift: float = 6, n_test: int = 500
) -> Split:
    """Standard normal bags. A concept is one instance, moved by `shift` in its own direction.

    `rule` is a number of classes, each with a concept. For "and", positive bags hold both of two
    concepts and negative bags one. For "xor", positive bags hold one, and the others both or none.
    """
    rng = np.random.default_rng(0)
    n_classes = rule if isinstance(rule, int) else 2
    directions = np.linalg.qr(rng.standard_normal((d, n_classes)))[0].T
    y = np.arange(n + n_test) % n_classes
    coin = rng.integers(2, size=n + n_test)
    if rule == "and":
        holds = np.column_stack([y | coin, y | (1 - coin)])
    elif rule == "xor":
        holds = np.column_stack([coin, coin ^ y])
    else:
        holds = y[:, None] == np.arange(n_classes)
    X = rng.standard_normal((len(y), size, d), np.float32)
    for concept, direction in enumerate(directions):
        X[holds[:, concept] > 0, concept % 2] += shift * direction
    return Split(Bags(X[:n]), y[:n], Bags(X[n:]), y[n:])


def spiked(file: str, usual: str, rare: str, count: int, size: int, n: int = 300) -> Split:
    """Bags of real regions of one subtype. In every other bag, `count` are of another.

    Test bags come from the patients of folds 0 and 1, and training bags from the rest.
    """
    rng = np.random.default_rng(0)
    (slides, subtype, fold) = stored(file)
    parts = []
    for chosen, n_bags in ((fold >= 2, n), (fold < 2, 300)):
        plain, spikes = (np.vstack(list(slides[chosen & (subtype == s)])) for s in (usual, rare))
        X = plain[rng.integers(len(plain), size=(n_bags, size))]
        y = np.arange(n_bags) % 2
        X[y == 1, :count] = spikes[rng.integers(len(spikes), size=(y.sum(), count))]
        parts += [Bags(X), y]
    return Split(*parts)

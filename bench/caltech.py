"""Caltech-101 as in the IS-MIL paper: an image is a bag of candidate regions."""

from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from common import header, main, percent, row
from fastmil import ISMIL
from images import cached, caltech_boxes, caltech_sift, spatial_histograms

WORDS, REGIONS, SPLITS, SIZES = 400, 50, 3, (15, 20)
WHOLE = np.array([[0.0, 1, 0, 1]])


def regions() -> None:
    """Percent, by training images a class; means of three splits"""
    header("", *map(str, SIZES))
    caltech_sift()  # cached once, not by each process
    runs = Parallel(-1)(delayed(_trial)(*case) for case in product(SIZES, range(SPLITS)))
    for name in runs[0]:
        row(name, *np.reshape([run[name] for run in runs], (len(SIZES), -1)).mean(axis=1).tolist())


def causes() -> None:
    """`ISMIL` on the 24 classes with boxes, as one thing at a time is changed; 15 images a class"""
    header("", "Accuracy")
    caltech_sift()
    runs = Parallel(-1)(map(delayed(_changes), range(SPLITS)))
    for name in runs[0]:
        row(name, percent(run[name] for run in runs))


def _changes(seed: int) -> dict[str, float]:
    table, truth = caltech_boxes()
    y, boxed = table.category.to_numpy(str), np.flatnonzero(~np.isnan(truth[:, 0]))
    train = _training(y, min(SIZES), seed)
    words = _words(train)
    y, train, truth = y[boxed], train[boxed], truth[boxed]
    boxes = KMeans(REGIONS, random_state=0).fit(truth[train]).cluster_centers_
    bags = np.array(
        [
            spatial_histograms(words[image], np.vstack([boxes, WHOLE, box]), WORDS)
            for image, box in zip(boxed, truth, strict=True)
        ]
    )
    candidates, whole, true_box = np.split(bags, [REGIONS, REGIONS + 1], axis=1)
    nearest = candidates[np.arange(len(y)), _overlap(truth, boxes).argmax(axis=1), None]

    def accuracy(X: np.ndarray, **options: Any) -> float:
        model = ISMIL(C=10, metric="chi2", n_jobs=1).set_params(**options)
        return model.fit(X[train], y[train]).score(X[~train], y[~train])

    return {
        "Nothing": accuracy(candidates),
        "Crammer and Singer's SVM": accuracy(candidates, multiclass="crammer_singer"),
        "The paper's update": accuracy(candidates, update="dual"),
        "C = 100": accuracy(candidates, C=100),
        "The true box among the candidates": accuracy(np.hstack([candidates, true_box])),
        "The whole image alone": accuracy(whole),
        "The candidate nearest the true box alone": accuracy(nearest),
        "The true box alone": accuracy(true_box),
    }


def _training(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A mask. With one seed, a larger size holds a smaller one's images."""
    rng, mask = np.random.default_rng(seed), np.zeros(len(y), bool)
    for label in np.unique(y):
        mask[rng.permutation(np.flatnonzero(y == label))[:size]] = True
    return mask


@cached
def _words(train: np.ndarray) -> list[np.ndarray]:
    """Each image's grid of visual words, from a vocabulary of the training images' RootSIFT."""

    def root(grid: np.ndarray) -> np.ndarray:
        return np.sqrt(normalize(grid.reshape(-1, 128).astype(np.float32), "l1"))

    grids = caltech_sift()
    sample = np.vstack([root(grids[i].reshape(-1, 128)[::23]) for i in np.flatnonzero(train)])
    vocabulary = MiniBatchKMeans(WORDS, batch_size=4096, random_state=0).fit(sample)
    return [vocabulary.predict(root(grid)).reshape(grid.shape[:2]) for grid in grids]


def _trial(size: int, seed: int) -> dict[str, float]:
    table, truth = caltech_boxes()
    y, boxed = table.category.to_numpy(str), ~np.isnan(truth[:, 0])
    train = _training(y, size, seed)
    words = _words(_training(y, min(SIZES), seed))
    boxes = KMeans(REGIONS, random_state=0).fit(truth[train & boxed]).cluster_centers_
    bags = np.array([spatial_histograms(grid, boxes, WORDS) for grid in words])
    whole = np.vstack([spatial_histograms(grid, WHOLE, WORDS) for grid in words])
    inside = [spatial_histograms(words[i], truth[[i]], WORDS)[0] for i in np.flatnonzero(boxed)]

    def fit(some: np.ndarray) -> ISMIL:
        return ISMIL(C=10, metric="chi2", n_jobs=1).fit(bags[train & some], y[train & some])

    model = fit(np.ones(len(y), bool))
    image, region = model.prototypes_[boxed[train][model.prototypes_[:, 0]]].T
    overlap = _overlap(truth[train][image], np.vstack([boxes, WHOLE]))
    shares = {
        "102 classes: `ISMIL`": model.score(bags[~train], y[~train]),
        "Whole image, level 1": _svc(whole, y, train),
        "Whole image, plain histogram": _svc(whole.reshape(len(y), 4, -1).sum(axis=1), y, train),
        "24 classes with boxes: `ISMIL`": fit(boxed).score(bags[~train & boxed], y[~train & boxed]),
        "Whole image": _svc(whole[boxed], y[boxed], train[boxed]),
        "True box": _svc(np.array(inside), y[boxed], train[boxed]),
        "Overlap with the true box: prototype": overlap[np.arange(len(image)), region].mean(),
        "A random candidate": overlap[:, :-1].mean(),
        "The best candidate": overlap[:, :-1].max(axis=1).mean(),
        "The whole image": overlap[:, -1].mean(),
    }
    return {name: 100 * share for name, share in shares.items()}


def _svc(X: np.ndarray, y: np.ndarray, train: np.ndarray) -> float:
    """The test accuracy of a chi² SVM, tuned by three folds of the training images."""
    distances = -additive_chi2_kernel(X, X[train])
    distances /= distances[train].mean()

    def make(gamma: float, C: float) -> tuple[OneVsRestClassifier, np.ndarray]:
        return OneVsRestClassifier(SVC(C=C, kernel="precomputed")), np.exp(-gamma * distances)

    def inner(setting: tuple[float, float]) -> float:
        svc, gram = make(*setting)
        return cross_val_score(svc, gram[train], y[train], cv=3).mean()

    svc, gram = make(*max(product((0.5, 1, 2, 4), (3, 100)), key=inner))
    return svc.fit(gram[train], y[train]).score(gram[~train], y[~train])


def _overlap(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union, for all pairs of boxes."""
    a, b = some[:, None], others[None]
    sides = np.minimum(a[..., 1::2], b[..., 1::2]) - np.maximum(a[..., ::2], b[..., ::2])
    common = sides.clip(0).prod(axis=2)
    return common / (sum((c[..., 1::2] - c[..., ::2]).prod(axis=2) for c in (a, b)) - common)


if __name__ == "__main__":
    main(__doc__, regions, causes)

"""The cells of ResNet-18's last feature map as instances, on the Caltech classes with boxes."""

import copy
from collections.abc import Iterable
from functools import partial

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from torchmil.nn import AttentionPool

import fastmil
from common import FIVE_HALVES, header, main, row, timed
from images import cached, caltech_boxes, pictures

SIDE = 7  # cells


@torch.no_grad()
def cells(pictures: Iterable[Image.Image]) -> np.ndarray:
    """Images × cells, row after row × 512. Nothing is cropped, so the cells cover the image."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(32 * SIDE, crop_pct=1.0, crop_mode="squash")
    maps = [network.forward_features(prepare(p.convert("RGB"))[None]) for p in pictures]
    return torch.cat(maps).flatten(2).transpose(1, 2).numpy()


@cached
def _data() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bags, their classes, and whether each cell's centre lies in the true box."""
    table, boxes = caltech_boxes()
    table, boxes = table[table.top.notna()], boxes[table.top.notna()]
    top, bottom, left, right = boxes.T[:, :, None]
    ys, xs = (np.indices([SIDE] * 2).reshape(2, -1) + 0.5) / SIDE
    inside = (top <= ys) & (ys <= bottom) & (left <= xs) & (xs <= right)
    bags = cells(pictures("caltech101", table.image))
    return bags, table.category.factorize()[0], inside


def _fastmil(bags: np.ndarray, y: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    model = fastmil.fit(bags, y, n_jobs=1)
    return model.predict(tests), np.ravel(model.top_instances(tests, 1))


def _pooling(bags: np.ndarray, y: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its top cell is that of the class activation map."""
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.1, 1, 10, 100]})
    model = search.fit(bags.mean(axis=1), y).best_estimator_
    labels = model.predict(tests.mean(axis=1))
    return labels, np.einsum("bcd,bd->bc", tests, model.coef_[labels]).argmax(axis=1)


def _attention(bags: np.ndarray, y: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """torchmil's attention pooling and a softmax layer, at its best on a held-out fifth."""
    torch.manual_seed(0)
    d, X, labels = bags.shape[2], torch.tensor(bags), torch.tensor(y)
    network = torch.nn.Sequential(AttentionPool(d), torch.nn.Linear(d, int(y.max()) + 1))
    used, held = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    optimizer = torch.optim.Adam(network.parameters())
    loss = torch.nn.CrossEntropyLoss()
    least = 9
    for _ in range(100):
        for batch in torch.tensor(used)[torch.randperm(len(used))].split(16):
            optimizer.zero_grad()
            loss(network(X[batch]), labels[batch]).backward()
            optimizer.step()
        if (value := loss(network(X[held]), labels[held]).item()) < least:
            least, best = value, copy.deepcopy(network)
    pooled, attention = best[0](torch.tensor(tests), return_att=True)
    return best[1](pooled).argmax(1).numpy(), attention.argmax(1).numpy()


def resnet() -> None:
    """Means of five 50/50 splits; seconds to fit and predict on one thread"""
    header("", "Accuracy", "Top cell in the box", "Seconds")
    bags, y, inside = _data()
    torch.set_num_threads(1)
    methods = {"`fastmil.fit`": _fastmil, "Attention": _attention, "Mean pooling": _pooling}
    for name, method in methods.items():
        results = []
        for train, test in FIVE_HALVES.split(bags, y):
            seconds, (labels, top) = timed(partial(method, bags[train], y[train], bags[test]), 1)
            results.append([np.mean(labels == y[test]), inside[test, top].mean(), seconds])
        row(name, *(np.mean(results, axis=0) * [100, 100, 1]).tolist())
    row("A random cell", "", 100 * inside.mean(), "")
    row("The middle cell", "", 100 * inside[:, inside.shape[1] // 2].mean(), "")


if __name__ == "__main__":
    main(__doc__, resnet)

"""Real instances through pretrained encoders, with rare witnesses and true instance labels."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from common import data_folder
from fastmil import Bags

IMAGES = ["malaria_natural", "malaria_rare", "malaria_pooled", "pcam_even", "pcam_shift"]
SETS = [*IMAGES, "contracts"]


class Embedded(NamedTuple):
    bags: Bags
    y: np.ndarray  # a label a bag, or a 0/1 matrix
    instance_y: np.ndarray  # the same for each instance, with -1 where it is not known

    def __getitem__(self, chosen: np.ndarray) -> "Embedded":
        instances = np.repeat(chosen, self.bags.sizes)
        return Embedded(self.bags[chosen], self.y[chosen], self.instance_y[instances])


@lru_cache(1)
def load(name: str) -> tuple[Embedded, np.ndarray]:
    """A set, and each bag's fold."""
    folder = data_folder() / "embeddings"
    data = dict(np.load(folder / f"{name}.npz"))
    stored = np.load((folder / str(data["pool"])).with_suffix(".npz")) if "pool" in data else data
    X = (stored["codes"] * stored["step"] + stored["low"]).astype(np.float32)
    X = X[data["index"]] if "pool" in data else X
    bags = Bags(Bags.from_offsets(X, data["offsets"]), groups=data.get("groups"))
    return Embedded(bags, data["y"], data["instance_y"]), data["fold"]


def splits(name: str) -> Iterator[tuple[Embedded, Embedded]]:
    """The stored folds, which keep patients, slides and filers apart."""
    data, fold = load(name)
    for number in np.unique(fold[fold >= 0]):
        yield data[fold != number], data[fold == number]


def bag_auc(test: Embedded, scores: np.ndarray) -> float:
    """With several labels, the mean over them."""
    return float(roc_auc_score(test.y, scores))


def witness_precision(test: Embedded, scores: list[np.ndarray]) -> float:
    """The average precision of the witnesses within a positive bag: its mean over those bags."""
    truths = np.split(test.instance_y, np.cumsum(test.bags.sizes)[:-1])
    y = test.y.reshape(len(scores), -1)
    by_label = []
    for column in range(y.shape[1]):
        values = []
        for bag in np.flatnonzero(y[:, column]):
            truth, own = (a[bag].reshape(len(a[bag]), -1)[:, column] for a in (truths, scores))
            if (truth == 1).any():
                values.append(average_precision_score(truth[truth >= 0], own[truth >= 0]))
        by_label.append(np.mean(values))
    return float(np.mean(by_label))

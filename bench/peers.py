"""Other MIL libraries, from bench/requirements.txt."""

import warnings
from typing import Any, Self

import numpy as np
import sawmil
import torch
from milearn.network.classifier import AdditiveAttentionNetworkClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler
from torchmil.models import ABMIL

from baselines import UnitVariance
from common import CLASSIC, TEN_FOLD_TWICE, header, load, main, percent, row

# The epochs without a gain of 0.002 in validation loss that end an attention network's training.
PATIENCE = 20


class Peer(ClassifierMixin, BaseEstimator):
    """Gives another library standardised features, and one thread."""

    scaler = StandardScaler

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        torch.set_num_threads(1)
        self.scaler_ = self.scaler().fit(np.vstack(list(bags)))
        self.classes_ = np.unique(y)
        with warnings.catch_warnings(action="ignore"):
            self.model_ = self.train([self.scaler_.transform(bag) for bag in bags], y)
        return self

    def predict(self, bags: Any) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            return 1 * self.is_positive([self.scaler_.transform(bag) for bag in bags])


class Mikit(Peer):
    def train(self, bags: list[np.ndarray], y: np.ndarray) -> Any:
        return AdditiveAttentionNetworkClassifier().fit(bags, list(y))

    def is_positive(self, bags: list[np.ndarray]) -> np.ndarray:
        return self.model_.predict(bags) > 0.5


class Sawmil(Peer):
    scaler = UnitVariance

    def train(self, bags: list[np.ndarray], y: np.ndarray) -> Any:
        options = {"kernel": sawmil.RBF(gamma=1.0), "normalizer": "featurespace", "scale_C": False}
        return sawmil.NSK(C=10, solver="osqp", **options).fit(bags, y)

    def is_positive(self, bags: list[np.ndarray]) -> np.ndarray:
        return self.model_.decision_function(bags) > 0


class Torchmil(Peer):
    def train(self, bags: list[np.ndarray], y: np.ndarray) -> Any:
        return train_attention(bags, y)

    def is_positive(self, bags: list[np.ndarray]) -> np.ndarray:
        return attend(self.model_, bags)[0] > 0


def train_attention(bags: Any, y: np.ndarray) -> ABMIL:
    """ABMIL by Adam, a bag a step, at its best on a fifth of the bags that is held out."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = ABMIL(in_shape=bags[0].shape[1:])
    labels = torch.tensor(y, dtype=torch.float32)
    held, used = np.split(rng.permutation(len(y)), [len(y) // 5])
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    least = np.inf
    best = 0
    epoch = 0
    while (epoch := epoch + 1) <= best + PATIENCE:
        for b in rng.permutation(used):
            optimizer.zero_grad()
            model.criterion(model(_tensor(bags[b])), labels[[b]]).backward()
            optimizer.step()
        scores = torch.tensor(attend(model, [bags[b] for b in held])[0])
        if (loss := float(model.criterion(scores, labels[held]))) < least - 0.002:
            least, best = loss, epoch
            state = {name: values.clone() for name, values in model.state_dict().items()}
    model.load_state_dict(state)
    return model


@torch.no_grad()
def attend(model: ABMIL, bags: Any) -> tuple[np.ndarray, np.ndarray]:
    """The bags' scores, and all instances' attention before the softmax."""
    outputs = [model(_tensor(bag), return_att=True) for bag in bags]
    return tuple(
        np.concatenate([part.ravel() for part in parts]) for parts in zip(*outputs, strict=True)
    )


def _tensor(bag: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.asarray(bag, np.float32))[None]


def classic() -> None:
    """Accuracy over 10 folds twice"""
    header("", *CLASSIC, "Mean")
    models = {
        "sawmil, set kernel": Sawmil(),
        "mikit-learn, attention": Mikit(),
        "torchmil, ABMIL": Torchmil(),
    }
    for name, model in models.items():
        folds = (cross_val_score(model, *load(n), cv=TEN_FOLD_TWICE, n_jobs=-1) for n in CLASSIC)
        scores = list(map(percent, folds))
        row(name, *scores, float(np.mean(scores)))


if __name__ == "__main__":
    main(__doc__, classic)

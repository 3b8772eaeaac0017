"""Two networks as peers: gated attention (Ilse, Tomczak and Welling, 2018), and top-k pooling.

Each trains for a fixed number of steps on all its bags: stopping at the least validation loss would
cripple it on rare witnesses. A small grid is first rated on a fifth of the training patients.
`seconds_` is the time of the last training alone. Bags are batched without padding, and the
optimiser is fused.
"""

import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sksurv.metrics import concordance_index_censored
from torch import nn

WIDTH, ATTENTION_WIDTH = 128, 64
RATE, DECAY, DROPOUT = 1e-3, 1e-2, 0.25
STEPS = (100, 200, 400, 800)
BATCH, LARGE_BATCH, LARGE_BAG = 32, 8, 64  # bags in a step, and in one of bags past this size


class Gated(nn.Module):
    def __init__(self, d: int, n_outputs: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(d, WIDTH), nn.ReLU())
        self.gates = nn.Linear(WIDTH, 2 * ATTENTION_WIDTH)
        self.attend = nn.Linear(ATTENTION_WIDTH, n_outputs)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(WIDTH, n_outputs))

    def parts(self, X: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each instance's attention and logits. tanh and sigmoid bound the exponent."""
        hidden = self.embed(X)
        value, gate = self.gates(hidden).chunk(2, dim=1)
        return self.attend(value.tanh() * gate.sigmoid()).exp(), self.head(hidden)

    def instances(self, X: torch.Tensor) -> torch.Tensor:
        return self.parts(X)[0]

    def forward(self, bags: list[torch.Tensor]) -> torch.Tensor:
        owner = torch.repeat_interleave(torch.tensor([len(bag) for bag in bags]))
        weights, logits = self.parts(torch.cat(bags))
        zeros = torch.zeros(len(bags), logits.shape[1])
        return zeros.index_add(0, owner, weights * logits) / zeros.index_add(0, owner, weights)


class Top(nn.Module):
    def __init__(self, d: int, n_outputs: int, k: int) -> None:
        super().__init__()
        self.k = k
        self.instances = nn.Sequential(nn.Linear(d, WIDTH), nn.ReLU(), nn.Linear(WIDTH, n_outputs))

    def forward(self, bags: list[torch.Tensor]) -> torch.Tensor:
        with torch.no_grad():  # only the top instances have a gradient, which saves two thirds
            tops = [bag[self._top(self.instances(bag)).indices.unique()] for bag in bags]
        scores = self.instances(torch.cat(tops)).split([len(top) for top in tops])
        return torch.stack([self._top(own).values.mean(dim=0) for own in scores])

    def _top(self, scores: torch.Tensor) -> Any:
        return scores.topk(min(self.k, len(scores)), dim=0)


class Attention:
    network: type[nn.Module] = Gated
    grid: tuple[dict[str, int], ...] = ({},)

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        torch.set_num_threads(1)
        sample = np.vstack([bag[:8] for bag in bags]).astype(np.float32)
        self.mean_, self.std_ = sample.mean(axis=0), sample.std(axis=0) + 1e-6
        labels, tensors = self._read(y), self._tensors(bags)
        self.batch_ = BATCH if np.median(bags.sizes) < LARGE_BAG else LARGE_BATCH
        groups = np.arange(len(y)) if bags.groups is None else bags.groups
        folds = GroupKFold(min(5, len(set(groups))), shuffle=True, random_state=self.seed)
        used, held = next(folds.split(y, y, groups))
        rated = []
        for options in self.grid:
            for steps in self._train(tensors, labels, used, options, STEPS):
                logits = self._logits([tensors[b] for b in held])
                rated.append((self._merit(logits, labels[held].numpy()), steps, options))
        _, steps, options = max(rated, key=lambda entry: entry[:2])
        begin = time.perf_counter()
        list(self._train(tensors, labels, np.arange(len(y)), options, (steps,)))
        self.seconds_ = time.perf_counter() - begin
        return self

    def _train(
        self,
        bags: list[torch.Tensor],
        labels: torch.Tensor,
        used: np.ndarray,
        options: dict[str, int],
        stops: tuple[int, ...],
    ) -> Iterator[int]:
        """Trains a new network, and pauses after each of these numbers of steps."""
        torch.manual_seed(self.seed)
        rng = np.random.default_rng(self.seed)
        self.network_ = network = self.network(bags[0].shape[1], self.n_outputs_, **options)
        optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
        for step in range(1, stops[-1] + 1):
            batch = rng.permutation(used)[: self.batch_]
            network.train()
            optimizer.zero_grad()
            self._loss(network([bags[b] for b in batch]), labels[batch]).backward()
            optimizer.step()
            if step in stops:
                yield step

    def _read(self, y: np.ndarray) -> torch.Tensor:
        """A 0/1 column for each label or class; of two classes, for the second."""
        self.exclusive_ = y.ndim == 1 and len(classes := np.unique(y)) > 2
        if y.ndim == 1:
            y = y[:, None] == (classes if self.exclusive_ else classes[1:])
        self.n_outputs_ = y.shape[1]
        return torch.tensor(y).float()

    def _loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        if self.exclusive_:
            return nn.functional.cross_entropy(logits, labels)
        return nn.functional.binary_cross_entropy_with_logits(logits, labels)

    def _merit(self, logits: np.ndarray, labels: np.ndarray) -> float:
        varied = np.ptp(labels, axis=0) > 0
        return roc_auc_score(labels[:, varied], logits[:, varied]) if varied.any() else 0

    def decision_function(self, bags: Any) -> np.ndarray:
        logits = self._logits(self._tensors(bags))
        return logits[:, 0] if self.n_outputs_ == 1 else logits

    @torch.no_grad()
    def instance_scores(self, bags: Any) -> list[np.ndarray]:
        return [self.network_.eval().instances(bag).numpy() for bag in self._tensors(bags)]

    def _tensors(self, bags: Any) -> list[torch.Tensor]:
        X = torch.from_numpy(np.vstack(list(bags))).float()
        X = X.sub_(torch.from_numpy(self.mean_)).div_(torch.from_numpy(self.std_))
        return list(X.split(bags.sizes.tolist()))

    @torch.no_grad()
    def _logits(self, bags: list[torch.Tensor]) -> np.ndarray:
        batches = (bags[b : b + self.batch_] for b in range(0, len(bags), self.batch_))
        return torch.cat([self.network_.eval()(batch) for batch in batches]).numpy()


class TopK(Attention):
    network = Top
    grid = ({"k": 1}, {"k": 4})


class CoxAttention(Attention):
    """Gated attention under Cox's partial likelihood within each batch."""

    def _read(self, y: np.ndarray) -> torch.Tensor:
        self.n_outputs_ = 1
        return torch.tensor(np.column_stack([y["event"], y["time"]]))

    def _loss(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        event, time = labels.T
        at_risk = torch.where(time >= time[:, None], logits.T, -torch.inf).logsumexp(dim=1)
        return (event * (at_risk - logits[:, 0])).sum() / event.sum().clamp(min=1)

    def _merit(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return concordance_index_censored(labels[:, 0] > 0, labels[:, 1], logits[:, 0])[0]

    predict = Attention.decision_function

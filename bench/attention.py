"""A gated attention network (Ilse, Tomczak and Welling, 2018), made as fast as we could.

Bags are batched without padding, the optimiser is fused, and training stops early.
"""

from typing import Any, Self

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold
from torch import nn

WIDTH, ATTENTION_WIDTH = 128, 64
BATCH, RATE, DECAY, DROPOUT = 32, 1e-3, 1e-2, 0.25
PATIENCE, MAX_EPOCHS = 5, 100


class Network(nn.Module):
    def __init__(self, d: int, n_classes: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(d, WIDTH), nn.ReLU())
        self.gates = nn.Linear(WIDTH, 2 * ATTENTION_WIDTH)
        self.attend = nn.Linear(ATTENTION_WIDTH, 1)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(WIDTH, n_classes))

    def forward(self, bags: list[torch.Tensor]) -> torch.Tensor:
        owner = torch.repeat_interleave(torch.tensor([len(bag) for bag in bags]))
        hidden = self.embed(torch.cat(bags))
        value, gate = self.gates(hidden).chunk(2, dim=1)
        # tanh and sigmoid bound the logits, so exp needs no shift.
        weights = self.attend(value.tanh() * gate.sigmoid()).exp()
        sums = torch.zeros(len(bags), WIDTH).index_add(0, owner, weights * hidden)
        return self.head(sums / torch.zeros(len(bags), 1).index_add(0, owner, weights))


class Attention:
    """Kept at its best epoch on a fifth of the training patients."""

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        torch.set_num_threads(1)
        torch.manual_seed(0)
        rng = np.random.default_rng(0)
        sample = np.vstack([bag[:8] for bag in bags]).astype(np.float32)
        self.mean_ = sample.mean(axis=0)
        self.std_ = sample.std(axis=0) + 1e-6
        labels, strata, n_outputs = self._read(y)
        tensors = self._tensors(bags)
        groups = np.arange(len(y)) if bags.groups is None else bags.groups
        used, held = next(StratifiedGroupKFold(5).split(strata, strata, groups))
        self.network_ = network = Network(bags.n_features, n_outputs)
        optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
        least, best = np.inf, 0
        for epoch in range(MAX_EPOCHS):
            network.train()
            for batch in np.array_split(rng.permutation(used), -(-len(used) // BATCH)):
                optimizer.zero_grad()
                logits = network([tensors[b] for b in batch])
                self._loss(logits, labels[batch]).backward()
                optimizer.step()
            logits = self._logits([tensors[b] for b in held])
            if (loss := float(self._loss(logits, labels[held]))) < least:
                least, best = loss, epoch
                state = {name: values.clone() for name, values in network.state_dict().items()}
            elif epoch >= best + PATIENCE:
                break
        network.load_state_dict(state)
        return self

    def _read(self, y: np.ndarray) -> tuple[torch.Tensor, np.ndarray, int]:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return torch.tensor(codes), codes, len(self.classes_)

    _loss = staticmethod(nn.functional.cross_entropy)

    def decision_function(self, bags: Any) -> np.ndarray:
        logits = self._logits(self._tensors(bags)).numpy()
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def _tensors(self, bags: Any) -> list[torch.Tensor]:
        X = torch.from_numpy(np.vstack(list(bags))).float()
        X = X.sub_(torch.from_numpy(self.mean_)).div_(torch.from_numpy(self.std_))
        return list(X.split(bags.sizes.tolist()))

    @torch.no_grad()
    def _logits(self, bags: list[torch.Tensor]) -> torch.Tensor:
        self.network_.eval()
        return torch.cat([self.network_(bags[b : b + BATCH]) for b in range(0, len(bags), BATCH)])


class CoxAttention(Attention):
    """The same network under Cox's partial likelihood within each batch."""

    def _read(self, y: np.ndarray) -> tuple[torch.Tensor, np.ndarray, int]:
        return torch.tensor(np.column_stack([y["event"], y["time"]])), y["event"], 1

    @staticmethod
    def _loss(risks: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        event, time = labels.T
        at_risk = torch.where(time >= time[:, None], risks.T, -torch.inf).logsumexp(dim=1)
        return (event * (at_risk - risks[:, 0])).sum() / event.sum().clamp(min=1)

    def predict(self, bags: Any) -> np.ndarray:
        return self._logits(self._tensors(bags)).numpy()[:, 0]

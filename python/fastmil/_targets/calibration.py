"""Platt scaling, from scores to log odds: see cpp/solvers/platt.hpp."""

import numpy as np

from .. import _core
from .._runtime.threads import workers
from .._runtime.types import Floats, Mask


class Platt:
    """The core's, for scores that are models × bags × columns."""

    def __init__(self, member: Mask, weights: Floats, joint: bool) -> None:
        self._core = _core.Platt(member.astype(float), weights, joint)
        self.aims = self._core.aims
        self.size = member.size
        self.n_terms = len(member) if joint else member.size

    def loss(self, log_odds: Floats) -> Floats:
        """The mean log loss of each model."""
        rows = np.asarray(log_odds, np.float32).reshape(-1, self.size)
        return self._core.loss(rows, workers()).reshape(log_odds.shape[:-2])

    def calibrate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Slopes and offsets, each models × 1 × columns, that turn scores into log odds."""
        slopes, offsets = self._core.calibrate(scores.reshape(-1, self.size), workers())
        return slopes[:, None], offsets[:, None]

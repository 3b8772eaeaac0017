"""Two classes: one column, for the class that appears first."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from .base import Readout
from .classes import Classes, OneClassABag


class BinaryReadout(Readout):
    _stored = Stored("binary", 1, "classes order names")

    @property
    def decision_shape(self) -> tuple[int, ...]:
        return ()

    def decisions(self, columns: Floats) -> Floats:
        return columns[..., 0] if self.order[1] == 0 else -columns[..., 0]

    def each_class(self, columns: list[Any]) -> Any:
        return columns[0]

    def instance_scores(self, columns: Floats, witness: Floats) -> Floats:
        return np.asarray(columns[:, 0] * witness[0])

    def pos_label(self, witness: Floats) -> Any:
        place = 0 if witness[0] > 0 else 1
        return self.classes.tolist()[self.order.tolist().index(place)]

    def predict(self, decisions: Floats) -> Array:
        return np.asarray(self.classes[(decisions > 0).astype(int)])

    def probabilities(self, decisions: Floats) -> Floats:
        return np.asarray(expit(np.column_stack([-decisions, decisions])))


class Binary(OneClassABag):
    two_sided = True
    readout_type = BinaryReadout

    @property
    def strata(self) -> Indices:
        return np.where(self.member[:, 0], 0, 1)

    def per_class(self, columns: Mask) -> Mask:
        return np.column_stack([columns, ~columns])

    def for_scorer(self, name: str, side: int) -> tuple[Classes, str, dict[str, Any]]:
        """Scorers take 1 for the positive class, so the class on `side` is called that."""
        _, name, options = super().for_scorer(name, side)
        return replace(self, labels=np.array([side > 0, side < 0], int)), name, options

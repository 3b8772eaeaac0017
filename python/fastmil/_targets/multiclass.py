"""Three classes or more, of which a bag has one: a column for each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from .base import Label, Predicted
from .binary import against_rest
from .class_readout import ClassReadout
from .classes import Classes, OneClassABag


class MulticlassReadout(ClassReadout):
    _stored = Stored("multiclass", 1, "classes order names")

    def predict(self, decisions: Floats) -> Array:
        return np.asarray(self.classes[decisions.argmax(axis=1)])

    def probabilities(self, decisions: Floats) -> Floats:
        return np.asarray(softmax(decisions, axis=1))


class Multiclass(OneClassABag):
    exclusive = True
    readout_type = MulticlassReadout

    @property
    def strata(self) -> Indices:
        return np.asarray(self.values.argmax(axis=1))

    def predicted(self, outputs: Floats) -> Mask:
        return np.asarray(outputs.argmax(axis=1)[:, None] == np.arange(self.n_columns))

    def score(self, outputs: Floats) -> float:
        right = outputs.argmax(axis=1) == self.strata
        return float(np.average(right, weights=self.weights[:, 0]))

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for column in np.argsort(self.labels):
            name = self.labels.tolist()[column]
            said = predicted.labels == name
            yield against_rest(self, predicted, column, said, name, np.arange(len(self)))

    def for_scorer(self, name: str, side: int) -> tuple[Classes, str, dict[str, Any]]:
        return super().for_scorer("roc_auc_ovr" if name == "roc_auc" else name, side)

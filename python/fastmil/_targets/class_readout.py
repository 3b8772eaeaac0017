"""What a fitted classifier keeps of its labels."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.types import Array, Floats, Indices
from .base import Readout


@dataclass(frozen=True)
class ClassReadout(Readout):
    """Turns a model's columns into decisions, predictions and probabilities."""

    classes: Array  # sorted, as scikit-learn wants them
    order: Indices  # the place of each among the target's labels
    names: list[str] | None  # of a multi-label y's columns

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or sorted(self.order) != list(range(len(self.classes))):
            raise ValueError("the classes and their order do not belong together")

    @property
    def decision_shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

    def decisions(self, columns: Floats) -> Floats:
        return columns[..., self.order]

    def each_class(self, columns: list[Any]) -> Any:
        """Something that each column has, in the order of the classes."""
        return [columns[column] for column in self.order]

    def titles(self, pos_label: Any) -> list[str]:
        if pos_label is not None:
            return [f"evidence for {pos_label}"]
        return [f"evidence for {name}" for name in self.names or self.classes]

    def shown(self, decisions: Floats) -> Indices:
        return np.asarray(decisions.argmax(axis=1))

    @abstractmethod
    def predict(self, decisions: Floats) -> Array: ...

    @abstractmethod
    def probabilities(self, decisions: Floats) -> Floats:
        """From log odds, a column a class."""

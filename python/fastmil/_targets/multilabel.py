"""Several labels a bag: a 0/1 matrix, whose columns are problems of their own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from . import metrics
from .base import Label, Predicted, named_columns
from .binary import against_rest
from .class_readout import ClassReadout
from .classes import Classes, answer_of


class MultilabelReadout(ClassReadout):
    _stored = Stored("multilabel", 1, "classes order names")

    def predict(self, decisions: Floats) -> Array:
        return (decisions > 0).astype(int)

    def probabilities(self, decisions: Floats) -> Floats:
        return np.asarray(expit(decisions))


class Multilabel(Classes):
    readout_type = MultilabelReadout

    @property
    def known(self) -> Mask:
        return np.asarray(np.abs(self.values) == 1)

    @property
    def y(self) -> Array:
        known = self.known
        return self.member.astype(int) if known.all() else np.where(known, self.member, np.nan)

    @property
    def strata(self) -> Indices:
        """Each bag's rarest label, or a number of its own for a bag without any."""
        member = self.member
        rarity = member / np.maximum(member.sum(axis=0), 1)
        return np.asarray(np.where(member.any(axis=1), rarity.argmax(axis=1), self.n_columns))

    def stratify(self, n_folds: int) -> tuple[Indices, int]:
        strata = self.strata
        if np.bincount(strata).max() < n_folds:  # which scikit-learn refuses to stratify
            strata = np.zeros_like(strata)
        return strata, len(strata)

    def density_classes(self) -> tuple[Mask, Mask]:
        """All bags together stand in for the class of no label, which is no bag's own."""
        everyone = np.ones(len(self), bool)
        return np.column_stack([self.member, everyone]), np.column_stack([self.member, ~everyone])

    def ask(self, model: Any, bags: Any) -> Predicted:
        return answer_of(model, bags)

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        return (scores > thresholds[:, None]).astype(int)

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        """Each is a mean over the labels."""
        each = [
            own.target.metrics(own.predicted, counts.take(own.bags, axis=1))
            for own in self.each_label(predicted, None)
        ]
        names = [name for name in each[0] if name not in ("sensitivity", "specificity")]
        return {name: metrics.macro(own[name] for own in each) for name in names}

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for column, (name, known) in enumerate(
            zip(names or self.labels.tolist(), self.known.T, strict=True)
        ):
            if known.any():
                said = predicted.labels[:, column] == 1
                yield against_rest(self, predicted, column, said, name, np.flatnonzero(known))

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        kind = "probability" if predicted.calibrated else "score"
        return named_columns(
            {"truth": self.y, "prediction": predicted.labels, kind: predicted.scores}, names
        )

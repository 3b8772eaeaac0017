"""Several labels a bag: a 0/1 matrix, whose columns are problems of their own."""

from typing import Any

import numpy as np
from scipy.special import expit

from .._runtime.records import Stored
from .._runtime.types import Array, Floats, Indices, Mask
from .base import Readout
from .classes import Classes, class_metrics, scores_of


class MultilabelReadout(Readout):
    _stored = Stored("multilabel", 1, "classes order names")

    def predict(self, decisions: Floats) -> Array:
        return (decisions > 0).astype(int)

    def probabilities(self, decisions: Floats) -> Floats:
        return np.asarray(expit(decisions))


class Multilabel(Classes):
    readout_type = MultilabelReadout

    @property
    def y(self) -> Array:
        return self.member.astype(int)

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

    def metrics(self, model: Any, bags: Any) -> dict[str, float]:
        right = model.predict(bags) == self.y
        columns = zip(right.T, self.member.T, strict=True)
        recalls = [hits[own == side].mean() for hits, own in columns for side in set(own)]
        return class_metrics(right, recalls, self.member, scores_of(model, bags))

"""An SVM on single instances, for the methods that guess the instances' labels."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ..._core import SvmSolutions
from ..._passes.features import Statistics
from ..._runtime.parameters import Rule
from ..._runtime.types import Floats
from ..linear_svm import LinearSvm
from ..soft_bag.estimator import SoftBagSVM
from ..soft_bag.model import SoftBagModel
from ..soft_bag.space import Space
from .base import ClassicClassifier, all_rows

GRAM_ROWS = 1500  # past so many instances, their features are faster to solve on
TOL = 0.01


class InstanceSvm:
    """A bag's score is the highest of its instances'."""

    def __init__(self, space: Space, C: float) -> None:
        self.space, self.C, self.sizes = space, C, space.whole.sizes
        self.rows = all_rows(space.features)
        self.svm = LinearSvm(self.rows, TOL, GRAM_ROWS)

    def spread(self, values: Floats) -> Floats:
        """Each bag's value, for each of its instances."""
        return np.repeat(values, self.sizes)

    def solve(self, signed_weights: Floats, start: Floats | None = None) -> SvmSolutions:
        return self.svm.solve(self.C * signed_weights[None], start)

    def model(self, solved: SvmSolutions) -> SoftBagModel:
        return SoftBagModel(self.space.scorer(*self.svm.weights(solved)), np.ones(1), 1, None)


class InstanceClassifier(ClassicClassifier):
    _rules: ClassVar[Mapping[str, Rule]] = {
        name: SoftBagSVM._rules[name]
        for name in ("C", "kernel", "gamma", "n_components", "standardize")
    }

    def _svm(self, statistics: Statistics, rng: np.random.Generator) -> InstanceSvm:
        space = Space(
            statistics,
            self.kernel,
            self.standardize,
            self.gamma,
            self.n_components,
            rng,
            keep_instances=True,
        )
        return InstanceSvm(space, self.C)

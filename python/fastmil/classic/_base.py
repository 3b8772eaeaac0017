"""What the classic methods share: each learns two classes, and is run once for each column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import densified, loaded, rows_of
from .._models.classifier import BagClassifier
from .._models.fitted import Blend, Model
from .._models.linear import LinearSvm
from .._models.steps import Linear
from .._passes.features import Features, Standardize
from .._passes.statistics import Statistics
from .._passes.summaries import Nothing, Summary
from .._targets.classes import Classes
from .._targets.witness import solve_sides
from .._util.memory import check_growth
from .._util.parameters import STANDARDIZE, generator, parameter
from .._util.types import Floats

Learner = Callable[[Floats], Model]  # from each bag's sign × weight to a model of one column


class FittedSide(NamedTuple):
    """One column's model, whose scores are high for the side that it took to hold witnesses."""

    model: Model
    objective: float


@dataclass(eq=False, repr=False, kw_only=True)
class ClassicClassifier(BagClassifier):
    standardize: Standardize = parameter(True, STANDARDIZE)

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        raise NotImplementedError

    def _train(self, bags: Bags, target: Classes) -> None:
        size = int(bags.sizes.sum()) * bags.n_features
        # Sparse bags and files may be far smaller than they would be here.
        held_already = size if bags._in_memory and not bags.is_sparse else 0
        what = f"{type(self).__name__} holds all instances in memory, dense. They take"
        check_growth(8 * size, held_already, what)
        statistics = Statistics.of(loaded(densified(bags)) if bags.is_sparse else bags)
        self._training = statistics.training_hashes
        learn = self._learner(statistics, generator(self.random_state))

        def solve(column: int, side: int) -> FittedSide:
            signed = side * target.signed_weights[column]
            if np.ptp(np.sign(signed)) == 0:  # a label that all bags have, or none
                return FittedSide(constant_model(float(np.sign(signed[0]))), 0.0)
            model = learn(signed)
            if target.witness is not None:
                return FittedSide(model, 0.0)
            # The methods' own objectives cannot all tell the sides apart, but the bags' order can.
            return FittedSide(model, 1 - roc_auc_score(signed > 0, model.bag_scores(bags)[:, 0]))

        witness, solved = solve_sides(target, lambda sides: [solve(*side) for side in sides])
        self._keep(
            Blend.of_sum([each.model for each in solved], np.diag(witness)), target, witness[0]
        )


def constant_model(score: float) -> Model:
    return Model(Nothing(), [], Linear(np.zeros((1, 0)), score))


def svm_on_rows(summary: Summary, rows: Floats, signed_cost: Floats) -> Model:
    """Train a linear SVM on the bags' rows, scaled to a total variance of one."""
    spread = float(np.sqrt(rows.var(axis=0, dtype=float).sum())) or 1.0
    svm = LinearSvm(rows / spread)
    coef, bias = svm.weights(svm.solve(signed_cost[None]))
    return Model(summary, [], Linear(coef / spread, bias))


def all_rows(features: Features) -> Floats:
    """Return the features of all instances, in float32."""
    X = np.array(to_dense(rows_of(features.bags)), np.promote_types(features.bags.dtype, "f4"))
    X -= features.scaling.center
    X *= features.scaling.scale
    return X.astype(np.float32, copy=False)

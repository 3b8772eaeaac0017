"""What the classic methods share. They hold the training instances in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from ..._bags import Bags
from ..._passes.derived import densified, rows_of
from ..._passes.features import Features, Statistics
from ..._passes.parts import bags_of
from ..._runtime.memory import check_growth
from ..._runtime.parameters import STANDARDIZE, Rule, generator
from ..._runtime.records import Record, Stored
from ..._runtime.types import Floats
from ..._stores.convert import to_dense
from ..._targets.classes import Classes
from ..._targets.witness import solve_sides
from ..classifier import BagClassifier
from ..linear_svm import LinearSvm
from ..ridge.model import RowModel
from ..ridge.spaces import RowSpace
from ..scoring import Model, score_bags

Learner = Callable[[Floats], Any]  # from each bag's sign × weight to a `Model` of one column


def stored(tag: str) -> Stored:
    return Stored(
        tag, 1, model="_model", readout="_readout", inputs="_inputs", training="_training"
    )


class Sided(NamedTuple):
    """One column's model, whose scores are high for the side that it took to hold witnesses."""

    model: Any
    objective: float


class ClassicClassifier(BagClassifier):
    """A method for two classes. With more, each is set against the rest."""

    _rules: ClassVar[Mapping[str, Rule]] = {"standardize": STANDARDIZE}

    def _learner(self, statistics: Statistics, rng: np.random.Generator) -> Learner:
        raise NotImplementedError

    def _train(self, bags: Bags, target: Classes) -> Model:
        size = int(bags.sizes.sum()) * bags.n_features
        # Sparse bags and files may be far smaller than they would be here.
        held_already = size if bags._in_memory and not bags._sparse else 0
        what = f"{type(self).__name__} holds all instances in memory, dense. They take"
        check_growth(8 * size, held_already, what)
        dense = densified(bags)._loaded() if bags._sparse else bags
        statistics = Statistics.of(dense)
        self._training = statistics.training_hashes
        learn = self._learner(statistics, generator(self.random_state))

        def solve(column: int, side: int) -> Sided:
            signed = side * target.signed_weights[column]
            if np.ptp(np.sign(signed)) == 0:
                return Sided(Constant(float(np.sign(signed[0]))), 0.0)
            model = learn(signed)
            if target.witness is not None:
                return Sided(model, 0.0)
            # The methods' own objectives cannot all tell the sides apart, but the bags' order can.
            scores = score_bags(model.bag_scores, bags)[:, 0]
            return Sided(model, 1 - roc_auc_score(signed > 0, scores))

        witness, solved = solve_sides(target, lambda sides: [solve(*side) for side in sides])
        return OneEach([own.model for own in solved], witness)


@dataclass(frozen=True)
class OneEach(Record):
    """A model for each column, whose scores are high for the witnesses' side."""

    _stored = Stored("one_each", 1, "models witness")

    models: list[Any]
    witness: Floats

    def bag_scores(self, bags: Bags) -> Floats:
        scores = np.hstack([model.bag_scores(bags) for model in self.models])
        return np.asarray(scores * self.witness)

    def instance_scores(self, bags: Bags) -> Floats:
        scores = np.hstack([model.instance_scores(bags) for model in self.models])
        return np.asarray(scores * self.witness)


@dataclass(frozen=True)
class Constant(Record):
    """For a label that all bags have, or none."""

    _stored = Stored("constant", 1, "score")

    score: float

    def bag_scores(self, bags: Bags) -> Floats:
        return np.full((len(bags), 1), self.score)

    def instance_scores(self, bags: Bags) -> Floats:
        return np.full((bags.sizes.sum(), 1), self.score)


@dataclass(frozen=True)
class WholeBag(Record):
    """A model that knows only bags. An instance's score is that of a bag of its own."""

    _stored = Stored("whole_bag", 1, "model")

    model: RowModel

    def bag_scores(self, bags: Bags) -> Floats:
        return self.model.bag_scores(densified(bags) if bags._sparse else bags)

    def instance_scores(self, bags: Bags) -> Floats:
        singles = bags_of(rows_of(bags), np.ones(bags.sizes.sum(), np.int64))
        return score_bags(self.bag_scores, singles)


def svm_on_rows(space: RowSpace, rows: Floats, signed_cost: Floats) -> WholeBag:
    """A linear SVM on the bags' rows, scaled to a total variance of one."""
    spread = float(np.sqrt(rows.var(axis=0, dtype=float).sum())) or 1.0
    svm = LinearSvm(rows / spread)
    coef, bias = svm.weights(svm.solve(signed_cost[None]))
    return WholeBag(RowModel.linear(space, coef / spread, bias))


def all_rows(features: Features) -> Floats:
    """The features of all instances, in float32."""
    X = np.array(to_dense(rows_of(features.bags)), np.promote_types(features.bags.dtype, "f4"))
    X -= features.scaling.center
    X *= features.scaling.scale
    return X.astype(np.float32, copy=False)

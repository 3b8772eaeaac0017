"""Makes today's objects of the fields of records whose tags are retired.

Earlier releases had a class for each kind of fitted model, and *spaces* that made a bag's row. A
space becomes a `Model` without a head, which the model that holds it then adds.
"""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from ..._bags.array_store import ArrayStore
from ..._bags.store import UNIFORM
from ..._ismil.similarity import prototype_model
from ..._models.fitted import Blend, Model
from ..._models.steps import (
    FAR,
    AddCovariates,
    Center,
    CenteredRoot,
    Damp,
    Decay,
    KernelValues,
    Linear,
    Scale,
    SparseRow,
    Step,
    TimesSize,
)
from ..._passes.distances import Kernel
from ..._passes.summaries import MeanKernel, Nearest, Nothing, Pooled, Summary, Top
from ..._soft_bag.top_model import soft_bag_model, sum_model, with_covariate_term
from ..._targets.classes import ClassReadout
from ...classic._base import constant_model
from ...classic._instances import soft_maximum_model
from .chamfer import Chamfer
from .stand_ins import StandIn

Old = SimpleNamespace  # a record's fields, in which the records that it holds are today's already
NO_HEAD = Linear(np.empty(0))


def _space(summary: Summary, *steps: Step) -> Model:
    return Model(summary, list(steps), NO_HEAD)


def _then(space: Model | Summary | None, *steps: Step) -> Model:
    """Add steps to a space. The classic methods' spaces are summaries already."""
    space = space if isinstance(space, Model) else _space(space or Nothing())
    return _space(space.summary, *space.steps, *steps)


def _landmark_space(old: Old) -> Model:
    if old.whitening is None:
        return _space(Nearest(old.scaling, old.kernel), CenteredRoot(old.center))
    summed = [TimesSize()] if old.statistic == "sum" else []
    return _space(
        MeanKernel(old.scaling, old.kernel), *summed, Linear(old.whitening), Center(old.center)
    )


def _row_model(old: Old) -> Model:
    kernel = (
        [] if old.metric == "linear" else [KernelValues(Kernel(old.points, old.metric, old.gamma))]
    )
    return replace(_then(old.space, *kernel), head=Linear(old.dual, old.bias))


def _chamfer(old: Old) -> Model:
    summary = Chamfer(old.scaling, old.instances, old.sizes, getattr(old, "weights", UNIFORM))
    return Model(summary, [Decay(old.gamma)], Linear(old.dual, old.bias))


RETIRED: dict[str, Callable[[Old], object]] = {
    # Spaces.
    "pooled_space": lambda old: _space(
        Pooled(old.statistics), Scale(old.knots, old.scaling, getattr(old, "limit", FAR))
    ),
    "landmark_space": _landmark_space,
    "concept_space": lambda old: _space(
        Top(old.scaling, None, old.directions, 1), Center(old.center)
    ),
    "sparse_space": lambda old: _space(Pooled([old.statistic]), SparseRow(old.unit)),
    "covariate_space": lambda old: _then(old.space, AddCovariates(old.coding, old.factor)),
    "damped_space": lambda old: _then(old.space, Damp(old.axes, old.shares)),
    "weighted_space": lambda old: _then(old.space, Linear(old.weights)),
    # Models.
    "pooled": _row_model,
    "chamfer": _chamfer,
    "soft_bag": lambda old: soft_bag_model(old.scorer, old.k, old.witness, old.weighting),
    "sum": lambda old: sum_model(old.scorer, old.bias),
    "with_covariates": lambda old: with_covariate_term(old.model, old.coding, old.coef),
    "prototypes": lambda old: prototype_model(old.scaling, old.kernel, old.coef, old.bias),
    "viewed": lambda old: replace(old.model, view=old.view),
    "column": lambda old: old.model,
    "side_by_side": lambda old: Blend.of_columns(old.blends),
    # The classic methods' models.
    "constant": lambda old: constant_model(old.score),
    "whole_bag": lambda old: old.model,
    "soft_max": lambda old: soft_maximum_model(old.scorer, old.alpha),
    "concept_model": lambda old: Model(old.concept, [], Linear(-np.ones(1), old.radius)),
    "one_each": lambda old: Blend.of_sum(old.models, np.diag(old.witness)),
    "profile": lambda old: StandIn(),  # of a test for a shift, which the estimator then drops
    # Readouts and stores.
    "binary": lambda old: ClassReadout(old.classes, old.order, old.names, False),
    "multiclass": lambda old: ClassReadout(old.classes, old.order, old.names, False),
    "multilabel": lambda old: ClassReadout(old.classes, old.order, old.names, True),
    "sparse_store": lambda old: ArrayStore(old.X, old.sizes, old.starts),
    "mapped_store": lambda old: ArrayStore(old.X, old.sizes, old.starts, in_memory=False),
}

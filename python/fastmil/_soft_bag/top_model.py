"""A fitted soft-bag SVM: a bag's score is the mean of its k highest instance scores (eq. 13)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .. import _core
from .._bags.bags import Bags
from .._models.fitted import Model, Scorer
from .._models.steps import AddCovariates, Linear, TimesSize
from .._passes.coding import Coding
from .._passes.effects import Effects
from .._passes.summaries import Summary, Top
from .._util.threads import workers
from .._util.types import Floats, Indices
from .weights import WeightFunction, weigh

K = int | float | Literal["all"]


def top_counts(k: K, sizes: Indices) -> Indices:
    """Return how many top instances each bag has."""
    top = as_top(k)
    return np.minimum(sizes, np.ceil(sizes * top if top < 1 else top)).astype(np.int64)


def as_top(k: K) -> float:
    """Return k as the core takes it. A share is lowered by a hair, as 0.07 * 100 exceeds 7."""
    if k == "all":
        return np.inf
    return float(k) * (1 - 4 * float(np.finfo(type(k)).eps)) if k < 1 else float(k)


@dataclass(frozen=True, eq=False)
class WeightedTop(Summary, tag="weighted_top"):
    """The means of `Top`, in which each column has a function that weighs the instances."""

    unweighted: Top
    weighting: list[WeightFunction]

    def pool(self, bags: Bags) -> Floats:
        top, columns = self.unweighted, []
        scores = Scorer(top.scaling, top.kernel, top.coef, np.zeros(len(top.coef)))(bags)
        k = np.ceil(bags.sizes * top.top if top.top < 1 else top.top).clip(max=bags.sizes)
        for row, function in zip(scores, self.weighting, strict=True):
            weights = weigh(bags, function)
            columns.append(_core.bag_scores(row, bags.sizes, k.astype(int), weights, workers()))
        return np.column_stack(columns)

    def backward(self, effects: Effects, rows: Floats, gradient: Floats) -> None:
        effects.add_top(self.unweighted, gradient)


def top_of(scorer: Scorer, k: K) -> Top:
    """Return the summary that is a bag's score, but for the bias."""
    return Top(scorer.scaling, scorer.kernel, scorer.coef, as_top(k))


def soft_bag_model(
    scorer: Scorer, k: K, sides: Floats | int = 1, weighting: list[WeightFunction] | None = None
) -> Model:
    """Make the model of a scorer that is high for witnesses, which lie on these `sides`."""
    signs, top = np.ones(len(scorer.bias)) * sides, top_of(scorer, k)
    if (signs < 0).any():
        scorer = replace(scorer, coef=scorer.coef * signs[:, None], bias=scorer.bias * signs)
    summary = WeightedTop(top, weighting) if weighting else top
    return Model(summary, [], Linear(signs, scorer.bias), scorer)


def sum_model(scorer: Scorer, bias: Floats) -> Model:
    """Make the model whose score is the sum of its instances', by their weights, plus a bias."""
    mean = soft_bag_model(scorer, "all")
    return replace(mean, steps=[mean.head, TimesSize()], head=Linear(mean.head.coef, bias))


def with_covariate_term(model: Model, coding: Coding, coef: Floats) -> Model:
    """Add a linear score of the covariates to a soft-bag model's. No instance gets any of it."""
    head = Linear(np.hstack([np.diag(model.head.coef), coef]), model.head.bias)
    return replace(model, steps=[AddCovariates(coding)], head=head)

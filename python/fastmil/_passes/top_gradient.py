"""Many linear soft-bag models in one pass: see cpp/passes/top_gradient.hpp."""

import numpy as np

from .._core import Block, Loss
from .._runtime.threads import workers
from .._runtime.types import Floats, Indices
from .._stores.base import Part
from .features import Features
from .parts import join, stack


def top_gradient(
    features: Features,
    W: Floats,
    bias: Floats,
    k: Indices,
    values: Floats,
    costs: Floats,
    loss: Loss,
    offsets: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Bags × problems of scores, and for each problem the gradient by w and b, and the loss."""

    def one_part(block: Block, part: Part) -> tuple[Floats, Floats]:
        own = np.empty((0, 0)) if offsets is None else offsets[part.bags]
        return block.top_gradient(
            W, bias, k, values[part.bags], costs[part.bags], loss, workers(), own
        )

    scores, sums = [], np.zeros((len(W), W.shape[1] + 2))
    for own_scores, own_sums in features.map(one_part):
        scores.append(own_scores)
        sums += own_sums
    return join(scores), sums


def top_means(features: Features, W: Floats, bias: Floats, k: Indices) -> Floats:
    """Bags × rows of W: the mean of the k highest instance scores."""

    def one_part(block: Block, part: Part) -> Floats:
        none = np.zeros((len(part.sizes), len(W)))
        return block.top_gradient(W, bias, k, none, none, Loss.linear, workers())[0]

    return stack(features.map(one_part), len(features.sizes))

"""Statistics of each bag's features."""

from collections.abc import Sequence

import numpy as np

from .._bags import Bags
from .._core import Block
from .._runtime.threads import workers
from .._runtime.types import Floats
from .._stores.base import Part
from .features import Features, stack
from .scaling import Scaling

STATISTICS = ("mean", "std", "min", "max")


def pool(bags: Bags, statistics: Sequence[str] = STATISTICS) -> Floats:
    """Bags × (each statistic of every feature), in one pass."""

    def reduce(block: Block, part: Part) -> Floats:
        mean, variance, low, high = block.summarize(workers())
        values = {"mean": mean, "std": np.sqrt(np.maximum(variance, 0)), "min": low, "max": high}
        return np.hstack([values[name] for name in statistics])

    return stack(Features(bags, Scaling.identity(bags.n_features)).map(reduce), len(bags))

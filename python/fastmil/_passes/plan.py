"""What models need to know of each bag, declared as data, and the one pass that computes it.

Nearly every model is a map of instances, a pooling, and a head on one row a bag. The first two are
its *summary*. A `Plan` gives the core each distinct summary once: see cpp/passes/plan.hpp.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._bags import Bags
from .._runtime.records import Fingerprints
from .._runtime.threads import workers
from .._runtime.types import Floats, Matrix
from .._stores.base import Part
from .derived import densified
from .features import block_of
from .kernel import Kernel
from .parts import join
from .pooling import Statistic, statistics_of
from .scaling import Scaling
from .views import View


class Pooled(NamedTuple):
    """Statistics of each feature, as `pool` gives them."""

    statistics: Sequence[Statistic]


class Nearest(NamedTuple):
    """The distance from each of a kernel's points to the bag's nearest instance."""

    scaling: Scaling
    kernel: Kernel


class MeanKernel(NamedTuple):
    """The mean over the bag's instances of their kernel value with each point."""

    scaling: Scaling
    kernel: Kernel


class Top(NamedTuple):
    """For each row of `coef`, the mean of the top scores of the features or kernel values."""

    scaling: Scaling
    kernel: Kernel | None
    coef: Floats
    top: float  # a count, a share if it is below 1, or infinity for all


class Unplanned(NamedTuple):
    """Whatever a function makes of the bags, in a pass of its own."""

    function: Callable[[Bags], Matrix]


class Seen(NamedTuple):
    """A summary of a view of the bags."""

    view: View
    summary: Any


Summary = Pooled | Nearest | MeanKernel | Top | Unplanned | Seen


@dataclass
class _Map:
    """One map of instances, and all the poolings that are asked of it."""

    scaling: Scaling
    kernel: Kernel | None
    summaries: list[Nearest | MeanKernel | Top] = field(default_factory=list)

    def pooling(self) -> _core.Pooling:
        kernel = self.kernel or Kernel(np.empty((0, 0)), "sqeuclidean", 0.0)
        tops = [own for own in self.summaries if isinstance(own, Top)]
        return _core.Pooling(
            self.scaling.center,
            self.scaling.scale,
            kernel.points,
            _core.Metric[str(kernel.metric)],
            kernel.gamma,
            any(isinstance(own, Nearest) for own in self.summaries),
            any(isinstance(own, MeanKernel) for own in self.summaries),
            np.vstack([own.coef for own in tops]) if tops else np.empty((0, 0)),
            np.repeat([float(own.top) for own in tops], [len(own.coef) for own in tops] or 0),
        )

    def split(self, nearest: Floats, mean: Floats, top: Floats) -> list[Floats]:
        """Each summary's part of what the core has found."""
        found = []
        for summary in self.summaries:
            if isinstance(summary, Top):
                own, top = np.hsplit(top, [len(summary.coef)])
                found.append(own)
            else:
                found.append(nearest if isinstance(summary, Nearest) else mean)
        return found

    @property
    def takes_sparse(self) -> bool:
        euclidean = self.kernel is None or self.kernel.metric in ("euclidean", "sqeuclidean")
        return euclidean and not self.scaling.center.any()


class Plan:
    """Called with bags, it gives a table with a row a bag for each of its summaries."""

    def __init__(self, summaries: Sequence[Summary]) -> None:
        fingerprint = Fingerprints()
        distinct: dict[Hashable, Summary] = {}
        self.summaries = [distinct.setdefault(fingerprint(own), own) for own in summaries]
        self._pooled: list[Pooled] = []
        self._unplanned: list[Unplanned] = []
        maps: dict[Hashable, _Map] = {}
        views: dict[Hashable, list[Seen]] = {}
        for summary in distinct.values():
            if isinstance(summary, Pooled):
                self._pooled.append(summary)
            elif isinstance(summary, Unplanned):
                self._unplanned.append(summary)
            elif isinstance(summary, Seen):
                views.setdefault(fingerprint(summary.view), []).append(summary)
            else:
                key = fingerprint(summary.scaling), fingerprint(summary.kernel)
                maps.setdefault(key, _Map(summary.scaling, summary.kernel)).summaries.append(
                    summary
                )
        self._maps = list(maps.values())
        self._views = [(seen, Plan([own.summary for own in seen])) for seen in views.values()]
        self._packed: dict[tuple[bool, bool], _core.Plan32] = {}

    def __reduce__(self) -> Any:
        return Plan, (self.summaries,)

    def __call__(self, bags: Bags) -> list[Matrix]:
        found = {id(own): own.function(bags) for own in self._unplanned}
        for seen, plan in self._views:
            found |= zip(map(id, seen), plan(seen[0].view(bags)), strict=True)
        if fused := [*self._pooled, *(own for one in self._maps for own in one.summaries)]:
            if bags._sparse and (self._pooled or not all(one.takes_sparse for one in self._maps)):
                bags = densified(bags)
            tables = map(join, zip(*bags._map(self._fused), strict=True))
            found |= zip(map(id, fused), tables, strict=True)
        return [found[id(own)] for own in self.summaries]

    def _fused(self, part: Part) -> list[Floats]:
        kind = part.X.dtype == np.float64, not isinstance(part.X, np.ndarray)
        if kind not in self._packed:
            poolings = [one.pooling() for one in self._maps]
            packer = _core.Plan64 if kind[0] else _core.Plan32
            self._packed[kind] = packer(poolings, bool(self._pooled), kind[1])
        block = block_of(part, Scaling.identity(part.X.shape[1]))
        pooled, moments = self._packed[kind].run(block, workers())
        found = [statistics_of(block, part, moments, own.statistics) for own in self._pooled]
        for one, tables in zip(self._maps, pooled, strict=True):
            found += one.split(*tables)
        return found

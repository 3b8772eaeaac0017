"""The one pass that computes summaries of bags, each distinct one once: see cpp/passes/plan.hpp."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._bags.bags import Bags
from .._bags.derived import bags_in, densified, join
from .._bags.store import Part
from .._core import Metric
from .._util.records import ContentKeys
from .._util.threads import workers
from .._util.types import Floats, Matrix
from .distances import Kernel
from .features import Scaling, block_of
from .summaries import Mapped, MeanKernel, Nearest, Pooled, Summary, Top


class Plan:
    """Called with bags, it gives a table with a row a bag for each of its summaries."""

    def __init__(self, summaries: Sequence[Summary]) -> None:
        key: Callable[[Any], Hashable] = ContentKeys() if len(summaries) > 1 else id
        distinct: dict[Hashable, Summary] = {}
        self.summaries = [distinct.setdefault(key(summary), summary) for summary in summaries]
        maps: dict[Hashable, list[Mapped]] = {}
        self._others: list[Summary] = []
        for summary in distinct.values():
            if isinstance(summary, Mapped) and not callable(getattr(summary.kernel, "metric", "")):
                maps.setdefault((key(summary.scaling), key(summary.kernel)), []).append(summary)
            else:
                self._others.append(summary)
        self._maps = list(maps.values())  # each has the poolings of one map of instances
        self._packed: dict[tuple[bool, ...], _core.Plan32] = {}

    def __reduce__(self) -> Any:
        return Plan, (self.summaries,)

    def __call__(self, bags: Bags, kept: dict[Any, Floats] | None = None) -> list[Matrix]:
        """Make the pass. `kept` gets the instances' distances for each summary that has points."""
        if bags.is_sparse and not all(summary.takes_sparse(bags) for summary in self.summaries):
            bags = densified(bags)
        parts = list(bags._map(partial(self._of_part, bags.missing, kept is not None)))
        order = [*(summary for poolings in self._maps for summary in poolings), *self._others]
        tables = list(map(join, zip(*parts, strict=True)))
        if kept is not None:
            for poolings, between in zip(self._maps, tables[len(order) :], strict=True):
                kept |= dict.fromkeys(poolings, between)
        rows = dict(zip(order, tables, strict=False))
        return [rows[summary] for summary in self.summaries]

    def _of_part(self, missing: str, keep: bool, part: Part) -> list[Matrix]:
        """Return the rows of the maps' summaries and of the others, and then any distances."""
        bags = bags_in(part, missing)
        if not self._maps:
            return [summary.pool(bags) for summary in self._others]
        # The core also takes the features' moments while the bags are in cache.
        joining = [
            s for s in self._others if isinstance(s, Pooled) and not (s.gaps or bags.is_sparse)
        ]
        kind = bags.dtype == np.float64, bool(joining), bags.is_sparse
        if kind not in self._packed:
            packer = _core.Plan64 if kind[0] else _core.Plan32
            self._packed[kind] = packer(list(map(_pooling, self._maps)), *kind[1:])
        block = block_of(part, Scaling.identity(bags.n_features))
        results, moments = self._packed[kind].run(block, keep, workers())
        tables = []
        for poolings, (least, mean, tops, _) in zip(self._maps, results, strict=True):
            for summary in poolings:
                if isinstance(summary, Top):
                    rows, tops = np.hsplit(tops, [len(summary.coef)])
                    tables.append(rows)
                else:
                    tables.append(least if isinstance(summary, Nearest) else mean)
        from_core: dict[Summary, Matrix] = {
            s: s.from_moments(block, part, moments) for s in joining
        }
        tables += [from_core[s] if s in from_core else s.pool(bags) for s in self._others]
        return tables + [between for *_, between in results if keep]


def _pooling(summaries: list[Mapped]) -> _core.Pooling:
    """Describe one map of instances, and all that is asked of it, to the core."""
    scaling = summaries[0].scaling
    kernel = summaries[0].kernel or Kernel(np.empty((0, 0)), "sqeuclidean", 0.0)
    tops = [summary for summary in summaries if isinstance(summary, Top)]
    return _core.Pooling(
        scaling.center,
        scaling.scale,
        kernel.points,
        Metric[str(kernel.metric)],
        kernel.gamma,
        any(isinstance(summary, Nearest) for summary in summaries),
        any(isinstance(summary, MeanKernel) for summary in summaries),
        np.vstack([summary.coef for summary in tops]) if tops else np.empty((0, 0)),
        np.array([summary.top for summary in tops for _ in summary.coef], float),
    )


def summarize(bags: Bags, summary: Summary) -> Matrix:
    """Return one summary's rows."""
    return Plan([summary])(bags)[0]

"""How much each instance and each feature moves a score, to first order.

A model hands a `Tally` the gradient of its scores by its summary, as columns × bags × entries. The
tally passes that down the pooling. An instance's *effect* is about what the score would lose
without it. A feature's is the gradient times the feature's distance from its training mean.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from .. import _core
from .._bags import Bags
from .._runtime.records import Fingerprints
from .._runtime.threads import workers
from .._runtime.types import Floats, Indices
from .._stores.base import offsets_of
from .covariates import Coding
from .derived import dense_rows
from .distances import decayed, distances
from .kernel import Kernel
from .plan import Top
from .pooling import Statistic, pool
from .sampling import top_of_each
from .scaling import Scaling
from .views import View

R = TypeVar("R")

QUANTILE_STEP = 0.04  # to each side of a quantile, for the density there
TINY = 1e-12


class Tally:
    """The effects so far, in a few bags that are in memory."""

    def __init__(self, bags: Bags, n_columns: int) -> None:
        self.bags, self.sizes = bags, bags.sizes
        self.owners = np.repeat(np.arange(len(bags)), self.sizes)
        self.shares = (bags._weights if bags._weighted else 1) / bags._totals[self.owners]
        n_covariates = 0 if bags.covariates is None else bags.covariates.shape[1]
        self.instances = np.zeros((n_columns, len(self.owners)))
        self.features = np.zeros((n_columns, len(bags), bags.n_features), np.float32)
        self.covariates = np.zeros((n_columns, len(bags), n_covariates))
        self._pooled: dict[Statistic, Floats] = {}  # gradients, which all models share a pass for
        self._views: dict[Hashable, tuple[View, Tally]] = {}
        self._known: dict[Hashable, Any] = {}
        self._fingerprint = Fingerprints()

    def seen_through(self, view: View) -> "Tally":
        """The tally for models of a view, which `finish` adds to this one."""
        if (key := self._fingerprint(view)) not in self._views:
            self._views[key] = view, Tally(view(self.bags), len(self.instances))
        return self._views[key][1]

    def finish(self) -> None:
        for statistic, gradient in self._pooled.items():
            self._add_statistic(statistic, gradient)
        for view, seen in self._views.values():
            seen.finish()
            self.instances += seen.instances
            self.covariates += seen.covariates
            origins = view.origins(self.bags.n_features)
            np.add.at(self.features.T, origins, seen.features.T)

    def add_covariates(self, coding: Coding, gradient: Floats) -> None:
        effects = gradient * coding(self.bags.covariates)
        np.add.at(self.covariates.T, coding.origins, effects.T)

    def add_pooled(self, statistics: Sequence[Statistic], gradient: Floats, parts: Floats) -> None:
        """`parts` are each entry's share of the score, which goes to its feature."""
        first = 0
        for statistic in statistics:
            own = slice(
                first, first := first + (1 if statistic == "size" else self.bags.n_features)
            )
            if statistic != "size":
                self.features += parts[..., own]
                self._pooled[statistic] = self._pooled.get(statistic, 0) + gradient[..., own]

    def add_nearest(self, scaling: Scaling, kernel: Kernel, gradient: Floats) -> None:
        """A distance goes to the nearest instance, as far as that leads the next."""
        table = self.distances(scaling, kernel)
        rows, leads = self._once(lambda: self._least_two(table, 1), "least", scaling, kernel)
        points = np.broadcast_to(np.arange(table.shape[1]), rows.shape)
        self._add_to_rows(rows, -gradient * leads)
        by_square = gradient * _square_slope(kernel, table[rows, points])
        for features, own in zip(self.features, by_square, strict=True):
            weights = sparse.csr_array((own.ravel(), (rows.ravel(), points.ravel())), table.shape)
            features += self._alignments(scaling, kernel, weights.astype(np.float32))

    def add_mean_kernel(self, scaling: Scaling, kernel: Kernel, gradient: Floats) -> None:
        values, slopes = self._kernel_values(scaling, kernel)
        for column, own in enumerate(gradient.astype(np.float32)):
            self.instances[column] += self.shares * self._products(values, own)
            weights = slopes * own[self.owners] * self.shares[:, None].astype(np.float32)
            self.features[column] += self._alignments(scaling, kernel, weights)

    def add_top(self, top: Top, gradient: Floats) -> None:
        """A top instance gets its lead over the mean of the others: it is a witness."""
        scaling, kernel, coef = top.scaling, top.kernel, top.coef.astype(np.float32)
        inputs = self._kernel_values(scaling, kernel)[0] if kernel else self._scaled(scaling)
        counts = np.minimum(self.sizes, np.ceil(self.sizes * top.top if top.top < 1 else top.top))
        for entry in np.flatnonzero(gradient.any(axis=(0, 1))):
            scores, own = (inputs @ coef[entry]).astype(float), gradient[..., entry]
            chosen = top_of_each(scores, self.sizes, counts.astype(np.int64))
            inside, outside = (self._shares_of(mask) for mask in (chosen, ~chosen))
            leads = scores - self._sums(outside).dot(scores)[self.owners]
            self.instances += own[:, self.owners] * inside * leads
            if kernel:
                weights = self._kernel_values(scaling, kernel)[1][chosen] * coef[entry]
                effects = self._alignments(scaling, kernel, weights, inside, chosen)
            else:
                effects = self._sums(inside) @ inputs * coef[entry]
            self.features += own[..., None] * effects

    def distances(self, scaling: Scaling, kernel: Kernel) -> Floats:
        """Instances × the kernel's points."""

        def table() -> Floats:
            found = distances(self._scaled(scaling), kernel.points, kernel.metric)
            return np.ascontiguousarray(found, np.float32)

        return self._once(table, "distances", scaling, kernel)

    @cached_property
    def _rows(self) -> Floats:
        return np.asarray(dense_rows(self.bags), np.promote_types(self.bags.dtype, np.float32))

    @cached_property
    def _deviations(self) -> Floats:
        """Each instance less its bag's mean."""
        return np.asarray(self._rows - (self._sums(self.shares) @ self._rows)[self.owners], "f4")

    def _add_statistic(self, statistic: Statistic, gradient: Floats) -> None:
        table = self._deviations
        if statistic in ("min", "max"):
            sign = 1 if statistic == "min" else -1
            rows, leads = self._least_two(table, sign)
            return self._add_to_rows(rows, -sign * gradient * leads)
        if statistic == "sum":
            table, gradient = self._rows.astype("f4"), gradient * self.bags._totals[:, None]
        elif statistic == "std":
            table = table**2
            gradient = gradient / (2 * np.sqrt(self._sums(self.shares) @ table) + TINY)
        elif not isinstance(statistic, str):
            levels = statistic + np.array([-QUANTILE_STEP, 0, QUANTILE_STEP])
            low, middle, high = np.hsplit(pool(self.bags, levels.tolist()), 3)
            table = np.sign(self._rows - middle.astype(self._rows.dtype)[self.owners]).astype("f4")
            gradient = gradient * (high - low) / (4 * QUANTILE_STEP)
        for column, own in enumerate(gradient):
            self.instances[column] += self.shares * self._products(table, own)
        return None

    def _add_to_rows(self, rows: Indices, effects: Floats) -> None:
        for instances, own in zip(self.instances, effects, strict=True):
            instances += np.bincount(rows.ravel(), own.ravel(), len(instances))

    def _alignments(
        self,
        scaling: Scaling,
        kernel: Kernel,
        weights: Any,
        shares: Floats | None = None,
        chosen: Any = slice(None),
    ) -> Floats:
        """Bags × features, for `weights` on the squared distances of the `chosen` instances.

        Of |x - p|², only the term -2 x · p tells one point from another.
        """
        terms = self._scaled(scaling)[chosen] * (weights @ kernel.points.astype(np.float32))
        sums = self._sums(np.ones(len(self.owners)) if shares is None else shares)
        return np.asarray(-2 * ((sums if shares is None else sums[:, chosen]) @ terms))

    def _kernel_values(self, scaling: Scaling, kernel: Kernel) -> tuple[Floats, Floats]:
        """Instances × points, and their slopes by the squared distance."""

        def tables() -> tuple[Floats, Floats]:
            table = self.distances(scaling, kernel)
            values = decayed(table.copy(), kernel.gamma)
            return values, values * (np.float32(-kernel.gamma) * _square_slope(kernel, table))

        return self._once(tables, "values", scaling, kernel)

    def _scaled(self, scaling: Scaling) -> Floats:
        center, scale = (own.astype(self._rows.dtype) for own in (scaling.center, scaling.scale))
        return self._once(
            lambda: np.asarray((self._rows - center) * scale, "f4"), "scaled", scaling
        )

    def _shares_of(self, mask: Any) -> Floats:
        """Each marked instance's share among those of its bag."""
        own = self.shares * mask
        return np.asarray(own / np.maximum(np.bincount(self.owners, own), TINY)[self.owners])

    def _sums(self, weights: Floats) -> Any:
        """The matrix that sums the instances of each bag, with these weights."""
        pattern = np.arange(len(weights)), offsets_of(self.sizes)
        return sparse.csr_array((weights.astype(np.float32), *pattern))

    def _products(self, table: Floats, vectors: Floats) -> Floats:
        return _core.bag_products(table, self.sizes, np.ascontiguousarray(vectors, "f4"), workers())

    def _least_two(self, table: Floats, sign: int) -> tuple[Indices, Floats]:
        return _core.least_two(table, self.sizes, sign, workers())

    def _once(self, make: Callable[[], R], name: str, *records: Any) -> R:
        key = (name, *map(self._fingerprint, records))
        if key not in self._known:
            self._known[key] = make()
        return cast(R, self._known[key])


def _square_slope(kernel: Kernel, found: Floats) -> Any:
    """Of a distance by the squared Euclidean one. For other metrics, that is only its stand-in."""
    return 0.5 / np.maximum(found, np.float32(1e-3)) if kernel.metric == "euclidean" else 1

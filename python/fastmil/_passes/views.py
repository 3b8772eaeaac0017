"""Views of sparse bags and of bags with gaps, on which every model can be trained.

A view is called with bags. Its `origins` give the bags' feature that each of its own comes from.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from .._bags.array_store import ArrayStore
from .._bags.bags import Bags
from .._bags.convert import to_dense
from .._bags.derived import counted, dense_rows, derive, rows_of, with_columns
from .._util.records import Record
from .._util.types import Floats, Indices
from .copies import hash_bags
from .plan import summarize
from .statistics import Statistics
from .summaries import Pooled


def zero_filled(bags: Bags, gapped: Indices) -> Bags:
    """Make gaps 0, which keeps the bags sparse. Each `gapped` feature gains a 0/1 mark."""
    if bags.missing != "skip" and not len(gapped):
        return bags
    X = sparse.csr_array(rows_of(bags), dtype=np.promote_types(bags.dtype, np.float32))
    marks = X[:, gapped]
    marks.data = np.isnan(marks.data).astype(X.dtype)
    X.data[np.isnan(X.data)] = 0
    X = sparse.csr_array(sparse.hstack([X, marks], "csr"))
    X.eliminate_zeros()
    return bags._with_store(ArrayStore.of(X.sorted_indices(), bags.sizes))._replace(missing="error")


def hashes_of(bags: Bags) -> Indices:
    """Return each bag's hash, in one pass: see copies.py."""
    if bags.is_sparse:
        bags = zero_filled(bags, np.empty(0, np.int64))
    rows, d = (
        summarize(bags, Pooled(("mean", "min", "max"), bags.missing == "skip")),
        bags.n_features,
    )
    np.nan_to_num(rows.data if sparse.issparse(rows) else rows, copy=False)
    return hash_bags(bags.sizes, rows[:, :d], rows[:, d : 2 * d], rows[:, 2 * d :])


@dataclass(frozen=True)
class Chosen(Record, tag="chosen", version=2):
    """Some features of sparse bags, once those are `zero_filled`.

    They are the ones that vary most, either in their own units or beside their range.
    """

    columns: Indices
    dense: bool
    gapped: Indices

    @classmethod
    def fit(cls, statistics: Statistics, count: int, gapped: Indices, *, dense: bool) -> "Chosen":
        count = int(np.clip(np.count_nonzero(statistics.varying), 1, count))
        unitless = statistics.variance / np.where(statistics.varying, statistics.span, np.inf) ** 2
        ranks = np.minimum(rankdata(-statistics.variance), rankdata(-unitless))
        return cls(np.sort(np.argsort(ranks, kind="stable")[:count]), dense, gapped)

    def __call__(self, bags: Bags) -> Bags:
        narrowed = with_columns(zero_filled(bags, self.gapped), self.columns)
        if self.dense and bags.is_sparse:
            return derive(narrowed, dense_rows, len(self.columns))
        return narrowed

    def origins(self, n_features: int) -> Indices:
        return np.concatenate([np.arange(n_features), self.gapped])[self.columns]


@dataclass(frozen=True)
class Filled(Record, tag="filled"):
    """Gaps are filled, and each feature that has any gains a 0/1 feature for "measured".

    A gap gets its bag's own mean, so that the bag's mean, minimum and maximum are those of the
    measured values. It gets the mean of all bags if there is none, or if not `by_bag`.
    """

    means: Floats
    gapped: Indices
    flag: Floats  # the value that stands for "measured": the feature's own deviation
    by_bag: bool

    @classmethod
    def fit(cls, bags: Bags, *, by_bag: bool) -> "Filled":
        means, deviations, shares = np.hsplit(
            summarize(bags, Pooled(("mean", "std", "observed"), gaps=True)), 3
        )
        weights = shares * bags._totals[:, None]
        weights /= np.where(weights.any(axis=0), weights.sum(axis=0), 1)
        mean = np.nansum(weights * means, axis=0)
        variance = np.nansum(weights * (deviations**2 + (means - mean) ** 2), axis=0)
        gapped = np.flatnonzero((shares < 1).any(axis=0))
        return cls(mean, gapped, np.where(variance > 0, np.sqrt(variance), 1)[gapped], by_bag)

    def __call__(self, bags: Bags) -> Bags:
        width = bags.n_features + len(self.gapped)
        return derive(bags, self._rows, width, by_bag=self.by_bag)._replace(missing="error")

    def origins(self, n_features: int) -> Indices:
        return np.concatenate([np.arange(n_features), self.gapped])

    def _rows(self, bags: Bags) -> Floats:
        X, fill = dense_rows(bags), self.means
        if self.by_bag:
            means = to_dense(summarize(counted(bags), Pooled(["mean"], gaps=True)))
            fill = np.repeat(np.where(np.isnan(means), fill, means), bags.sizes, axis=0)
        measured = ~np.isnan(X)
        columns = [np.where(measured, X, fill), measured[:, self.gapped] * self.flag]
        return np.hstack(columns, dtype=np.promote_types(X.dtype, np.float32))


View = Chosen | Filled

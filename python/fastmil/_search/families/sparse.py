"""Ridge models on sparse rows, for bags of more features than `Search.bags` keeps."""

from functools import cache, partial

from ..._models.ridge.spaces import SparseSpace
from ..._passes.views import Chosen
from ..candidates import Effort, Job, Needs
from ..family import Family, Tier
from ..search import Search
from .rows import Rows, row_job

MOST_FEATURES = 1 << 15  # those that vary most. The others are too rare to learn from
VARIANTS = [
    (SparseSpace("sum", True), "linear", Effort.quick),
    (SparseSpace("max", True), "linear", Effort.standard),
    (SparseSpace("max", True), "sqeuclidean", Effort.standard),
    (SparseSpace("sum", False), "linear", Effort.standard),
    (SparseSpace("mean", False), "linear", Effort.thorough),
]


def wide_view(search: Search) -> Chosen | None:
    """The sparse bags, if the dense view leaves some of their features out."""
    if search.sparse is None or search.sparse.varying.sum() <= search.bags.n_features:
        return None
    return Chosen.fit(search.sparse, MOST_FEATURES, search.gapped, dense=False)


def jobs(search: Search) -> list[Job]:
    if (view := wide_view(search)) is None:
        return []
    bags = cache(partial(view, search.given))

    def make(space: SparseSpace) -> Rows:
        return Rows(space, space(bags()))

    found = []
    for space, metric, effort in VARIANTS:
        scaling = "length" if space.unit else "none"
        params = {
            "statistics": [space.statistic],
            "scaling": scaling,
            "features": len(view.columns),
        }
        job = row_job(search, partial(make, space), metric, params, effort, Needs.instances, view)
        found.append(job._replace(keeps=metric != "linear"))  # a centre would list rare words
    return found


SPARSE = Family("pooled", Tier.summaries, jobs)

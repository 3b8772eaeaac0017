"""Ridge models on the covariates alone, which show what the instances add to them."""

from functools import partial

from ..._models.ridge.spaces import CovariateSpace
from ..candidates import Candidate, Job
from ..family import Family, Tier
from ..search import Search
from .rows import row_candidates


def jobs(search: Search) -> list[Job]:
    if search.coding is None:
        if search.plan.method == "covariates":
            raise ValueError("method='covariates' needs bags that have covariates.")
        return []
    space = CovariateSpace(None, search.coding, 1.0)

    def work(metric: str) -> list[Candidate]:
        found = row_candidates(search, space, space(search.given), {"metric": metric})
        return [Candidate(c.params, c.scores, c.model, viewed=False) for c in found]

    return [
        Job({"metric": metric}, partial(work, metric), passes=False, keeps=metric != "linear")
        for metric in ("linear", "euclidean")
    ]


COVARIATES_ALONE = Family("covariates", Tier.means, jobs, monotone=True)

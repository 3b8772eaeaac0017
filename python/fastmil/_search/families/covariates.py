"""Ridge models on the covariates alone, which show what the instances add to them."""

from ..._models.ridge.spaces import CovariateSpace
from ..candidates import Job
from ..family import Family, Tier
from ..search import Search
from .rows import Rows, row_job


def jobs(search: Search) -> list[Job]:
    if search.coding is None:
        if search.settings.method == "covariates":
            raise ValueError("method='covariates' needs bags that have covariates.")
        return []
    space = CovariateSpace(None, search.coding, 1.0)

    table = Rows(space, space(search.given))
    return [
        row_job(search, lambda: table, metric, {}, view=None) for metric in ("linear", "euclidean")
    ]


COVARIATES_ALONE = Family("covariates", Tier.means, jobs, monotone=True)

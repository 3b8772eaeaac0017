"""A kernel on which kinds of odd instance a bag holds.

The kinds are clusters of the bags' oddest instances, by their whitened directions. The kernel
learns rules that no single witness shows, such as "both of two" or "one, but not the other".
"""

import numpy as np

from .._bags.bags import Bags
from .._bags.store import locate
from .._passes.centres import are_common, k_means
from .._passes.features import Features
from .._passes.sampling import top_of_each
from .._passes.sketch import MAX_WIDTH, Sketch
from .._passes.summaries import Pooled, Top
from .._util.constants import CONSTANTS
from .._util.types import Floats
from .jobs import Candidate, Effort, Job
from .rows import Rows, fit_rows
from .search import Search

SAMPLE = 2048  # odd instances
ODD_PER_BAG = 2
UNEXPLAINED = 0.5  # of the loss without any bags
PARAMS = {"rows": "concepts", "metric": "sqeuclidean"}


def concept_jobs(search: Search) -> list[Job]:
    if not (search.survey.sketch or _small_bags_need_it(search)):
        return []

    def fitted(summary: Top, bags: Bags) -> list[Candidate]:
        rows = Rows.of(summary, bags).centred()
        return [fit_rows(search, search.ridge, rows, PARAMS["metric"], PARAMS)]

    def work() -> list[Candidate] | str:
        sketch = search.survey.sketch or Sketch(search.bags, Pooled(["mean"]), search.rng())
        if not len(kinds := _kinds_of_odd(search, sketch)):
            return "no kind of odd instance is common to several patients"
        summary = Top(sketch.axes.scaling, None, sketch.axes.whitening.times(kinds, -0.5), 1)
        listed = search.shortlist and len(search.shortlist.instances)  # the odd ones are among them
        if search.shortlist and listed and search.settings.effort < Effort.thorough:
            rough = search.calibrated(fitted(summary, search.shortlist.bags))
            if not search.lags(search.candidates, rough):
                return "it does not repay a pass over the bags"
        found = search.calibrated(fitted(summary, search.bags))
        is_wanted = search.survey.sketch or search.settings.effort == Effort.thorough
        return found if is_wanted or search.lags(search.candidates, found) else "it was no better"

    return [Job("pooled", PARAMS, work, Effort.standard)]


def _small_bags_need_it(search: Search) -> bool:
    """They have no sketch yet, and get one if the other models leave much unexplained."""
    bags, blind = search.bags, float(search.held_out.loss(search.held_out.uninformed))
    is_possible = np.median(bags.sizes) > ODD_PER_BAG and bags.n_features <= MAX_WIDTH
    return bool(is_possible) and min(c.loss for c in search.candidates) > UNEXPLAINED * blind


def _kinds_of_odd(search: Search, sketch: Sketch) -> Floats:
    bags = np.sort(search.rng().permutation(len(search.bags))[: SAMPLE // ODD_PER_BAG])
    some, features = sketch[bags], Features(search.bags[bags], sketch.axes.scaling)
    odd = np.flatnonzero(
        top_of_each(some.oddness(), some.sizes, np.minimum(some.sizes, ODD_PER_BAG))
    )
    order = search.rng().permutation(len(odd))
    points = sketch.axes.whitening.times(features.take(odd, np.float32)[order], -0.5)
    kinds, _ = k_means(points, CONSTANTS.concepts, spherical=True)
    if search.settings.keep_instances:
        return kinds
    # One patient's kind would be their data.
    patients = search.target.units[bags[locate(some.sizes, odd[order])[0]]]
    return kinds[are_common(np.argmax(points @ kinds.T, axis=1), patients, len(kinds))]

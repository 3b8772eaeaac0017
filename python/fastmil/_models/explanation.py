"""`explain`: a model's own score, split over instances and over features."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, cast

import numpy as np

from .. import _core
from .._bags.bags import Bags, BagsLike
from .._bags.derived import bags_in, bags_of, join
from .._bags.store import Part, cut_into_parts, offsets_of, part_bytes
from .._passes.effects import Effects, as_table
from .._passes.summaries import Summary
from .._targets.target import Readout
from .._util.memory import physical_memory
from .._util.records import Record
from .._util.threads import parallel_map, threads, workers
from .._util.types import Floats
from .estimator import BagPredictor, checked
from .fitted import Blend, Scorer

MAX_BYTES = 1 << 26  # that a few bags' tables may take: more would leave the cache
# About what those take: for each value of an instance, and for each feature and column of a bag.
VALUE_BYTES, USUAL_POINTS, FEATURE_BYTES = 8, 256, 128


@dataclass(frozen=True)
class Explanation(Record, tag="explanation"):
    """What `explain` returns. Several classes or outputs add a last axis to each array.

    For a bag, `base` + its instances + its covariates is its `decision_function`, or for numbers
    and risks its `predict`. So is `base` + its features + its covariates.

    Attributes
    ----------
    base : float
        The score of an average bag.
    instances : list with an array a bag
    features : array of shape (n_bags, n_features)
    covariates : array of shape (n_bags, n_covariates), or None
    feature_names : list of str, or None
    """

    base: Any
    instances: list[Floats]
    features: Floats
    covariates: Floats | None
    feature_names: list[str] | None

    def __repr__(self) -> str:
        n_bags, n_features = self.features.shape[:2]
        n_instances = sum(map(len, self.instances))
        return f"Explanation({n_bags:,} bags, {n_instances:,} instances, {n_features:,} features)"


class Explaining(BagPredictor):
    """An estimator whose model has a way back through all its summaries."""

    def explain(self, bags: BagsLike) -> Explanation:
        """Split each bag's score into contributions that add up to it.

        An instance gets about what the score would lose without it, and all share the rest by their
        weights. A feature gets its effect to first order, and all share the rest by the sizes of
        those. These describe the model, and are no claim of cause.

        Parameters
        ----------
        bags : Bags, list of 2-D arrays or data frames, or 3-D array

        Returns
        -------
        found : Explanation
            With `base`, `instances`, `features` and `covariates`.
        """
        given, whole = self._matching(bags), self._complete(bags)
        blend, readout = self._model, self._readout
        if (
            size := 8 * len(whole) * whole.n_features * len(blend.offsets)
        ) > physical_memory() // 2:
            raise ValueError(
                f"The features' contributions would take {size:,} bytes. Explain fewer bags at a "
                "time."
            )
        with threads(self.n_jobs):
            base = readout.decisions(_average_scores(blend))
            parts = whole._map(partial(_explain_part, blend, readout, base, whole.missing))
            instances, features, covariates = map(join, zip(*chain(*parts), strict=True))
        checked(instances, whole)
        if not given._weights.all():  # instances of zero weight get nothing
            counted_ones, instances = instances, np.zeros((given.sizes.sum(), base.size))
            instances[given._weights > 0] = counted_ones
        instances, features, covariates = (
            table[:, 0] if base.ndim == 0 else np.moveaxis(table, 1, -1)
            for table in (instances, features, covariates)
        )
        return Explanation(
            base[()],
            np.split(instances, offsets_of(given.sizes)[1:-1]),
            features,
            None if whole.covariates is None else covariates,
            self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None,
        )


def _average_scores(blend: Blend) -> Floats:
    """Return the mean held-out scores, or else those of the mean training instance."""
    if blend.average is not None:
        return blend.average
    center = cast(Scorer, blend.explainers[0].scorer).scaling.center
    return np.asarray(blend.instance_scores(bags_of(center[None], np.ones(1, np.int64)))[0])


def _explain_part(
    blend: Blend, readout: Readout, base: Floats, missing: str, part: Part
) -> list[list[Floats]]:
    bags, d = bags_in(part, missing), part.X.shape[1]
    costs = (
        part.sizes * VALUE_BYTES * (d + USUAL_POINTS)
        + FEATURE_BYTES * (d + USUAL_POINTS) * base.size
    )
    runs = cut_into_parts(costs, part.sizes, min(MAX_BYTES, part_bytes(in_memory=True)))
    return parallel_map(lambda run: _contributions(blend, readout, base, bags[run[0]]), runs)


def _contributions(blend: Blend, readout: Readout, base: Floats, bags: Bags) -> list[Floats]:
    """Return those of the instances, features and covariates. The second axis is the columns."""
    n = base.size
    by_score = readout.decisions(np.eye(n)) - readout.decisions(np.zeros(n))
    scores, effects = _effects(blend, bags, by_score.reshape(n, n).T)
    totals = (readout.decisions(scores) - base).reshape(-1, n) - effects.covariates.sum(axis=2)

    instances = effects.instances.astype(float)
    rest = totals.T - np.add.reduceat(instances, offsets_of(bags.sizes)[:-1], axis=1)
    shares = np.repeat(rest / bags._totals, bags.sizes, axis=1)
    instances += shares * bags._weights if bags._weights.size else shares
    features = _core.share_rest(as_table(effects.features), totals.ravel(), workers())
    return [instances.T, features.reshape(effects.features.shape), effects.covariates]


def _effects(blend: Blend, bags: Bags, by_score: Floats) -> tuple[Floats, Effects]:
    """Go forward and back through each member. `by_score` is the gradient by the blend's scores."""
    scores, effects = (
        np.tile(blend.offsets.astype(float), (len(bags), 1)),
        Effects(bags, len(by_score)),
    )
    for view, numbers, plan in blend.passes:
        seen = Effects(view(bags), len(by_score)) if view else effects
        rows = dict(zip(plan.summaries, plan(seen.bags, seen.distances), strict=True))
        gradients: dict[Summary, Any] = dict.fromkeys(rows)  # members may share a summary
        for number, summary in zip(numbers, plan.summaries, strict=True):
            model, start = blend.members[number], (by_score * blend.slopes[number]).astype("f4")
            stages = model.forward(rows[summary], bags)
            scores += blend.term(number, stages[-1])
            gradient, before = model.backward(stages, start[None], seen), gradients[summary]
            gradients[summary] = gradient if before is None else before + gradient
        for summary, gradient in gradients.items():
            summary.backward(seen, rows[summary], gradient)
        if view:
            effects.add_view(seen, view.origins(bags.n_features))
    return scores, effects

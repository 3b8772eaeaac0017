"""`explain`: a model's own score, split over instances and over features."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._bags import Bags, BagsLike
from .._passes.effects import Tally
from .._passes.parts import bags_in, join
from .._runtime.memory import physical_memory
from .._runtime.threads import threads
from .._runtime.types import Floats
from .._stores.base import Part, cut_into_parts, offsets_of, part_bytes
from .predictor import BagPredictor, checked

MOST_BYTES = 1 << 26  # that a few bags' tables may take: more would leave the cache
VALUE_BYTES, USUAL_POINTS, ENTRIES_A_FEATURE = 32, 256, 12


@dataclass(frozen=True)
class Explanation:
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


class Explaining(BagPredictor):
    """An estimator whose model has `average` and `tally_effects`: see `Planned`."""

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
        given, whole = self._matching(bags), self._whole(bags)
        model: Any = self._model
        with threads(self.n_jobs):
            base = model.average
            if (size := 8 * len(whole) * whole.n_features * len(base)) > physical_memory() // 2:
                raise ValueError(
                    f"The features' contributions would take {size:,} bytes. Explain fewer bags "
                    "at a time."
                )
            parts = whole._map(partial(_explain_part, model, base, whole.missing))
            counted, features, covariates = map(join, zip(*parts, strict=True))
        checked(counted, whole)
        instances = np.zeros((given.sizes.sum(), len(base)))
        instances[given._weights > 0 if given._weighted else slice(None)] = counted
        zero = self._readout.decisions(np.zeros(len(base)))
        instances, features, covariates = (
            self._readout.decisions(own) - zero for own in (instances, features, covariates)
        )
        return Explanation(
            self._readout.decisions(base)[()],
            np.split(instances, offsets_of(given.sizes)[1:-1]),
            features,
            None if whole.covariates is None else covariates,
            self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None,
        )


def _explain_part(model: Any, base: Floats, missing: str, part: Part) -> list[Floats]:
    bags, d = bags_in(part)._replace(missing=missing), part.X.shape[1]
    costs = VALUE_BYTES * (part.sizes * (d + USUAL_POINTS) + ENTRIES_A_FEATURE * d * len(base))
    runs = cut_into_parts(costs, part.sizes, min(MOST_BYTES, part_bytes(in_memory=True)))
    found = (_contributions(model, base, bags[some]) for some, _ in runs)
    return [join(own) for own in zip(*found, strict=True)]


def _contributions(model: Any, base: Floats, bags: Bags) -> list[Floats]:
    """Of instances, features and covariates, with the model's columns as the last axis."""
    tally = Tally(bags, len(base))
    scores = model.tally_effects(tally)
    tally.finish()
    totals = (scores - base).T - tally.covariates.sum(axis=2)

    left = totals - np.add.reduceat(tally.instances, offsets_of(bags.sizes)[:-1], axis=1)
    instances = tally.instances + left[:, tally.owners] * tally.shares

    features = tally.features.astype(float)
    sizes = np.abs(features)
    sizes[~sizes.any(axis=2)] = 1
    features += sizes * ((totals - features.sum(axis=2)) / sizes.sum(axis=2))[..., None]
    return [np.moveaxis(own, 0, -1) for own in (instances, features, tally.covariates)]

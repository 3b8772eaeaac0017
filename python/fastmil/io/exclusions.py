"""Notices when the bags that are left out are mostly of one label: the rest would be biased."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from scipy.stats import hypergeom

from .._targets.doubts import FEW_CLASSES
from .._util.messages import warn
from .._util.types import Array, Mask
from .._util.values import are_absent

SIGNIFICANCE = 0.005  # of Fisher's exact test, shared among the labels' values


def check_exclusions(labels: Mapping[Any, Array], lost: Mask, times: Collection[Any] = ()) -> None:
    """`labels` have a value or None for each bag. `times` are the names of survival times.

    If most of the dead or of the living have no time, no estimate of survival could be right.
    """
    for name, column in labels.items():
        known = ~are_absent(column)
        values, codes = np.unique(column[known].astype(str), return_inverse=True)
        if not (lost[known].any() and 1 < len(values) <= FEW_CLASSES):
            continue
        counts, losses = np.bincount(codes), np.bincount(codes, lost[known]).astype(int)
        chances = hypergeom.sf(losses - 1, len(codes), counts, losses.sum())
        worst = chances.argmin()
        if chances[worst] > SIGNIFICANCE / len(values) / len(labels):
            continue
        finding = (
            f"{losses[worst]} of the {counts[worst]} bags whose {name!r} is '{values[worst]}', "
            f"but {losses.sum() - losses[worst]} of the {len(codes) - counts[worst]} others"
        )
        if times and name not in times and 2 * losses[worst] > counts[worst]:
            raise ValueError(
                f"there is no time for {finding}. If the censored have theirs in another column, "
                "name both with time=: the first that is filled counts."
            )
        warn(f"Who is left out depends on the label: {finding}. The rest are a biased sample.")

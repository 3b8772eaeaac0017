"""Which bags are not independent: those of one group, and copies of each other."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._bags import Bags
from .._runtime.messages import name_bag, warn
from .._runtime.types import Indices
from .._runtime.values import number_by_appearance
from .base import Target
from .doubts import warn_of_doubtful_groups

T = TypeVar("T", bound=Target)


def grouped(target: T, bags: Bags, originals: Indices) -> T:
    """The target with its `units`: groups that share a copy are one. See `find_copies`."""
    units = np.arange(len(bags))
    if bags.groups is not None:
        names, units = number_by_appearance(bags.groups, "groups")
        warn_of_doubtful_groups(names)
    if (astray := np.flatnonzero(units != units[originals])).size:
        copy, original = (
            name_bag(target.places[b], None) if bags.ids is None else repr(bags.ids.tolist()[b])
            for b in (astray[0], originals[astray[0]])
        )
        warn(
            f"Some bags ({len(astray):,}) are copies of others, as {copy} is of {original}. Copies "
            "stay together in every fold, and count once in intervals. To give bags more weight, "
            "use class_weight or sample_weight."
        )
        links = sparse.coo_array((np.ones(len(bags)), (units, units[originals])), (len(bags),) * 2)
        units = connected_components(links, directed=False)[1][units].astype(np.int64)
    return replace(target, groups=units, copy_of=originals)

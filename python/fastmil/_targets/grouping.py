"""Which bags are not independent: those of one group or site, and copies of each other."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._bags import Bags
from .._runtime.messages import listing, name_bag, warn
from .._runtime.types import Array, Indices
from .._runtime.values import linked, number_by_appearance
from .base import Target
from .doubts import in_one_spelling

T = TypeVar("T", bound=Target)
LARGEST_SITE = 0.7  # of the bags


def grouped(target: T, bags: Bags, originals: Indices, *, measuring: bool = False) -> T:
    """The target with its `units`: groups that share a copy are one. See `find_copies`.

    If one is `measuring` a model, sites that give the label away are an error.
    """
    units = np.arange(len(bags))
    if bags.groups is not None:
        _, units = number_by_appearance(bags.groups, "groups")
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
        units = linked([units, originals])
    target = replace(target, groups=units, copy_of=originals)
    if bags.sites is None:
        return target
    return replace(target, sites=_sites(target, bags.sites, measuring))


def _sites(target: Target, given: Array, measuring: bool) -> Indices | None:
    """The number of each bag's site, or None if no site can be held out. A group has one site."""
    names, own = number_by_appearance(given, "sites")
    _, firsts, unit = np.unique(target.units, return_index=True, return_inverse=True)
    sites = own[firsts[unit]]
    if (astray := np.flatnonzero(sites != own)).size:
        both = names[[sites[astray[0]], own[astray[0]]]].tolist()
        warn(
            f"Some patients or other groups ({len(set(unit[astray])):,}) have bags in several "
            f"sites, such as {listing(both)}. Folds keep each with the site of its first bag."
        )
    if np.ptp(sites) == 0:
        problem = "All bags are of one site"
    elif target.is_confounded(sites):
        problem = (
            "The sites cannot be told apart from the label: a class, or every event, is in one "
            "site alone, so a model may learn the site in its place"
        )
        if measuring:
            raise ValueError(f"{problem}. No accuracy can be measured without another such site.")
    else:
        return sites
    warn(f"{problem}. The sites are not used, and no result holds for another one.")
    return None


def with_largest_site_split(target: T) -> T:
    """The target without a site so large that too little would be left to learn from.

    Each group of such a site stands for a site of its own.
    """
    if target.sites is None or np.bincount(target.sites).max() <= LARGEST_SITE * len(target):
        return target
    largest = target.sites == np.bincount(target.sites).argmax()
    return replace(target, sites=np.where(largest, len(target) + target.units, target.sites))


def with_groups_in_one_spelling(bags: Bags) -> Bags:
    return bags if bags.groups is None else Bags(bags, groups=in_one_spelling(bags.groups))

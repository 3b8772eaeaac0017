"""Which bags are not independent: those of one group or site, and copies of each other."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._bags.bags import Bags
from .._util.messages import listing, name_bag, warn
from .._util.spelling import in_one_spelling, is_doubtful
from .._util.types import Array, Floats, Indices
from .._util.values import linked, number_by_appearance
from .target import Target

T = TypeVar("T", bound=Target)
LARGEST_SITE = 0.7  # of the bags


def grouped(target: T, bags: Bags, originals: Indices, *, measuring: bool = False) -> T:
    """Return the target with its `units`. Groups that share a copy are one: see `find_copies`.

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
    """Return the number of each bag's site, or None if no site can be held out."""
    names, numbers = number_by_appearance(given, "sites")
    _, firsts, unit = np.unique(target.units, return_index=True, return_inverse=True)
    sites = numbers[firsts[unit]]
    if (astray := np.flatnonzero(sites != numbers)).size:
        both = names[[sites[astray[0]], numbers[astray[0]]]].tolist()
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
    """Split any site that is so large that too little would be left to learn from.

    Each group of such a site stands for a site of its own.
    """
    if target.sites is None or np.bincount(target.sites).max() <= LARGEST_SITE * len(target):
        return target
    largest = target.sites == np.bincount(target.sites).argmax()
    return replace(target, sites=np.where(largest, len(target) + target.units, target.sites))


def with_groups_in_one_spelling(bags: Bags) -> Bags:
    """Return the bags with one spelling for groups and sites that look alike, such as P1 and p1."""
    groups = [] if bags.groups is None else dict.fromkeys(bags.groups.tolist())
    if marks := [group for group in groups if isinstance(group, str) and is_doubtful(group)]:
        warn(
            f"All bags of the group {listing(marks)} count as one group. Are their groups missing?"
        )
    given = {"groups": bags.groups, "sites": bags.sites}
    return bags._replace(
        **{n: in_one_spelling(v, f"the {n}") for n, v in given.items() if v is not None}
    )


def effective_count(values: Floats, units: Indices) -> float:
    """Return how many independent values would give a mean as precise as that of these.

    It is their number over Kish's design effect, which grows as the values of a unit agree.
    """
    centred = values - values.mean()
    design_effect = np.sum(np.bincount(units, centred) ** 2) / (np.sum(centred**2) or 1)
    return float(len(values) / max(1, design_effect))

"""`Bags.from_frame`."""

from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._bags.store import offsets_of
from .._util.messages import warn
from .frames import as_pandas, bag_covariates, bag_groups, bag_numbers, numbers_in, with_bag_column
from .headings import LABEL_NAMES, as_list, find_column, guess, matching


def bags_from_frame(
    frame: Any,
    bag: Any,
    *,
    group: Any = None,
    site: Any = None,
    coords: Any = None,
    ignore: Any = None,
    weight: Any = None,
    covariates: Any = None,
    missing: str = "error",
) -> Bags:
    frame = as_pandas(frame)
    keys, groups, sites, places, weights, facts = (
        [find_column(frame.columns, name) for name in as_list(names)]
        for names in (
            bag if isinstance(bag, list) else [bag],
            group,
            site,
            coords,
            weight,
            covariates,
        )
    )
    others = matching(frame.columns, as_list(ignore))
    frame, bag = with_bag_column(frame, keys)
    taken = {bag, *keys, *groups, *sites, *places, *others, *weights, *facts}
    features = [column for column in frame.columns if column not in taken]
    for name in guess(features, LABEL_NAMES) if frame.attrs.get("guess_label", True) else ():
        warn(f"Left out the column {name!r}, which is named as a label is.")
        features.remove(name)
    ids, numbers = bag_numbers(frame, bag)
    X = numbers_in(frame, features, missing)
    order = slice(None) if (np.diff(numbers) >= 0).all() else np.argsort(numbers, kind="stable")
    offsets = offsets_of(np.bincount(numbers))
    description: dict[str, Any] = {"missing": missing}
    if weights:
        description["weights"] = numbers_in(frame, weights)[order, 0]
    if facts:
        description["covariates"] = bag_covariates(frame, facts, ids, numbers)
    if groups:
        description["groups"] = bag_groups(frame, groups[0], ids, numbers)
    if sites:
        description["sites"] = bag_groups(frame, sites[0], ids, numbers)
    if places:
        description["coords"] = np.split(numbers_in(frame, places)[order], offsets[1:-1])
    names = features if all(isinstance(name, str) for name in features) else None
    return Bags.from_offsets(X[order], offsets, ids=ids, feature_names=names, **description)

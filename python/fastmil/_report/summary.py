"""A study in a few words: what was predicted, for whom, on which folds and by which models."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .._study.class_tasks import Binary, OneClassABag
from .._study.study import Study
from .._util.messages import listing
from .templates import p_with_sign

FAMILIES = {
    "pooled": "ridge models on summaries of each bag",
    "additive": "additive models, which sum over a bag's instances",
    "chamfer": "ridge models on distances between bags",
    "soft_bag": "soft-bag models, which score a bag by its strongest instances",
    "ismil": "IS-MIL models on prototype instances",
    "cox": "Cox models on each bag's mean",
    "covariates": "models on the covariates alone",
}


class Summary(NamedTuple):
    subject: str
    cohort: str
    folds: str
    blend: str
    p: str  # of a single label, with its sign
    resampled: str  # what the intervals take to be independent


def summary_of(study: Study) -> Summary:
    p = p_with_sign(next(iter(study.p_values.values())))
    resampled = "bags" if study.bags.groups is None else "whole groups"
    resampled = "whole sites" if study.held_out.by_sites else resampled
    return Summary(_subject(study), _cohort(study), _folds(study), _blend(study), p, resampled)


def _subject(study: Study) -> str:
    target = study.target
    if target.task == "survival":
        return "The time to the event"
    if isinstance(target, Binary):
        labels = target.labels[[target.positive, 1 - target.positive]]
        what = "{} against {}".format(*labels)
    elif isinstance(target, OneClassABag):
        what = f"one of {listing(sorted(target.labels.tolist()), 4)}"
    elif target.n_columns > 1:
        names = f" ({listing(study.names, 3)})" if study.names else ""
        return f"Each of {target.n_columns} labels{names}"
    else:
        what = "a number"
    return f"{study.outcome or 'The label'} ({what})"


def _cohort(study: Study) -> str:
    bags = study.bags[np.unique(study.held_out.target.places)]
    text = f"{len(bags):,} bags"
    if bags.groups is not None:
        text += f" of {len(np.unique(bags.groups)):,} patients or other groups"
    if bags.sites is not None:
        text += f" from {len(np.unique(bags.sites)):,} sites"
    return text


def _folds(study: Study) -> str:
    """Says only what holds of the folds, which the user may have given."""
    repeats, n = study.held_out.repeat.max() + 1, len(study.folds)
    text = f"{n} folds" if n > 1 else "one split"
    if repeats > 1:
        text = f"{n} splits, which tested a bag up to {repeats} times"
    kinds = {"site": study.bags.sites, "group": study.bags.groups}
    whole = [
        name
        for name, own in kinds.items()
        if own is not None and all(set(own[a]).isdisjoint(own[b]) for a, b in study.folds)
    ]
    return text + (f", with no {' or '.join(whole)} on both sides" if whole else "")


def _blend(study: Study) -> str:
    shares: Counter[str] = Counter()
    for blend in study.blends:
        for row in blend:
            shares[row["family"]] += row["weight"] / len(study.blends)
    return "; ".join(
        f"{share:.0%} {FAMILIES.get(family, f'{family} models')}"
        for family, share in shares.most_common()
        if round(share, 2)
    )

"""Makes `Bags` of the rows or the files that take part."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._bags.convert import to_matrix
from .._bags.store import offsets_of
from .._util.messages import listing, warn
from .._util.values import number_by_appearance
from .contents import Contents
from .exclusions import check_exclusions
from .facts import Facts
from .features import feature_columns, numbers_in
from .formats.opening import bags_from_sources, open_sources
from .formats.sources import Source
from .headings import find_column, like
from .labels import MAX_IDS_SHOWN, written_labels
from .options import Request

Made = tuple[Bags, list[Any] | None]  # and the columns of a table that became its features


def bags_of_rows(contents: Contents, facts: Facts, spoken_for: list[Any], request: Request) -> Made:
    """`spoken_for` are the columns of ids and of any label that was guessed."""
    table = facts.tables[-1]
    if contents.bags is not None:
        if request.coords:
            raise ValueError("coords= is for a row an instance, but this file has whole bags.")
        return contents.bags[table.rows], None
    rows = table.rows[np.argsort(table.bags, kind="stable")]
    chosen: Any = slice(None) if np.array_equal(rows, np.arange(len(table.frame))) else rows
    frame, offsets = table.frame.iloc[chosen], offsets_of(np.bincount(table.bags))
    description: dict[str, Any] = {"ids": facts.ids, "missing": request.missing}
    if places := [find_column(frame.columns, name) for name in request.coords]:
        description["coords"] = np.split(numbers_in(frame, places), offsets[1:-1])
    if request.weight is not None:
        description["weights"] = numbers_in(frame, [find_column(frame.columns, request.weight)])[
            :, 0
        ]
    if contents.instance_ids is not None:
        description["instance_ids"] = contents.instance_ids[chosen]
    if contents.X is not None:
        X = to_matrix(contents.X, "X")
        X, names = X if isinstance(chosen, slice) else X[chosen], contents.feature_names
        return Bags.from_offsets(X, offsets, feature_names=names, **description), None
    named = [*request.outcome, *request.about_bags, *request.about_instances, *request.on[:1]]
    taken = [*spoken_for, *(found for name in named for found in like(frame.columns, name))]
    taken += [name for name in contents.no_features if name not in request.features]
    features = feature_columns(frame, taken, request)
    names = features if all(isinstance(name, str) for name in features) else None
    X = numbers_in(frame, features, request.missing)
    return Bags.from_offsets(X, offsets, feature_names=names, **description), features


def open_files(
    files: Mapping[str, Path], facts: Facts, label: list[Any], request: Request
) -> dict[str, Source]:
    """Open the bags' files, and drop the bags that have none. What does not match is one report."""
    ids = facts.ids.tolist()
    present = [name for name in ids if name in files]
    sources = dict(zip(present, open_sources([files[n] for n in present], request), strict=True))
    missing = [name for name in ids if name not in files]
    empty = [name for name, source in sources.items() if source.size == 0]
    extra = facts.left_out.get("not in the table", [])
    kinds = {"Ids without a file": missing, "Empty files": empty, "Files without a label": extra}
    report = " ".join(
        f"{kind} ({len(names)}): {listing(names, MAX_IDS_SHOWN)}."
        for kind, names in kinds.items()
        if names
    )
    if len(empty) == len(sources) or ((missing or empty) and not request.skip_unmatched):
        advice = "leave them out with skip_unmatched=True"
        if not sources:
            advice = "say with id_pattern= which part of a file's name the table knows"
        raise ValueError(f"{report} Correct the ids, or {advice}.")
    if report:
        warn(f"Left out. {report}")
    if missing or empty:
        check_exclusions(written_labels(facts, label), np.isin(ids, missing + empty))
        facts.drop(np.isin(facts.ids, missing), "no file")
        facts.drop(np.isin(facts.ids, empty), "an empty file")
    return sources


def merge_files(facts: Facts, column: Any) -> dict[Any, list[str]]:
    """Make one bag of the files that share a value in any column. Return each bag's files."""
    names = facts.ids.tolist()
    if column is not None:
        ids, numbers = number_by_appearance(facts.units(column, f"{column} value"), str(column))
        facts.renumber(numbers, ids)
    members: dict[Any, list[str]] = {}
    for name, bag in zip(names, names if column is None else ids[numbers].tolist(), strict=True):
        members.setdefault(bag, []).append(name)
    return members


def bags_of_files(
    sources: dict[str, Source], members: dict[Any, list[str]], facts: Facts, request: Request
) -> Made:
    each = [{name: sources[name] for name in members[bag]} for bag in facts.ids.tolist()]
    bags = bags_from_sources([list(bag.items()) for bag in each], request.client, ids=facts.ids)
    return bags, next(iter(each[0].values())).columns

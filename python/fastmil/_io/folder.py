"""A folder with one file a bag, joined to a table of labels by the files' names."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._formats.frames import bag_numbers, group_numbers, per_bag
from .._formats.headings import find_column
from .._formats.opening import bags_from_sources, open_sources
from .._formats.sources import Options, Source
from .._formats.text import Dialect
from .._util.messages import listing, warn
from .._util.spelling import is_missing, tidy
from .._util.types import Array
from .._util.values import are_absent
from .bag_names import BagNames
from .cohort import chosen_rows, with_table
from .columns import Columns, Join, with_patients_as_groups
from .dataset import MAX_IDS_SHOWN, NO_LABEL, Dataset, warn_of_unlabelled
from .exclusions import check_exclusions
from .label_table import BAG, in_tables, matched, read_labels, row_for_each_bag
from .labels import labels_of_rows

Files = Mapping[str, Path]  # by their bags' names


def read_folder(files: Files, join: Join, named: Columns, dialect: Dialect) -> Dataset:
    options = Options(
        join.key, dialect, named.coords, named.ignore, named.features, named.weight, named.missing
    )
    if not join.tables:
        return _without_table(files, join, named, options)

    names = BagNames({name: name for name in files}, join.id_pattern)
    table = read_labels(join, named, dialect, names)
    with in_tables(join):
        frame, id_column, labels, others = found = matched(table, names, named.bag, named)
        if join.id_pattern:  # a row may then stand for several files, or for none
            frame = row_for_each_bag(found, names)
        extra = sorted(set(files) - set(frame[BAG]))
        kept, left_out = chosen_rows(frame, named, frame[BAG].to_numpy(object))
        frame = frame[kept]
        unlabelled: list[str] = []
        if not join.merge:  # merged bags may have their label in another row
            frame, unlabelled = _labelled_rows(frame, labels, named)
    listed = list(dict.fromkeys(frame[BAG]))
    missing = [name for name in listed if name not in files]
    sources = _open(
        files, [name for name in listed if name in files], missing, extra, join, options
    )
    reasons = {
        **left_out,
        NO_LABEL: unlabelled,
        "no file": missing,
        "an empty file": [name for name in listed if name in files and name not in sources],
        "not in the table": extra,
    }

    with in_tables(join):
        if len(sources) < len(listed):
            check_exclusions(_by_bag(frame, labels), ~np.isin(listed, list(sources)))
        frame = frame[frame[BAG].isin(sources)]
        ids, numbers = bag_numbers(frame, BAG)
        if join.merge:
            ids, numbers = group_numbers(frame, find_column(frame.columns, join.merge))
        # A file may lie in one bag only.
        per_bag(ids, numbers, *bag_numbers(frame, BAG), f"{join.merge} value")
    members: list[dict[str, Source]] = [{} for _ in ids]
    for number, name in zip(numbers, frame[BAG], strict=True):
        members[number][name] = sources[name]
    lists = [list(bag.values()) for bag in members]
    bags = bags_from_sources(lists, join.client, ids=ids)
    if join.id_pattern and named.group is None:  # files that share a row are not independent
        named = replace(named, group=id_column)
    with in_tables(join):
        named = with_patients_as_groups(frame, others, numbers, named)
        dataset = with_table(bags, frame, labels, numbers, named)
    return dataset._replace(
        columns=lists[0][0].columns,
        offered=others,
        left_out={reason: own for reason, own in reasons.items() if own},
    )


def _by_bag(frame: Any, labels: list[Any]) -> dict[Any, Array]:
    """The first cell that each bag has filled in each of these columns, or None."""

    def filled(cell: Any) -> str | None:
        text = tidy(str(cell))
        return None if is_missing(text) and text != "-" else text

    cells = frame[labels].astype(object).map(filled, na_action="ignore")
    firsts = cells.groupby(frame[BAG].to_numpy(), sort=False).first()
    return {label: own.to_numpy(object, na_value=None) for label, own in firsts.items()}


def _labelled_rows(frame: Any, labels: list[Any], named: Columns) -> tuple[Any, list[str]]:
    """A bag without a label needs no file."""
    if not labels or not len(frame):
        return frame, []
    cells = _by_bag(frame, list(dict.fromkeys(labels)))
    gaps = np.array([are_absent(cells[label]) for label in labels])
    if n_times := len(named.time):
        gaps = np.array([gaps[:n_times].all(axis=0), gaps[n_times]])
    blank = np.asarray(gaps.all(axis=0) if named.partial_labels else gaps.any(axis=0))
    if blank.all() or not blank.any():
        return frame, []
    check_exclusions(cells, blank, named)
    ids = sorted(np.array(list(dict.fromkeys(frame[BAG])), object)[blank])
    warn_of_unlabelled(ids)
    return frame[~frame[BAG].isin(ids)], ids


def _without_table(files: Files, join: Join, named: Columns, options: Options) -> Dataset:
    """Bags in several subfolders have those as their classes."""
    if named.label or join.merge or named.group:
        raise ValueError("label=, group= and merge= name columns of labels=, which is not given.")
    if others := [*named.about_bags, *named.survival]:
        raise ValueError(f"{listing(others)} must be columns of labels=, which is not given.")
    sources = _open(files, list(files), [], [], join, options)
    bags = bags_from_sources([[s] for s in sources.values()], join.client, ids=list(sources))
    classes, y = [files[name].parent.name for name in sources], None
    if len(set(classes)) > 1 and not named.predicting:
        y = labels_of_rows(classes, np.array(list(sources)), np.arange(len(bags)))
    return Dataset(bags, y, columns=next(iter(sources.values())).columns)


def _open(
    files: Files,
    names: list[str],
    missing: list[str],
    extra: list[str],
    join: Join,
    options: Options,
) -> dict[str, Source]:
    """The named files that hold instances. All that does not match is reported together."""
    opened = open_sources([files[name] for name in names], options, join.client)
    sources = dict(zip(names, opened.values(), strict=True))
    empty = [name for name, source in sources.items() if source.size == 0]
    kinds = {"Ids without a file": missing, "Empty files": empty, "Files without a label": extra}
    report = " ".join(
        f"{kind} ({len(ids)}): {listing(ids, MAX_IDS_SHOWN)}." for kind, ids in kinds.items() if ids
    )
    if len(empty) == len(sources) or ((missing or empty) and not join.skip_unmatched):
        advice = "leave them out with skip_unmatched=True"
        if not sources:
            advice = "say with id_pattern= which part of a file's name the table knows"
        raise ValueError(f"{report} Correct the ids, or {advice}.")
    if report:
        warn(f"Left out. {report}")
    return {name: source for name, source in sources.items() if source.size}

"""The one way from what a reader found to bags and labels: join, filter, type and report."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._bags.bags import Bags
from .._bags.derived import loaded, with_columns
from .._util.messages import listing, warn
from .._util.spelling import is_missing, text_array
from .._util.types import Array
from .columns import Column, with_one_id, without_notes
from .contents import Contents
from .facts import Facts, Table
from .headings import (
    MAX_COLUMNS_SHOWN,
    find_column,
    guess,
    is_patient_name,
    like,
    matching,
    simplify,
    usual_label,
    without_roles,
)
from .instances import bags_of_files, bags_of_rows, merge_files, open_files
from .joins import INDEX
from .label_tables import join_labels, likely_label
from .labels import drop_unlabelled, read_labels, warn_of_unlabelled
from .options import Request
from .suspects import false_features

FEW_VALUES = 3  # in a column that is named as one of patients is


class Dataset(NamedTuple):
    """Bags and their labels, with what else a command may want to know."""

    bags: Bags
    y: Array | None
    label_names: list[str]  # the columns that y was read from
    offered: list[Any]  # the columns that could be the label, for a message
    folds: Array | None  # each bag's value in the column of folds
    patients: list[Array]  # each bag's value in any columns that look like patients
    subgroups: dict[str, Array]  # each bag's value in the columns `by`
    left_out: dict[str, list[Any]]  # the ids of bags, by the reason
    false_features: list[Any]  # which were left out, since they give the label away or count rows
    files: Mapping[str, Path]  # that hold a bag or a part of one each, by their names


def assemble(contents: Contents, request: Request) -> Dataset:
    facts, id_columns = _own_facts(contents, request)
    label = contents.roles.get("label", usual_label(list(contents.frame.columns), request))
    spoken_for, key = [*id_columns, *([] if request.outcome else label)], None
    if request.labels:
        key, columns = join_labels(facts, request, contents.files)
        label = _label_of_either(facts, columns, label, request, of_files=bool(contents.files))
        spoken_for += label
        if not contents.files and (unlisted := facts.left_out.get("not in the table")):
            warn_of_unlabelled(unlisted)
    if not (label or request.outcome) and "time" in contents.roles:
        request = replace(request, **contents.roles)
    request = replace(request, other_columns=facts.headings)
    for name, wanted in request.where.items():
        facts.keep_where(name, wanted)
    label = _outcome_columns(facts, request) or (label if request.labelled else [])

    if not request.merge:  # a bag without a label needs no file
        label = drop_unlabelled(facts, label, request)
    if contents.files:
        sources = open_files(contents.files, facts, label, request)
        members = merge_files(facts, request.merge)
        label = drop_unlabelled(facts, label, request) if request.merge else label
        bags, features = bags_of_files(sources, members, facts, request)
    others = [name for name in facts.headings if name not in (*id_columns, key, INDEX)]
    is_guess = request.group is None and (contents.bags is None or contents.bags.groups is None)
    if is_guess:
        request = replace(request, group=_likely_group(facts, key, label, request))
    if not contents.files:
        bags, features = bags_of_rows(contents, facts, spoken_for, request)

    y = read_labels(facts, label, request) if label else None
    bags, false = _with_true_features(
        _described(bags, facts, request, is_guess), y, features, request
    )
    return Dataset(
        bags,
        y,
        label_names=list(map(str, label)),
        offered=others,
        folds=None if request.fold is None else facts.units(request.fold),
        patients=[facts.first_values(name)[0] for name in filter(is_patient_name, facts.headings)],
        subgroups={str(name): _subgroups(facts, name) for name in _found(facts, request.by)},
        left_out=facts.left_out,
        false_features=false,
        files=contents.files,
    )


def _own_facts(contents: Contents, request: Request) -> tuple[Facts, list[Any]]:
    """Return the source's bags and its table, and the columns that name those bags."""
    frame, rows = contents.frame, np.arange(len(contents.frame))
    if contents.files:
        return Facts(text_array(list(contents.files)), [Table(frame, rows, rows)]), []
    if contents.bags is not None:
        if request.bag and not request.labels:
            raise ValueError("bag= is for a row an instance, but this file has whole bags.")
        ids = rows if contents.bags.ids is None else contents.bags.ids
        return Facts(ids, [Table(frame, rows, rows)]), []
    # Where the format tells the bags, `bag=` may be meant for a table of labels.
    is_elsewhere = (
        request.labels and "bag" in contents.roles and not guess(frame.columns, request.bag)
    )
    headings = [] if is_elsewhere else [find_column(frame.columns, name) for name in request.bag]
    headings = headings or contents.roles.get("bag", [])
    if not (
        headings := headings or guess(without_roles(frame.columns, request), contents.id_names)
    ):
        raise ValueError(
            f"which column tells each row's bag? Name it with bag=; there are "
            f"{listing(list(frame.columns), MAX_COLUMNS_SHOWN)}."
        )
    frame = without_notes(frame, headings[0]) if contents.X is None else frame
    frame, heading = with_one_id(frame, headings)
    column = Column(frame[heading])
    table = Table(frame, np.arange(len(frame)), column.codes)
    if not (request.where and len(frame)):  # else only the rows that are kept need an id
        column.check_ids()
    is_guess = not (request.bag or contents.roles.get("bag"))
    if is_guess and simplify(heading) == "id" and len(column.cells) == len(frame):
        raise ValueError(
            f"by column {heading!r}, every bag would have one row. Name the bags' column with "
            "bag=, also if it is that one."
        )
    _warn_of_doubtful_ids([cell for cell in column.cells if isinstance(cell, str)])
    return Facts(text_array(column.cells), [table]), [*headings, heading]


def _warn_of_doubtful_ids(names: list[str]) -> None:
    if len(set(map(str.casefold, names))) < len(names):
        warn("Some bag ids differ only in letter case. They stay apart.")
    if marks := [name for name in names if is_missing(name) and name != "nan"]:
        warn(f"The rows with the id {marks[0]!r} form one bag. Are their ids missing?")


def _label_of_either(
    facts: Facts, columns: list[Any], own: list[Any], request: Request, *, of_files: bool
) -> list[Any]:
    """Guess the label: that of the table of labels, with these columns, or else the source's own.

    Subfolders may be patients as well as classes, so they count only if no column is left.
    """
    if request.outcome or not request.labelled:
        return []
    if own:  # a column that chooses the bags is then no label, unless its name says so
        columns = [c for c in columns if usual_label([c], request) or not guess(request.where, [c])]
    free = [name for name in without_roles(columns, request) if not is_patient_name(name)]
    return likely_label(facts.tables[0].frame, columns, request) or (
        [] if of_files and free else own
    )


def _found(facts: Facts, names: list[Any]) -> list[Any]:
    """Return the headings that some names stand for, each in the first table that has it."""
    headings = []
    for name in names:
        with facts.column(name) as (column, _):
            headings.append(column.name)
    return headings


def _outcome_columns(facts: Facts, request: Request) -> list[Any]:
    """Return the columns that are named as labels, with any patterns spelled out."""
    if not request.labelled:
        return []
    names = []
    for name in request.outcome:
        each = (like(table.frame.columns, name) for table in facts.tables)
        names += next(filter(None, each), [name])
    if both := guess(request.covariates, names):
        raise ValueError(f"{both[0]!r} is to be predicted, and cannot be among covariates=.")
    return _found(facts, names if request.time else list(dict.fromkeys(names)))


def _likely_group(facts: Facts, key: Any, label: list[Any], request: Request) -> Any:
    """Return a column of patients that several bags share, or else the key of an `id_pattern`."""
    if request.n_features and not request.labelled:  # the bags are only predicted
        return None
    key = key if request.id_pattern and request.merge is None else None
    free = [name for name in filter(is_patient_name, facts.headings) if name not in label]
    # Given another role, a column of a few values is no patients: a "case" or a school's "subject".
    roleless = without_roles(free, request)
    free = [n for n in free if n in roleless or len(set(facts.first_values(n)[0])) > FEW_VALUES]
    n_known = len(facts.ids) if key is None else len(set(facts.first_values(key)[0]))
    return facts.shared_patients(free, n_known) or key


def _described(bags: Bags, facts: Facts, request: Request, group_is_guess: bool) -> Bags:
    """Return the bags with their groups, sites and covariates."""
    groups, sites = None, None if request.site is None else facts.units(request.site)
    if request.group is not None:
        is_unwanted = group_is_guess and any(like([request.group], n) for n in request.ignore)
        groups = facts.units_or_alone(request.group) if is_unwanted else facts.units(request.group)
    covariates = {str(n): facts.categories_or_numbers(n) for n in _found(facts, request.covariates)}
    return Bags(bags, groups=groups, sites=sites, covariates=covariates or None)


def _subgroups(facts: Facts, name: Any) -> Array:
    """Numbers and dates stay as they were written, if they name subgroups."""
    values, written = (
        np.array(facts.categories_or_numbers(name), object),
        facts.first_values(name)[0],
    )
    is_number = np.array([isinstance(value, float) and value == value for value in values])
    usual = dict(zip(values[is_number][::-1], written[is_number][::-1], strict=True))
    return np.array([usual.get(value, value) for value in values], object)


def _with_true_features(
    bags: Bags, y: Array | None, columns: list[Any] | None, request: Request
) -> tuple[Bags, list[Any]]:
    """Apply `features=` and `ignore=`, unless they chose `columns` of a table. Drop false features.

    Bags that stay on disk are not screened, nor are those that have what a fitted model needs.
    """
    names = bags.feature_names or columns or list(range(1, bags.n_features + 1))
    kept, false = names, []
    if columns is None and (request.features or request.ignore):
        wanted = set(matching(names, request.features) if request.features else names)
        wanted -= set(matching([*names, *request.other_columns], request.ignore))
        if not (kept := [name for name in names if name in wanted]):
            raise ValueError("ignore= leaves no features.")
        bags = _with_only(bags, names, kept)
    if (columns or bags.files is None) and request.n_features != bags.n_features:
        false = false_features(bags, y, kept, request.features, from_table=bool(columns))
    return (_with_only(bags, kept, [n for n in kept if n not in false]) if false else bags), false


def _with_only(bags: Bags, names: list[Any], kept: list[Any]) -> Bags:
    wanted = set(kept)
    bags = with_columns(bags, np.flatnonzero([name in wanted for name in names]))
    return loaded(bags) if bags._in_memory and not bags.is_sparse else bags  # not in every pass

"""Finds columns by their names: exactly, by a pattern, or by the names that are usual."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from .._util.messages import listing
from .options import Request

MAX_COLUMNS_SHOWN = 20
LABEL_NAMES = ("label", "bag_label", "class", "target", "labels")
BAG_NAMES = ("bag", "bag_id", "bag_name", "molecule", "molecule_name", "slide_id", "slide")
FILE_COLUMNS = ("slide_id", "slide", "filename", "file", "bag", "bag_id", "bag_name", "image")


def simplify(name: object) -> str:
    """Return a column's name without its letter case, and without spaces between its words."""
    return "".join(str(name).casefold().replace("_", " ").replace("-", " ").split())


def find_column(columns: Iterable[Any], name: Any) -> Any:
    """Return the column of this name, in any letter case."""
    columns = list(columns)
    found = [c for c in columns if c == name]
    if not found:
        found = [c for c in columns if simplify(c) == simplify(name)]
    if len(found) != 1:
        problem = "is no column" if not found else "are several columns"
        raise ValueError(
            f"there {problem} named {name!r}; the columns are "
            f"{listing([c for c in columns if c != ''], MAX_COLUMNS_SHOWN)}."
        )
    return found[0]


def like(columns: Iterable[Any], pattern: Any) -> list[Any]:
    """Return the columns that a name, or a pattern such as "Cells_*", stands for, if any."""
    columns = list(columns)
    if pattern in columns:
        return [pattern]
    if not {"*", "?"} & set(str(pattern)):
        return guess(columns, [pattern])
    wild = str(pattern).casefold().replace("[", "[[]")  # brackets are common in headings
    return [column for column in columns if fnmatchcase(str(column).casefold(), wild)]


def matching(columns: Iterable[Any], patterns: Sequence[Any]) -> list[Any]:
    """Return the columns that these names or patterns stand for. Each must stand for one."""
    columns = list(columns)
    each = (like(columns, pattern) or [find_column(columns, pattern)] for pattern in patterns)
    return list(dict.fromkeys(column for found in each for column in found))


def guess(columns: Iterable[Any], usual_names: Sequence[Any]) -> list[Any]:
    """Return the first column that goes by a usual name, as a list that may be empty."""
    by_name = {simplify(column): column for column in columns}
    return [by_name[name] for name in map(simplify, usual_names) if name in by_name][:1]


def without_roles(columns: Iterable[Any], request: Request) -> list[Any]:
    """Return the columns that may be guessed for a role, since they were named for no other."""
    names = (*request.about_bags, *request.about_instances, *request.ignore, *request.learnt)
    taken = set(map(simplify, names)) - set(map(simplify, request.where))  # as labels often are
    return [column for column in columns if simplify(column) not in taken]


def usual_label(columns: Sequence[Any], request: Request) -> list[Any]:
    """Guess the column of labels. Beside an x, a y is a coordinate."""
    names = LABEL_NAMES if guess(columns, ["x"]) else (*LABEL_NAMES, "y")
    return guess(without_roles(columns, request), names)


def is_patient_name(column: Any) -> bool:
    pattern = r"(bcr|cases|metadata)?(case|patient|subject|donor|participant|person)"
    pattern += r"(submitter)?(id|barcode|code|name|no|nr|num|number)?"
    pattern += r"|(casessubmitter|u?subj|pat|animal|mouse)id|mrn"
    return re.fullmatch(pattern, re.sub(r"[\W_]", "", simplify(column))) is not None


def numeric_columns(request: Request) -> list[Any]:
    """Return the names of those columns about bags that may hold numbers."""
    return [*(request.label or LABEL_NAMES), *request.time, *request.covariates]


def counts_rows(column: Any) -> bool:
    """Tell whether a column is named as pandas, Dask, R and Excel name the row numbers."""
    pattern = r"unnamed: ?[\d.]+|level_\d+|__\w*index\w*__|\(?index\)?|row_?(id|nr|num\w*)|\.\.\.1"
    return re.fullmatch(pattern, str(column).lower()) is not None

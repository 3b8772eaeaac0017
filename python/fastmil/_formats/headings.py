"""Finds columns by their names: exactly, by a pattern, or by the names that are usual."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from .._util.messages import listing

MAX_COLUMNS_SHOWN = 20
LABEL_NAMES = ("label", "bag_label", "class", "target", "labels")


def simplify(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation between words."""
    return "".join(str(name).casefold().replace("_", " ").replace("-", " ").split())


def as_list(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple) else [names]


def find_column(columns: Iterable[Any], name: Any) -> Any:
    """The column of this name, in any letter case."""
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


def matching(columns: Iterable[Any], patterns: Sequence[Any]) -> list[Any]:
    """The columns that any of these names or patterns, such as "Cells_*", stands for."""
    columns, found = list(columns), set()
    for pattern in patterns:
        # Brackets are common in headings, so only * and ? stand for others.
        wild = str(pattern).casefold().replace("[", "[[]")
        own = [c for c in columns if fnmatchcase(str(c).casefold(), wild)]
        named = pattern in columns or not own or not {"*", "?"} & set(wild)
        found.update([find_column(columns, pattern)] if named else own)
    return [column for column in columns if column in found]


def guess(columns: Iterable[Any], usual_names: Sequence[Any]) -> list[Any]:
    """The first column that goes by a usual name, if any."""
    by_name = {simplify(column): column for column in columns}
    return [by_name[name] for name in map(simplify, usual_names) if name in by_name][:1]

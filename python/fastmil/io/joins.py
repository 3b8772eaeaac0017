"""Several tables as one: those with the same columns are stacked, and others joined by a key."""

from pathlib import Path
from typing import Any

import pandas as pd

from .._util.messages import listing
from .._util.numbers import UNCLEAR
from .._util.spelling import category_text, plain, tidy
from .headings import FILE_COLUMNS, counts_rows, find_column, guess, is_patient_name, simplify
from .names import Names

MAX_REPEATS = 100  # rows for each value of a key, on average: more is no patient or slide
INDEX = "(index)"  # stands for a first column without a heading
_KEY = "(key)"


def put_together(frames: dict[str, Any], names: Names, on: list[Any], group: Any) -> Any:
    """Return the table that names most bags, with the columns of the others beside its own."""
    alike: dict[frozenset[str], dict[str, Any]] = {}
    for name, frame in frames.items():
        alike.setdefault(frozenset(map(simplify, frame.columns)) - {INDEX}, {})[name] = frame
    tables = [(next(iter(stack)), stacked(stack)) for stack in alike.values()]
    if len(tables) > 1:
        tables.sort(
            key=lambda stack: -max(names.count_in(column) for _, column in stack[1].items())
        )
    (_, first), *others = tables
    headings = [column for frame in frames.values() for column in frame.columns]
    if others and (unknown := [key for key in on if not guess(headings, [key])]):
        raise ValueError(f"on= names {listing(unknown)}, but the columns are {listing(headings)}.")
    for name, other in others:
        first = _joined(first, other, Path(name).name, on, group)
    first.attrs["joined"] = bool(others)
    first.attrs["decimal"] = _common_mark([frame for _, frame in tables])
    return first


def stacked(frames: dict[str, Any]) -> Any:
    """Put tables one below the other, in the first's columns. A row keeps its file and line."""
    (name, first), *others = frames.items()
    if not others:
        return first
    headings = {simplify(column): column for column in first.columns}
    parts = []
    for own_name, frame in frames.items():
        if odd := sorted((headings.keys() ^ set(map(simplify, frame.columns))) - {INDEX}):
            raise ValueError(f"{name} and {own_name} differ in the columns {listing(odd)}.")
        parts.append(frame.rename(columns=lambda column: headings.get(simplify(column), column)))
    levels = ["file", first.index.name or "row"]
    whole = pd.concat(parts, keys=list(frames), names=levels)
    whole.attrs["decimal"] = _common_mark(list(frames.values()))
    return whole


def _common_mark(frames: list[Any]) -> str | None:
    """Return the tables' decimal mark. If they disagree, each column must show its own."""
    marks = {frame.attrs.get("decimal") for frame in frames}
    return marks.pop() if len(marks) == 1 else UNCLEAR if marks & {",", UNCLEAR} else None


def _joined(first: Any, other: Any, name: str, on: list[Any], group: Any) -> Any:
    """Repeat a row of `first` for each that `other` has for it. They must agree where used."""
    other = other.dropna(how="all").drop_duplicates()
    ours, theirs = _key_columns(first, other, name, on, group)
    other = other.dropna(subset=theirs)
    keys, their_keys = first[ours].map(_key), other[theirs].map(_key)
    if not keys.isin(their_keys).any():
        raise ValueError(
            f"the join matches nothing: no {ours!r}, such as {listing(keys.tolist(), 1)}, is a "
            f"{theirs!r} of {name}, such as {listing(their_keys.tolist(), 1)}. Name the key with "
            "on=. To be stacked, tables need the same columns."
        )
    if len(other) > MAX_REPEATS * their_keys.nunique():
        raise ValueError(f"{name} has too many rows for each {theirs!r}. Name the key with on=.")
    places = their_keys.to_frame(_KEY).assign(theirs=range(len(other)))
    pairs = keys.to_frame(_KEY).assign(own=range(len(first))).merge(places, "left", _KEY)
    first = first.iloc[pairs.own].copy()
    rows = other.reset_index(drop=True).reindex(pairs.theirs).set_axis(first.index)
    for column, values in rows.items():
        if column != INDEX and not (column == theirs and guess([ours], [theirs])):
            first = _with_column(first, column, values)
    return first


def _key_columns(first: Any, other: Any, name: str, on: list[Any], group: Any) -> tuple[Any, Any]:
    """Return the key as each table names it: from `on`, the group's, or the best matched."""
    for ours, theirs in [(on[0], on[-1]), (on[-1], on[0])] if on else ():
        if guess(first.columns, [ours]) and guess(other.columns, [theirs]):
            return find_column(first.columns, ours), find_column(other.columns, theirs)
    shared = [(ours, theirs) for ours in first.columns for theirs in guess(other.columns, [ours])]
    shared = [pair for pair in shared if not any(map(counts_rows, pair))]
    if not shared or (on and guess(other.columns, on)):
        lacking = f"on= names {listing(on)}" if on else "name the key of each with on="
        raise ValueError(
            f"the tables cannot be joined: {name} has "
            f"{listing(list(other.columns))}, and the first {listing(list(first.columns))}; "
            f"{lacking}."
        )

    def merit(pair: tuple[Any, Any]) -> tuple[bool, bool, int]:
        ours, theirs = first[pair[0]].dropna().map(_key), other[pair[1]].dropna().map(_key)
        matches = len(set(ours) & set(theirs))
        is_id = is_patient_name(pair[0]) or bool(guess(pair[:1], FILE_COLUMNS))
        return simplify(pair[0]) == simplify(group), is_id and matches > 0, matches

    return max(shared, key=merit)


def _key(value: Any) -> str:
    return tidy(category_text(value))


def _with_column(frame: Any, column: Any, values: Any) -> Any:
    """Add a column. Where two tables disagree in one, both are kept under new names."""
    if not (same := guess(frame.columns, [column])):
        frame[column] = values
        return frame
    ours = frame[same[0]]
    both = ours.notna() & values.notna()
    if all(plain(str(a)) == plain(str(b)) for a, b in zip(ours[both], values[both], strict=True)):
        frame[same[0]] = ours.astype(object).where(ours.notna(), values.astype(object))
        return frame
    frame[f"{column} (2)"] = values
    return frame.rename(columns={same[0]: f"{column} (1)"})

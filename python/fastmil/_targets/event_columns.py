"""Finds the event and the time in a y for survival: a structured array, or a frame of the two."""

import re
from typing import Any

import numpy as np

from .._bags.convert import column_names
from .._util.messages import name_bag
from .._util.numbers import is_numeric
from .._util.types import Array, Floats, Mask
from .._util.values import are_absent

EVENT_NAME = re.compile(r"event|status|dead|death|died|deceased|censor|alive", re.IGNORECASE)
TIME_NAME = re.compile(r"time|days|weeks|months|years|duration|surv|follow", re.IGNORECASE)
_HAD_EVENT = re.compile(r"dead|death|died|deceased|event|(un|not.?)censored")
_HAD_NONE = re.compile(r"censor|cnsr|alive|living|surviv(ed|or)")
_FREE_OF = re.compile(r"free$|^(no|without)[\W_]")
_NOT = re.compile(r"(is[\W_]?)?(not|non|never)[\W_]?(?P<rest>.+)")


def marks_survivors(name: str) -> bool | None:
    """Tell whether 1 in a column of this name means that no event came. None if unclear."""
    name = name.casefold()
    if _FREE_OF.search(name):  # as in event_free
        return True
    negated = _NOT.fullmatch(name)
    if negated and (marks := marks_survivors(negated["rest"])) is not None:
        return not marks
    had_event = bool(_HAD_EVENT.search(name))
    had_none = bool(_HAD_NONE.search(_HAD_EVENT.sub("", name)))
    return None if had_event == had_none else had_none


def is_survival(y: Any) -> bool:
    """Tell whether y is a record array of two numbers, or a frame of an event and a time."""
    if names := column_names(y):
        if len(names) != 2:
            return False
        event, time = _event_first(_fields(y))
        named = EVENT_NAME.search(event) and TIME_NAME.search(time)
        return bool(named) and _is_flag(np.asarray(y[event])) and not _is_flag(np.asarray(y[time]))
    fields = _fields(y) if getattr(getattr(y, "dtype", None), "names", None) else {}
    return len(fields) == 2 and not any(
        np.isnan(_numbers(values)).all() for values in fields.values()
    )


def is_like_survival(table: Array) -> bool:
    """Tell whether two columns of numbers could be an event and a time."""
    return table.shape[1:] == (2,) and sum(map(_is_flag, table.T)) == 1 and not (table < 0).any()


def event_and_time(y: Any, ids: Array | None) -> tuple[Mask, Floats]:
    """Return the event and the time, from two fields or columns in either order."""
    fields = _fields(y)
    if len(fields) != 2:
        raise ValueError(
            "For survival, y must be a structured array of whether the event came, and the time: "
            'np.rec.fromarrays([event, time], names="event,time"). fastmil.read makes one with '
            "time=."
        )
    name, time_name = _event_first(fields)
    if marks_survivors(name):
        raise ValueError(
            f"By its name, y's field {name!r} says who had no event, but survival takes who had "
            'one. Give a field "event" that is true for those, such as the dead.'
        )
    event, time = _numbers(fields[name]), _numbers(fields[time_name])
    if (odd := np.flatnonzero((event != 0) & (event != 1))).size:
        raise ValueError(
            f"y's field {name!r} must be true or false, but is {fields[name][odd[0]]} for "
            f"{name_bag(odd[0], ids)}."
        )
    if (odd := np.flatnonzero(~np.isfinite(time) | (time < 0))).size:
        raise ValueError(
            f"Times must be finite and not negative, but {name_bag(odd[0], ids)} has "
            f"{fields[time_name][odd[0]]}."
        )
    return event == 1, time


def _fields(y: Any) -> dict[str, Array]:
    if names := column_names(y) or np.asarray(y).dtype.names:
        return {name: np.asarray(y[name]) for name in names}
    return {str(j): column for j, column in enumerate(np.atleast_2d(np.asarray(y).T))}


def _event_first(fields: dict[str, Array]) -> list[str]:
    """Order the two names. The types tell them apart, or else the values, or the names."""

    def unlike_event(name: str) -> tuple[bool, ...]:
        values = fields[name]
        return values.dtype != bool, not _is_flag(values), bool(TIME_NAME.search(name))

    return sorted(fields, key=unlike_event)


def _is_flag(values: Array) -> bool:
    """Tell whether all values that are there are 0 and 1."""
    return bool(np.isin(_numbers(values[~are_absent(values)]), (0, 1)).all())


def _numbers(values: Array) -> Floats:
    """Return durations in days, and NaN for whatever is no number."""
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "D"))
    if values.dtype.kind in "biuf":
        return values.astype(float)
    return np.array([float(cell) if is_numeric(cell) else np.nan for cell in values.tolist()])

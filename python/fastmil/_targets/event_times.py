"""Finds the event and the time in a y for survival: a structured array, or a frame of the two."""

import re
from typing import Any

import numpy as np

from .._runtime.messages import name_bag, warn
from .._runtime.numbers import is_numeric
from .._runtime.types import Array, Floats, Mask
from .._runtime.values import are_absent
from .._stores.convert import column_names

EVENT_NAME = re.compile(r"event|status|dead|death|died|deceased|censor", re.IGNORECASE)
TIME_NAME = re.compile(r"time|days|weeks|months|years|duration|surv|follow", re.IGNORECASE)


def is_survival(y: Any) -> bool:
    """Whether it is a record array of two numbers, or a frame that names an event and a time."""
    if names := column_names(y):
        if len(names) != 2:
            return False
        event, time = _event_first(_fields(y))
        named = EVENT_NAME.search(event) and TIME_NAME.search(time)
        return bool(named) and _is_flag(np.asarray(y[event])) and not _is_flag(np.asarray(y[time]))
    fields = _fields(y) if getattr(getattr(y, "dtype", None), "names", None) else {}
    return len(fields) == 2 and not any(np.isnan(_numbers(own)).all() for own in fields.values())


def warn_if_like_survival(y: Any) -> None:
    """For a y that is about to be taken as numbers."""
    table = np.asarray(y)
    if table.shape[1:] == (2,) and sum(map(_is_flag, table.T)) == 1 and not (table < 0).any():
        warn(
            "y's two columns are taken as two numbers to predict. If they are an event and a "
            'time, give task="survival"; if they are not, task="regression".'
        )


def event_and_time(y: Any, ids: Array | None) -> tuple[Mask, Floats]:
    """From two fields or columns, in either order."""
    fields = _fields(y)
    if len(fields) != 2:
        raise ValueError(
            "For survival, y must be a structured array of whether the event came, and the time: "
            'np.rec.fromarrays([event, time], names="event,time"). fastmil.read makes one with '
            "time=."
        )
    name, time_name = _event_first(fields)
    if "censor" in name.casefold():
        warn(f"y's field {name!r} is taken to say who had the event, not who was censored.")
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
    """The two names. The types tell them apart, or else the values, or else the names."""

    def unlike_event(name: str) -> tuple[bool, ...]:
        values = fields[name]
        return values.dtype != bool, not _is_flag(values), bool(TIME_NAME.search(name))

    return sorted(fields, key=unlike_event)


def _is_flag(values: Array) -> bool:
    """Whether all that are there are 0 and 1."""
    return bool(np.isin(_numbers(values[~are_absent(values)]), (0, 1)).all())


def _numbers(values: Array) -> Floats:
    """Durations in days, and NaN for whatever is no number."""
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "D"))
    if values.dtype.kind in "biuf":
        return values.astype(float)
    return np.array([float(cell) if is_numeric(cell) else np.nan for cell in values.tolist()])

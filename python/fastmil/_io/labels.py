"""Labels as files spell them: classes, numbers and survival."""

import re
from typing import Any

import numpy as np

from .._formats.feature_columns import QUANTITY
from .._formats.frames import cell_numbers, factorize, per_bag, place
from .._targets.doubts import CASED_LETTERS, FEW_CLASSES, warn_of_doubtful_words
from .._targets.event_columns import marks_survivors
from .._util.messages import listing, warn
from .._util.numbers import to_number
from .._util.spelling import is_missing, look_alikes, plain, text_array, tidy
from .._util.types import Array, Indices
from .columns import Columns

EXACT_INTEGERS = 2**53  # float64 holds every integer below this
HAD_IT = re.compile(
    r"1:.*|dead|deceased|died|death|event|progress(ed|ion)?|recurr(ed|ence|ent)|relapsed?"
)
HAD_NOT = re.compile(r"0:.*|alive|living|censored|\w+ ?free")
YES, NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")


def table_labels(
    frame: Any, columns: list[Any], ids: Array, numbers: Indices, named: Columns
) -> dict[str, Array | None]:
    """Each bag's value in each of the columns, or for survival its time and 1 for an event."""
    n_times = len(named.time)
    found = [_column(frame, c, ids, numbers, n < n_times) for n, c in enumerate(columns)]
    if not (n_times and columns):
        return dict(zip(map(str, columns), found, strict=True))
    times, status = [own for own in found[:-1] if own is not None], found[-1]
    if len(set(columns)) < len(columns) or not times or status is None:
        raise ValueError(f"the columns {listing(columns)} must differ, and hold values.")
    time = times[0]
    for other in times[1:]:
        gaps = np.ma.getmaskarray(time)
        time = np.ma.array(np.where(gaps, other, time), mask=gaps & np.ma.getmaskarray(other))
    return {str(columns[0]): time, str(columns[-1]): _events(status, str(columns[-1]), named)}


def _column(frame: Any, column: Any, ids: Array, numbers: Indices, is_time: bool) -> Array | None:
    """Numbers if all its cells spell them, as a time's must."""
    values, codes = factorize(frame[column])
    if values.dtype.kind in "UO":
        spelled = cell_numbers(
            frame, column, values, codes, to_number if is_time else _label_number
        )
        lists = len(values) <= FEW_CLASSES and frame.attrs.get("decimal") is None  # as "1,2" is
        if None not in spelled and (is_time or not lists or not any("," in str(v) for v in values)):
            values = np.array(spelled, float)
        elif None in spelled and (is_time or _look_measured(values, spelled)):
            odd = spelled.index(None)
            where = (
                f"one is {values.tolist()[odd]!r}, in {place(frame, int(np.argmax(codes == odd)))}"
            )
            if is_time:
                raise ValueError(f"the times in column {column!r} must be numbers, but {where}.")
            raise ValueError(
                f"the labels in column {column!r} look like measurements, but {where}. Make it a "
                "number, or leave the cell empty."
            )
    return bag_labels(values, codes, ids, numbers)


def _label_number(cell: Any, decimal: str | None = None) -> float | None:
    """Among classes, "1-" and "(1)" are grades or codes, and no accountant's negative numbers."""
    return None if str(cell).endswith(("-", ")")) else to_number(cell, decimal)


def _look_measured(cells: Array, spelled: list[float | None]) -> bool:
    """Whether many are quantities, or most are numbers and some have fractions."""
    quantities = sum(bool(QUANTITY.fullmatch(str(cell))) for cell in cells)
    known = [number for number in spelled if number is not None and number == number]
    fractions = 2 * len(known) > len(cells) and any(number % 1 for number in known)
    return fractions or quantities > max(FEW_CLASSES, len(cells) / 2)


def _events(status: Any, name: str, named: Columns) -> Array:
    if named.event is not None:
        flag, other, words = "event", "censored", " or words such as dead and alive"
    else:
        flag, other, words = "censored", "event", "; words such as dead and alive need event="
    events = {
        value: _is_event(plain(str(value)), flag == "event")
        for value in np.unique(status.compressed()).tolist()
    }
    if odd := [value for value, event in events.items() if event is None]:
        raise ValueError(
            f"column {name!r} holds {listing(odd)}, but {flag}= takes 1 and 0, true and "
            f"false{words}."
        )
    coded = all(plain(str(value)) in YES + NO for value in events)
    if coded and marks_survivors(name) == (flag == "event"):
        raise ValueError(
            f"column {name!r} is given as {flag}=, but its name says the opposite. Give it as "
            f"{other}=, or rename it if its name is wrong."
        )
    had = np.isin(status.data, [value for value, event in events.items() if event])
    return np.ma.array(had.astype(int), mask=status.mask)


def _is_event(text: str, marks_events: bool) -> bool | None:
    if text in YES + NO:
        return (text in YES) == marks_events
    if marks_events and (HAD_IT.fullmatch(text) or HAD_NOT.fullmatch(text)):
        return bool(HAD_IT.fullmatch(text))
    return None


def bag_labels(values: Array, codes: Indices, ids: Array, numbers: Indices) -> Array | None:
    """Each bag's label, where row i of bag `numbers[i]` has `values[codes[i]]`; None if none has.

    The result is masked where a bag has none.
    """
    texts = [tidy(str(value)) for value in values.tolist()]
    signs = "+" in texts
    present = np.array([not is_missing(text) or (signs and text == "-") for text in texts], bool)
    if not present.any():
        return None
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))[present]
    parsed = _parse([text for text, known in zip(texts, present, strict=True) if known], counts)
    labels, places = np.unique(parsed, return_inverse=True)
    renumbered = np.full(len(values) + 1, -1)
    renumbered[:-1][present] = places
    own = per_bag(labels, renumbered[codes], ids, numbers, "label")
    return np.ma.array(labels[own], mask=own < 0)


def labels_of_rows(labels: Any, ids: Array, numbers: Indices) -> Array | None:
    values, codes = np.unique(np.ravel(labels), return_inverse=True)
    if len(codes) != len(numbers):
        raise ValueError(f"there are {len(codes)} labels where {len(numbers)} are needed.")
    return bag_labels(values, codes, ids, numbers)


def combine(columns: dict[str, Array | None]) -> tuple[Array | None, list[str] | None]:
    """One column as y, or several columns of numbers and their names."""
    if all(values is None for values in columns.values()):
        return None, None
    if len(columns) == 1:
        return next(iter(columns.values())), None
    for name, values in columns.items():
        if values is None:
            raise ValueError(f"the label column {name!r} is empty.")
        if values.dtype.kind not in "biuf":
            raise ValueError(
                f"several label columns must each hold 0 and 1, or measurements, but {name!r} "
                "does not."
            )
    table = np.ma.column_stack([values for values in columns.values() if values is not None])
    return table.astype(np.int64) if table.dtype == bool else table, list(columns)


def as_integers_if_whole(numbers: Array) -> Array:
    whole = (np.abs(numbers) < EXACT_INTEGERS).all() and (numbers % 1 == 0).all()
    return numbers.astype(np.int64) if whole else numbers


def _parse(texts: list[str], counts: Indices) -> Array:
    """Text that spells numbers, or true and false, becomes them."""
    folded = [text.casefold() for text in texts]
    if set(folded) <= {"true", "false"}:
        return np.asarray(np.array(folded) == "true")
    numbers = [_label_number(re.sub(r",0+$", "", text)) for text in texts]  # 1,0 is no list
    if None not in numbers:
        return as_integers_if_whole(np.array(numbers))
    usual: dict[str, str] = {}
    frequency = dict(zip(texts, counts, strict=True))
    for alike in look_alikes(texts):
        same = f"labels {alike[0]!r} and {alike[1]!r} differ only in letter case or form"
        form = plain(alike[0])
        if len(form) <= CASED_LETTERS and form.isalpha():
            raise ValueError(f"the {same}. Spell each class one way.")
        usual |= dict.fromkeys(alike, max(alike, key=frequency.__getitem__))
        warn(f"The {same}, and are both read as {usual[alike[0]]!r}.")
    texts = [usual.get(text, text) for text in texts]
    distinct = list(dict.fromkeys(texts))
    warn_of_doubtful_words(distinct)
    lists = [text for text in distinct if re.search(r"[,;|\t\n]", text)]
    tags = [tag for text in distinct for tag in re.split(r"\s*[,;|\t\n]\s*", text)]
    if lists and len(set(tags)) < len(tags):
        warn(
            f"The label {lists[0]!r} is taken as one class. For several labels a bag, give a 0/1 "
            "column for each."
        )
    return text_array(texts)

"""Labels as files spell them: classes, numbers and survival."""

import re
from typing import Any

import numpy as np

from .._targets.doubts import CASED_LETTERS, FEW_CLASSES, warn_of_doubtful_words
from .._targets.event_columns import marks_survivors
from .._targets.survival_times import survival_array
from .._util.messages import listing, warn
from .._util.spelling import are_gaps, look_alikes, plain, text_array
from .._util.types import Array
from .._util.values import are_absent
from .columns import Column
from .exclusions import check_exclusions
from .facts import Facts
from .features import QUANTITY
from .options import Request

MAX_IDS_SHOWN = 30
EXACT_INTEGERS = 2**53  # float64 holds every integer below this
HAD_IT = re.compile(
    r"1:.*|dead|deceased|died|death|event|progress(ed|ion)?|recurr(ed|ence|ent)|relapsed?"
)
HAD_NOT = re.compile(r"0:.*|alive|living|censored|\w+ ?free")
YES, NO = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")


def written_labels(facts: Facts, headings: list[Any]) -> dict[Any, Array]:
    """Return each bag's first label in each column as text, or None."""
    written = {}
    for heading in headings:
        with facts.column(heading) as (column, table):
            texts = np.array([*_texts(column), None], object)
        filled, firsts = ~are_absent(texts)[column.codes], np.full(len(facts.ids), -1)
        firsts[table.bags[filled][::-1]] = column.codes[filled][::-1]
        written[heading] = texts[firsts]
    return written


def drop_unlabelled(facts: Facts, headings: list[Any], request: Request) -> list[Any]:
    """Leave out the bags that lack a label. Return the headings, or none if all are empty."""
    written = written_labels(facts, headings)
    gaps = np.array([are_absent(written[heading]) for heading in headings])
    if gaps.all():
        return []
    if n_times := len(request.time):
        gaps = np.array([gaps[:n_times].all(axis=0), gaps[n_times]])
        if len(written) < len(headings) or gaps.all(axis=1).any():
            raise ValueError(f"the columns {listing(headings)} must differ, and hold values.")
    elif gaps.all(axis=1).any():
        raise ValueError(f"the label column {headings[gaps.all(axis=1).argmax()]!r} is empty.")
    lost = np.asarray(gaps.all(axis=0) if request.partial_labels else gaps.any(axis=0))
    if lost.all():
        raise ValueError("no bag has a value in every label column.")
    if lost.any():
        check_exclusions(written, lost, headings[:n_times])
        warn_of_unlabelled(facts.ids[lost].tolist())
    facts.drop(lost, "no label")
    return headings


def warn_of_unlabelled(ids: list[Any]) -> None:
    warn(f"Left out the bags without a label ({len(ids)}): {listing(ids, MAX_IDS_SHOWN)}.")


def read_labels(facts: Facts, headings: list[Any], request: Request) -> Array:
    """Return y, once the bags without a label are gone."""
    if request.time:
        times = [facts.values(heading, _as_time, "label") for heading in headings[:-1]]
        first = [next(time for time in bag if time is not None) for bag in zip(*times, strict=True)]
        status = facts.values(headings[-1], _as_label, "label").tolist()
        with facts.column(headings[-1]):
            return survival_array(_events(status, str(headings[-1]), request), np.array(first))
    columns = [facts.values(heading, _as_label, "label").tolist() for heading in headings]
    if len(columns) == 1:
        return text_array(columns[0])
    for heading, labels in zip(headings, columns, strict=True):
        if any(isinstance(label, str) for label in labels):
            raise ValueError(
                f"several label columns must each hold 0 and 1, or measurements, but {heading!r} "
                "does not."
            )
    return as_integers_if_whole(np.array(columns, float).T)


def as_integers_if_whole(numbers: Array) -> Array:
    whole = (np.abs(numbers) < EXACT_INTEGERS).all() and (numbers % 1 == 0).all()
    return numbers.astype(np.int64) if whole else numbers


def _texts(column: Column) -> list[str | None]:
    """Return the cells as text, and None for a gap."""
    texts = list(map(str, column.cells))
    return [None if gap else text for text, gap in zip(texts, are_gaps(texts), strict=True)]


def _as_time(column: Column) -> list[float | None]:
    kind, numbers = column.parsed()
    if kind in ("text", "date"):
        odd = numbers.index(None) if kind == "text" else 0
        raise ValueError(
            f"the times in column {column.name!r} must be numbers, but {_one(column, odd)}."
        )
    return numbers


def _as_label(column: Column) -> list[Any]:
    """Return numbers or truths if all cells spell them, and else the text as it was written."""
    texts, (kind, numbers) = _texts(column), column.parsed()
    if kind == "text" and _look_measured(column.cells, numbers):
        raise ValueError(
            f"the labels in column {column.name!r} look like measurements, but "
            f"{_one(column, numbers.index(None))}. Make it a number, or leave the cell empty."
        )
    known = [text for text in texts if text]
    if kind not in ("number", "truth") or _are_classes(known, column):
        usual = _usual_spellings(column, texts)
        return [text and usual[text] for text in texts]
    if len(known) <= FEW_CLASSES:
        _check_apart(column, numbers)
    values = np.nan_to_num(np.array(numbers, float), posinf=np.inf, neginf=-np.inf)
    typed = values.astype(bool) if kind == "truth" else as_integers_if_whole(values)
    return [text and value for text, value in zip(texts, typed.tolist(), strict=True)]


def _check_apart(column: Column, numbers: list[float | None]) -> None:
    """Refuse the likes of 1.1 beside 1.10, which may be one number or two classes."""
    for cell, number in enumerate(numbers):
        if number and number % 1 > 0 and (first := numbers.index(number)) < cell:
            raise column.error(
                cell,
                f"beside {column.cells[first]!r}. If they are one number, write it one way. If "
                "they are two classes, put a letter before each.",
            )


def _one(column: Column, cell: int) -> str:
    return f"one is {column.cells[cell]!r}, in {column.place(cell)}"


def _are_classes(texts: list[str], column: Column) -> bool:
    """Tell whether what could be numbers are grades such as "1-" or lists such as "1,2"."""
    may_be_lists = len(texts) <= FEW_CLASSES and column.series.attrs.get("decimal") is None
    lists = may_be_lists and any(re.search(r",(?!0+$)", text) for text in texts)
    return lists or any(text.endswith(("-", ")")) for text in texts)


def _look_measured(cells: list[Any], numbers: list[float | None]) -> bool:
    """Tell whether many cells are quantities, or most are numbers and some have fractions."""
    quantities = sum(bool(QUANTITY.fullmatch(str(cell))) for cell in cells)
    known = [number for number in numbers if number is not None and number == number]
    fractions = 2 * len(known) > len(cells) and any(number % 1 for number in known)
    return fractions or quantities > max(FEW_CLASSES, len(cells) / 2)


def _usual_spellings(column: Column, texts: list[str | None]) -> dict[str, str]:
    """Return the commonest spelling of each class."""
    counts = dict(zip(texts, np.bincount(column.codes[column.codes >= 0]), strict=False))
    usual = {text: text for text in texts if text}
    for alike in look_alikes(usual):
        same = f"labels {alike[0]!r} and {alike[1]!r} differ only in letter case or form"
        if len(form := plain(alike[0])) <= CASED_LETTERS and form.isalpha():
            raise ValueError(f"the {same}. Spell each class one way.")
        usual |= dict.fromkeys(alike, max(alike, key=counts.__getitem__))
        warn(f"The {same}, and are both read as {usual[alike[0]]!r}.")
    classes = list(dict.fromkeys(usual.values()))
    warn_of_doubtful_words(classes)
    lists = [text for text in classes if re.search(r"[,;|\t\n]", text)]
    tags = [tag for text in classes for tag in re.split(r"\s*[,;|\t\n]\s*", text)]
    if lists and len(set(tags)) < len(tags):
        warn(
            f"The label {lists[0]!r} is taken as one class. For several labels a bag, give a 0/1 "
            "column for each."
        )
    return usual


def _events(status: list[Any], name: str, request: Request) -> Array:
    if request.event is not None:
        flag, other, words = "event", "censored", " or words such as dead and alive"
    else:
        flag, other, words = "censored", "event", "; words such as dead and alive need event="
    events = {value: _is_event(plain(str(value)), flag == "event") for value in sorted(set(status))}
    if odd := [value for value, event in events.items() if event is None]:
        raise ValueError(
            f"column {name!r} holds {listing(odd)}, but {flag}= takes 1 and 0, true and "
            f"false{words}."
        )
    is_coded = all(plain(str(value)) in YES + NO for value in events)
    if is_coded and marks_survivors(name) == (flag == "event"):
        raise ValueError(
            f"column {name!r} is given as {flag}=, but its name says the opposite. Give it as "
            f"{other}=, or rename it if its name is wrong."
        )
    return np.array([events[value] for value in status])


def _is_event(text: str, marks_events: bool) -> bool | None:
    if text in YES + NO:
        return (text in YES) == marks_events
    if marks_events and (HAD_IT.fullmatch(text) or HAD_NOT.fullmatch(text)):
        return bool(HAD_IT.fullmatch(text))
    return None

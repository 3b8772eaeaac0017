"""Gives a column of cells its type. One rule serves features, labels, times and covariates."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from .numbers import UNCLEAR, decimal_mark, to_number, why_no_number
from .spelling import is_missing

STRAY_SHARE = 0.1  # of a column's distinct values: so few words among numbers are no categories
TRUTHS = {"true": 1.0, "false": 0.0}
_EPOCH = datetime(1970, 1, 1)  # so that a month stands for its first day
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.]")  # in either order
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{4}}[-/.](\d\d?|{_MONTH})[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?(st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*\d{{2,4}}|{_MONTH}[- /]\d{{4}}"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}|(19|20)\d\d-(0[1-9]|1[0-2]))"
    r"([ T:]\d\d?:\d\d[\d:.]* ?([ap]m)?(z|utc|gmt|[+-][\d:]+)?)?",
    re.IGNORECASE,
)


class Parsed(NamedTuple):
    kind: str  # "number", "truth", "date", "code" (digits with a leading zero) or "text"
    numbers: list[float | None]  # NaN for a gap, None for a word; dates in days from 1970


class CellError(ValueError):
    """A cell that could be read in two ways. Whoever knows where it stands says that."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def parse_column(cells: Sequence[Any], decimal: str | None = None) -> Parsed:
    """Read cells of any type. `decimal` is the table's mark; if it has none, the column may."""
    if decimal in (None, UNCLEAR):
        decimal = decimal_mark([cells], wary=decimal == UNCLEAR)
    numbers = [cell_number(cell, decimal) for cell in cells]
    words = {place: str(cells[place]).strip() for place, n in enumerate(numbers) if n is None}
    for place in words:
        if problem := why_no_number(cells[place]):
            raise CellError(place, problem)
    dates = _days({place: text for place, text in words.items() if _DATE.fullmatch(text)})
    numbers = [dates.get(place, number) for place, number in enumerate(numbers)]
    known = [cell for cell, number in zip(cells, numbers, strict=True) if number == number]
    if None in numbers:
        return Parsed("text", numbers)
    if dates or any(isinstance(cell, date | np.datetime64) for cell in known):
        return Parsed("date", numbers)
    if known and all(str(cell).strip().casefold() in TRUTHS for cell in known):
        return Parsed("truth", numbers)
    is_coded = any(isinstance(cell, str) and re.fullmatch(r"\s*0\d+\s*", cell) for cell in known)
    return Parsed("code" if is_coded else "number", numbers)


def cell_number(cell: Any, decimal: str | None = None) -> float | None:
    """Return the number that one cell is or spells: NaN for a gap, and None for a word."""
    if isinstance(cell, timedelta | np.timedelta64):
        return float(np.timedelta64(cell, "us") / np.timedelta64(1, "D"))
    if isinstance(cell, date | np.datetime64):
        moment = np.datetime64(str(cell)[: len("2000-01-01 00:00:00")])
        return cell_number(moment - np.datetime64("1970-01-01"))
    if not isinstance(cell, str):
        return to_number(cell)
    if is_missing(cell) or cell == "NaT":
        return np.nan
    return TRUTHS.get(cell.strip().casefold(), to_number(cell, decimal))


def stray_word(cells: Sequence[Any], numbers: list[float | None]) -> int | None:
    """Return the place of the first word, if words are so few that numbers are meant."""
    words = {cell for cell, number in zip(cells, numbers, strict=True) if number is None}
    return numbers.index(None) if 0 < len(words) <= STRAY_SHARE * len(set(cells)) else None


def _days(texts: dict[int, str]) -> dict[int, float | None]:
    """Read dates. Whether the day or the month comes first, one of the column's must show."""
    if not texts:
        return {}
    from dateutil import parser

    either = {
        place: found for place, text in texts.items() if (found := _DAY_AND_MONTH.match(text))
    }
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in either.values())
    month_first = any(int(found[3]) > 12 for found in either.values())
    days = {}
    for place, text in texts.items():
        if not re.search(r"\d{4}", text):
            raise CellError(place, "a date without its century. Write dates as in 2024-12-31.")
        if place in either and day_first == month_first and either[place][1] != either[place][3]:
            raise CellError(
                place, "in which the day or the month may come first. Write dates as in 2024-12-31."
            )
        try:
            spaced = re.sub(r"(?<=\d{4}):(?=\d\d:)", " ", text)  # SAS has a colon before the time
            moment = parser.parse(spaced, default=_EPOCH, dayfirst=day_first and place in either)
        except ValueError:
            raise CellError(place, "which is no day of the calendar.") from None
        days[place] = cell_number(moment)
    return days

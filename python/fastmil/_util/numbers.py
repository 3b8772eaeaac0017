"""Numbers as spreadsheets and people write them: one rule for features, labels and covariates.

A table has one decimal mark, and the other sign may part thousands. Where nothing tells which is
which, as in "1,015", the cell is no number.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

UNCLEAR = "?"  # in place of a decimal mark: even a dot may part thousands

_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_HUNDREDS = re.compile(r"[+-]?[1-9]\d\d")
_RAISED = re.compile("[\u00b2\u00b3\u00b9\u2070-\u209f]")  # or lowered
_MINUS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"))


def is_number(text: str) -> bool:
    """Tell whether a cell looks like a number, with either decimal mark."""
    return _PLAIN.fullmatch(text.translate(_MINUS)) is not None


def to_number(cell: Any, decimal: str | None = None) -> float | None:
    """Read a cell by this decimal mark, by default a dot. Return None if it is no number."""
    if isinstance(cell, str):
        cell = _in_ascii(cell)
        if "_" in cell or (decimal == UNCLEAR and _EITHER.fullmatch(cell)):
            return None  # Python's float would take both
        if grouped := _GROUPED.fullmatch(cell):
            whole, separator, fraction = grouped.groups()
            marks = (decimal,) if decimal else (".", ",")
            if not _EITHER.fullmatch(cell) or separator not in marks:
                cell = f"{whole.replace(separator, '')}.{fraction or 0}"
        if decimal == ",":
            cell = cell.replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def decimal_mark(columns: Iterable[Sequence[Any]], wary: bool = False) -> str | None:
    """Return the mark that most cells show, or `UNCLEAR`, or None if only a dot could be one.

    A dot is in doubt if one is `wary`, or where a column holds the likes of both 470 and 1.015.
    Without such a sign, a column of the likes of 1.015 puts other columns' commas in doubt.
    """
    shown: Counter[str] = Counter()
    plain_dots = False
    for column in columns:
        texts = [_in_ascii(cell) for cell in column if isinstance(cell, str)]
        marks = list(filter(None, map(_mark_shown, texts)))
        shown.update(marks)
        if not marks and any("." in text and _EITHER.fullmatch(text) for text in texts):
            grouping = any(map(_HUNDREDS.fullmatch, texts))
            wary, plain_dots = wary or grouping, plain_dots or not grouping
    if shown[","] > shown["."]:
        return UNCLEAR if plain_dots else ","
    return "." if shown else UNCLEAR if wary else None


def why_no_number(cell: Any) -> str | None:
    """Say what to do about a cell that one decimal mark or the other would make a number."""
    if not (isinstance(cell, str) and _EITHER.fullmatch(_in_ascii(cell))):
        return None
    sign = "comma" if "," in _in_ascii(cell) else "point"
    return (
        f"which may have a decimal {sign} or a thousands separator. Say which is the decimal mark "
        "with decimal=',' or decimal='.'."
    )


def is_numeric(cell: Any) -> bool:
    """Tell whether Python's own `float` takes a value that comes from no table."""
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return "_" not in str(cell)  # which Python's float would drop


def _in_ascii(text: str) -> str:
    """Spell a number in ASCII, with a leading minus for brackets or a trailing one."""
    if not _RAISED.search(text):  # 10² is not 102
        text = unicodedata.normalize("NFKC", text)
    text = text.strip().translate(_MINUS)
    negative = text.endswith((")", "-")) and re.fullmatch(r"\((\d.*)\)|(\d.*)-", text)
    return "-" + (negative[1] or negative[2]) if negative else text


def _mark_shown(text: str) -> str | None:
    if _EITHER.fullmatch(text):
        return None
    if (grouped := _GROUPED.fullmatch(text)) and grouped[3] is None:
        return {".": ",", ",": "."}.get(grouped[2])  # as in 1,234,567
    marks = re.findall("[.,]", text) if grouped or _PLAIN.fullmatch(text) else None
    return marks[-1] if marks else None

"""Numbers as spreadsheets and people write them."""

import re
import unicodedata
from typing import Any

_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_MINUS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"))


def is_number(text: str) -> bool:
    """With either decimal mark, and nothing else of note."""
    return _PLAIN.fullmatch(text.translate(_MINUS)) is not None


def to_number(cell: Any, decimal: str | None = None) -> float | None:
    """None if it is no number, or if it takes the table's decimal mark to tell which."""
    if isinstance(cell, str):
        if "_" in cell:  # which Python's float would drop
            return None
        cell = unicodedata.normalize("NFKC", cell).strip().translate(_MINUS)
        if negative := re.fullmatch(r"\((\d.*)\)|(\d.*)-", cell):  # as accountants write them
            cell = "-" + (negative[1] or negative[2])
        if grouped := _GROUPED.fullmatch(cell):
            whole, separator, fraction = grouped.groups()
            if fraction is not None or separator in " '" or decimal not in (None, separator):
                return float(f"{whole.replace(separator, '')}.{fraction or 0}")
        if decimal == ",":
            cell = cell.replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def decimal_mark(cells: list[str]) -> str | None:
    """The one that these cells show, if any."""
    numbers = [cell for cell in cells if is_number(cell)]
    if any("." in cell for cell in numbers):
        return "."
    commas = [cell for cell in numbers if "," in cell]
    if commas and all(map(_GROUPED.fullmatch, commas)):
        raise ValueError(
            f"{commas[0]!r} may have a decimal comma or a thousands separator. Say which with "
            "decimal=',' or decimal='.'."
        )
    return "," if commas else None


def is_numeric(cell: Any) -> bool:
    """Whether Python reads it as a number."""
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return "_" not in str(cell)  # which Python's float would drop

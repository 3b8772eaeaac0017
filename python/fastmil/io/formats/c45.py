"""`.data` files: C4.5's `bag,instance,features…,label.`, or MILL's `instance,bag,label,features…`.

In C4.5, a `.names` file beside it names the features, and the instance's name may be absent.
"""

from pathlib import Path
from typing import Any

from ..._util.numbers import is_number
from ..contents import Contents
from ..features import numbers_in
from ..options import Request
from .delimited import Delimited
from .text import Dialect


def read_c45(path: Path, request: Request) -> Contents:
    path, dialect = (
        path.with_suffix(".data") if path.suffix.lower() == ".names" else path,
        Dialect.of(request),
    )
    table = Delimited(path, dialect)
    if (last := len(table.first)) < 3:
        raise ValueError("a line needs a bag, at least one feature and a label.")
    frame = table.read(False, [0, 1, last - 1])
    attributes = _attributes(path.with_suffix(".names"), dialect)
    if not attributes and _is_mill(frame):
        return Contents.of_rows(
            numbers_in(frame, range(4, last + 1), request.missing),
            frame[2].to_numpy(),
            frame[3].to_numpy(),
        )
    first = 3 if _names_instances(frame, attributes) else 2
    X, labels = (
        numbers_in(frame, range(first, last), request.missing),
        frame[last].str.strip().str.removesuffix("."),
    )
    names = list(attributes)[first - 1 : last - 1] or None
    return Contents.of_rows(X, frame[1].to_numpy(), labels.to_numpy(), feature_names=names)


def _attributes(path: Path, dialect: Dialect) -> dict[str, str]:
    """Return each attribute's name and type."""
    if not path.exists():
        return {}
    with dialect.open(path) as file:
        parts = [line.partition("|")[0].partition(":") for line in file]
    return {name.strip(): kind.strip() for name, colon, kind in parts if colon}


def _is_mill(frame: Any) -> bool:
    """Tell whether the columns are MILL's: a unique name, a repeating bag, and that bag's label."""
    if frame.shape[1] < 4 or not frame[1].is_unique or not 1 < frame[2].nunique() < len(frame):
        return False
    return bool(frame.groupby(2)[3].nunique().max() == 1)


def _names_instances(frame: Any, attributes: dict[str, str]) -> bool:
    """Tell whether the second column names instances, by its declared type or by its values."""
    if len(attributes) > 1:
        return not list(attributes.values())[1].startswith("continuous")
    cells = frame[2].dropna().str.strip()
    if not all(map(is_number, cells)):
        return True
    return all(map(str.isdigit, cells)) and not frame.duplicated([1, 2]).any()

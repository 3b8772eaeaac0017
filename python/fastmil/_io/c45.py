"""`.data` files: C4.5's `bag,instance,features…,label.`, or MILL's `instance,bag,label,features…`.

In C4.5, a `.names` file beside it names the features, and the instance's name may be absent.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .._bags.bags import Bags
from .._formats.delimited import Delimited
from .._formats.text import Dialect
from .._util.numbers import is_number
from .columns import Columns
from .dataset import Dataset
from .tables import table_dataset


def read_c45(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    if path.suffix.lower() == ".names":
        path = path.with_suffix(".data")
    table = Delimited(path, dialect)
    if (last := len(table.first)) < 3:
        raise ValueError("a line needs a bag, at least one feature and a label.")
    frame = table.read(False, [0, 1, last - 1])
    attributes = _attributes(path.with_suffix(".names"), dialect)
    plain = Columns(missing=named.missing, predicting=named.predicting)
    if not attributes and _is_mill(frame):
        found = table_dataset(frame, [2], [3], replace(plain, ignore=[1]))
        return Dataset(found.bags, found.y)
    frame[last] = frame[last].str.strip().str.removesuffix(".")
    skipped = [2] if _names_instances(frame, attributes) else []
    bags, y = table_dataset(frame, [1], [last], replace(plain, ignore=skipped))[:2]
    names = list(attributes)[1 + len(skipped) :][: bags.n_features]
    return Dataset(Bags(bags, feature_names=names or None), y)


def _attributes(path: Path, dialect: Dialect) -> dict[str, str]:
    """Each one's name and type."""
    if not path.exists():
        return {}
    with dialect.open(path) as file:
        parts = [line.partition("|")[0].partition(":") for line in file]
    return {name.strip(): kind.strip() for name, colon, kind in parts if colon}


def _is_mill(frame: Any) -> bool:
    """The first column never repeats, the second does, and the third follows the second."""
    if frame.shape[1] < 4 or not frame[1].is_unique or not 1 < frame[2].nunique() < len(frame):
        return False
    return bool(frame.groupby(2)[3].nunique().max() == 1)


def _names_instances(frame: Any, attributes: dict[str, str]) -> bool:
    """Whether the second column does, by its declared type or else by its values."""
    if len(attributes) > 1:
        return not list(attributes.values())[1].startswith("continuous")
    cells = frame[2].dropna().str.strip()
    if not all(map(is_number, cells)):
        return True
    return all(map(str.isdigit, cells)) and not frame.duplicated([1, 2]).any()

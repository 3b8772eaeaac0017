"""Weka's relational ARFF: one line a bag, whose instances are one quoted string."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from .._bags import Bags
from .._runtime.messages import listing
from .._runtime.types import Floats
from .._stores.convert import check_dense_size
from .._stores.delimited import Dialect
from .._stores.frames import find_column, is_numeric
from .dataset import Dataset, combine, labels_of_rows
from .tables import Columns

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_CELL = re.compile(rf"""\s*+({_QUOTED}|[^,'"%]*+)\s*+(,|%.*|$)""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)

Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    kind: str
    values: list[str]  # if it is nominal

    @property
    def categories(self) -> list[str]:
        """Nominal values that become one 0/1 feature each."""
        return [] if all(map(is_numeric, self.values)) else self.values

    def allows(self, cell: str) -> bool:
        return cell.strip() in self.categories if self.categories else is_numeric(cell)


def read_arff(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    with dialect.open(path) as file:
        stripped = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((number, line) for number, line in stripped if line and line[0] != "%")
        outer, inner = _header(lines)
        where = [a.kind for a in outer].index("relational")
        names = [f"{a.name}={v}" if v else a.name for a in inner for v in a.categories or [""]]
        rows, bags, size = [], [], 0
        for number, line in lines:
            cells = _cells(line, number)
            if re.fullmatch(r"\{[\d.eE+\s]*\}", cells[-1]):  # Weka's weight, often the bag's size
                cells.pop()
            if len(cells) != len(outer):
                raise ValueError(
                    f"line {number} has {len(cells)} values for the {len(outer)} attributes "
                    f"{listing([a.name for a in outer])}."
                )
            check_dense_size(size := size + (cells[where].count("\\n") + 1) * len(names))
            bags.append(_instances(cells[where], inner, number))
            rows.append([*cells[:where], "", *cells[where + 1 :]])
    if not bags:
        raise ValueError("there are no bags after @data.")

    columns = dict(zip((a.name for a in outer), zip(*rows, strict=True), strict=True))
    ids = np.array(columns[outer[0].name]) if where else np.arange(len(bags))
    others = [a for j, a in enumerate(outer) if j not in (0, where)]
    chosen = [find_column(columns, name) for name in named.label] or _label_names(path, others)
    if not named.label and (unused := [a.name for a in others if a.name not in chosen]):
        warnings.warn(f"Left out the bags' own attributes {listing(unused)}.", stacklevel=4)
    chosen = [] if named.predicting else chosen
    labels = {name: labels_of_rows(columns[name], ids, np.arange(len(ids))) for name in chosen}
    return Dataset(Bags(bags, ids=ids, feature_names=names), *combine(labels))


def _header(lines: Lines) -> tuple[list[Attribute], list[Attribute]]:
    """The attributes of a bag, and those of its instances."""
    outer: list[Attribute] = []
    inner: list[Attribute] = []
    current = outer
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            if [a.kind for a in outer].count("relational") != 1 or not inner or current is inner:
                raise ValueError(
                    "a multi-instance ARFF needs one relational attribute, with the instances' "
                    "attributes between it and @end. Save a flat table as CSV."
                )
            return outer, inner
        if match := _ATTRIBUTE.match(line):
            kind = match[2].partition("%")[0].strip().lower()
            nominal = match[2].startswith("{")
            values = _cells(match[2][1:].rpartition("}")[0], number) if nominal else []
            current.append(Attribute(_unquote(match[1]), kind, values))
            current = inner if kind == "relational" else current
        elif keyword == "@end":
            current = outer
        elif keyword != "@relation":
            raise ValueError(f"line {number} is no part of an ARFF header: {line[:40]!r}.")
    raise ValueError("there is no @data line.")


def _cells(text: str, number: int) -> list[str]:
    cells, position = [], 0
    while match := _CELL.match(text, position):
        cells.append(_unquote(match[1].strip()))
        if match[2] != ",":
            return cells
        position = match.end()
    raise ValueError(f"line {number} has a quote that is out of place or never closed.")


def _unquote(cell: str) -> str:
    return re.sub(r"""\\(['"\\%])""", r"\1", cell[1:-1]) if cell[:1] in ("'", '"') else cell


def _instances(text: str, attributes: list[Attribute], number: int) -> Floats:
    lines = [line.strip().removesuffix(",") for line in text.replace("\\r", "").split("\\n")]
    rows = [
        _cells(line, number) if "'" in line or '"' in line else line.split(",")
        for line in lines
        if line
    ]
    if not rows or rows == [["?"]]:
        raise ValueError(f"line {number} has a bag without instances.")
    for row in rows:
        if len(row) != len(attributes):
            raise ValueError(
                f"line {number} has an instance of {len(row)} values, not {len(attributes)}."
            )
    features = []
    for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True):
        try:
            if categories := attribute.categories:
                codes = np.array([categories.index(cell.strip()) for cell in cells])
                features += list(codes == np.arange(len(categories))[:, None])
            else:
                features.append(list(map(float, cells)))
        except ValueError:
            bad = next(cell for cell in cells if not attribute.allows(cell))
            what = "a missing value" if bad.strip() == "?" else f"the invalid value {bad!r}"
            raise ValueError(f"line {number} has {what} for {attribute.name!r}.") from None
    return np.array(features, float).T


def _label_names(path: Path, attributes: list[Attribute]) -> list[str]:
    """Those that Mulan's XML file names; else all, if all are 0/1; else the last."""
    names = [a.name for a in attributes]
    if (xml := path.with_suffix(".xml")).exists():
        listed = {element.get("name") for element in ElementTree.parse(xml).iter()} - {None}
        if missing := sorted(map(str, listed - set(names))):
            raise ValueError(f"it lacks the labels {listing(missing)} that {xml.name} names.")
        return [name for name in names if name in listed]
    return names if all(set(a.values) == {"0", "1"} for a in attributes) else names[-1:]

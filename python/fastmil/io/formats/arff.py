"""ARFF: Weka's relational form, with a line a bag, or the flat form of Weka and KEEL."""

from array import array
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from scipy import sparse

from ..._bags.bags import Bags
from ..._bags.convert import SKIP_ADVICE
from ..._bags.store import offsets_of
from ..._util.messages import listing, warn
from ..._util.spelling import text_array
from ..._util.types import Matrix
from ..contents import Contents
from ..headings import is_patient_name, like, matching
from ..options import Request
from .arff_syntax import Attribute, Header, read_header, read_row
from .text import Dialect

GAP_MARKS = ("?", "<null>")


def read_arff(path: Path, request: Request) -> Contents:
    with Dialect.of(request).open(path) as file:
        stripped = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((number, line) for number, line in stripped if line and line[0] != "%")
        header = read_header(lines)
        data = list(lines)
    if not data:
        raise ValueError("there are no bags after @data.")
    if header.inner:
        return _relational(path, header, data, request)
    return _flat(header, data, request)


def _relational(
    path: Path, header: Header, data: list[tuple[int, str]], request: Request
) -> Contents:
    outer, inner, _ = header
    where = [a.kind for a in outer].index("relational")
    rows, instances, sizes = [], [], []
    for number, line in data:
        cells = read_row(line, outer, number)
        texts = [text for text in cells.pop(where, "").splitlines() if text.strip()]
        if not texts or texts == ["?"]:
            raise ValueError(f"line {number} has a bag without instances.")
        instances += [(number, text) for text in texts]
        sizes.append(len(texts))
        rows.append([cells.get(j, a.default) for j, a in enumerate(outer)])

    columns = {
        a.name: text_array(cells_of_bags)
        for a, cells_of_bags in zip(outer, zip(*rows, strict=True), strict=True)
    }
    ids = columns[outer[0].name] if where else np.arange(len(rows))
    others = [a for j, a in enumerate(outer) if j not in (0, where)]
    chosen = [] if request.outcome else _label_names(path, others)
    if chosen and (unused := [a.name for a in others if a.name not in chosen + request.about_bags]):
        warn(f"Left out the bags' own attributes {listing(unused)}.")
    X = _features(instances, inner, inner, request.missing)
    offsets = offsets_of(np.array(sizes))
    bags = Bags.from_offsets(
        X, offsets, ids=ids, feature_names=_names(inner), missing=request.missing
    )
    return Contents.of_bags(bags, columns, label=chosen)


def _flat(header: Header, data: list[tuple[int, str]], request: Request) -> Contents:
    """Read a line for each instance, whose first attribute is its bag, and whose last its label."""
    attributes, names = header.outer, [a.name for a in header.outer]
    starts_with_ids = len(names) >= 3 and (attributes[0].values or attributes[0].kind == "string")
    if len(names) < 3 or (not request.bag and not starts_with_ids):
        raise ValueError(
            "a multi-instance ARFF needs one relational attribute, or else one that tells each "
            f"line's bag. Name that with bag=; there are {listing(names)}."
        )
    bag = matching(names, request.bag) or names[:1]
    named = [found for name in request.outcome for found in like(names, name)]
    label = named or matching(names, header.outputs) or names[-1:]
    roles = [*request.about_bags, *request.about_instances, *request.on[:1], *request.ignore]
    others = [found for name in roles for found in like(names, name)]
    others += filter(is_patient_name, names)
    places = {name: names.index(name) for name in (*bag, *label, *others)}
    rows = (read_row(line, attributes, number) for number, line in data)
    cells = [[row.get(j, attributes[j].default) for j in places.values()] for row in rows]
    frame = pd.DataFrame(cells, pd.Index([number for number, _ in data], name="line"), list(places))
    features = [a for a in attributes if a.name not in places]
    X = _features(data, attributes, features, request.missing)
    return Contents(frame, X, feature_names=_names(features), roles={"bag": bag, "label": label})


def _names(attributes: list[Attribute]) -> list[str]:
    return [f"{a.name}={v}" if v else a.name for a in attributes for v in a.categories or [""]]


def _features(
    lines: list[tuple[int, str]], attributes: list[Attribute], wanted: list[Attribute], missing: str
) -> Matrix:
    """Return the instances on these lines, as a sparse matrix."""
    names = {a.name for a in wanted}
    widths = [len(a.categories) or 1 for a in wanted]
    places = [j for j, a in enumerate(attributes) if a.name in names]
    firsts = dict(zip(places, offsets_of(np.array(widths)).tolist(), strict=False))
    categories = {j: attributes[j].categories for j in places if attributes[j].categories}
    defaults = {
        j: attributes[j].default for j in places if attributes[j].default != "0" or j in categories
    }
    columns, values, borders = array("q"), array("d"), [0]
    for number, text in lines:
        for j, cell in (defaults | read_row(text, attributes, number)).items():
            if j not in firsts:
                continue
            try:
                if cell in GAP_MARKS and missing == "skip":
                    column, found = firsts[j], [np.nan] * len(categories.get(j, [0]))
                elif j in categories:
                    column, found = firsts[j] + categories[j].index(cell), [1.0]
                else:
                    column, found = firsts[j], [float(cell)]
            except ValueError:
                what = "a missing value" if cell in GAP_MARKS else f"the invalid value {cell!r}"
                advice = f" {SKIP_ADVICE}" if cell in GAP_MARKS else ""
                raise ValueError(
                    f"line {number} has {what} for {attributes[j].name!r}.{advice}"
                ) from None
            columns.extend(range(column, column + len(found)))
            values.extend(found)
        borders.append(len(values))
    X = sparse.csr_array((np.array(values), np.array(columns), borders), (len(lines), sum(widths)))
    X.eliminate_zeros()
    return X


def _label_names(path: Path, attributes: list[Attribute]) -> list[str]:
    """Return the labels that Mulan's XML file names; else all, if all are 0/1; else the last."""
    names = [a.name for a in attributes]
    if (xml := path.with_suffix(".xml")).exists():
        listed = {element.get("name") for element in ElementTree.parse(xml).iter()} - {None}
        if missing := sorted(map(str, listed - set(names))):
            raise ValueError(f"it lacks the labels {listing(missing)} that {xml.name} names.")
        return [name for name in names if name in listed]
    return names if all(set(a.values) == {"0", "1"} for a in attributes) else names[-1:]

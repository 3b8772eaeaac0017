"""Andrews' sparse text format: lines of `instance:bag:label index:value ...`, indices from 1."""

from pathlib import Path

import numpy as np
from scipy import sparse

from ..._bags.convert import MAX_FEATURES
from ..._bags.store import offsets_of
from ..._util.spelling import text_array
from ..._util.types import Floats, Indices
from ..contents import Contents
from ..options import Request
from .text import Dialect


def read_svm(path: Path, request: Request) -> Contents:
    heads, width = [], request.n_features  # zeros are not written, also in the last column
    rows: list[tuple[Indices, Floats]] = []
    with Dialect.of(request).open(path) as file:
        for number, line in enumerate(file, 1):
            if not (words := line.partition("#")[0].split()):
                continue
            try:
                _, bag, label = words[0].split(":")
                pairs = (word.split(":") for word in words[1:])
                row = {int(index): float(value) for index, value in pairs}
            except ValueError:
                raise ValueError(
                    f"line {number} is not of the form 'instance:bag:label index:value ...'."
                ) from None
            if min(row, default=1) < 1 or len(row) < len(words) - 1:
                raise ValueError(f"line {number} repeats an index, or has one below 1.")
            width = max(width, *row, 0)
            if width > MAX_FEATURES:
                raise ValueError(
                    f"line {number} has the index {width:,}; the limit is {MAX_FEATURES:,}."
                )
            heads.append((bag, label))
            rows.append((np.fromiter(row, np.int64) - 1, np.fromiter(row.values(), float)))
    if not rows:
        raise ValueError("there are no instances.")
    columns, values = map(np.concatenate, zip(*rows, strict=True))
    borders = offsets_of(np.array([len(indices) for indices, _ in rows]))
    X = sparse.csr_array((values, columns, borders), (len(rows), width))
    ids, labels = map(text_array, zip(*heads, strict=True))
    return Contents.of_rows(X, ids, labels)

"""Andrews' sparse text format: lines of `instance:bag:label index:value ...`, indices from 1."""

from pathlib import Path

import numpy as np

from .._runtime.types import Floats, Indices
from .._stores.convert import check_dense_size
from .._stores.delimited import Dialect
from .dataset import Dataset, from_rows
from .tables import Columns


def read_svm(path: Path, named: Columns, dialect: Dialect) -> Dataset:
    heads, width = [], named.n_features  # zeros are not written, also in the last column
    rows: list[tuple[Indices, Floats]] = []
    with dialect.open(path) as file:
        for number, line in enumerate(file, 1):
            if not (words := line.partition("#")[0].split()):
                continue
            try:
                _, bag, label = words[0].split(":")
                row = {
                    int(index): float(value) for index, value in (w.split(":") for w in words[1:])
                }
            except ValueError:
                raise ValueError(
                    f"line {number} is not of the form 'instance:bag:label index:value ...'."
                ) from None
            if min(row, default=1) < 1 or len(row) < len(words) - 1:
                raise ValueError(f"line {number} repeats an index, or has one below 1.")
            width = max(width, *row, 0)
            check_dense_size((len(rows) + 1) * width, f"Up to line {number}, these")
            heads.append((bag, label))
            rows.append((np.fromiter(row, np.int64) - 1, np.fromiter(row.values(), float)))
    if not rows:
        raise ValueError("there are no instances.")
    X = np.zeros((len(rows), width))
    for out, (indices, values) in zip(X, rows, strict=True):
        out[indices] = values
    ids, labels = np.transpose(heads)
    return from_rows(X, ids, None if named.predicting else labels)

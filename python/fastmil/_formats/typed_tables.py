"""Tables whose files know their columns' types: Parquet, and a cytometer's FCS."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._util.memory import check_growth
from .._util.optional import need
from .kinds import FCS

Choice = Callable[[list[Any]], list[Any]]  # of some among a table's columns


def read_parquet(path: Path, choose: Choice = list) -> Any:
    about = need("pyarrow.parquet", "Reading Parquet").read_metadata(path)
    columns = choose(about.schema.to_arrow_schema().names)
    check_growth(8 * about.num_rows * len(columns), path.stat().st_size)
    frame = need("pandas", "Reading Parquet").read_parquet(path, columns=columns)
    return frame.reset_index(drop=frame.index.names == [None])


def read_typed(path: Path) -> Any:
    """A table of instances, in which a column of lists has become a column for each place."""
    if path.suffix.lower() in FCS:
        return _read_fcs(path)
    frame, pandas = read_parquet(path), need("pandas", "Reading Parquet")
    for name, column in frame.loc[:, frame.dtypes == np.dtype(object)].items():
        first = column.dropna().iloc[:1].tolist()
        if not (first and isinstance(first[0], np.ndarray) and first[0].dtype.kind in "biuf"):
            continue
        if (odd := np.flatnonzero(column.map(np.shape) != first[0].shape)).size:
            raise ValueError(f"row {odd[0]} has no list of {len(first[0])} in column {name!r}.")
        spread = pandas.DataFrame(np.stack(column.tolist())).add_prefix(f"{name}_")
        frame = pandas.concat([frame.drop(columns=name), spread], axis=1)
    return frame


def _read_fcs(path: Path) -> Any:
    """The events on a linear scale, neither compensated nor transformed, and without their time.

    A channel goes by its marker, if the file names one that no other channel has.
    """
    with path.open("rb") as file:
        data = need("flowio", "Reading .fcs files").FlowData(file)
    markers = [marker.strip() for marker in data.pns_labels]
    names = [
        marker if marker and markers.count(marker) == 1 else channel
        for marker, channel in zip(markers, data.pnn_labels, strict=True)
    ]
    events = data.as_array().astype(np.float32)
    frame = need("pandas", "Reading .fcs files").DataFrame(events, columns=names)
    return frame.loc[:, np.arange(len(names)) != data.time_index]

"""Tables that know their columns' types: pandas and polars frames, and Parquet files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._util.memory import check_growth
from ..._util.optional import need
from ..columns import place
from ..contents import Contents

Choice = Callable[[list[Any]], list[Any]]  # of some among a table's columns


def read_frame(frame: Any) -> Contents:
    """A named index may give the bag or the label, but is no feature."""
    frame = as_pandas(frame)
    whole = with_vectors_spread(with_index_as_columns(frame))
    return Contents(whole, no_features=[n for n in frame.index.names if n not in frame.columns])


def as_pandas(frame: Any) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        return frame
    if not hasattr(frame, "get_columns"):
        raise TypeError(
            f"A path, or a pandas or polars data frame, is needed, not {type(frame).__name__}."
        )
    columns = {}
    for column in frame.get_columns():
        values = column.to_numpy()
        is_category = str(column.dtype).startswith(("Categorical", "Enum"))
        values = pd.Categorical(values) if is_category else values
        columns[column.name] = list(values) if values.ndim > 1 else values
    return pd.DataFrame(columns)


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def with_vectors_spread(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn a column of lists of numbers into a column for each place in them."""
    for name, cells in frame.loc[:, frame.dtypes == np.dtype(object)].items():
        first = next((cell for cell in cells if cell is not None), None)
        if not isinstance(first, np.ndarray | list) or np.asarray(first).dtype.kind not in "biuf":
            continue
        if (odd := np.flatnonzero([np.shape(cell) != (len(first),) for cell in cells])).size:
            raise ValueError(
                f"{place(frame, odd[0])} has no list of {len(first)} in column {name!r}."
            )
        spread = pd.DataFrame(np.stack(cells.tolist()), frame.index).add_prefix(f"{name}_")
        frame = pd.concat([frame.drop(columns=name), spread], axis=1)
    return frame


def read_parquet(path: Path, choose: Choice = list) -> pd.DataFrame:
    file = need("pyarrow.parquet", "Reading Parquet").ParquetFile(path)
    with file:
        about, names = file.metadata, file.schema_arrow.names
        chosen, size = choose(names), 0
        unread = set(names) - set(chosen)
        for group in map(about.row_group, range(about.num_row_groups)):
            for piece in map(group.column, range(group.num_columns)):
                if piece.path_in_schema not in unread:  # each item of a list is a value
                    size += max(8 * piece.num_values, piece.total_uncompressed_size)
        check_growth(size, path.stat().st_size, adds_up=True)
        return file.read(chosen, use_pandas_metadata=True).to_pandas()

"""What a reader returns: features, and a frame of whatever else the source holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .._bags.bags import Bags
from .._util.types import Matrix
from .headings import BAG_NAMES


@dataclass
class Contents:
    """The frame has a row for each instance, unless there are `bags` or `files`.

    The features are among its columns, unless there are those or `X`.
    """

    frame: pd.DataFrame
    X: Matrix | None = None  # with the frame's rows
    bags: Bags | None = None  # one for each row
    files: Mapping[str, Path] = field(default_factory=dict)  # one for each row, by their names
    feature_names: list[str] | None = None  # of X
    instance_ids: Any = None
    roles: dict[str, Any] = field(default_factory=dict)  # options that the format itself sets
    id_names: Sequence[str] = (*BAG_NAMES, "id")  # by which the column of bags may go
    no_features: Sequence[Any] = ()  # columns that were the frame's index
    advice: str = ""  # to add to any error

    @classmethod
    def of_rows(cls, X: Matrix, ids: Any, labels: Any = None, **more: Any) -> "Contents":
        """Take the bag and any label of each row of X."""
        columns = {"bag": ids} | ({} if labels is None else {"label": labels})
        return cls(_frame(columns, X.shape[0]), X, **more)

    @classmethod
    def of_bags(cls, bags: Bags, columns: Mapping[Any, Any], **roles: Any) -> "Contents":
        return cls(_frame(columns, len(bags)), bags=bags, roles=roles)


def _frame(columns: Mapping[Any, Any], n_rows: int) -> pd.DataFrame:
    for name, values in columns.items():
        if (shape := getattr(values, "shape", (len(values),))) != (n_rows,):
            raise ValueError(f"{name} has shape {shape}, where {n_rows} values are needed.")
    return pd.DataFrame(columns, index=range(n_rows))

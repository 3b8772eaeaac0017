"""A whole data set in numpy's .npz file."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..._bags.bags import Bags
from ..._util.memory import check_zip
from ..._util.messages import listing
from ..contents import Contents
from ..headings import find_column, like
from ..options import Request

CSR = ("data", "indices", "indptr", "shape")  # in place of X, as SciPy saves a sparse matrix


def read_npz(path: Path, request: Request) -> Contents:
    """Any array with a value for each bag may be named like a table's column."""
    check_zip(path)
    with np.load(path) as data:
        if "offsets" not in data or not ("X" in data or set(CSR) <= set(data)):
            raise ValueError(f"it needs the arrays X and offsets, but has {listing(list(data))}.")
        about = {name: data.get(name) for name in ("ids", "groups", "sites", "feature_names")}
        about["covariates"], names = data.get("covariates"), data.get("covariate_names")
        if about["covariates"] is not None and names is not None:
            about["covariates"] = dict(zip(names.tolist(), about["covariates"].T, strict=True))
        weights = data.get(
            find_column(data, request.weight) if request.weight else "instance_weight"
        )
        if (X := data.get("X")) is None:
            X = sparse.csr_array(tuple(data[name] for name in CSR[:3]), tuple(data["shape"]))
        bags = Bags.from_offsets(
            X, data["offsets"], weights=weights, missing=request.missing, **about
        )
        named = [*request.outcome, *request.about_bags, *request.on[:1]]
        if not request.labels:
            named = [
                found for name in named for found in like(data, name) or [find_column(data, name)]
            ]
        columns: dict[Any, Any] = {
            found: data[found] for name in named for found in like(data, name)
        }
        y = None if request.outcome else data.get("y")
    if y is None:
        return Contents.of_bags(bags, columns)
    if y.shape[:1] != (len(bags),):
        raise ValueError(f"y has shape {y.shape}, but there are {len(bags)} bags.")
    if y.dtype.names:
        event, time = sorted(y.dtype.names, key=lambda name: y[name].dtype != bool)
        return Contents.of_bags(
            bags, columns | {event: y[event], time: y[time]}, time=time, event=event
        )
    labels = {"y": y} if y.ndim == 1 else dict(enumerate(y.T))
    return Contents.of_bags(bags, columns | labels, label=list(labels))

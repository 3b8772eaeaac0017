"""AnnData: an instance is a cell, and columns of `obs` give its bag and its label."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._bags.store import offsets_of
from .._formats.frames import bag_numbers, numbers_in, with_bag_column
from .._formats.headings import find_column, guess
from .._util.files import naming
from .._util.memory import check_growth
from .._util.messages import ignoring, listing
from .._util.optional import need
from .cohort import chosen_rows, with_table
from .columns import Columns, with_patients_as_groups
from .dataset import Dataset
from .tables import BAG_NAMES, FILE, roles

SAMPLE_NAMES = ("sample", "sample_id", "donor", "donor_id", "patient", "patient_id")


def read_samples(files: Mapping[str, Path], named: Columns, key: str | None) -> Dataset:
    """Files with the same variables, as one. Unless `bag` is named, each is a bag."""
    parts = {}
    for name, path in files.items():
        with naming(path, "an .h5ad file"):
            parts[name] = open_h5ad(path)
            first, like = next(iter(parts.items()))
            if odd := like.var_names.symmetric_difference(parts[name].var_names).tolist():
                raise ValueError(f"it and {first!r} differ in the variables {listing(odd)}.")
    with ignoring("Observation names are not unique"):
        cells = need("anndata", "Reading .h5ad files").concat(parts, label=FILE)
    return read_cells(cells, replace(named, bag=named.bag or [FILE]), key)


def open_h5ad(path: Path) -> Any:
    sizes: list[int] = []
    with need("h5py", "Reading .h5ad files").File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    check_growth(sum(sizes), path.stat().st_size)
    return need("anndata", "Reading .h5ad files").read_h5ad(path)


def read_cells(cells: Any, named: Columns, key: str | None) -> Dataset:
    """Of an AnnData in memory. `key` names a matrix in `obsm` or `layers` to take instead of X."""
    if cells.isbacked:
        raise ValueError("the AnnData is backed by its file. Give its path, or use .to_memory().")
    matrices = {**cells.layers, **cells.obsm, None: cells.X}
    if matrices.get(key) is None:
        raise ValueError(
            "which matrix holds the features? Give key=; it has "
            f"{listing([*cells.obsm, *cells.layers])}."
        )

    frame = cells.obs.rename_axis("cell")
    columns = list(cells.obs.columns)
    bag_names = [name for name in BAG_NAMES if name != "id"]  # here, that would be a cell's
    usual = guess(named.open_to_guess(columns), [*bag_names, *SAMPLE_NAMES])
    keys, labels = roles(columns, replace(named, bag=named.bag or usual))
    frame, bag = with_bag_column(frame, keys)
    kept, left_out = chosen_rows(frame, named, frame[bag].to_numpy())
    frame = frame[kept]
    X = matrices[key] if kept.all() else matrices[key][kept]
    ids, numbers = bag_numbers(frame, bag)
    order, weights = np.argsort(numbers, kind="stable"), None
    if named.weight is not None:
        weights = numbers_in(frame, [find_column(columns, named.weight)])[:, 0]
    bags = Bags.from_ids(X, ids[numbers], weights=weights, missing=named.missing)
    description: dict[str, Any] = {"instance_ids": frame.index.to_numpy(object)[order]}
    if key not in cells.obsm:
        description["feature_names"] = list(cells.var_names)
    if named.coords:
        places = numbers_in(frame, [find_column(columns, name) for name in named.coords])
        description["coords"] = np.split(places[order], offsets_of(bags.sizes)[1:-1])
    others = [column for column in columns if column != bag]
    named = with_patients_as_groups(frame, others, numbers, named)
    dataset = with_table(Bags(bags, **description), frame, labels, numbers, named)
    return dataset._replace(offered=others, left_out=left_out)

"""AnnData: an instance is a cell, and `obs` is the frame."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._util.files import naming
from ..._util.memory import check_growth
from ..._util.messages import ignoring, listing
from ..._util.optional import need
from ..columns import with_column
from ..contents import Contents
from ..headings import BAG_NAMES, usual_label
from ..options import Request
from .tables import FILE

SAMPLE_NAMES = ("sample", "sample_id", "donor", "donor_id", "patient", "patient_id")


def read_anndata(cells: Any, request: Request) -> Contents:
    """`key=` names a matrix in `obsm` or `layers` to take instead of X."""
    if cells.isbacked:
        raise ValueError("the AnnData is backed by its file. Give its path, or use .to_memory().")
    if (X := {**cells.layers, **cells.obsm, None: cells.X}.get(request.key)) is None:
        raise ValueError(
            "which matrix holds the features? Give key=; it has "
            f"{listing([*cells.obsm, *cells.layers])}."
        )
    names = list(X.columns) if hasattr(X, "columns") else None
    return Contents(
        cells.obs.rename_axis("cell"),
        X,
        feature_names=names if request.key in cells.obsm else list(cells.var_names),
        instance_ids=cells.obs_names.to_numpy(object),
        id_names=(*BAG_NAMES, *SAMPLE_NAMES),
    )


def read_h5ad(path: Path, request: Request) -> Contents:
    return read_anndata(_opened(path), request)


def read_samples(
    files: Mapping[str, Path], classes: list[str] | None, request: Request
) -> Contents:
    """Read files with the same variables as one. Unless `bag` is named, each is a bag."""
    parts = {}
    for name, path in files.items():
        with naming(path, "an .h5ad file"):
            parts[name] = _opened(path)
            first, like = next(iter(parts.items()))
            if odd := like.var_names.symmetric_difference(parts[name].var_names).tolist():
                raise ValueError(f"it and {first!r} differ in the variables {listing(odd)}.")
    with ignoring("Observation names are not unique"):
        cells = need("anndata", "Reading .h5ad files").concat(parts, join="outer", label=FILE)
    contents = replace(read_anndata(cells, request), roles={"bag": [FILE]})
    if classes and not usual_label(list(cells.obs.columns), request):
        labels = cells.obs[FILE].map(dict(zip(files, classes, strict=True))).to_numpy()
        contents.frame = with_column(contents.frame, "label", labels)
    return contents


def _opened(path: Path) -> Any:
    sizes: list[int] = []
    with need("h5py", "Reading .h5ad files").File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    check_growth(sum(sizes), path.stat().st_size, adds_up=True)
    cells = need("anndata", "Reading .h5ad files").read_h5ad(path)
    for name, column in cells.obs.select_dtypes("category").items():
        # AnnData makes a category of any repeated text that it writes, also of ages beside an NA.
        if not column.cat.ordered and column.cat.categories.dtype.kind == "O":
            cells.obs[name] = column.astype(object)
    return cells

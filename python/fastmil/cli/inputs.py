"""Reads a command's data, and keeps its outputs from harming them."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from .._util.files import check_writable
from .._util.messages import listing
from ..base import is_model_file
from ..datasets import MUSK1_FILE
from ..io import Dataset, ReadOptions, Request
from ..io.formats.kinds import kind_of
from ..io.headings import MAX_COLUMNS_SHOWN
from ..io.listing import list_files
from ..io.reading import COMPANIONS, KEYED
from ..io.splits import split_files

NEVER_WRITTEN = (*KEYED, ".npz")  # an input may link to any such file


def data_path(args: Namespace) -> Path:
    is_sample = args.data == "musk1" and not Path("musk1").exists()
    return MUSK1_FILE if is_sample else Path(args.data).expanduser()


def request_of(args: Namespace, **purpose: Any) -> Request:
    """Turn the flags into the options of `fastmil.read`."""
    flags = {option.name: getattr(args, option.name, None) for option in fields(ReadOptions)}
    given = {name: value for name, value in flags.items() if value is not None}
    if len(where := dict(args.where or ())) < len(args.where or ()):
        raise ValueError("--where names a column twice. List its values once, as in COLUMN=A,B.")
    given |= {"where": where, "sep": "\t" if args.sep in ("\\t", "tab") else args.sep}
    fold, by = getattr(args, "fold_column", None), getattr(args, "by", [])
    return Request(**given, fold=fold, by=by, **purpose)


def labels_of(dataset: Dataset, args: Namespace) -> Any:
    """Return y, as a frame if it has several columns."""
    if dataset.y is not None:
        return (
            dataset.y if dataset.y.ndim == 1 else pd.DataFrame(dataset.y, None, dataset.label_names)
        )
    advice = "Name their column with --label"
    if data_path(args).is_dir() and not args.labels:
        advice = (
            "Give a table of them with --labels, or put each class's files straight in a subfolder"
        )
    elif dataset.offered:
        advice += f"; there are {listing(dataset.offered, MAX_COLUMNS_SHOWN)}"
    raise ValueError(f"Found no labels for {args.data}. {advice}.")


def check_outputs(
    args: Namespace, *files: str | Path | None, folders: Sequence[str | None] = ()
) -> None:
    """Check before the work that each output can be written, and is no input or other output."""
    data = data_path(args)
    tables = [Path(table).expanduser() for table in args.labels or ()]
    taken = [data, *tables]
    for splits in getattr(args, "splits", None) or ():
        taken += split_files(Path(splits).expanduser())
    if "model" in args:
        taken.append(Path(args.model).expanduser())
    if data.is_dir():
        bag_files = list(list_files(data, tables).values())
    else:
        bag_files = []
        taken += [data.with_suffix(suffix) for suffix in COMPANIONS.get(kind_of(data), ())]
    places = {path.parent.resolve() for path in bag_files}
    endings = {path.suffix.lower() for path in bag_files}
    for folder in filter(None, folders):
        check_writable(folder, folder=True)
    to_make = {Path(folder).expanduser() for folder in filter(None, folders)}
    for path in (Path(file).expanduser() for file in files if file):
        if path.parent.exists() or path.parent not in to_make:
            check_writable(path)
        if path.resolve().parent in places and path.suffix.lower() in endings:
            raise ValueError(f"{path} would lie among the bags' files. Choose another folder.")
        if any(_same(path, other) for other in taken + bag_files):
            raise ValueError(
                f"{path} is already an input or output of this command. Choose another."
            )
        if path.suffix.lower() in NEVER_WRITTEN and path.exists() and not is_model_file(path):
            raise ValueError(f"{path} is a data file, and would be lost. Choose another name.")
        taken.append(path)


def _same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()

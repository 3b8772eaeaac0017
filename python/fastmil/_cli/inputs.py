"""Reads a command's data, and keeps its outputs from harming them."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .._formats.headings import MAX_COLUMNS_SHOWN, as_list
from .._formats.kinds import kind_of, stem_of
from .._formats.text import Dialect
from .._io.columns import Columns, Join
from .._io.dataset import Dataset
from .._io.dispatch import COMPANIONS, KEYED, read_dataset
from .._io.listing import list_files
from .._io.splits import split_files
from .._models.estimator import BagPredictor
from .._saving.files import is_model_file
from .._util.files import check_writable
from .._util.messages import listing, warn
from ..datasets import _MUSK1

# A model remembers these flags. Those of LAYOUT are dropped if they do not suit new data.
LAYOUT = (
    "bag",
    "coords",
    "key",
    "merge",
    "sep",
    "decimal",
    "encoding",
    "header",
    "features",
    "ignore",
)
OUTCOME = ("label", "partial_labels", "time", "event", "censored")
NEEDED = ("weight", "covariates", "missing")
WITHOUT_LABELS = "without_labels"  # marks that the flags named columns of a folder's own files
NEVER_WRITTEN = (*KEYED, ".npz")  # an input may link to any such file


def _data_path(args: Namespace) -> Path:
    sample = args.data == "musk1" and not Path("musk1").exists()
    return _MUSK1 if sample else Path(args.data).expanduser()


def feature_files(args: Namespace) -> dict[str, Path]:
    """The files that DATA names, by their stems."""
    data, tables = _data_path(args), [Path(table).expanduser() for table in args.labels]
    return {stem_of(p): p for p in (list_files(data, tables).values() if data.is_dir() else [data])}


def read_data(args: Namespace, **purpose: Any) -> Dataset:
    if len(dict(args.where)) < len(args.where):
        raise ValueError("--where names a column twice. List its values once, as in COLUMN=A,B.")
    named = Columns(
        bag=args.bag,
        label=args.label,
        group=args.group,
        site=args.site,
        coords=args.coords,
        features=args.features,
        ignore=args.ignore,
        weight=args.weight,
        covariates=args.covariates,
        missing=args.missing or "error",
        where=dict(args.where),
        time=args.time,
        event=args.event,
        censored=args.censored,
        fold=getattr(args, "fold_column", None),
        by=getattr(args, "by", []),
        partial_labels=args.partial_labels,
        **purpose,
    )
    join = Join(
        args.labels or None,
        args.merge,
        args.key,
        args.skip_unmatched,
        None,
        args.on or [],
        args.id_pattern,
    )
    sep = "\t" if args.sep in ("\\t", "tab") else args.sep
    dialect = Dialect(sep, args.decimal, args.encoding or Dialect.encoding, args.header)
    return read_dataset(_data_path(args), named, join, dialect)


def labels_of(dataset: Dataset, args: Namespace) -> Any:
    if dataset.label_names:
        return pd.DataFrame(dataset.y, columns=dataset.label_names)
    if dataset.y is not None:
        return dataset.y
    advice = "Name their column with --label"
    if _data_path(args).is_dir() and not args.labels:
        advice = "Give a table of them with --labels, or put each class in a subfolder"
    elif dataset.offered:
        advice += f"; there are {listing(list(dataset.offered), MAX_COLUMNS_SHOWN)}"
    raise ValueError(f"Found no labels for {args.data}. {advice}.")


def _is_given(args: Namespace, flag: str) -> bool:
    value = getattr(args, flag)
    return value is not False and value not in (None, [])


def how_it_was_read(args: Namespace, dataset: Dataset) -> dict[str, Any]:
    flags = LAYOUT + OUTCOME + NEEDED
    given = {flag: getattr(args, flag) for flag in flags if _is_given(args, flag)}
    if dataset.leaks:
        given["ignore"] = [*args.ignore, *map(str, dataset.leaks)]
    return given | ({WITHOUT_LABELS: True} if _data_path(args).is_dir() and not args.labels else {})


def read_for(model: BagPredictor, args: Namespace, *, predicting: bool) -> Dataset:
    """As the model's training data were read, where the command line does not say otherwise."""
    features = list(getattr(model, "feature_names_in_", ()))
    read = partial(
        read_data, predicting=predicting, n_features=model.n_features_in_, learnt=features
    )
    kept = dict(model._reading)
    in_the_files = kept.pop(WITHOUT_LABELS, False)
    kept = {name: value for name, value in kept.items() if not _is_given(args, name)}
    dropped = set()
    if features:  # they are found by their names
        dropped |= {"features", "ignore"}
        if predicting:
            dropped |= set(OUTCOME)
    if not args.labels and _data_path(args).is_dir() and not in_the_files:
        # These named columns of a table of labels.
        if "merge" in kept:
            warn(
                f"The model learnt from files merged by {kept['merge']!r}. To merge these, give "
                "--labels."
            )
        dropped |= {"bag", "merge", *OUTCOME}
    if args.label:
        dropped |= {"time", "event", "censored"}
    if args.time or args.event or args.censored:
        dropped |= {"label", "partial_labels"}
    if args.event or args.censored:
        dropped |= {"event", "censored"}
    kept = {name: value for name, value in kept.items() if name not in dropped}
    # A test on another column than the model's would be no test of it.
    binding = NEEDED if predicting else NEEDED + OUTCOME
    needed = {name: kept.pop(name) for name in binding if name in kept}
    args = Namespace(**vars(args) | needed)
    if not kept:
        return read(args)
    if "decimal" in kept:  # on a file that needs none, it could multiply numbers by 1,000
        with suppress(ValueError):
            return read(Namespace(**vars(args) | kept | {"decimal": None}))
    try:
        return read(Namespace(**vars(args) | kept))
    except ValueError as error:
        flags = " ".join(
            f"--{name} {own}" for name, value in kept.items() for own in as_list(value)
        )
        dataset = read(args)
        warn(f"The model's data were read with {flags}, which is dropped here: {error}")
        return dataset


def check_outputs(
    args: Namespace, *files: str | Path | None, folders: Sequence[str | None] = ()
) -> None:
    """Before the work: each can be written, and none is an input or another output."""
    data = _data_path(args)
    tables = [Path(table).expanduser() for table in args.labels]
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

"""Reads a command's data, and keeps its outputs from harming them."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from .._bags import Bags
from .._io.columns import Columns
from .._io.dataset import Dataset
from .._io.folder import Join, list_files
from .._io.read import COMPANIONS, KEYED, kind_of, read_dataset
from .._models.classifier import BagClassifier
from .._runtime.atomic import check_writable
from .._runtime.messages import listing, warn
from .._runtime.types import Array
from .._saving.files import is_model_file
from .._stores.frames import MAX_COLUMNS_SHOWN
from .._stores.text import Dialect
from ..datasets import _MUSK1

# A model remembers these flags. It needs the last two only if its features have no names.
REMEMBERED = (
    "bag",
    "coords",
    "key",
    "merge",
    "sep",
    "decimal",
    "encoding",
    "header",
    "weight",
    "covariates",
    "missing",
)
FOR_UNNAMED = ("label", "ignore")
NEEDED = ("weight", "covariates", "missing")  # which are never dropped
NEVER_WRITTEN = (*KEYED, ".npz")  # an input may link to any such file


def _data_path(args: Namespace) -> Path:
    sample = args.data == "musk1" and not Path("musk1").exists()
    return _MUSK1 if sample else Path(args.data).expanduser()


def read_data(args: Namespace, **purpose: Any) -> Dataset:
    covariates = [name for names in args.covariates for name in names.split(",")]
    named = Columns(
        args.bag,
        args.label,
        args.group,
        args.coords,
        args.ignore,
        args.weight,
        covariates,
        args.missing or "error",
        **purpose,
    )
    join = Join(args.labels, args.merge, args.key, args.skip_unmatched)
    sep = "\t" if args.sep in ("\\t", "tab") else args.sep
    dialect = Dialect(sep, args.decimal, args.encoding or Dialect.encoding, args.header)
    return read_dataset(_data_path(args), named, join, dialect)


def read_labelled(args: Namespace) -> tuple[Bags, Array, list[str] | None]:
    dataset = read_data(args)
    if dataset.y is not None:
        return dataset.bags, dataset.y, dataset.label_names
    advice = "Name their column with --label"
    if _data_path(args).is_dir() and not args.labels:
        advice = "Give a table of them with --labels, or put each class in a subfolder"
    elif dataset.offered:
        advice += f"; there are {listing(list(dataset.offered), MAX_COLUMNS_SHOWN)}"
    raise ValueError(f"Found no labels for {args.data}. {advice}.")


def how_it_was_read(args: Namespace, bags: Bags) -> dict[str, Any]:
    names = REMEMBERED if bags.feature_names else REMEMBERED + FOR_UNNAMED
    return {name: value for name in names if (value := getattr(args, name)) not in (None, [])}


def read_for(model: BagClassifier, args: Namespace) -> Bags:
    """As the model's training data were read, where the command line does not say otherwise."""
    features = list(getattr(model, "feature_names_in_", ()))
    read = partial(read_data, predicting=True, n_features=model.n_features_in_, features=features)
    unset = [name for name in REMEMBERED + FOR_UNNAMED if getattr(args, name) in (None, [])]
    kept = {name: value for name, value in model._reading.items() if name in unset}
    if not args.labels and _data_path(args).is_dir():  # these named columns of a table
        if "merge" in kept:
            warn(
                f"The model learnt from files merged by {kept['merge']!r}. To merge these, give "
                "--labels."
            )
        kept = {
            name: value for name, value in kept.items() if name not in ("bag", "merge", "label")
        }
    needed = {name: kept.pop(name) for name in NEEDED if name in kept}
    args = Namespace(**vars(args) | needed)
    if not kept:
        return read(args).bags
    try:
        return read(Namespace(**vars(args) | kept)).bags
    except ValueError as error:
        flags = " ".join(f"--{name} {value}" for name, value in kept.items())
        warn(f"The model's data were read with {flags}, which is dropped here: {error}")
        return read(args).bags


def check_outputs(args: Namespace, *files: str | None, folder: str | None = None) -> None:
    """Before the work: each can be written, and none is an input or another output."""
    data = _data_path(args)
    taken = [
        data,
        *(Path(p).expanduser() for p in (args.labels, getattr(args, "model", None)) if p),
    ]
    if data.is_dir():
        bag_files = list(list_files(data, taken[1] if args.labels else None).values())
    else:
        bag_files = []
        taken += [data.with_suffix(suffix) for suffix in COMPANIONS.get(kind_of(data), ())]
    places = {path.parent.resolve() for path in bag_files}
    endings = {path.suffix.lower() for path in bag_files}
    if folder:
        check_writable(folder, folder=True)
    for path in (Path(file).expanduser() for file in files if file):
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

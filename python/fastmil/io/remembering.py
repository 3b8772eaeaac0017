"""A model remembers the roles of its data's columns, so that new data are read alike.

How a file was written, such as its separator or encoding, is a matter of that one file.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .._util.messages import warn
from .formats.kinds import kind_of
from .options import Request, as_list
from .reading import KEYED, Dataset, read_dataset

LAYOUT = ("bag", "coords", "merge")
CHOICE = ("features", "ignore")
OUTCOME = ("label", "partial_labels", "time", "event", "censored")
NEEDED = ("key", "weight", "covariates", "missing")
REMEMBERED = (*LAYOUT, *CHOICE, *OUTCOME, *NEEDED)
WITHOUT_LABELS = "without_labels"  # marks that the options named columns of a folder's own files


def to_remember(path: Path, request: Request, dataset: Dataset) -> dict[str, Any]:
    """Return what belongs in a model's `metadata_["reading"]`."""
    kept = {name: getattr(request, name) for name in REMEMBERED if _is_given(request, name)}
    if request.label and len(dataset.label_names) > 1:  # a pattern may find others in a new table
        kept["label"] = dataset.label_names
    if dataset.false_features:
        kept["ignore"] = [*request.ignore, *map(str, dataset.false_features)]
    return kept | ({WITHOUT_LABELS: True} if path.is_dir() and not request.labels else {})


def read_for(model: Any, path: Path, request: Request) -> Dataset:
    """Read as the model's data were read, where the request does not say otherwise.

    Options for the layout are dropped, with a warning, if they do not suit the new data.
    """
    learnt = list(getattr(model, "feature_names_in_", ()))
    request = replace(request, n_features=model.n_features_in_, learnt=learnt)
    kept = _still_valid(model.metadata_.get("reading", {}), path, request)
    # A test on another column than the model's would be no test of it.
    binding = NEEDED + OUTCOME if request.labelled else NEEDED
    request = replace(request, **{name: kept.pop(name) for name in binding if name in kept})
    try:
        return read_dataset(path, replace(request, **kept))
    except ValueError as error:
        if not kept:
            raise
        flags = " ".join(
            f"--{name} {one}" for name, value in kept.items() for one in as_list(value)
        )
        dataset = read_dataset(path, request)
        warn(f"The model's data were read with {flags}, which is dropped here: {error}")
        return dataset


def _still_valid(remembered: dict[str, Any], path: Path, request: Request) -> dict[str, Any]:
    """Return the remembered options that the request neither repeats nor overrules."""
    dropped = set(remembered) - set(REMEMBERED)
    if not path.is_dir() and kind_of(path) not in KEYED:
        dropped.add("key")
    if request.learnt:  # the features are found by their names
        dropped |= {*CHOICE, *(() if request.labelled else OUTCOME)}
    if path.is_dir() and not request.labels and WITHOUT_LABELS not in remembered:
        dropped |= {"bag", "merge", *OUTCOME}  # which named columns of a table of labels
        if "merge" in remembered:
            warn(
                f"The model learnt from files merged by {remembered['merge']!r}. To merge these, "
                "give --labels."
            )
    if request.label:
        dropped |= {"time", "event", "censored"}
    if request.time:
        dropped |= set(OUTCOME)
    return {n: v for n, v in remembered.items() if n not in dropped and not _is_given(request, n)}


def _is_given(request: Request, name: str) -> bool:
    return bool(getattr(request, name) != getattr(Request(), name))

"""A model remembers how its data were read, so that new data are read alike."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._util.messages import warn
from .options import Request, as_list
from .reading import Dataset, read_dataset

LAYOUT = ("bag", "coords", "key", "merge", "sep", "decimal", "encoding", "header")
CHOICE = ("features", "ignore")
OUTCOME = ("label", "partial_labels", "time", "event", "censored")
NEEDED = ("weight", "covariates", "missing")
WITHOUT_LABELS = "without_labels"  # marks that the options named columns of a folder's own files


def to_remember(path: Path, request: Request, dataset: Dataset) -> dict[str, Any]:
    """Return what belongs in a model's `metadata_["reading"]`."""
    kept = {
        n: getattr(request, n)
        for n in (*LAYOUT, *CHOICE, *OUTCOME, *NEEDED)
        if _is_given(request, n)
    }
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
    if "decimal" in kept:  # on a file that needs none, it could multiply numbers by 1,000
        with suppress(ValueError):
            return read_dataset(path, replace(replace(request, **kept), decimal=None))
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
    dropped = {WITHOUT_LABELS}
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

"""`save` and `load`: a zip of JSON and `.npy` arrays, which runs no code when it is opened."""

import io
import json
import operator
import os
import zipfile
from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._bags.bags import Bags
from .._bags.convert import MAX_FEATURES
from .._models.estimator import BagEstimator, BagPredictor
from .._util.files import FileError, naming, replacing
from .._util.messages import collected_warnings, warn
from .._util.parameters import check_fields
from .._util.records import NewerRecord, has_tag
from .._util.types import Array
from .encoding import Encoder, decode
from .legacy.format1 import read_format_1

FORMAT, VERSION, MANIFEST = "fastmil model", 2, "model.json"
ZIP_HEADER = 30  # bytes before the name of a zip's first member
MAX_EMPTY_LENGTH = 1 << 26  # of an axis of an array without values
SAMPLE_ROWS = 7  # of the trial bag; with one, wrong shapes broadcast

Place = str | os.PathLike[str] | IO[bytes]


def save(model: Any, path: Place) -> None:
    """Write a fitted estimator to one file, which `load` opens in this and any later release.

    Parameters
    ----------
    model : a fitted estimator of fastmil's
        For a `Pipeline`, or a model that holds a function of your own, use pickle.
    path : str, path or open binary file
        A file that is given by name appears whole, or not at all.
    """
    if not isinstance(model, BagEstimator) or not has_tag(model):
        raise TypeError(
            f"save takes fastmil's own estimators, not {type(model).__name__}. Use pickle for it."
        )
    check_is_fitted(model)
    params, encode = model.get_params(deep=False), Encoder()
    for name, value in params.items():
        generator = isinstance(value, np.random.RandomState | np.random.Generator)
        if generator or (name == "cv" and not isinstance(value, int | np.integer | list)):
            params[name] = type(model)().get_params()[name]
            warn(
                f"{name} is saved as {params[name]!r}: predictions stay the same, a refit may not."
            )
    fitted = {
        name: value
        for name, value in model._fields().items()
        if name in model._private or (name.endswith("_") and not name.startswith("_"))
    }
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": version("fastmil"),
        "model": encode.record(model, params | fitted),
    }
    place = replacing(path) if isinstance(path, str | os.PathLike) else nullcontext(_binary(path))
    with place as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))
        for number, array in enumerate(encode.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: Place) -> Any:
    """Return the estimator that `save` wrote, in this or any earlier release.

    Parameters
    ----------
    path : str, path or open binary file
        An open file is read from where it stands to its end.
    """
    if isinstance(path, str | os.PathLike):
        name = Path(path).expanduser()
        with naming(name, "a model"), name.open("rb") as file:
            return _load(file, name)
    return _load(io.BytesIO(_binary(path).read()), getattr(path, "name", "The open file"))


def _binary(file: IO[bytes]) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not (hasattr(file, "read") or hasattr(file, "write")):
        raise TypeError("A model file takes a path, or a file that is open in binary mode.")
    return file


def _load(file: IO[bytes], path: object) -> Any:
    if not _starts_as_a_model(file):
        raise FileError(f"{path} is not a fastmil model file.")
    size = file.seek(0, os.SEEK_END)
    try:
        with zipfile.ZipFile(file) as archive:
            return _restore(archive, path, size)
    except FileError:
        raise
    except NewerRecord as error:
        raise FileError(f"{path} cannot be read. {error}") from None
    except Exception as error:
        raise FileError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def is_model_file(path: Path) -> bool:
    with path.open("rb") as file:
        return _starts_as_a_model(file)


def _starts_as_a_model(file: IO[bytes]) -> bool:
    return file.read(ZIP_HEADER + len(MANIFEST))[ZIP_HEADER:] == MANIFEST.encode()


def _restore(archive: zipfile.ZipFile, path: object, size: int) -> Any:
    if sum(member.file_size for member in archive.infolist()) > size:
        raise ValueError("its members are larger than the file")
    manifest = json.loads(archive.read(MANIFEST))
    if manifest.get("format") != FORMAT:
        raise FileError(f"{path} is not a fastmil model file.")
    if manifest["version"] > VERSION:
        raise FileError(
            f"{path} has format version {manifest['version']}, from fastmil "
            f"{manifest.get('written_by')}. This release reads up to {VERSION}: upgrade fastmil."
        )
    arrays = cache(lambda number: _array(archive.read(f"{number}.npy")))
    if manifest["version"] == 1:
        model = read_format_1(manifest, arrays)
    else:
        model = decode(manifest["model"], arrays)
    _try_out(model, size)
    return model


def _array(data: bytes) -> Array:
    """Read an array. Its header's shape is checked against the bytes, and never allocated."""
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(data, dtype, offset=file.tell())
    array = values.reshape(shape, order="F" if fortran else "C")
    absurd = array.size == 0 and max(shape) > MAX_EMPTY_LENGTH
    if absurd or (dtype.kind == "f" and not np.isfinite(array).all()):
        raise ValueError("an array has an absurd shape, or values that are not finite")
    return array.astype(dtype.newbyteorder("="))


def _try_out(model: Any, file_size: int) -> None:
    """Score one bag. Every entry to the core checks that its sizes belong together."""
    check_fields(model)
    d, inputs = operator.index(model.n_features_in_), model._inputs
    if d > MAX_FEATURES and not isinstance(model, BagPredictor):
        return  # a pooler of any width is a small file, and one so wide is too costly to try
    if not 0 < d <= max(file_size, MAX_FEATURES):
        raise ValueError("the number of features is absurd")
    weights = np.ones(SAMPLE_ROWS) if inputs.weighted else None
    covariates = inputs.covariates and np.zeros((1, len(inputs.covariates)))
    bags = Bags(np.zeros((1, SAMPLE_ROWS, d)), weights=weights, covariates=covariates)
    with np.errstate(all="ignore"), collected_warnings():  # zeros lie far out
        if not isinstance(model, BagPredictor):
            model.transform(bags)
            return
        shapes = {model._decisions(bags)[0].shape, model.instance_scores(bags)[0][0].shape}
        classes = getattr(model, "classes_", ()), getattr(model._readout, "classes", ())
        n_names = len(getattr(model, "feature_names_in_", range(d)))
        if len(shapes) > 1 or n_names != d or not np.array_equal(*classes):
            raise ValueError("its classes, features and weights do not belong together")
        model.top_instances(bags)

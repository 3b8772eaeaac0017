"""`save` and `load`: a zip of JSON and `.npy` arrays, which runs no code when it is opened."""

import io
import json
import operator
import os
import warnings
import zipfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._auto.estimator import AutoMIL
from .._base import BagClassifier
from .._ismil.estimator import ISMIL
from .._ismil.miles import MILES
from .._pooling import BagPooler
from .._soft_bag.estimator import SoftBagSVM
from .._types import Array
from .atomic import replacing
from .encoding import Encoder, decode
from .errors import FileError, naming

FORMAT, VERSION, MANIFEST = "fastmil model", 1, "model.json"
ESTIMATORS = {kind.__name__: kind for kind in (AutoMIL, BagPooler, ISMIL, MILES, SoftBagSVM)}
SAMPLE_ROWS = 7  # of the trial bag; with one, wrong shapes broadcast
PRIVATE_STATE = ("_model", "_task", "_order", "_label_names")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, which `load` opens in this and any later release."""
    if type(model) not in ESTIMATORS.values():
        raise TypeError(
            f"save takes {', '.join(ESTIMATORS)}, not {type(model).__name__}. Use pickle for it."
        )
    check_is_fitted(model)
    params, encode = model.get_params(deep=False), Encoder()
    for name, value in params.items():
        generator = isinstance(value, np.random.RandomState | np.random.Generator)
        if generator or (name == "cv" and not isinstance(value, int | np.integer | list)):
            params[name] = type(model)().get_params()[name]
            warnings.warn(
                f"{name} is saved as {params[name]!r}: predictions stay the same, a refit may not.",
                stacklevel=2,
            )
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": version("fastmil"),
        "estimator": type(model).__name__,
        "params": {name: encode(value) for name, value in params.items()},
        "state": {name: encode(value) for name, value in vars(model).items() if _is_state(name)},
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))
        for number, array in enumerate(encode.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote."""
    path = Path(path).expanduser()
    with naming(path, "a model"), path.open("rb") as file:
        if not (file.read(40).endswith(MANIFEST.encode())):
            raise FileError(f"{path} is not a fastmil model file.")
        try:
            with zipfile.ZipFile(file) as archive:
                return _restore(archive, path)
        except FileError:
            raise
        except Exception as error:
            raise FileError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def _is_state(name: str) -> bool:
    return name in PRIVATE_STATE or (name.endswith("_") and not name.startswith("_"))


def _restore(archive: zipfile.ZipFile, path: Path) -> Any:
    size = path.stat().st_size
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
    array = cache(lambda number: _array(archive.read(f"{number}.npy")))
    params, state = (
        {name: decode(value, array) for name, value in manifest[part].items()}
        for part in ("params", "state")
    )
    model: Any = ESTIMATORS[manifest["estimator"]](**params)
    model.__dict__.update({name: value for name, value in state.items() if _is_state(name)})
    _try_out(model, size)
    return model


def _array(data: bytes) -> Array:
    """The header's shape is checked against the bytes that are there, and never allocated."""
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    array = np.frombuffer(data, dtype, offset=file.tell()).reshape(
        shape, order="F" if fortran else "C"
    )
    if (array.size == 0 and max(shape) > 1 << 26) or (
        dtype.kind == "f" and not np.isfinite(array).all()
    ):
        raise ValueError("an array has an absurd shape, or values that are not finite")
    return array.astype(dtype.newbyteorder("="))


def _try_out(model: Any, file_size: int) -> None:
    """Score one bag. Every entry to the core checks that its sizes belong together."""
    model._check_parameters()
    if operator.index(model.n_features_in_) > 0 and not isinstance(model, BagClassifier):
        return
    if not 0 < model.n_features_in_ < file_size:
        raise ValueError("the number of features is absurd")
    names = getattr(model, "feature_names_in_", range(model.n_features_in_))
    bags, classes = np.zeros((1, SAMPLE_ROWS, model.n_features_in_)), len(model.classes_)
    with np.errstate(all="ignore"):
        shapes = {model.decision_function(bags).shape, model.instance_scores(bags)[0][:1].shape}
    expected = {"binary": (1,), "multiclass": (1, classes), "multilabel": (1, classes)}[model._task]
    ordered = sorted(model._order) == list(range(classes)) and classes >= 2
    if shapes != {expected} or not ordered or len(names) != model.n_features_in_:
        raise ValueError("its classes, features and weights do not belong together")
    model.top_instances(bags)

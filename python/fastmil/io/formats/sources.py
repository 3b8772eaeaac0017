"""Files that hold one bag each. Opening one reads its shape and coordinates, but no features."""

import copy
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..._bags.convert import all_usable, float_type, not_finite
from ..._util.files import FileError, naming
from ..._util.memory import check_growth, check_zip
from ..._util.messages import listing
from ..._util.optional import need
from ..._util.records import OpenRecord
from ..._util.types import Array, Floats, Indices
from ..features import numbers_in
from ..headings import find_column
from ..options import Request
from .extents import Extents, hdf5_extents
from .kinds import ARRAYS, TABLES, TORCH, kind_of
from .tensors import load_tensors, to_array

UNNAMED = "(its one array)"
FEATURE_KEYS = ("features", "feats", "embeddings")
ENCODER_KEYS = ("encoder", "extractor")
FEW_ROWS = 1 / 16  # of a file: picking out more is slower than reading it all
MAX_COORDINATES = 8  # more cannot be a position


class Source(OpenRecord, tag="source", version=3):
    """Every axis of the file's array but the last counts instances, as in (1, N, D).

    Axes of length 1 after the features, which a network's pooling leaves, do not count.
    """

    _private = ("parsed", "checked", "stamp")

    def __init__(
        self, path: Path, request: Request, frame: Any = None, features: Sequence[Any] = ()
    ) -> None:
        """Open an array's file, or take the `features` of a table that has been read."""
        self.path = path.absolute()
        self.key = request.key
        self.suffix = kind_of(path)
        self.size = self.n_features = 0
        self.stored: np.dtype[Any] = np.dtype(float)  # in the file
        self.dtype = self.stored  # once read
        self.coords: Array | None = None
        self.weights: Array | None = None
        self.missing = request.missing
        self.encoder: str | None = None
        self.feature_names: list[str] | None = None
        self.columns: list[Any] | None = None  # of a table's features: names or numbers
        self.extents: Extents | None = None
        self._parsed: Floats | None = None  # text is too slow to read twice
        self._checked = False
        with naming(self.path, "a bag"):
            self._stamp = self._current_stamp()
            if self.suffix not in ARRAYS + TABLES:
                raise ValueError(f"a bag's file must be {listing([*ARRAYS, *TABLES], 20)}.")
            if self._stamp[0] == 0:
                return
            if frame is not None:
                self._take_table(frame, list(features), request)
            elif request.coords:
                raise ValueError("coords= names columns of a table. Here, store an array 'coords'.")
            with self._opened() as (array, coords):
                self._describe(array, coords)
                self.encoder = _encoder_of(array)
            if request.weight is not None and self._parsed is None:
                self.weights = self._array_named(request.weight)

    def _array_named(self, name: str) -> Array:
        with self._contents() as contents:
            if name not in contents:
                raise ValueError(
                    f"it has no array {name!r} of weights, only {listing(list(contents))}."
                )
            weights = to_array(contents[name]) if self.suffix in TORCH else contents[name]
            if math.prod(weights.shape) != self.size:
                raise ValueError(
                    f"it has {self.size} instances, but weights of shape {weights.shape}."
                )
            check_growth(8 * self.size, self._stamp[0], "its weights take", adds_up=True)
            return np.ravel(weights)

    def _describe(self, array: Any, coords: Any) -> None:
        if math.prod(array.shape) == 0:
            return
        if len(array.shape) < 2 or array.dtype.kind not in "biuf":
            raise ValueError(
                f"it must hold numbers, instances × features, but has {array.dtype} {array.shape}."
            )
        _check_virtual(array)
        shape = _without_pooled_axes(array.shape)
        self.size, self.n_features = math.prod(shape[:-1]), shape[-1]
        self.stored, self.dtype = array.dtype, float_type([array.dtype])
        stored_bytes = array.id.get_storage_size() if hasattr(array, "chunks") else 0
        check_growth(
            self.size * self.n_features * self.dtype.itemsize,
            max(self._stamp[0], stored_bytes),
            f"its one bag of shape {array.shape} takes",
        )
        if coords is None and self._parsed is None:
            coords = self._index_beside()
        if coords is not None:
            if (
                math.prod(coords.shape[:-1]) != self.size
                or not 0 < coords.shape[-1] <= MAX_COORDINATES
            ):
                raise ValueError(
                    f"it has {self.size} instances, but coords of shape {coords.shape}."
                )
            check_growth(
                8 * math.prod(coords.shape), self._stamp[0], "its coordinates take", adds_up=True
            )
            self.coords = np.array(coords).reshape(self.size, -1)
        if isinstance(array, np.memmap) and array.flags.c_contiguous:
            self.extents = Extents(np.array([array.offset]), self.size)
        elif hasattr(array, "chunks"):
            self.extents = hdf5_extents(array, self.path, self.size)

    def read_into(self, out: Floats) -> None:
        """Read all instances. The first time, check them for NaN."""
        with self._unchanged():
            if self.extents and out.dtype == self.stored:
                self.extents.read_into(self.path, out)
            else:
                with self._opened() as (array, _):
                    if hasattr(array, "read_direct") and out.dtype == self.stored:
                        array.read_direct(out.reshape(array.shape))
                    else:
                        out[:] = np.reshape(array, out.shape)
        if not self._checked:
            self._check(out)
            self._checked = True

    def take(self, rows: Indices) -> Floats:
        """Return some instances. If they are few, no others are read."""
        if len(rows) < FEW_ROWS * self.size:
            with self._unchanged():
                found = self._few(rows)
            # If a value is bad, the whole read names its place.
            if found is not None and all_usable(found, self.missing):
                return found
        whole = np.empty((self.size, self.n_features), self.dtype)
        self.read_into(whole)
        return whole[rows]

    def _few(self, rows: Indices) -> Floats | None:
        if self.extents:
            found = np.empty((len(rows), self.n_features), self.stored)
            self.extents.take_into(self.path, rows, found)
            return np.asarray(found, self.dtype)
        with self._opened() as (array, _):
            if array.shape[-2:] != (self.size, self.n_features):
                return None
            distinct, places = np.unique(rows, return_inverse=True)
            found = np.reshape(array[..., distinct, :], (len(distinct), -1))[places]
            return np.asarray(found, self.dtype)

    def allowing_gaps(self) -> "Source":
        twin = copy.copy(self)
        twin.missing = "skip"
        return twin

    def bare(self) -> "Source":
        """Return a copy without coordinates and weights, which a cluster's workers do not need."""
        twin = copy.copy(self)
        twin.coords = twin.weights = None
        return twin

    def _check(self, values: Floats) -> None:
        if not all_usable(values, self.missing):
            raise FileError(not_finite(values, str(self.path), self.feature_names, self.missing))

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        with naming(self.path, "a bag"):
            if self._parsed is None and (stamp := self._current_stamp()) != self._stamp:
                what = "been cut short" if stamp[0] < self._stamp[0] else "changed"
                raise ValueError(f"it has {what} since it was opened.")
            yield

    @contextmanager
    def _contents(self) -> Iterator[Any]:
        """Yield a binary file's arrays by name."""
        if self.suffix == ".npy":
            yield {UNNAMED: np.lib.format.open_memmap(self.path, "r")}
        elif self.suffix in TORCH:
            saved = load_tensors(self.path)
            yield saved if isinstance(saved, dict) else {UNNAMED: saved}
        else:
            with need("h5py", "Reading .h5 files").File(self.path, "r", rdcc_nbytes=0) as file:
                yield file

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        """Yield the features and any coordinates, as arrays that are read when indexed."""
        if self._parsed is not None:
            yield self._parsed, None
            return
        with self._contents() as contents:
            features, coords = (
                (contents[UNNAMED], None) if UNNAMED in contents else self._pick(contents)
            )
            if self.suffix in TORCH:
                features = to_array(features)
                coords = None if coords is None else to_array(coords)
            yield features, coords

    def _index_beside(self) -> Array | None:
        """Slideflow keeps a slide's coordinates in NAME.index.npz."""
        if not (path := self.path.with_suffix(".index.npz")).exists():
            return None
        with naming(path, "an index of coordinates"):
            check_zip(path)
            with np.load(path) as index:
                return np.asarray(index["arr_0"])

    def _pick(self, contents: Any) -> tuple[Any, Any]:
        names = [name for name in contents if name != "coords"]
        usual = [name for name in FEATURE_KEYS if name in names][:1]
        keys = [self.key] if self.key else usual or names
        if len(keys) != 1 or keys[0] not in contents or hasattr(contents[keys[0]], "keys"):
            which = f"if not {self.key!r}, which" if self.key else "which"
            raise ValueError(
                f"{which} array holds the features? Give key=; it has {listing(list(contents))}."
            )
        return contents[keys[0]], contents.get("coords")

    def _take_table(self, frame: Any, features: list[Any], request: Request) -> None:
        if len(frame) == 0:
            self._parsed = np.empty((0, 0))
            return
        if absent := [name for name in features if name not in frame.columns]:
            raise ValueError(f"it lacks the feature columns {listing(absent)}.")
        if request.weight is not None:
            self.weights = numbers_in(frame, [find_column(frame.columns, request.weight)])[:, 0]
        if request.coords:
            self.coords = numbers_in(frame, [find_column(frame.columns, n) for n in request.coords])
        self._parsed, self.columns = numbers_in(frame, features, self.missing), features
        self.feature_names = None if frame.attrs.get("numbered") else features


def _encoder_of(array: Any) -> str | None:
    """Return the encoder that an HDF5 array names, as TRIDENT's do, or its file, as STAMP's do."""
    if not hasattr(array, "attrs"):
        return None
    for attributes in (array.attrs, array.file.attrs):
        for key in ENCODER_KEYS:
            if isinstance(name := attributes.get(key), str | bytes):
                text = name.decode(errors="replace") if isinstance(name, bytes) else name
                return re.sub(r"-[0-9a-f]{8}$", "", text) or None  # STAMP adds its code's hash
    return None


def _check_virtual(array: Any) -> None:
    """HDF5 fills in for a missing file of a virtual array, without a word."""
    for piece in array.virtual_sources() if getattr(array, "is_virtual", False) else ():
        places = Path(array.file.filename).parent / piece.file_name, Path(piece.file_name)
        if not any(map(Path.exists, places)):
            raise ValueError(f"its features lie in {piece.file_name}, which is not there.")


def _without_pooled_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) >= 4 and shape[1] > shape[-2] == shape[-1] > 1:
        raise ValueError(
            f"its shape, {shape}, is that of feature maps, but the last axis must hold the "
            "features. Pool the maps, or move the channels there."
        )
    one_feature = len(shape) == 3 and shape[0] == 1  # (1, N, 1)
    while len(shape) > 2 and shape[-1] == 1 and not one_feature:
        shape = shape[:-1]
    return shape

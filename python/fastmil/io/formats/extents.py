"""Reads uncompressed rows straight from a file. HDF5 takes microseconds for each of its chunks."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._util.optional import need
from ..._util.records import Record
from ..._util.types import Floats, Indices

MAX_SPAN = 2  # times its size: an array whose chunks lie further apart is left to HDF5


@dataclass(frozen=True)
class Extents(Record, tag="extents"):
    """Piece i of an array is `rows` whole rows, from byte `offsets[i]` of its file."""

    offsets: Indices
    rows: int

    def read_into(self, path: Path, out: Floats) -> None:
        target = out.reshape(-1).view(np.uint8)
        if len(self.offsets) == 1:
            return _fill(path, int(self.offsets[0]), target)
        piece, first = self.rows * out[0].nbytes, int(self.offsets.min())
        span = np.empty(self.offsets.max() + piece - first, np.uint8)
        _fill(path, first, span)
        pieces = sliding_window_view(span, piece)[self.offsets - first]
        target[:] = pieces.reshape(-1)[: len(target)]

    def take_into(self, path: Path, rows: Indices, out: Floats) -> None:
        pieces, within = np.divmod(rows, self.rows)
        size, target = out[0].nbytes, out.reshape(-1).view(np.uint8).data
        with path.open("rb", buffering=0) as file:
            for number, offset in enumerate((self.offsets[pieces] + within * size).tolist()):
                file.seek(offset)
                if file.readinto(target[number * size : (number + 1) * size]) < size:
                    raise ValueError("it has been cut short.")


def _fill(path: Path, offset: int, target: Any) -> None:
    with path.open("rb") as file:
        file.seek(offset)
        if file.readinto(target) < len(target):
            raise ValueError("it has been cut short.")


def hdf5_extents(dataset: Any, path: Path, n_rows: int) -> Extents | None:
    """None unless bytes in this very file are known to be the rows, as numpy holds them."""
    h5t = need("h5py.h5t", "Reading .h5 files")
    creation = dataset.id.get_create_plist()
    here = path.samefile(dataset.file.filename) and not dataset.file.userblock_size  # no link
    plain = not (dataset.is_virtual or creation.get_external_count() or creation.get_nfilters())
    if not (here and plain and dataset.id.get_type() == h5t.py_create(dataset.dtype)):
        return None
    if dataset.chunks is None:
        offset = dataset.id.get_offset()
        return None if offset is None else Extents(np.array([offset]), n_rows)
    whole_rows = dataset.shape[-2] == n_rows and dataset.chunks[-1] == dataset.shape[-1]
    # HDF5 lists wrong places for the chunks of an array that can grow along a later axis.
    grows_sideways = dataset.maxshape[1:] != dataset.shape[1:]
    listable = hasattr(dataset.id, "chunk_iter")
    if not (whole_rows and listable) or grows_sideways or math.prod(dataset.chunks[:-2]) > 1:
        return None
    rows, chunks = dataset.chunks[-2], []
    dataset.id.chunk_iter(lambda chunk: chunks.append((chunk.chunk_offset[-2], chunk.byte_offset)))
    chunks.sort()
    if len(chunks) != -(-n_rows // rows) or [row for row, _ in chunks] != [*range(0, n_rows, rows)]:
        return None  # some were never written
    offsets = np.array(chunks)[:, 1]
    return Extents(offsets, rows) if np.ptp(offsets) <= MAX_SPAN * dataset.nbytes else None

"""Reads uncompressed rows straight from a file. HDF5 takes microseconds for each of its chunks."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._runtime.records import Record, Stored
from .._runtime.types import Floats, Indices


@dataclass(frozen=True)
class Extents(Record):
    """Piece i of an array is `rows` whole rows, from byte `offsets[i]` of its file."""

    _stored = Stored("extents", 1, "offsets rows")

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


def _fill(path: Path, offset: int, target: Any) -> None:
    with path.open("rb") as file:
        file.seek(offset)
        if file.readinto(target) < len(target):
            raise ValueError("it has been cut short.")


def hdf5_extents(dataset: Any, n_rows: int) -> Extents | None:
    """None if the rows are not stored plain and whole, or lie far apart."""
    if dataset.file.userblock_size or dataset.id.get_create_plist().get_nfilters():
        return None
    if dataset.chunks is None:
        offset = dataset.id.get_offset()
        return None if offset is None else Extents(np.array([offset]), n_rows)
    rows, chunks = dataset.chunks[-2], []
    if dataset.chunks[-1] != dataset.shape[-1] or math.prod(dataset.shape[:-2]) > 1:
        return None
    dataset.id.chunk_iter(lambda chunk: chunks.append((chunk.chunk_offset[-2], chunk.byte_offset)))
    if len(chunks) != -(-n_rows // rows) or math.prod(dataset.chunks[:-2]) > 1:
        return None
    offsets = np.array(sorted(chunks))[:, 1]
    return Extents(offsets, rows) if np.ptp(offsets) <= 2 * dataset.nbytes else None

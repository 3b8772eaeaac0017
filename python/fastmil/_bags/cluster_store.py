"""Bags that lie in the memory of Dask workers. A pass sends its function to them."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from .._util.optional import need
from .._util.threads import threads
from .._util.types import Floats, Indices
from .file_store import BagFile, FileStore
from .store import Part, Store, borders_of_runs, offsets_of

R = TypeVar("R")
BLOCKS_PER_THREAD = 4  # so that Dask can even out the load
BLOCK_BYTES = 1 << 28  # a worker that dies loses whole blocks


class ClusterStore(Store):
    """Each block of bags is a task's result, so Dask reads it again if its worker dies."""

    in_memory = False
    remote = True

    def __init__(self, sources: Sequence[Sequence[BagFile]], client: Any) -> None:
        self.sources = sources
        self.client = client
        files = FileStore(sources)
        self.sizes, self.n_features, self.dtype = files.sizes, files.n_features, files.dtype
        starts = offsets_of(self.sizes)
        n_blocks = BLOCKS_PER_THREAD * max(1, sum(client.nthreads().values()))
        rows = min(starts[-1] // n_blocks, BLOCK_BYTES // (self.n_features * self.dtype.itemsize))
        _, firsts, self.block_of = np.unique(
            starts[:-1] // max(1, rows), return_index=True, return_inverse=True
        )
        self.starts = starts[:-1] - starts[firsts][self.block_of]  # of each bag in its block
        borders = zip(firsts, [*firsts[1:], len(self.sizes)], strict=True)
        bare = [[source.bare() for source in bag] for bag in sources]
        stores = [FileStore(bare[first:last]) for first, last in borders]
        self.blocks = client.map(_load, stores, pure=False)

    def __reduce__(self) -> Any:
        """Become a `FileStore` in another process, such as a worker that runs a whole fold."""
        return FileStore(self.sources).__reduce_ex__(None)

    def only(self, numbers: Indices) -> Store:
        return FileStore(self.sources).only(numbers)

    def allowing_gaps(self) -> Store:
        """Have the workers read the files again, but only if they have refused some."""
        need("distributed", "A cluster", "'dask[distributed]'").wait(self.blocks)
        if all(block.status != "error" for block in self.blocks):
            return self
        return ClusterStore(FileStore(self.sources).allowing_gaps().sources, self.client)

    def take(self, numbers: Indices, rows: Indices) -> Floats:
        X = np.empty((len(rows), self.n_features), self.dtype)
        blocks = self.block_of[numbers]
        wanted = {block: np.flatnonzero(blocks == block) for block in np.unique(blocks)}
        tasks = [
            self.client.submit(
                np.take, self.blocks[b], self.starts[numbers[at]] + rows[at], 0, pure=False
            )
            for b, at in wanted.items()
        ]
        for at, taken in zip(wanted.values(), gathered(self.client, tasks), strict=True):
            X[at] = taken
        return X

    def map(self, function: Callable[[Part], R], numbers: Indices) -> Iterator[R]:
        pickler = need("cloudpickle", "A cluster", "'dask[distributed]'")
        # As a task of its own, the function crosses the network once for each worker.
        shared = self.client.submit(bytes, pickler.dumps(function), pure=False)
        sizes, blocks = self.sizes[numbers], self.block_of[numbers]
        borders, offsets = borders_of_runs(blocks), offsets_of(sizes)
        layouts = [
            _Layout(
                self.starts[numbers[a:b]], sizes[a:b], slice(a, b), slice(offsets[a], offsets[b])
            )
            for a, b in pairwise(borders.tolist())
        ]
        data = [self.blocks[block] for block in blocks[borders[:-1]]]
        results: list[R] = gathered(
            self.client, self.client.map(_apply, data, layouts, function=shared, pure=False)
        )
        return iter(results)


@dataclass(frozen=True)
class _Layout:
    """A `Part` without its data."""

    starts: Indices
    sizes: Indices
    bags: slice
    instances: slice


def _load(files: FileStore) -> Floats:
    return files.read(np.arange(len(files.sizes)))


def _apply(X: Floats, layout: _Layout, function: bytes) -> Any:
    with threads(1):  # Dask runs a task on each of a worker's threads
        return pickle.loads(function)(Part(X, **vars(layout)))


def gathered(client: Any, tasks: list[Any]) -> list[Any]:
    """Return the results of Dask's tasks, or say why they were given up."""
    killed: Any = need("distributed", "A cluster", "'dask[distributed]'").KilledWorker
    try:
        return list(client.gather(tasks))
    except killed as error:

        class GivenUp(killed):  # type: ignore[misc]
            def __str__(self) -> str:
                return (
                    "Dask gave a task up: its worker died more often than the setting "
                    "distributed.scheduler.allowed-failures permits. Workers mostly die for "
                    "lack of memory, and together they must hold all the bags."
                )

        raise GivenUp(*error.args) from error

"""From files of one bag each to lazy `Bags`."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .._bags import Bags
from .._convert import listing
from .._frames import as_list
from .._types import Array
from .cluster import ClusterStore
from .sources import Options, Source
from .streaming import FileStore


def open_sources(paths: Sequence[Path], options: Options, client: Any) -> dict[Path, Source]:
    """With a Dask client, its workers open them."""
    paths, opener = [path.absolute() for path in paths], partial(Source, options=options)
    found = client.gather(client.map(opener, paths, pure=False)) if client else map(opener, paths)
    return dict(zip(paths, found, strict=True))


def from_paths(paths: Iterable[Any], key: str | None, client: Any, ids: Any, groups: Any) -> Bags:
    if isinstance(paths, str | os.PathLike):
        raise TypeError("from_files takes a list of paths. For a folder, use fastmil.read.")
    lists = [[Path(path).expanduser().absolute() for path in as_list(item)] for item in paths]
    opened = open_sources(list(dict.fromkeys(chain(*lists))), Options(key), client)
    ids = [path.stem for own in lists for path in own[:1]] if ids is None else ids
    return bags_from(
        [[opened[path] for path in own] for own in lists], client, ids=ids, groups=groups
    )


def bags_from(sources: list[list[Source]], client: Any, **description: Any) -> Bags:
    everything = [source for bag in sources for source in bag]
    if not everything or not all(sources):
        raise ValueError("There are no files for some or all of the bags.")
    if empty := [str(source.path) for source in everything if source.size == 0]:
        raise ValueError(f"These files hold no instances: {listing(empty, 30)}.")
    first = everything[0]
    for source in everything:
        if source.n_features != first.n_features:
            raise ValueError(
                f"{source.path} has {source.n_features} features, "
                f"but {first.path} has {first.n_features}."
            )
        if source.feature_names != first.feature_names:
            source.reorder(first)
    store = ClusterStore(sources, client) if client else FileStore(sources)
    located = all(source.coords is not None for source in everything)
    coords = map(_coords, sources) if located else None
    return Bags(Bags._over(store), coords=coords, feature_names=first.feature_names, **description)


def _coords(sources: list[Source]) -> Array:
    """For several files, x and y gain a third column: the number of the file."""
    arrays = [np.asarray(source.coords) for source in sources]
    if len(arrays) == 1:
        return arrays[0]
    return np.vstack([np.insert(xy[:, :2], 2, n, axis=1) for n, xy in enumerate(arrays)])

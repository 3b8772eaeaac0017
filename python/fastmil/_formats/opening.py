"""From files of one bag each to `Bags`."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .._bags.bags import Bags, bags_over
from .._bags.cluster_store import ClusterStore, gathered
from .._bags.file_store import FileStore
from .._bags.store import Store
from .._util.memory import under_this_limit
from .._util.messages import collected_warnings, listing, warn
from .._util.parameters import MISSING, check_parameters
from .._util.spelling import plain
from .._util.types import Array
from .headings import as_list
from .kinds import stem_of
from .sources import Options, Source


def bags_from_files(
    paths: Iterable[Any], key: str | None, client: Any, missing: str, **description: Any
) -> Bags:
    if isinstance(paths, str | os.PathLike):
        raise TypeError("from_files takes a list of paths. For a folder, use fastmil.read.")
    lists = [[Path(path).expanduser().absolute() for path in as_list(item)] for item in paths]
    opened = open_sources(list(dict.fromkeys(chain(*lists))), Options(key, missing=missing), client)
    if description.get("ids") is None:
        description["ids"] = [stem_of(files[0]) for files in lists if files]
    return bags_from_sources(
        [[opened[path] for path in files] for files in lists], client, **description
    )


def bags_from_sources(sources: list[list[Source]], client: Any, **description: Any) -> Bags:
    """Make bag b of the opened files `sources[b]`."""
    store, first = store_of(sources, client), sources[0][0]
    check_parameters("Bags", {"missing": MISSING}, {"missing": first.missing})
    names = ([(stem_of(source.path), source.size) for source in bag] for bag in sources)
    files, encoder = np.fromiter(names, object), encoder_of(sources)
    bags = bags_over(store, missing=first.missing, files=files, encoder=encoder)
    bags = Bags(bags, feature_names=first.feature_names, **description)
    return Bags(bags, coords=coords_of(sources), weights=weights_of(sources))


def open_sources(paths: Sequence[Path], options: Options, client: Any) -> dict[Path, Source]:
    """With a Dask client, its workers open them."""
    paths = [path.absolute() for path in paths]
    if not client:
        return {path: Source(path, options) for path in paths}
    opener = under_this_limit(partial(_opened_there, options=options))
    sources = {}
    for source, complaints in gathered(client, client.map(opener, paths, pure=False)):
        sources[source.path] = source
        for message in complaints:
            warn(message)
    return sources


def _opened_there(path: Path, options: Options) -> tuple[Source, list[str]]:
    with collected_warnings() as complaints:
        return Source(path, options), complaints


def store_of(sources: list[list[Source]], client: Any) -> Store:
    """Bag b is the files `sources[b]`. All must have the same features."""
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
    return ClusterStore(sources, client) if client else FileStore(sources)


def coords_of(sources: list[list[Source]]) -> list[Array] | None:
    """Each bag's coordinates, if all files have them."""
    located = all(source.coords is not None for bag in sources for source in bag)
    return [_coords(bag) for bag in sources] if located else None


def encoder_of(sources: list[list[Source]]) -> str | None:
    """Return the encoder that the files name, if any does. They must agree."""
    named = {plain(one.encoder): one for bag in sources for one in bag if one.encoder}
    if len(named) > 1:
        first, second, *_ = named.values()
        raise ValueError(
            f"{first.path} names the encoder {first.encoder!r}, but {second.path} names "
            f"{second.encoder!r}. All features must come from one."
        )
    return next((source.encoder for source in named.values()), None)


def weights_of(sources: list[list[Source]]) -> list[Array] | None:
    """Each bag's instance weights, if they were asked for."""
    if sources[0][0].weights is None:
        return None
    return [np.concatenate([np.asarray(source.weights) for source in bag]) for bag in sources]


def _coords(sources: list[Source]) -> Array:
    """For several files, x and y gain a third column: the number of the file."""
    arrays = [np.asarray(source.coords) for source in sources]
    if len(arrays) == 1:
        return arrays[0]
    return np.vstack([np.insert(xy[:, :2], 2, n, axis=1) for n, xy in enumerate(arrays)])

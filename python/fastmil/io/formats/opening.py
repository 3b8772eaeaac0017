"""From files of one bag each to `Bags`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._bags.bags import Bags, bags_over
from ..._bags.cluster_store import ClusterStore, gathered
from ..._bags.file_store import FileStore
from ..._util.files import naming
from ..._util.memory import under_this_limit
from ..._util.messages import listing, warn
from ..._util.spelling import plain
from ..._util.types import Array
from ..features import feature_columns
from ..headings import LABEL_NAMES, guess, like, matching
from ..options import Request, as_list
from .kinds import TABLES, kind_of, stem_of
from .sources import Source
from .tables import table_of_one_bag

OUTLINE_ROWS = 100  # of each table, from which the features of all are chosen


def bags_from_files(
    paths: Iterable[Any], key: str | None, client: Any, missing: str, **description: Any
) -> Bags:
    """Do what `Bags.from_files` says."""
    if isinstance(paths, str | os.PathLike):
        raise TypeError("from_files takes a list of paths. For a folder, use fastmil.read.")
    lists = [[Path(path).expanduser().absolute() for path in as_list(item)] for item in paths]
    distinct, request = (
        list(dict.fromkeys(chain(*lists))),
        Request(key=key, client=client, missing=missing),
    )
    opened = dict(zip(distinct, open_sources(distinct, request), strict=True))
    if description.get("ids") is None:
        description["ids"] = [stem_of(files[0]) for files in lists if files]
    named = [[(stem_of(path), opened[path]) for path in files] for files in lists]
    return bags_from_sources(named, client, **description)


def open_sources(paths: Sequence[Path], request: Request) -> list[Source]:
    """Open the files. With a Dask client, its workers open those that hold arrays."""
    paths, client = [path.absolute() for path in paths], request.client
    tables = [path for path in paths if kind_of(path) in TABLES and path.stat().st_size]
    opened = _open_tables(tables, request) if tables else {}
    others = [path for path in paths if path not in opened]
    opener = partial(
        Source, request=replace(request, client=None, labels=[], on=[], id_pattern=None)
    )
    arrays = (
        gathered(client, client.map(under_this_limit(opener), others, pure=False))
        if client
        else map(opener, others)
    )
    opened |= dict(zip(others, arrays, strict=True))
    return [opened[path] for path in paths]


def _open_tables(paths: list[Path], request: Request) -> dict[Path, Source]:
    """Choose the features for all files at once: a column of words may be empty in one of them."""
    frames = {path: table_of_one_bag(path, request) for path in paths}
    heads = [_outline(frame) for frame in frames.values() if len(frame)] or [pd.DataFrame()]
    with naming(paths[0], "a bag"):
        for head in heads:
            for name in head.columns[head.columns.duplicated()]:
                raise ValueError(f"there are several columns named {name!r}.")
        outline = pd.concat(
            [head.astype(dict.fromkeys(head.columns[head.isna().all()], float)) for head in heads]
        )
        taken = [
            *matching(outline.columns, request.about_instances),
            *heads[0].attrs.get("index", ()),
        ]
        ignored = [found for name in request.ignore for found in like(outline.columns, name)]
        if labels := [
            name for name in guess(outline.columns, LABEL_NAMES) if name not in taken + ignored
        ]:
            warn(f"Left out the column {listing(labels)} of the bags' files.")
        features = feature_columns(outline, taken + labels, request)
    return {path: Source(path, request, frames.pop(path), features) for path in paths}


def _outline(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the first rows, and the first that fill any columns which are empty in those."""
    head = frame.head(OUTLINE_ROWS)
    late = frame.loc[:, head.isna().all().to_numpy()].notna().any(axis=1).to_numpy()
    return pd.concat([head, frame[late].head(OUTLINE_ROWS)]) if late.any() else head


def bags_from_sources(
    named: list[list[tuple[str, Source]]], client: Any, **description: Any
) -> Bags:
    """Make bag b of the opened files `named[b]`, each of which comes with its name."""
    sources = [[source for _, source in bag] for bag in named]
    everything = list(chain(*sources))
    _check_alike(sources, everything)
    first, store = everything[0], ClusterStore(sources, client) if client else FileStore(sources)
    files = np.fromiter(([(name, source.size) for name, source in bag] for bag in named), object)
    bags = bags_over(store, missing=first.missing, files=files, encoder=_encoder(everything))
    bags = Bags(bags, feature_names=first.feature_names, **description)
    is_located = all(source.coords is not None for source in everything)
    weights = (np.concatenate([np.asarray(source.weights) for source in bag]) for bag in sources)
    return Bags(
        bags,
        coords=list(map(_coords, sources)) if is_located else None,
        weights=None if first.weights is None else list(weights),
    )


def _check_alike(sources: list[list[Source]], everything: list[Source]) -> None:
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
            raise ValueError(f"Of {source.path} and {first.path}, only one names its columns.")


def _encoder(sources: list[Source]) -> str | None:
    """Return the encoder that the files name, if any does. They must agree."""
    named = {plain(source.encoder): source for source in sources if source.encoder}
    if len(named) > 1:
        first, second, *_ = named.values()
        raise ValueError(
            f"{first.path} names the encoder {first.encoder!r}, but {second.path} names "
            f"{second.encoder!r}. All features must come from one."
        )
    return next((source.encoder for source in named.values()), None)


def _coords(sources: list[Source]) -> Array:
    """Return a bag's coordinates. Those of several files gain a third column: the file's number."""
    arrays = [np.asarray(source.coords) for source in sources]
    if len(arrays) == 1:
        return arrays[0]
    return np.vstack([np.insert(xy[:, :2], 2, n, axis=1) for n, xy in enumerate(arrays)])

"""`Bags.concatenate`."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, cast

import numpy as np
from scipy import sparse

from .._util.memory import check_growth
from .._util.messages import listing
from .._util.spelling import category_text, plain
from .._util.types import Array
from .._util.values import are_absent
from .array_store import ArrayStore
from .bags import PER_BAG, Bags, BagsLike, bags_over
from .convert import match_columns, to_floats
from .derived import join, rows_of, stack, with_features
from .file_store import FileStore
from .store import Store
from .view_store import ViewStore


def concatenate(collections: Iterable[BagsLike]) -> Bags:
    if isinstance(collections, Bags):
        raise TypeError("concatenate takes a list of Bags, as in Bags.concatenate([old, new]).")
    every = [Bags(collection) for collection in collections]
    if not (filled := {number: bags for number, bags in enumerate(every) if len(bags)}):
        raise ValueError("There are no bags to concatenate.")
    first_number, first = next(iter(filled.items()))
    for number, bags in filled.items():
        _check_alike(first, f"collection {first_number}", bags, f"Collection {number}")
    names = first.feature_names
    parts = [with_features(bags, names or [], f"Collection {n}") for n, bags in filled.items()]
    encoders = {plain(bags.encoder): bags.encoder for bags in parts if bags.encoder}
    if len(encoders) > 1:
        raise ValueError(f"The features come from the encoders {listing([*encoders.values()])}.")
    joined = bags_over(
        _joined_store(parts),
        _weights=np.concatenate([bags._weights for bags in parts]),
        feature_names=names,
        missing="skip" if any(bags.missing == "skip" for bags in parts) else "error",
        encoder=next(iter(encoders.values()), None),
    )
    for name in PER_BAG:
        if name != "covariates" and all(getattr(bags, name) is not None for bags in parts):
            setattr(joined, name, _joined_values([getattr(bags, name) for bags in parts], name))
    if first.covariates is not None:
        joined.covariates, joined.covariate_names = _joined_covariates(parts), first.covariate_names
    return joined


def _check_alike(first: Bags, first_title: str, bags: Bags, title: str) -> None:
    for name in (*PER_BAG, "weights", "feature_names", "covariate_names"):
        is_absent = getattr(bags, name) is None
        if name != "files" and is_absent != (getattr(first, name) is None):
            verb, other = ("lacks", "them") if is_absent else ("has", "none")
            raise ValueError(f"{title} {verb} {name}, but {first_title} has {other}.")
    if (bags.dtype == object) != (first.dtype == object):
        raise ValueError(f"{title} and {first_title} mix instances of text and of numbers.")
    if bags.n_features != first.n_features:
        raise ValueError(
            f"{title} has {bags.n_features} features, but {first_title} has {first.n_features}."
        )
    if bags.covariates is not None and first.covariates is not None:
        given: list[Any] = bags.covariate_names or [*range(bags.covariates.shape[1])]
        wanted: list[Any] = first.covariate_names or [*range(first.covariates.shape[1])]
        if set(given) != set(wanted):
            raise ValueError(
                f"{title} has the covariates {listing(given)}, but {first_title} {listing(wanted)}."
            )


def _joined_store(parts: list[Bags]) -> Store:
    if not any(isinstance(bags._store, ArrayStore | ViewStore) for bags in parts):
        stores = [cast(FileStore, bags._store.only(bags._numbers)) for bags in parts]
        return FileStore([files for store in stores for files in store.sources])
    sizes = np.concatenate([bags.sizes for bags in parts])
    if any(bags.is_sparse for bags in parts):
        wide = (rows_of(bags).astype(np.promote_types(bags.dtype, "f4")) for bags in parts)
        return ArrayStore.of(to_floats(join(map(sparse.csr_array, wide))), sizes)
    dtype = np.result_type(*(bags.dtype for bags in parts))
    held = sum(int(bags.sizes.sum()) * bags._in_memory for bags in parts) * parts[0].n_features
    what = "Bags in memory and bags in files are joined in memory, where they would take"
    check_growth(int(sizes.sum()) * parts[0].n_features * dtype.itemsize, held, what)
    pieces = (bags._map(lambda part: part.X[part.rows()].astype(dtype)) for bags in parts)
    return ArrayStore.of(stack(chain.from_iterable(pieces), int(sizes.sum())), sizes)


def _joined_values(arrays: list[Array], name: str) -> Array:
    """Join ids or the like. numpy would spell numbers as text, and so let 1 pass for "1"."""
    if len({isinstance(values[0], str) for values in arrays}) > 1:
        raise ValueError(f"Some collections' {name} are text, and others' are numbers.")
    return np.concatenate(arrays)


def _joined_covariates(parts: list[Bags]) -> Array:
    """Stack the tables. A covariate that has categories in one collection has them in all."""
    wanted = parts[0].covariate_names
    tables = []
    for bags in parts:
        table, names = np.asarray(bags.covariates), bags.covariate_names
        tables.append(table[:, match_columns(names, wanted, "")] if names and wanted else table)
    joined = np.vstack(tables)
    for column in joined.T:
        if any(isinstance(cell, str) for cell in column):
            known = ~are_absent(column)
            column[known] = list(map(category_text, column[known]))
    return joined

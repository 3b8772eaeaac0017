"""`Bags`: the one way in for data."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from . import _gather
from ._runtime.memory import allowance
from ._runtime.messages import name_bag, warn
from ._runtime.records import OpenRecord, Stored
from ._runtime.types import Array, Floats, Indices
from ._runtime.values import number_by_appearance, one_a_bag
from ._stores.base import Part, Store, offsets_of
from ._stores.columns import ColumnStore
from ._stores.convert import (
    check_sizes,
    column_names,
    gather,
    match_columns,
    not_finite,
    to_floats,
    to_matrix,
)
from ._stores.frames import (
    LABEL_NAMES,
    as_list,
    as_pandas,
    bag_groups,
    bag_numbers,
    find_column,
    guess,
    numbers_in,
)
from ._stores.mapped import MappedStore, mapping_of
from ._stores.memory import MemoryStore
from ._stores.opening import coords_of, open_sources, store_of
from ._stores.sources import Options, Source

R = TypeVar("R")
BagsLike: TypeAlias = "Bags | Iterable[Any]"

LOADED_SHARE = 0.25  # of the memory limit: a fit simply loads files that are no larger


class Bags(OpenRecord):
    """A sequence of bags, each a 2-D array of instances × features.

    Estimators also take plain lists, and turn them into `Bags` on every call. Do it once yourself
    to skip that copy. `bags[3]` is one bag; a slice, a mask or an array of positions gives `Bags`
    that share the data and keep their ids, groups and coordinates.

    Parameters
    ----------
    bags : list of 2-D arrays, data frames or sparse matrices, or a 3-D array
        float16, float32 and float64 are kept as they are. Sparse bags are made dense.
        Frames' columns are matched by name.
    ids, groups : one value a bag, optional
        A bag's name, and the patient or other unit that must not be split between folds.
    coords : one array a bag with a row an instance, optional
        Where each instance lies, for pictures.
    feature_names : list of str, optional

    Examples
    --------
    >>> bags = Bags([np.zeros((2, 3)), np.ones((5, 3))], ids=["a", "b"])
    >>> bags
    Bags(2 bags, 7 instances, 3 features, float64)
    >>> bags[1:].ids.tolist(), bags[1].shape
    (['b'], (5, 3))
    """

    _stored = Stored(
        "bags", 1, "ids groups coords feature_names", store="_store", numbers="_numbers"
    )

    ids: Array | None
    groups: Array | None
    coords: Array | None
    feature_names: list[str] | None
    _store: Store
    _numbers: Indices  # of these bags in the store

    def __init__(
        self,
        bags: BagsLike,
        *,
        ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        coords: Iterable[ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        if isinstance(bags, Bags):
            self.__dict__.update(bags.__dict__)
            self._describe(ids, groups, coords, feature_names)
            return
        _refuse_non_bags(bags)
        if getattr(bags, "ndim", None) == 3:
            n, size, d = np.shape(bags)  # type: ignore[arg-type]
            X = to_floats(to_matrix(np.asanyarray(bags).reshape(n * size, d), "The 3-D array"))
            sizes, names = np.full(n, size), None
        else:
            X, sizes, names = gather(list(bags), None if ids is None else np.asarray(ids))
        self._hold(X, sizes, ids, groups, coords, names if feature_names is None else feature_names)

    @classmethod
    def from_offsets(
        cls,
        X: Any,
        offsets: ArrayLike,
        *,
        ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        coords: Iterable[ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """Bags that lie one below the other in one array.

        Parameters
        ----------
        X : array of shape (n_instances, n_features)
            A C-contiguous float array is not copied. It may be a `numpy.memmap`.
        offsets : array of n_bags + 1 integers
            Bag b is `X[offsets[b]:offsets[b + 1]]`.
        ids, groups, coords, feature_names
            As for `Bags`.
        """
        matrix, offsets = to_floats(to_matrix(X, "X")), np.asarray(offsets)
        if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or len(offsets) < 2:
            raise ValueError("offsets must be a 1-D array of integers, one more than the bags.")
        if offsets[0] != 0 or offsets[-1] != len(matrix):
            raise ValueError(
                f"offsets must run from 0 to the {len(matrix)} rows of X, "
                f"but run from {offsets[0]} to {offsets[-1]}."
            )
        sizes = np.asarray(np.diff(offsets.astype(np.int64)), np.int64)
        if (sizes < 0).any():
            raise ValueError(f"offsets must rise, but fall at bag {np.argmax(sizes < 0)}.")
        names = column_names(X) if feature_names is None else feature_names
        bags = cls.__new__(cls)
        bags._hold(matrix, sizes, ids, groups, coords, names)
        return bags

    @classmethod
    def from_ids(cls, X: Any, bag_ids: ArrayLike) -> Self:
        """Bags from the rows of one table. They come in order of first appearance, as `ids` shows.

        Parameters
        ----------
        X : array or data frame of shape (n_instances, n_features)
        bag_ids : array of shape (n_instances,)
            The bag of each row. A bag's rows keep their order.
        """
        matrix, bag_ids = to_matrix(X, "X"), np.asarray(bag_ids)
        if bag_ids.shape != matrix.shape[:1]:
            raise ValueError(
                f"bag_ids needs one id for each of the {len(matrix)} rows of X, "
                f"but has shape {bag_ids.shape}."
            )
        ids, numbers = number_by_appearance(bag_ids, "bag_ids")
        if (np.diff(numbers) < 0).any():
            matrix = matrix[np.argsort(numbers, kind="stable")]
        offsets = offsets_of(np.bincount(numbers))
        return cls.from_offsets(matrix, offsets, ids=ids, feature_names=column_names(X))

    @classmethod
    def from_frame(
        cls, frame: Any, bag: Any, *, group: Any = None, coords: Any = None, ignore: Any = None
    ) -> Self:
        """Bags from the rows of a data frame, in the order of `frame.groupby(bag, sort=False)`.

        Parameters
        ----------
        frame : pandas or polars data frame with a row an instance
            Every column that is not named below is a feature.
        bag : column name
            The bag of each row.
        group : column name, optional
            The patient or other unit that folds must keep together.
        coords : list of column names, optional
        ignore : column name or list, optional
            Columns to leave out, such as the label's.
        """
        frame = as_pandas(frame)
        bag, groups, places, others = (
            [find_column(frame.columns, name) for name in as_list(names)]
            for names in ([bag], group, coords, ignore)
        )
        taken = {*bag, *groups, *places, *others}
        features = [column for column in frame.columns if column not in taken]
        for name in guess(features, LABEL_NAMES):
            warn(f"The column {name!r} becomes a feature. If it is the label, add it to ignore=.")
        (ids, numbers), X = bag_numbers(frame, bag[0]), numbers_in(frame, features)
        order = slice(None) if (np.diff(numbers) >= 0).all() else np.argsort(numbers, kind="stable")
        offsets = offsets_of(np.bincount(numbers))
        description: dict[str, Any] = {}
        if groups:
            description["groups"] = bag_groups(frame, groups[0], ids, numbers)
        if places:
            description["coords"] = np.split(numbers_in(frame, places)[order], offsets[1:-1])
        names = features if all(isinstance(name, str) for name in features) else None
        return cls.from_offsets(X[order], offsets, ids=ids, feature_names=names, **description)

    @classmethod
    def from_files(
        cls,
        paths: Iterable[Any],
        *,
        key: str | None = None,
        ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        client: Any = None,
    ) -> "Bags":
        """Bags that stay in their files, and are streamed when they are used.

        Parameters
        ----------
        paths : list
            One `.h5`, `.npy`, `.pt` or `.csv` file a bag, or a list of files to join into one.
        key : str, optional
            The array of features in `.h5` and `.pt` files. Any array "coords" becomes `coords`.
        ids, groups : one value a bag, optional
            As for `Bags`. By default the ids are the files' names.
        client : dask.distributed.Client, optional
            Its workers read the files, and keep them in memory.
        """
        if isinstance(paths, str | os.PathLike):
            raise TypeError("from_files takes a list of paths. For a folder, use fastmil.read.")
        lists = [[Path(path).expanduser().absolute() for path in as_list(item)] for item in paths]
        opened = open_sources(list(dict.fromkeys(chain(*lists))), Options(key), client)
        ids = [path.stem for own in lists for path in own[:1]] if ids is None else ids
        sources = [[opened[path] for path in own] for own in lists]
        return cls._from_sources(sources, client, ids=ids, groups=groups)

    @property
    def sizes(self) -> Indices:
        """The number of instances in each bag."""
        return self._store.sizes[self._numbers]

    @property
    def n_features(self) -> int:
        return self._store.n_features

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._store.dtype

    @property
    def shape(self) -> tuple[int]:
        """(number of bags,): this makes scikit-learn index `Bags` like an array."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Floats]:
        return map(self._store.bag, self._numbers)

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Floats: ...
    @overload
    def __getitem__(self, key: slice | Array | list[int] | list[bool]) -> Self: ...
    def __getitem__(self, key: Any) -> Floats | Self:
        numbers = self._numbers[key]
        if numbers.ndim == 0:
            return self._store.bag(int(numbers))
        if numbers.ndim > 1:
            raise IndexError("Bags take a position, a slice, a mask or a 1-D array of positions.")
        chosen = copy.copy(self)
        chosen._numbers = numbers
        for name in ("ids", "groups", "coords"):
            if (values := getattr(self, name)) is not None:
                setattr(chosen, name, values[key])
        return chosen

    def __repr__(self) -> str:
        return (
            f"Bags({len(self):,} bags, {self.sizes.sum():,} instances, "
            f"{self.n_features:,} features, {self.dtype})"
        )

    # What follows is for the package's own use.

    @classmethod
    def _over(cls, store: Store) -> Self:
        """All bags of a store, unchecked."""
        bags = cls.__new__(cls)
        bags._attach(store)
        return bags

    @classmethod
    def _from_sources(cls, sources: list[list[Source]], client: Any, **description: Any) -> "Bags":
        bags = cls._over(store_of(sources, client))
        names = sources[0][0].feature_names
        return Bags(bags, coords=coords_of(sources), feature_names=names, **description)

    @property
    def _in_memory(self) -> bool:
        """Whether a pass is cheap. It is all that the layers above learn of the store."""
        return self._store.in_memory

    @property
    def _allowance(self) -> int:
        """The bytes that work on these bags may hold."""
        return allowance(self._store.in_memory)

    def _attach(self, store: Store) -> None:
        self._store, self._numbers = store, np.arange(len(store.sizes))
        self.ids = self.groups = self.coords = self.feature_names = None

    def _hold(self, X: Floats, sizes: Indices, *description: Any) -> None:
        self._attach(MappedStore(X, sizes) if mapping_of(X) else MemoryStore(X, sizes))
        self._describe(*description)
        check_sizes(sizes, self.ids)
        if X.shape[1] == 0:
            raise ValueError("The instances have no features.")
        for part in self._map(lambda part: part):
            if not _gather.all_finite(X[part.instances]):
                b = next(b for b in range(len(self))[part.bags] if not _gather.all_finite(self[b]))
                raise not_finite(self[b], name_bag(b, self.ids), self.feature_names)

    def _describe(self, ids: Any, groups: Any, coords: Any, feature_names: Any) -> None:
        if ids is not None:
            self.ids = one_a_bag(ids, len(self), "ids")
        if groups is not None:
            self.groups = one_a_bag(groups, len(self), "groups")
        if coords is not None:
            arrays = np.fromiter(map(np.asarray, coords), object)
            self.coords = one_a_bag(arrays, len(self), "coords")
            for b, (places, size) in enumerate(zip(self.coords, self.sizes, strict=True)):
                if places.ndim != 2 or len(places) != size:
                    raise ValueError(
                        f"{name_bag(b, self.ids)} has {size} instances, "
                        f"but coords of shape {places.shape}."
                    )
        if feature_names is not None:
            self.feature_names = [str(name) for name in feature_names]
            if len(self.feature_names) != self.n_features:
                raise ValueError(
                    f"There are {len(feature_names)} feature names for {self.n_features} features."
                )

    def _map(self, function: Callable[[Part], R]) -> Iterator[R]:
        """One pass over the instances."""
        return self._store.map(function, self._numbers)

    def _take(self, instances: Indices) -> Floats:
        """Instances by their place among all, counted bag after bag."""
        bags, rows = self._locate(instances)
        return self._store.take(self._numbers[bags], rows)

    def _locate(self, instances: Indices) -> tuple[Indices, Indices]:
        """The bag and the row of instances."""
        offsets = offsets_of(self.sizes)
        bags = np.searchsorted(offsets, instances, "right") - 1
        return bags, instances - offsets[bags]

    def _with_features(self, names: list[str]) -> Self:
        """These bags with the named columns, in that order."""
        if self.feature_names is None or self.feature_names == names:
            return self
        return self._with_columns(match_columns(self.feature_names, names, "The data"))

    def _with_columns(self, columns: Indices) -> Self:
        chosen, names = copy.copy(self), self.feature_names
        chosen._store = ColumnStore(self._store, columns)
        chosen.feature_names = None if names is None else [names[j] for j in columns]
        return chosen

    def _resident(self) -> Self:
        """These bags in memory, if they are in files and fit easily."""
        store = self._store
        size = int(self.sizes.sum()) * self.n_features * self.dtype.itemsize
        if store.in_memory or store.remote or size > LOADED_SHARE * allowance():
            return self
        return self._loaded()

    def _loaded(self) -> Self:
        """A copy in one array of its own."""
        sizes = self.sizes
        X = np.empty((sizes.sum(), self.n_features), self.dtype)
        for instances, rows in self._map(lambda part: (part.instances, part.X[part.rows()])):
            X[instances] = rows
        loaded = copy.copy(self)
        loaded._store, loaded._numbers = MemoryStore(X, sizes), np.arange(len(sizes))
        return loaded


def as_bags(bags: BagsLike) -> Bags:
    """What an estimator was given, as at least one bag."""
    bags = bags if isinstance(bags, Bags) else Bags(bags)
    if len(bags) == 0:
        raise ValueError("There are no bags.")
    return bags


def _refuse_non_bags(bags: Any) -> None:
    if getattr(bags, "ndim", None) == 2 or sparse.issparse(bags):
        raise ValueError(
            f"Got one 2-D table of shape {bags.shape}, which does not say which rows form a bag. "
            "Use fastmil.Bags.from_ids(X, bag_ids), or pass a list with one 2-D array a bag."
        )
    if isinstance(bags, str | bytes | Mapping) or not isinstance(bags, Iterable):
        raise TypeError(
            f"Bags must be a list of 2-D arrays, a 3-D array or Bags, not {type(bags).__name__}."
        )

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

from ._formats.frames import (
    as_pandas,
    bag_covariates,
    bag_groups,
    bag_numbers,
    numbers_in,
    with_bag_column,
)
from ._formats.headings import LABEL_NAMES, as_list, find_column, guess, matching
from ._formats.kinds import stem_of
from ._formats.opening import coords_of, encoder_of, open_sources, store_of, weights_of
from ._formats.sources import Options, Source
from ._runtime.memory import allowance
from ._runtime.messages import name_bag, warn
from ._runtime.parameters import MISSING, check_parameters
from ._runtime.records import Fields, OpenRecord, Stored
from ._runtime.types import Array, Floats, Indices, Matrix
from ._runtime.values import by_id, number_by_appearance, one_a_bag, one_an_instance
from ._stores.base import UNIFORM, Part, Store, offsets_of, ranges
from ._stores.convert import (
    SKIP_ADVICE,
    all_usable,
    check_sizes,
    column_names,
    gather,
    match_columns,
    not_finite,
    to_floats,
    to_matrix,
)
from ._stores.covariates import to_covariates
from ._stores.mapped import MappedStore, mapping_of
from ._stores.memory import SparseStore, store_in_memory
from ._stores.weights import to_weights
from ._stores.wrapping import take_columns, with_columns, with_rows

R = TypeVar("R")
BagsLike: TypeAlias = "Bags | Iterable[Any]"

LOADED_SHARE = 0.25  # of the memory limit: a fit simply loads files that are no larger


class Bags(OpenRecord):
    """A sequence of bags, each a 2-D array of instances × features.

    Estimators also take plain lists, and turn them into `Bags` on every call. Do it once yourself
    to skip that copy. `bags[3]` is one bag; a slice, a mask or an array of positions gives `Bags`
    that share the data and keep all that describes them.

    Parameters
    ----------
    bags : list of 2-D arrays, data frames or sparse matrices, or a 3-D array
        float16, float32 and float64 are kept as they are. Sparse bags stay sparse, though `bags[3]`
        is always a dense array. Frames' columns are matched by name. A bag may also be a list of
        strings, for `EachInstance` to turn into numbers.
    ids, groups : one value a bag, optional
        A bag's name, and the patient or other unit that must not be split between folds. With
        ids, whatever is given as a dict or with a pandas index of those ids is matched by them.
    sites : one value a bag, optional
        The hospital, scanner, plate or batch. `fit` then chooses a model for a site that it has not
        seen, and `evaluate` tests on such sites. New bags need none.
    coords : one array a bag with a row an instance, optional
        Where each instance lies, for pictures.
    instance_ids : one array a bag with a name an instance, or all those names in one, optional
        Such as each cell's barcode. `bags.instance_ids` has an array a bag.
    feature_names : list of str, optional
    weights : one array a bag with a number an instance, or all those numbers in one, optional
        How much each instance counts in its bag, such as an element's share or a clone's count.
    covariates : data frame, dict of columns, or array with a row a bag, optional
        Facts about the whole bag, such as age and stage: numbers or categories, with gaps allowed.
    missing : {"error", "skip"}, default="error"
        With "skip", NaN in an instance means that this feature was not measured.

    Examples
    --------
    >>> bags = Bags([np.zeros((2, 3)), np.ones((5, 3))], ids=["a", "b"])
    >>> bags
    Bags(2 bags, 7 instances, 3 features, float64)
    >>> bags[1:].ids.tolist(), bags[1].shape
    (['b'], (5, 3))
    """

    _stored = Stored(
        "bags",
        1,
        "ids groups sites coords instance_ids feature_names covariates missing encoder",
        store="_store",
        numbers="_numbers",
        weights="_weights",
        covariate_names="_covariate_names",
        files="_files",
    )

    ids: Array | None = None
    groups: Array | None = None
    sites: Array | None = None
    coords: Array | None = None
    instance_ids: Array | None = None
    feature_names: list[str] | None = None
    covariates: Array | None = None
    missing = "error"
    encoder: str | None = None  # which made the features, if their files name it
    _covariate_names: list[str] | None = None
    _files: Array | None = None  # for each bag that was read from files, the name and size of each
    _weights: Floats = UNIFORM  # of these bags' instances
    _store: Store
    _numbers: Indices  # of these bags in the store

    def __init__(
        self,
        bags: BagsLike,
        *,
        ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sites: ArrayLike | None = None,
        coords: Iterable[ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
        weights: Any = None,
        covariates: Any = None,
        instance_ids: Any = None,
        missing: str = "error",
    ) -> None:
        check_parameters("Bags", {"missing": MISSING}, {"missing": missing})
        if isinstance(bags, Bags):
            self.__dict__.update(bags.__dict__)
        else:
            _refuse_non_bags(bags)
            if getattr(bags, "ndim", None) == 3:
                n, size, d = np.shape(bags)  # type: ignore[arg-type]
                X = to_floats(to_matrix(np.asanyarray(bags).reshape(n * size, d), "The 3-D array"))
                sizes, names = np.full(n, size), None
            else:
                X, sizes, names = gather(list(bags), None if ids is None else np.asarray(ids))
            self._hold(X, sizes, ids, names if feature_names is None else feature_names, missing)
        self._describe(ids, groups, sites, coords, feature_names, weights, covariates, instance_ids)

    @classmethod
    def from_offsets(
        cls,
        X: Any,
        offsets: ArrayLike,
        *,
        ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sites: ArrayLike | None = None,
        coords: Iterable[ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
        weights: Any = None,
        covariates: Any = None,
        instance_ids: Any = None,
        missing: str = "error",
    ) -> Self:
        """Bags that lie one below the other in one array.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_instances, n_features)
            A C-contiguous float array is not copied. It may be a `numpy.memmap`.
        offsets : array of n_bags + 1 integers
            Bag b is `X[offsets[b]:offsets[b + 1]]`.
        ids, groups, sites, coords, feature_names, weights, covariates, instance_ids, missing
            As for `Bags`.
        """
        matrix = to_floats(to_matrix(X, "X"))
        offsets = np.asarray(offsets)
        if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or len(offsets) < 2:
            raise ValueError("offsets must be a 1-D array of integers, one more than the bags.")
        if offsets[0] != 0 or offsets[-1] != matrix.shape[0]:
            raise ValueError(
                f"offsets must run from 0 to the {matrix.shape[0]} rows of X, "
                f"but run from {offsets[0]} to {offsets[-1]}."
            )
        sizes = np.asarray(np.diff(offsets.astype(np.int64)), np.int64)
        if (sizes < 0).any():
            raise ValueError(f"offsets must rise, but fall at bag {np.argmax(sizes < 0)}.")
        names = column_names(X) if feature_names is None else feature_names
        bags = cls.__new__(cls)
        bags._hold(matrix, sizes, ids, names, missing)
        bags._describe(None, groups, sites, coords, None, weights, covariates, instance_ids)
        return bags

    @classmethod
    def from_ids(
        cls, X: Any, bag_ids: ArrayLike, *, weights: ArrayLike | None = None, missing: str = "error"
    ) -> Self:
        """Bags from the rows of one table. They come in order of first appearance, as `ids` shows.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_instances, n_features)
        bag_ids : array of shape (n_instances,)
            The bag of each row. A bag's rows keep their order.
        weights : array of shape (n_instances,), optional
        missing : {"error", "skip"}, default="error"
        """
        matrix, bag_ids = to_matrix(X, "X"), np.asarray(bag_ids)
        if bag_ids.shape != matrix.shape[:1]:
            raise ValueError(
                f"bag_ids needs one id for each of the {matrix.shape[0]} rows of X, "
                f"but has shape {bag_ids.shape}."
            )
        ids, numbers = number_by_appearance(bag_ids, "bag_ids")
        if (np.diff(numbers) < 0).any():
            order = np.argsort(numbers, kind="stable")
            matrix = matrix[order]
            if weights is not None and np.shape(weights) == order.shape:
                weights = np.asarray(weights)[order]
        offsets = offsets_of(np.bincount(numbers))
        return cls.from_offsets(
            matrix,
            offsets,
            ids=ids,
            feature_names=column_names(X),
            weights=weights,
            missing=missing,
        )

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        bag: Any,
        *,
        group: Any = None,
        site: Any = None,
        coords: Any = None,
        ignore: Any = None,
        weight: Any = None,
        covariates: Any = None,
        missing: str = "error",
    ) -> Self:
        """Bags from the rows of a data frame, in the order of `frame.groupby(bag, sort=False)`.

        Parameters
        ----------
        frame : pandas or polars data frame with a row an instance
            Every column that is not named below is a feature.
        bag : column name or list
            The bag of each row. The values of several columns are joined by slashes.
        group : column name, optional
            The patient or other unit that folds must keep together.
        site : column name, optional
            The hospital, scanner, plate or batch.
        coords : list of column names, optional
        ignore : column name or list, optional
            Columns to leave out, such as the label's, or patterns such as "Metadata_*".
        weight : column name, optional
            How much each instance counts in its bag.
        covariates : column name or list, optional
            Facts about the whole bag, on which its rows must agree.
        missing : {"error", "skip"}, default="error"
        """
        frame = as_pandas(frame)
        keys, groups, sites, places, weights, facts = (
            [find_column(frame.columns, name) for name in as_list(names)]
            for names in (
                bag if isinstance(bag, list) else [bag],
                group,
                site,
                coords,
                weight,
                covariates,
            )
        )
        others = matching(frame.columns, as_list(ignore))
        frame, bag = with_bag_column(frame, keys)
        taken = {bag, *keys, *groups, *sites, *places, *others, *weights, *facts}
        features = [column for column in frame.columns if column not in taken]
        for name in guess(features, LABEL_NAMES) if frame.attrs.get("guess_label", True) else ():
            warn(f"Left out the column {name!r}, which is named as a label is.")
            features.remove(name)
        ids, numbers = bag_numbers(frame, bag)
        X = numbers_in(frame, features, missing)
        order = slice(None) if (np.diff(numbers) >= 0).all() else np.argsort(numbers, kind="stable")
        offsets = offsets_of(np.bincount(numbers))
        description: dict[str, Any] = {"missing": missing}
        if weights:
            description["weights"] = numbers_in(frame, weights)[order, 0]
        if facts:
            description["covariates"] = bag_covariates(frame, facts, ids, numbers)
        if groups:
            description["groups"] = bag_groups(frame, groups[0], ids, numbers)
        if sites:
            description["sites"] = bag_groups(frame, sites[0], ids, numbers)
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
        sites: ArrayLike | None = None,
        client: Any = None,
        missing: str = "error",
    ) -> "Bags":
        """Bags that stay in their files, and are streamed when they are used.

        Parameters
        ----------
        paths : list
            One array or table a bag, as `read` takes them, or a list of files to join into one.
        key : str, optional
            The array of features in `.h5` and `.pt` files. Any array "coords" becomes `coords`.
        ids, groups, sites : one value a bag, optional
            As for `Bags`. By default the ids are the files' names.
        client : dask.distributed.Client, optional
            Its workers read the files, and keep them in memory.
        missing : {"error", "skip"}, default="error"
        """
        if isinstance(paths, str | os.PathLike):
            raise TypeError("from_files takes a list of paths. For a folder, use fastmil.read.")
        lists = [[Path(path).expanduser().absolute() for path in as_list(item)] for item in paths]
        distinct = list(dict.fromkeys(chain(*lists)))
        opened = open_sources(distinct, Options(key, missing=missing), client)
        if ids is None:
            ids = [stem_of(own[0]) for own in lists if own]
        sources = [[opened[path] for path in own] for own in lists]
        return cls._from_sources(sources, client, ids=ids, groups=groups, sites=sites)

    @property
    def sizes(self) -> Indices:
        """The number of instances in each bag."""
        return self._store.sizes[self._numbers]

    @property
    def weights(self) -> list[Floats] | None:
        """Each bag's instance weights, if there are any."""
        return np.split(self._weights, offsets_of(self.sizes)[1:-1]) if self._weighted else None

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
        if self._weighted:
            chosen._weights = self._weights[ranges(offsets_of(self.sizes)[:-1][key], chosen.sizes)]
        for name in ("ids", "groups", "sites", "coords", "instance_ids", "covariates", "_files"):
            if (values := getattr(self, name)) is not None:
                setattr(chosen, name, values[key])
        return chosen

    def __repr__(self) -> str:
        traits = {
            "sparse": self._sparse,
            "weights": self._weighted,
            "covariates": self.covariates is not None,
        }
        more = "".join(f", {name}" for name, present in traits.items() if present)
        return (
            f"Bags({len(self):,} bags, {self.sizes.sum():,} instances, "
            f"{self.n_features:,} features, {self.dtype}{more})"
        )

    # What follows is for the package's own use.

    def _fields(self) -> Fields:
        """A pickle of a slice holds that slice's bags, and no others."""
        used, numbers = np.unique(self._numbers, return_inverse=True)
        return super()._fields() | {"store": self._store.only(used), "numbers": numbers}

    @classmethod
    def _over(cls, store: Store) -> Self:
        """All bags of a store, unchecked."""
        bags = cls.__new__(cls)
        bags._attach(store)
        return bags

    @classmethod
    def _from_sources(cls, sources: list[list[Source]], client: Any, **description: Any) -> "Bags":
        bags = cls._over(store_of(sources, client))
        names, bags.missing = sources[0][0].feature_names, sources[0][0].missing
        check_parameters("Bags", {"missing": MISSING}, vars(bags))
        files = ([(stem_of(source.path), source.size) for source in bag] for bag in sources)
        bags._files, bags.encoder = np.fromiter(files, object), encoder_of(sources)
        return Bags(
            bags,
            coords=coords_of(sources),
            weights=weights_of(sources),
            feature_names=names,
            **description,
        )

    @property
    def _in_memory(self) -> bool:
        """Whether a pass is cheap."""
        return self._store.in_memory

    @property
    def _sparse(self) -> bool:
        return self._store.sparse

    @property
    def _named_covariates(self) -> dict[str, Array]:
        if self.covariates is None:
            return {}
        return dict(zip(self._covariate_names or (), self.covariates.T, strict=False))

    @property
    def _weighted(self) -> bool:
        return len(self._weights) > 0

    @property
    def _totals(self) -> Floats:
        """Each bag's size, or the sum of its weights."""
        if not self._weighted:
            return self.sizes.astype(float)
        return np.add.reduceat(self._weights, offsets_of(self.sizes)[:-1])

    @property
    def _allowance(self) -> int:
        """The bytes that work on these bags may hold."""
        return allowance(self._store.in_memory)

    def _attach(self, store: Store) -> None:
        self._store, self._numbers = store, np.arange(len(store.sizes))

    def _hold(self, X: Matrix, sizes: Indices, ids: Any, names: Any, missing: str) -> None:
        check_parameters("Bags", {"missing": MISSING}, {"missing": missing})
        mapped = isinstance(X, np.ndarray) and mapping_of(X)
        self._attach(MappedStore(X, sizes) if mapped else store_in_memory(X, sizes))
        self._describe(ids, feature_names=names)
        self.missing = missing
        check_sizes(sizes, self.ids)
        if X.shape[1] == 0:
            raise ValueError("The instances have no features.")
        self._check_values(missing)

    def _check_values(self, missing: str, advice: str = SKIP_ADVICE) -> None:
        """Raise an error for infinity, or for NaN unless it is skipped. One pass."""
        if self.dtype == object:
            return

        def usable(part: Part) -> tuple[slice, bool]:
            first, count = part.starts[0], part.sizes.sum()
            in_order = np.array_equal(part.starts - first, offsets_of(part.sizes)[:-1])
            X = part.X[first : first + count] if in_order else part.X[part.rows()]
            return part.bags, all_usable(X.data if sparse.issparse(X) else X, missing)

        for bags, fine in self._map(usable):
            if not fine:
                b = next(b for b in range(len(self))[bags] if not all_usable(self[b], missing))
                name = name_bag(b, self.ids)
                raise not_finite(self[b], name, self.feature_names, missing, advice)

    def _describe(
        self,
        ids: Any,
        groups: Any = None,
        sites: Any = None,
        coords: Any = None,
        feature_names: Any = None,
        weights: Any = None,
        covariates: Any = None,
        instance_ids: Any = None,
    ) -> None:
        if ids is not None:
            self.ids = one_a_bag(ids, len(self), "ids")
        if groups is not None:
            self.groups = one_a_bag(by_id(groups, self.ids, "groups"), len(self), "groups")
        if sites is not None:
            self.sites = one_a_bag(by_id(sites, self.ids, "sites"), len(self), "sites")
        if coords is not None:
            arrays = np.fromiter(map(np.asarray, by_id(coords, self.ids, "coords")), object)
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
        if instance_ids is not None:
            instance_ids = by_id(instance_ids, self.ids, "instance_ids")
            self.instance_ids = one_an_instance(instance_ids, self.sizes, "instance_ids")
        if weights is not None:
            self._weights = to_weights(by_id(weights, self.ids, "weights"), self.sizes, self.ids)
        if covariates is not None:
            self.covariates, self._covariate_names = to_covariates(covariates, len(self), self.ids)

    def _replace(self, **attributes: Any) -> Self:
        """A shallow copy with some attributes changed."""
        changed = copy.copy(self)
        vars(changed).update(attributes)
        return changed

    def _in(self, store: Store) -> Self:
        """Other features for the same bags, from a store that holds just them."""
        names = self.feature_names if store.n_features == self.n_features else None
        return self._replace(_store=store, _numbers=np.arange(len(self)), feature_names=names)

    def _map(self, function: Callable[[Part], R]) -> Iterator[R]:
        """One pass over the instances."""
        weights, covariates = self._weights, self.covariates

        def described(part: Part) -> R:
            facts = None if covariates is None else covariates[part.bags]
            return function(part._replace(weights=weights[part.instances], covariates=facts))

        if self._weighted or covariates is not None:
            return self._store.map(described, self._numbers)
        return self._store.map(function, self._numbers)

    def _counted(self) -> Self:
        """Without the instances of zero weight, as all that sums a bag up must have them."""
        if (kept := self._weights > 0).all():
            return self
        rest = self._in(with_rows(self._store, self._numbers, kept))
        rest._weights, rest.coords, rest.instance_ids = self._weights[kept], None, None
        return rest._loaded() if rest._in_memory else rest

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
        store = self._store
        if isinstance(store, SparseStore):
            chosen._store = SparseStore(take_columns(store.X, columns), store.sizes, store.starts)
        else:
            chosen._attach(with_columns(store, self._numbers, columns))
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
        parts = self._map(lambda part: (part.instances, part.X[part.rows()]))
        if self._sparse:
            X = sparse.csr_array(sparse.vstack([rows for _, rows in parts], "csr"))
        else:
            X = np.empty((self.sizes.sum(), self.n_features), self.dtype)
            for instances, rows in parts:
                X[instances] = rows
        return self._in(store_in_memory(X, self.sizes))


def as_bags(bags: BagsLike, missing: str = "error") -> Bags:
    """What an estimator was given, as at least one bag."""
    bags = bags if isinstance(bags, Bags) else Bags(bags, missing=missing)
    if len(bags) == 0:
        raise ValueError("There are no bags.")
    if missing == "skip" and bags.missing != "skip":  # files are checked only as they are read
        return bags._replace(_store=bags._store.allowing_gaps())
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

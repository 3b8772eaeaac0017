"""`Bags`: a selection from a store, with all that describes those bags.

Beside what users see, the package knows bags by this interface:

    _map(function)       one pass: the function's result for each `Part`, in order
    _take(instances)     some instances, by their places among all
    _with_store(store)   the same bags with other features
    _replace(**changes)  a shallow copy with other attributes
    _weights, _totals    each instance's weight, or `UNIFORM`; each bag's size or total weight
    _in_memory           whether a pass is cheap
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._util.messages import name_bag
from .._util.parameters import MISSING, check_parameters
from .._util.records import Fields, OpenRecord
from .._util.types import Array, Floats, Indices, Matrix
from .._util.values import by_id, number_by_appearance, one_a_bag
from .array_store import ArrayStore, file_behind
from .convert import (
    SKIP_ADVICE,
    Stacked,
    all_usable,
    column_names,
    gather,
    not_finite,
    sizes_between,
    to_floats,
    to_matrix,
)
from .covariates import to_covariates
from .description import to_coords, to_feature_names, to_instance_ids, to_weights
from .store import UNIFORM, Part, Store, locate, offsets_of, ranges

R = TypeVar("R")
BagsLike: TypeAlias = "Bags | Iterable[Any]"

PER_BAG = ("ids", "groups", "sites", "coords", "instance_ids", "covariates", "files")


class Bags(OpenRecord, tag="bags"):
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

    _private = ("store", "numbers", "weights")
    _store: Store
    _numbers: Indices  # of these bags in the store
    _weights: Floats = UNIFORM

    ids: Array | None = None
    groups: Array | None = None
    sites: Array | None = None
    coords: Array | None = None
    instance_ids: Array | None = None
    feature_names: list[str] | None = None
    covariates: Array | None = None
    missing = "error"
    encoder: str | None = None  # which made the features, if their files name it
    covariate_names: list[str] | None = None
    files: Array | None = None  # for each bag that was read from files, the name and size of each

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
            vars(self).update(vars(bags))
        else:
            X, sizes, names = gather(bags, None if ids is None else np.asarray(ids))
            self._store, self._numbers = _array_store(X, sizes), np.arange(len(sizes))
            self.feature_names, self.missing = names, missing
        if ids is not None:
            self.ids = one_a_bag(ids, len(self), "ids")
        if feature_names is not None:
            self.feature_names = to_feature_names(feature_names, self.n_features)
        if not isinstance(bags, Bags):
            check_values(self, missing)
        for name, values in (("groups", groups), ("sites", sites)):
            if values is not None:
                setattr(self, name, one_a_bag(by_id(values, self.ids, name), len(self), name))
        if coords is not None:
            self.coords = to_coords(coords, self.sizes, self.ids)
        if instance_ids is not None:
            self.instance_ids = to_instance_ids(instance_ids, self.sizes, self.ids)
        if weights is not None:
            self._weights = to_weights(weights, self.sizes, self.ids)
        if covariates is not None:
            self.covariates, self.covariate_names = to_covariates(covariates, len(self), self.ids)

    @classmethod
    def from_offsets(cls, X: Any, offsets: ArrayLike, **description: Any) -> Self:
        """Make bags that lie one below the other in one array.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_instances, n_features)
            A C-contiguous float array is not copied. It may be a `numpy.memmap`.
        offsets : array of n_bags + 1 integers
            Bag b is `X[offsets[b]:offsets[b + 1]]`.
        **description
            `ids`, `groups` and the other keywords of `Bags`.
        """
        matrix = to_floats(to_matrix(X, "X"))
        sizes = sizes_between(offsets, matrix.shape[0])
        return cls(Stacked(matrix, sizes, column_names(X)), **description)

    @classmethod
    def from_ids(
        cls, X: Any, bag_ids: ArrayLike, *, weights: ArrayLike | None = None, missing: str = "error"
    ) -> Self:
        """Make bags from the rows of one table, in order of first appearance, as `ids` shows.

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
        stacked = Stacked(to_floats(matrix), np.bincount(numbers), column_names(X))
        return cls(stacked, ids=ids, weights=weights, missing=missing)

    @classmethod
    def from_frame(cls, frame: Any, bag: Any, **roles: Any) -> "Bags":
        """Make bags from a data frame's rows, in the order of `frame.groupby(bag, sort=False)`.

        Parameters
        ----------
        frame : pandas or polars data frame with a row an instance
            Its columns are read as `fastmil.read` reads them, but for any labels.
        bag : column name or list
            The bag of each row. The values of several columns are joined by slashes.
        **roles
            `group`, `site` and `weight` name a column each, and `coords` and `covariates` one or
            several: see `Bags`. `ignore` names columns to leave out, such as the label's, or
            patterns such as "Metadata_*". `missing` is "error" or "skip".
        """
        from ..io.reading import bags_from_frame

        return bags_from_frame(frame, bag, **roles)

    @classmethod
    def from_files(
        cls,
        paths: Iterable[Any],
        *,
        key: str | None = None,
        client: Any = None,
        missing: str = "error",
        **description: Any,
    ) -> "Bags":
        """Make bags that stay in their files, and are streamed when they are used.

        Parameters
        ----------
        paths : list
            One array or table a bag, as `read` takes them, or a list of files to join into one.
        key : str, optional
            The array of features in `.h5` and `.pt` files. Any array "coords" becomes `coords`.
        client : dask.distributed.Client, optional
            Its workers read the files, and keep them in memory.
        missing : {"error", "skip"}, default="error"
        **description
            `ids`, `groups` and `sites`, as for `Bags`. By default the ids are the files' names.
        """
        from ..io.formats.opening import bags_from_files

        return bags_from_files(paths, key, client, missing, **description)

    @classmethod
    def concatenate(cls, collections: Iterable[BagsLike]) -> "Bags":
        """Join several collections of bags into one, with all that describes them.

        Features and covariates are matched by their names. Ids, groups, sites, coordinates,
        weights and covariates must be given for all collections or for none. Equal groups or sites
        in two collections are the same one. If all the bags are in files, they stay there.

        Parameters
        ----------
        collections : list of Bags, or of lists of 2-D arrays

        Examples
        --------
        >>> old, new = Bags([[[1, 2]]], ids=["a"]), Bags([[[3, 4], [5, 6]]], ids=["b"])
        >>> Bags.concatenate([old, new]).ids.tolist()
        ['a', 'b']
        """
        from .joining import concatenate

        return concatenate(collections)

    @property
    def sizes(self) -> Indices:
        """The number of instances in each bag."""
        return self._store.sizes[self._numbers]

    @property
    def weights(self) -> list[Floats] | None:
        """Each bag's instance weights, if there are any."""
        return np.split(self._weights, np.cumsum(self.sizes)[:-1]) if self._weights.size else None

    @property
    def n_features(self) -> int:
        return self._store.n_features

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._store.dtype

    @property
    def is_sparse(self) -> bool:
        return self._store.sparse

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
        chosen = self._replace(_numbers=numbers)
        if self._weights.size:
            chosen._weights = self._weights[ranges(offsets_of(self.sizes)[:-1][key], chosen.sizes)]
        for name in PER_BAG:
            if (values := getattr(self, name)) is not None:
                setattr(chosen, name, values[key])
        return chosen

    def __repr__(self) -> str:
        traits = {
            "sparse": self.is_sparse,
            "weights": self._weights.size,
            "covariates": self.covariates is not None,
        }
        more = "".join(f", {name}" for name, present in traits.items() if present)
        return (
            f"Bags({len(self):,} bags, {self.sizes.sum():,} instances, "
            f"{self.n_features:,} features, {self.dtype}{more})"
        )

    def _fields(self) -> Fields:
        """Store a slice's own bags, and no others."""
        used, numbers = np.unique(self._numbers, return_inverse=True)
        return super()._fields() | {"store": self._store.only(used), "numbers": numbers}

    def _map(self, function: Callable[[Part], R]) -> Iterator[R]:
        weights, covariates = self._weights, self.covariates

        def on_described(part: Part) -> R:
            of_part = None if covariates is None else covariates[part.bags]
            return function(part._replace(weights=weights[part.instances], covariates=of_part))

        return self._store.map(on_described, self._numbers)

    def _take(self, instances: Indices) -> Floats:
        bags, rows = locate(self.sizes, instances)
        return self._store.take(self._numbers[bags], rows)

    def _with_store(self, store: Store) -> Self:
        names = self.feature_names if store.n_features == self.n_features else None
        return self._replace(_store=store, _numbers=np.arange(len(self)), feature_names=names)

    def _replace(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    @property
    def _totals(self) -> Floats:
        if not self._weights.size:
            return self.sizes.astype(float)
        return np.add.reduceat(self._weights, offsets_of(self.sizes)[:-1])

    @property
    def _in_memory(self) -> bool:
        return self._store.in_memory


def bags_over(store: Store, **attributes: Any) -> Bags:
    """Return all bags of a store, unchecked."""
    bags = Bags.__new__(Bags)
    vars(bags).update(_store=store, _numbers=np.arange(len(store.sizes)), **attributes)
    return bags


def as_bags(bags: BagsLike, missing: str = "error") -> Bags:
    """Return what an estimator was given, as at least one bag."""
    bags = bags if isinstance(bags, Bags) else Bags(bags, missing=missing)
    if len(bags) == 0:
        raise ValueError("There are no bags.")
    if missing == "skip" and bags.missing != "skip":  # files are checked only as they are read
        return bags._replace(_store=bags._store.allowing_gaps())
    return bags


def _array_store(X: Matrix, sizes: Indices) -> Store:
    if X.shape[1] == 0:
        raise ValueError("The instances have no features.")
    return ArrayStore.of(X, sizes, in_memory=file_behind(X) is None)


def check_values(bags: Bags, missing: str, advice: str = SKIP_ADVICE) -> None:
    """Raise an error for infinity, or for NaN unless it is skipped. It takes one pass."""
    if bags.dtype == object:
        return

    def is_usable(part: Part) -> tuple[slice, bool]:
        first, count = part.starts[0], part.sizes.sum()
        in_order = np.array_equal(part.starts - first, offsets_of(part.sizes)[:-1])
        X = part.X[first : first + count] if in_order else part.X[part.rows()]
        return part.bags, all_usable(X.data if sparse.issparse(X) else X, missing)

    for run, usable in bags._map(is_usable):
        if not usable:
            b = next(b for b in range(len(bags))[run] if not all_usable(bags[b], missing))
            raise not_finite(bags[b], name_bag(b, bags.ids), bags.feature_names, missing, advice)

"""Records: objects that say how they are stored, in model files and in pickles alike.

What is stored is a tag, a version and named fields. So a class and its module may be renamed
without changing any file. To change the fields, raise the version, and add a function to
`_saving/legacy/records.py` that turns the old fields into the new ones.
"""

import copyreg
from collections.abc import Hashable
from dataclasses import fields
from importlib import import_module
from typing import Any, ClassVar, Self, cast

Fields = dict[str, Any]

RECORDS: dict[str, type["Record"]] = {}  # by tag
# A file may name a record before its module is loaded. These and their imports define all.
MODULES = (
    "_search.fit",
    "_ismil.miles",
    "_models.transformers",
    "classic",
    "_saving.legacy.records",
    "io.formats.opening",
    "study",
)


class Record:
    """A dataclass that is stored by its fields: `class Scaling(Record, tag="scaling")`.

    Restoring it calls no constructor, but any `__post_init__`.
    """

    _tag: ClassVar[str]
    _version: ClassVar[int]

    def __init_subclass__(cls, tag: str | None = None, version: int = 1, **options: Any) -> None:
        super().__init_subclass__(**options)
        if tag:
            cls._tag, cls._version = tag, version
            RECORDS[tag] = cls

    def _fields(self) -> Fields:
        return {each.name: getattr(self, each.name) for each in fields(cast(Any, self))}

    def _set_fields(self, stored: Fields) -> None:
        vars(self).update({each.name: stored[each.name] for each in fields(cast(Any, self))})

    def __reduce_ex__(self, protocol: Any) -> Any:
        state = self._version, self._fields()
        if has_tag(self):
            return blank, (self._tag,), state
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: tuple[int, Fields]) -> None:
        if isinstance(state, tuple) and state[0] == self._version:
            self._set_fields(state[1])
        else:
            self._set_fields(import_module("fastmil._saving.legacy.records").upgrade(self, state))
        if check := getattr(self, "__post_init__", None):
            check()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


class OpenRecord(Record):
    """A record that keeps all its attributes, also those that a user or scikit-learn has set."""

    _private: ClassVar[tuple[str, ...]] = ()  # attributes that are stored without their underscore

    def _fields(self) -> Fields:
        names = {f"_{name}": name for name in self._private}
        return {names.get(name, name): value for name, value in vars(self).items()}

    def _set_fields(self, stored: Fields) -> None:
        names = {name: f"_{name}" for name in self._private}
        vars(self).update({names.get(name, name): value for name, value in stored.items()})


class NewerRecord(ValueError):
    """A record that only a later release can read."""


def has_tag(value: Any) -> bool:
    """Tell whether a value's own class has a tag. A user's subclass has none."""
    return isinstance(value, Record) and "_tag" in vars(type(value))


def blank(tag: str) -> Record:
    """Return a record without its fields. Pickles name this function, so it must not move."""
    return object.__new__(class_of(tag))


def class_of(tag: str) -> type[Record]:
    for module in MODULES:
        if tag not in RECORDS:
            import_module(f"fastmil.{module}")
    if tag not in RECORDS:
        raise NewerRecord(f"It holds a {tag!r}, which is of a later release: upgrade fastmil.")
    return RECORDS[tag]


def restore(tag: str, version: int, stored: Fields) -> Any:
    record = blank(tag)
    record.__setstate__((version, stored))
    return record


class ContentKeys:
    """Gives equal records one key, so that the copies of one in a model file count once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Hashable]] = {}  # holding a value keeps its id unique

    def __call__(self, value: Any) -> Hashable:
        if id(value) not in self._known:
            self._known[id(value)] = value, self._key(value)
        return self._known[id(value)][1]

    def _key(self, value: Any) -> Hashable:
        if isinstance(value, Record):
            return value._tag, self(list(value._fields().values()))
        if isinstance(value, list | tuple):
            return type(value), *map(self, value)
        if hasattr(value, "tobytes"):
            return value.shape, value.dtype, hash(value.tobytes())
        return value if isinstance(value, str | int | float | None) else id(value)

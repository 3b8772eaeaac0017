"""Records: objects that say how they are stored, in model files and in pickles alike.

What is stored is a tag, a version and named fields. So a class, its module and its attributes may
be renamed without changing any file. To change the fields, raise the version and write `_upgrade`.
"""

import copyreg
from collections.abc import Hashable
from importlib import import_module
from typing import Any, ClassVar, Self

Fields = dict[str, Any]

RECORDS: dict[str, type["Record"]] = {}  # by tag
# A pickle may name a record before its module is loaded. These and their imports define all.
MODULES = (
    "_search.fit",
    "_models.ismil.miles",
    "_models.pooler",
    "_models.each_instance",
    "_evaluation.evaluation",
    "classic",
)


class Stored:
    """A record's tag, version and fields. `field="attribute"` declares one that is held so."""

    def __init__(self, tag: str, version: int, fields: str = "", **held_as: str) -> None:
        self.tag, self.version = tag, version
        self.attributes = {name: name for name in fields.split()} | held_as


class Record:
    """A subclass sets `_stored`. Restoring it calls no constructor, but any `__post_init__`."""

    _stored: ClassVar[Stored]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_stored" in vars(cls):
            RECORDS[cls._stored.tag] = cls

    def _fields(self) -> Fields:
        attributes = self._stored.attributes
        return {name: getattr(self, attribute) for name, attribute in attributes.items()}

    def _set_fields(self, fields: Fields) -> None:
        attributes = self._stored.attributes
        vars(self).update({attribute: fields[name] for name, attribute in attributes.items()})

    @classmethod
    def _upgrade(cls, fields: Fields, version: int) -> Fields:
        """The fields of the next version, from those of this one."""
        raise ValueError(f"a {cls._stored.tag!r} record has no version {version}")

    def __reduce_ex__(self, protocol: Any) -> Any:
        state = self._stored.version, self._fields()
        if "_stored" in vars(type(self)):
            return blank, (self._stored.tag,), state
        # A user's subclass has no tag, and goes by its name.
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: tuple[int, Fields] | Fields) -> None:
        if isinstance(state, dict):
            # The first release pickled attributes. Version 1 has their names, less the underscore.
            own = {f"_{name}": name for name in self._stored.attributes}
            state = 1, {own.get(name, name): value for name, value in state.items()}
        version, fields = state
        if version > self._stored.version:
            raise NewerRecord(f"Its {self._stored.tag!r} is of a later release: upgrade fastmil.")
        for older in range(version, self._stored.version):
            fields = self._upgrade(fields, older)
        self._set_fields(fields)
        if check := getattr(self, "__post_init__", None):
            check()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


class OpenRecord(Record):
    """For public classes: a pickle also keeps whatever a user or scikit-learn has set."""

    def _fields(self) -> Fields:
        names = {attribute: name for name, attribute in self._stored.attributes.items()}
        return {names.get(key, key): value for key, value in vars(self).items()}

    def _set_fields(self, fields: Fields) -> None:
        attributes = self._stored.attributes
        vars(self).update({attributes.get(name, name): value for name, value in fields.items()})


class NewerRecord(ValueError):
    """A record that only a later release can read."""


def blank(tag: str) -> Record:
    """A record without its fields yet. Pickles name this function, so it must never move."""
    return object.__new__(class_of(tag))


def class_of(tag: str) -> type[Record]:
    for module in MODULES:
        if tag not in RECORDS:
            import_module(f"fastmil.{module}")
    if tag not in RECORDS:
        raise NewerRecord(f"It holds a {tag!r}, which is of a later release: upgrade fastmil.")
    return RECORDS[tag]


def restore(tag: str, version: int, fields: Fields) -> Any:
    record = blank(tag)
    record.__setstate__((version, fields))
    return record


class Fingerprints:
    """Gives a key that equal records share, as the copies of one in a model file do."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Hashable]] = {}  # holding a value keeps its id its own

    def __call__(self, value: Any) -> Hashable:
        if id(value) not in self._known:
            self._known[id(value)] = value, self._key(value)
        return self._known[id(value)][1]

    def _key(self, value: Any) -> Hashable:
        if isinstance(value, Record):
            return value._stored.tag, self(list(value._fields().values()))
        if isinstance(value, list | tuple):
            return type(value), *map(self, value)
        if hasattr(value, "tobytes"):
            return value.shape, value.dtype, hash(value.tobytes())
        return value if isinstance(value, str | int | float | None) else id(value)

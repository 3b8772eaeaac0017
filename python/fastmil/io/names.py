"""Which bag or file an id means. One rule serves tables of labels, splits and scans."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._util.messages import listing
from .._util.spelling import ENDINGS, category_text, part_of_split, tidy

_ANY_ENDING = re.compile(r"\.([a-zA-Z]\w{0,4}|0)$")  # also the .0 of a number beside a gap
_COUNTER = re.compile(r"((?<![\dvV])\d+|(?<![A-Z])[A-Z]|(?<=[\W_])[a-z])$")  # but no version


class Names:
    """Some names, each of which is known by itself or by a pattern's part of it: its key."""

    def __init__(
        self,
        names: Iterable[Any],
        pattern: str | None = None,
        subfolders: Mapping[str, str] | None = None,
    ) -> None:
        """`subfolders` has the one in which each name's file lies, where the name leaves it out."""
        self._subfolders = subfolders or {}
        try:
            self._pattern = re.compile(pattern) if pattern else None
        except re.error as error:
            raise ValueError(f"id_pattern= is no regular expression: {error}.") from None
        self.places: dict[str, list[int]] = {}  # of the names that each key stands for
        for place, name in enumerate(names):
            self.places.setdefault(self._part(name), []).append(place)
        self._by_last_part: dict[str, list[str]] = {}
        for key in self.places:
            for last in dict.fromkeys([_parts(key)[-1], ENDINGS.sub("", _parts(key)[-1])]):
                self._by_last_part.setdefault(last, []).append(key)

    def key_for(self, value: Any) -> str:
        """Return the key that an id means, or the id as text if it means none."""
        if len(keys := self.candidates(value)) > 1:
            raise ValueError(f"{value!r} could mean several: {listing(keys)}.")
        return keys[0] if keys else self._part(value)

    def count_in(self, values: Iterable[Any]) -> int:
        """Count the keys that these values mean."""
        return len({key for value in set(values) for key in self.candidates(value)})

    def candidates(self, value: Any) -> list[str]:
        """Either side may have more folders than the other, and endings such as .ome.tif."""
        if (text := self._part(value)) in self.places:
            return [text]
        *folders, last = _parts(text)
        for name in (last, _ANY_ENDING.sub("", last), ENDINGS.sub("", last)):
            keys = [key for key in self._by_last_part.get(name, ()) if _agree(folders, key)]
            if folders:
                keys = [
                    k for k in keys if not are_siblings(folders[-1], self._subfolders.get(k, ""))
                ]
            if keys:
                return [key for key in keys if _parts(key)[-1] == name] or keys
        return []

    def _part(self, value: Any) -> str:
        """Return what the pattern matches, or its first group."""
        text = tidy(category_text(value))
        found = self._pattern and self._pattern.search(text)
        return (found[min(1, found.re.groups)] or text) if found else text


def are_siblings(folder: str, other: str) -> bool:
    """Tell whether two folders are different ones of a kind, as p1 and p2, or train and test.

    Files of one name in those are different files. In "scans" and "features" they need not be.
    """
    if part_of_split(folder) and part_of_split(other):
        return part_of_split(folder) != part_of_split(other)
    kinds = {_COUNTER.sub("#", name) for name in (folder, other)}
    return len(kinds) == 1 and folder.casefold() != other.casefold()


def _parts(text: str) -> list[str]:
    return re.split(r"[/\\]", text)


def _agree(folders: list[str], key: str) -> bool:
    return all(a == b for a, b in zip(folders[::-1], _parts(key)[-2::-1], strict=False))

"""Which bag a row of a table of labels means."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from .._formats.frames import with_bag_column
from .._formats.headings import find_column, guess
from .._util.messages import listing
from .._util.spelling import tidy

_EXTENSIONS = re.compile(  # of slides' images, and of their features
    r"(\.(ome|tiff?|svs|ndpi|mrxs|scn|vms|vmu|bif|czi|dcm|isyntax|qptiff|h5|hdf5|npy|pth?))+$", re.I
)
INDEX = "(index)"  # stands for a first column without a heading
FILE_COLUMNS = ("slide_id", "slide", "filename", "file", "bag", "bag_id", "bag_name", "image")


def bare_name(text: str) -> str:
    """Without a slide file's extensions, or the .0 that pandas gives a number beside a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", _EXTENSIONS.sub("", tidy(text)))


class BagNames:
    """How a table knows some files or bags: each by its name, or by a pattern's part of that."""

    def __init__(self, names: Mapping[Any, str], pattern: str | None = None) -> None:
        try:
            self.pattern = re.compile(pattern) if pattern else None
        except re.error as error:
            raise ValueError(f"id_pattern= is no regular expression: {error}.") from None
        self.bags: dict[str, list[Any]] = {}  # that each key stands for
        for bag, name in names.items():
            self.bags.setdefault(self._part(name), []).append(bag)
        bare = {key: _EXTENSIONS.sub("", key) for key in self.bags}
        counts = Counter(bare.values())
        self._by_bare_name = {short: key for key, short in bare.items() if counts[short] == 1}

    def key_for(self, value: object) -> str:
        """An id may carry folders, and it or the file's name further extensions."""
        text = self._part(tidy(str(value)))
        *folders, base = re.split(r"[/\\]", text)
        # Without one extension, or the .0 that pandas gives a number beside a gap.
        bare = re.sub(r"\.([a-zA-Z]\w{0,4}|0)$", "", base)
        for name in (text, base, bare, "/".join([*folders[-1:], bare])):
            if name in self.bags:
                return name
        return self._by_bare_name.get(_EXTENSIONS.sub("", base), text)

    def count_in(self, values: Iterable[Any]) -> int:
        """How many of them these values name."""
        return len(self.bags.keys() & map(self.key_for, set(values)))

    def _part(self, text: str) -> str:
        """What the pattern matches, or its first group."""
        found = self.pattern and self.pattern.search(text)
        return (found[min(1, found.re.groups)] or text) if found else text


def with_id_column(frame: Any, given: list[Any], names: BagNames) -> tuple[Any, Any]:
    """The frame and its column of ids: by default, the one that names the bags."""
    if given:
        return with_bag_column(frame, [find_column(frame.columns, name) for name in given])
    values = {column: own.drop_duplicates().tolist() for column, own in frame.items()}
    found = {column: names.count_in(own) for column, own in values.items()}
    likely = [column for column in found if found[column] > max(found.values()) / 2]
    likely = [column for column in likely if column != INDEX] or likely
    if usual := guess(likely or found, FILE_COLUMNS):
        return frame, find_column(frame.columns, usual[0])
    if len({tuple(map(names.key_for, values[column])) for column in likely}) > 1:  # numbered files
        raise ValueError(f"the columns {listing(likely)} all name files. Choose one with bag=.")
    return frame, find_column(frame.columns, (likely or list(found))[0])

"""Text as people type it: marks for a missing value, and spellings that look alike."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .types import Array

_MISSING = re.compile(
    r"|\?|\.|'?-+|n/?a|n\.a\.?|<na>|nan|null|#[a-z/0]+[!?]|#n/a|missing"
    r"|\[?not[ _](available|applicable|evaluated|reported)]?|\[(unknown|discrepancy|pending)]"
)
_DOUBTFUL = re.compile(r"none|unknown|unk|nd|n\.d\.|tbd|pending|indeterminate|\[.*]")
_SPLITS = re.compile(
    r"(?P<train>train(ing)?)|(?P<val>val(id(ation)?)?|dev)|(?P<test>test(ing)?|hold-?out)"
)
_DECORATION = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|&nbsp;|\*\*|[\u200b-\u200f\ufeff\xad]")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)")
MAX_FIXED_WIDTH = 256  # characters: numpy gives every string of an array the room of the longest


def tidy(text: str) -> str:
    """Without outer spaces, and with accents composed: macOS stores file names decomposed."""
    return unicodedata.normalize("NFC", text.strip())


def plain(text: str) -> str:
    """The same for spellings that a reader would take for one word, or one number."""
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).strip().casefold()
    return re.sub(r"(?<=\d)[.,]0+$", "", _BETWEEN_WORDS.sub("", text).rstrip("."))


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text.strip().casefold()) is not None


def is_doubtful(text: str) -> bool:
    """Whether it may be a mark for a missing value, or may be meant."""
    return is_missing(text) or _DOUBTFUL.fullmatch(text.strip().casefold()) is not None


def part_of_split(word: Any) -> str | None:
    """Which of "train", "val" and "test" it stands for, if any."""
    found = _SPLITS.fullmatch(plain(str(word)))
    return found and next(name for name, text in found.groupdict().items() if text)


def are_splits(values: Iterable[Any]) -> bool:
    return all(map(part_of_split, values))


def look_alikes(texts: Iterable[str]) -> list[list[str]]:
    """The sets of distinct texts that have one plain form."""
    by_form: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        by_form.setdefault(plain(text), []).append(text)
    return [own for own in by_form.values() if len(own) > 1]


def text_array(items: Sequence[Any]) -> Array:
    """An array of ids or labels, in which one long text costs no more than its own length."""
    long = any(isinstance(item, str) and len(item) > MAX_FIXED_WIDTH for item in items)
    return np.array(items, object if long else None)

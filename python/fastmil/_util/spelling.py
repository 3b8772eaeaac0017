"""Text as people type it: marks for a missing value, and spellings that look alike."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .messages import listing, warn
from .types import Array

_MISSING = re.compile(
    r"|\?|\.|'?-+|n/?a|n\.a\.?|<na>|nan|null|#[a-z/0]+[!?]|#n/a|missing"
    r"|\[?not[ _](available|applicable|evaluated|reported)]?|\[(unknown|discrepancy|pending)]"
)
_DOUBTFUL = re.compile(r"none|unknown|unk|nd|n\.d\.|tbd|pending|indeterminate|\[.*]")
_SPLITS = re.compile(
    r"((?P<train>train(ing)?)|(?P<val>val(id(ation)?)?|dev)|(?P<test>test(ing)?|hold-?out))(set)?"
)
_DECORATION = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|&nbsp;|\*\*|[\u200b-\u200f\ufeff\xad]")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)")
_GENOTYPE = re.compile(r"([a-z])/?\1")
ENDINGS = re.compile(  # of scans and other recordings, and of their features
    r"(\.(ome|tiff?|svs|ndpi|mrxs|scn|vms|vmu|vsi|bif|czi|dcm|isyntax|qptiff|nii|mha|nrrd|zarr|"
    r"jpe?g|jp2|png|mp[34]|avi|mkv|mov|webm|wav|flac|ogg|m4a|[eb]df|fif|set|fcs|[ct]sv|gz|h5|hdf5|"
    r"npy|pth?))+$",
    re.IGNORECASE,
)
MAX_FIXED_WIDTH = 256  # characters: numpy gives every string of an array the room of the longest


def tidy(text: str) -> str:
    """Strip outer spaces, and compose accents: macOS stores file names decomposed."""
    return unicodedata.normalize("NFC", text.strip())


def plain(text: str) -> str:
    """Return one form for all spellings that a reader would take for one word or number."""
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).strip().casefold()
    return re.sub(r"(?<=\d)[.,]0+$", "", _BETWEEN_WORDS.sub("", text).rstrip("."))


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text.strip().casefold()) is not None


def are_gaps(texts: Sequence[str]) -> list[bool]:
    """Mark the missing values of one column. Beside a plus, a minus is a value."""
    has_plus = "+" in texts
    return [is_missing(text) and not (has_plus and text == "-") for text in texts]


def form_of(text: str) -> str:
    """Return the `plain` form of a category, but a genotype such as Aa as it is."""
    return text if _GENOTYPE.fullmatch(form := plain(text)) else form


def is_doubtful(text: str) -> bool:
    """Tell whether a text could be a mark for a missing value."""
    return is_missing(text) or _DOUBTFUL.fullmatch(text.strip().casefold()) is not None


def part_of_split(word: Any) -> str | None:
    """Return the one of 'train', 'val' and 'test' that a word stands for, if any."""
    match = _SPLITS.fullmatch(plain(str(word)))
    return match and next(name for name, text in match.groupdict().items() if text)


def are_splits(values: Iterable[Any]) -> bool:
    return all(map(part_of_split, values))


def look_alikes(texts: Iterable[str]) -> list[list[str]]:
    """Return the sets of distinct texts that have one plain form."""
    by_form: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        by_form.setdefault(plain(text), []).append(text)
    return [spellings for spellings in by_form.values() if len(spellings) > 1]


def text_array(items: Sequence[Any]) -> Array:
    """Return an array of ids or labels, in which a long text costs only its own length."""
    long = any(isinstance(item, str) and len(item) > MAX_FIXED_WIDTH for item in items)
    return np.array(items, object if long else None)


def category_text(cell: Any) -> str:
    """Spell 1 and 1.0 alike, since a gap turns a column's integers into floats."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def bare_name(value: Any) -> str:
    """Return an id without a file's endings, or the .0 that pandas gives a number beside a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", ENDINGS.sub("", tidy(category_text(value))))


def in_one_spelling(values: Array, what: str) -> Array:
    """Give texts that look alike, such as P1 and p1, the spelling that comes first.

    This one rule serves groups, sites, subgroups and categories. `what` names them in a warning.
    """
    items = values.tolist()
    alike = look_alikes(item for item in items if isinstance(item, str))
    if not (alike := [texts for texts in alike if len(set(map(form_of, texts))) == 1]):
        return values
    warn(f"In {what}, {listing(alike[0])} differ only in letter case or form: they count as one.")
    usual = {spelling: spellings[0] for spellings in alike for spelling in spellings}
    return np.array([usual.get(item, item) for item in items], values.dtype)

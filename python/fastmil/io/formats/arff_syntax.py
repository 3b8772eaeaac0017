"""The words, rows and header of an ARFF file, as Weka and KEEL write and accept them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..._util.messages import listing
from ..._util.numbers import is_numeric

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}'"]|[^\s,{{}}'"%]++""")
_SPACED_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}'"]|[^\s,{{}}'"%][^,{{}}'"%]*+""")
_NOMINAL = re.compile(
    r"""\{((?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^}])*+)"""
)  # up to its first bare }
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    kind: str
    values: list[str]  # if it is nominal

    @property
    def categories(self) -> list[str]:
        """Nominal values that become one 0/1 feature each."""
        return [] if all(map(is_numeric, self.values)) else self.values

    @property
    def default(self) -> str:
        """The value that a sparse row leaves out."""
        return self.values[0] if self.values else "0"


Row = dict[int, str]  # the values that a line gives, by their attribute's place


class Header(NamedTuple):
    outer: list[Attribute]
    inner: list[Attribute]  # of the relational attribute, if there is one
    outputs: list[str]  # as KEEL names the labels


def read_header(lines: Lines) -> Header:
    header = Header([], [], [])
    current = header.outer
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword in ("@data", "@end"):
            relational = [a.kind for a in header.outer].count("relational")
            inside = current is header.inner
            if relational != bool(header.inner) or inside != (keyword == "@end"):
                raise ValueError(
                    "a multi-instance ARFF needs one relational attribute, with the instances' "
                    "attributes between it and @end."
                )
        if keyword == "@data":
            return header
        if match := _ATTRIBUTE.match(line):
            kind, values = match[2].partition("%")[0].strip().lower(), []
            if match[2].startswith("{"):
                listed = _NOMINAL.match(match[2])[1]  # type: ignore[index]
                values = [_unquote(word) for word in _words(listed, number, spaced="," in listed)]
            current.append(Attribute(_unquote(match[1]), kind, values))
            current = header.inner if kind == "relational" else current
        elif keyword == "@end":
            current = header.outer
        elif keyword in ("@output", "@outputs"):
            header.outputs.extend(map(_unquote, _words(line, number, spaced=False)[1:]))
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise ValueError(f"line {number} is no part of an ARFF header: {line[:40]!r}.")
    raise ValueError("there is no @data line.")


def read_row(text: str, attributes: list[Attribute], number: int) -> Row:
    """Return a dense or a sparse line's values. A weight after them, as `{4}`, is dropped.

    Commas and spaces both part values. If that gives too many, only commas do.
    """
    for spaced in (False, True):
        words = _words(text, number, spaced)
        if len(words) > 3 and words[-3] == "{" and words[-1] == "}" and is_numeric(words[-2]):
            del words[-3:]
        if words[:1] == ["{"]:
            return _sparse_row(words, attributes, number)
        if len(words) <= len(attributes):
            break
    if len(words) != len(attributes):
        names = listing([a.name for a in attributes])
        raise ValueError(
            f"line {number} has {len(words)} values for the {len(attributes)} attributes {names}."
        )
    return dict(enumerate(_unquote(word) if word[0] in "'\"" else word for word in words))


def _sparse_row(words: list[str], attributes: list[Attribute], number: int) -> Row:
    """`{index value, ...}`."""
    places, values = words[1:-1:2], words[2:-1:2]
    valid = all(p.isdecimal() and len(p) < 10 and int(p) < len(attributes) for p in places)
    if words[-1] != "}" or len(words) % 2 or not valid:
        raise ValueError(
            f"line {number} is not of the form {{index value, ...}}, with indices below "
            f"{len(attributes)}."
        )
    return {int(place): _unquote(value) for place, value in zip(places, values, strict=True)}


def _words(text: str, number: int, spaced: bool) -> list[str]:
    if not spaced and not re.search("""['"{}%]""", text):  # the usual case, and much the fastest
        return text.replace(",", " ").split()
    words = (_SPACED_TOKEN if spaced else _TOKEN).findall(text)
    if "'" in words or '"' in words:
        raise ValueError(f"line {number} has a quote that is out of place or never closed.")
    return [word.strip() for word in words if word[0] != "%"]


def _unquote(word: str) -> str:
    if word[:1] not in ("'", '"'):
        return word
    return re.sub(r"""\\([nrt'"\\%])""", lambda m: _ESCAPES.get(m[1], m[1]), word[1:-1])

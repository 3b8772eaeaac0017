"""Where a file's tiles lie on their scan: the unit and the corner that each tool writes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._util.files import naming
from .._util.optional import need
from .formats.kinds import kind_of

MICRONS = r"um|\N{MICRO SIGN}m|\N{GREEK SMALL LETTER MU}m|microns?|micromet(er|re)s?"
PIXELS = r"px|pixels?"
OTHER_UNITS = r"mm|nm|cm|(milli|nano|centi)met(er|re)s?"
UNIT_KEY = re.compile(r"(coord(inate)?s?_?)?units?", re.IGNORECASE)
Facts = dict[str, Any]  # the attributes of a file and of its coordinates, and its arrays' names


class Tiling(NamedTuple):
    microns: float | None = None  # for each unit of the coordinates; None for full-size pixels
    side: float | None = None  # of a tile, in that unit, or in pixels of `level`
    level: int = 0  # of the scan's pyramid
    centred: bool = False  # whether a coordinate is a tile's centre, and not its top left corner


# The first tool whose mark the file has is taken.
TOOLS: dict[str, tuple[str, Callable[[Facts], Tiling]]] = {
    "STAMP": ("tile_size_um", lambda facts: Tiling(1, facts["tile_size_um"])),
    "STAMP 2.0": ("in microns", lambda facts: Tiling(1, facts.get("tile_size"))),
    "STAMP 1": ("augmented", lambda facts: Tiling(256 / 224, 224)),
    "TRIDENT": ("patch_size_level0", lambda facts: Tiling(side=facts["patch_size_level0"])),
    "CLAM": (
        "downsample",
        lambda facts: Tiling(side=facts.get("patch_size", 0) * np.ravel(facts["downsample"])[0]),
    ),
    "CLAM, by level": (
        "patch_size",
        lambda facts: Tiling(None, facts["patch_size"], int(facts.get("patch_level", 0))),
    ),
    "Slideflow": ("index beside", lambda facts: Tiling(centred=True)),
}


def tiling_of(path: Path | None, columns: Sequence[Any] = ()) -> Tiling:
    """Tell the tiling from a bag's file, or from the names of a table's `columns` of positions."""
    if columns:
        text = re.sub(
            r"(?<=[a-z])(?=[A-Z])|(?<=[XY])(?=[A-Z][a-z])", " ", " ".join(map(str, columns))
        )
        words = re.findall(r"[^\W\d_]+", f"{text} {' '.join(map(str, columns))}".lower())
        units = [word for word in words if re.fullmatch(f"{MICRONS}|{OTHER_UNITS}", word)]
        is_centred = any(re.fullmatch("centroid|center|centre", word) for word in words)
        return Tiling(1 if _is_microns(next(iter(units), "px")) else None, centred=is_centred)
    if path is None:
        return Tiling()
    with naming(path, "a bag"):
        facts: Facts = {}
        if kind_of(path) in (".h5", ".hdf5"):
            with need("h5py", "Reading .h5 files").File(path) as file:
                facts = {
                    **dict.fromkeys(file),
                    **file.attrs,
                    **getattr(file.get("coords"), "attrs", {}),
                }
        units = [
            unit for key, unit in facts.items() if UNIT_KEY.fullmatch(key) and unit is not None
        ]
        if "unit" not in facts:  # another name may be for the features' unit
            units = [
                u for u in units if re.search(rf"\b({MICRONS}|{OTHER_UNITS})\b", str(u).lower())
            ]
        if any(map(_is_microns, units)):
            facts["in microns"] = True
        if path.with_suffix(".index.npz").exists():
            facts["index beside"] = True
        return next((read(facts) for mark, read in TOOLS.values() if mark in facts), Tiling())


def _is_microns(unit: str | bytes) -> bool:
    text = (unit.decode() if isinstance(unit, bytes) else str(unit)).lower()
    if not re.fullmatch(f"{MICRONS}|{PIXELS}", text):
        raise ValueError(f"the coordinates are in {text!r}, but fastmil knows pixels and microns.")
    return not re.fullmatch(PIXELS, text)

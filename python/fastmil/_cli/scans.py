"""Tiles on their slide: where they lie in its pixels, and pictures of them from OpenSlide."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._util.files import naming
from .._util.optional import need
from .._util.types import Floats
from ..study.maps import tile_side

SCANS = (".svs", ".tif", ".tiff", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".dcm")
MICRONS = ("um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "micron", "microns")
THUMBNAIL_SIDE, TILE_IMAGE_SIDE = 1600, 512  # pixels at most


class Tiling(NamedTuple):
    """What a file of features records of its tiles."""

    in_microns: bool = False
    side: float | None = None  # in the units of the coordinates, or in pixels of `level`
    level: int = 0  # of the slide's pyramid


def tiling_of(path: Path | None) -> Tiling:
    """From the attributes that STAMP gives its file, or TRIDENT and CLAM their coordinates."""
    if path is None or path.suffix.lower() not in (".h5", ".hdf5"):
        return Tiling()
    with naming(path, "a bag"), need("h5py", "Reading .h5 files").File(path) as file:
        facts = {**file.attrs, **(file["coords"].attrs if "coords" in file else {})}
    if (
        "tile_size_um" in facts
        or str(facts.get("unit", "")).removeprefix("b'").rstrip("'") in MICRONS
    ):
        return Tiling(True, facts.get("tile_size_um", facts.get("tile_size")))
    if "patch_size_level0" in facts:
        return Tiling(side=facts["patch_size_level0"])
    return Tiling(side=facts.get("patch_size"), level=int(facts.get("patch_level", 0)))


class Scan:
    """A whole-slide image."""

    def __init__(self, path: Path) -> None:
        openslide = need("openslide", "--slides", "openslide-python openslide-bin")
        try:
            self.slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise ValueError(f"OpenSlide cannot open {path}: {error}.") from error
        self.path = path
        self.mpp = float(self.slide.properties.get("openslide.mpp-x", 0)) or None

    def close(self) -> None:
        self.slide.close()

    def thumbnail(self) -> Any:
        return self.slide.get_thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))

    def tile(self, corner: Floats, side: float) -> Any:
        level = self.slide.get_best_level_for_downsample(side / TILE_IMAGE_SIDE)
        size = max(1, round(side / self.slide.level_downsamples[level]))
        place = tuple(np.rint(corner).astype(int).tolist())
        return self.slide.read_region(place, level, (size, size)).convert("RGB")


def in_pixels(
    name: Any, xy: Floats, tiling: Tiling, scan: Scan | None, mpp: float | None
) -> tuple[Floats, float | None]:
    """The tiles' corners and side in the slide's full-size pixels. One tile may show no side."""
    side = None if tiling.side is None else float(tiling.side)
    if tiling.in_microns:
        if not (mpp := (scan and scan.mpp) or mpp):
            raise ValueError(
                f"The coordinates of {name} are in microns, and its resolution is not known. Give "
                "the microns a pixel with --mpp, or a scan that records them with --slides."
            )
        xy, side = xy / mpp, side and side / mpp
    elif tiling.level and side:
        side = side * scan.slide.level_downsamples[tiling.level] if scan else None
    if scan and (xy >= scan.slide.dimensions).any():
        raise ValueError(
            f"Tiles of {name} lie outside {scan.path}. Is it another slide, or are the coordinates "
            "not its full-size pixels?"
        )
    return xy, side or (tile_side(xy) if len(xy) > 1 else None)


def find_scans(folder: Path, names: list[Any]) -> dict[Any, Path]:
    """The scan of each slide: the file in or below the folder that has its name."""
    found = {path.stem: path for path in sorted(folder.rglob("*")) if path.suffix.lower() in SCANS}
    if missing := [name for name in names if str(name) not in found]:
        raise ValueError(
            f"{folder} has no scan named {missing[0]!r} ({len(missing):,} slides lack one). A scan "
            f"ends in {', '.join(SCANS)}."
        )
    return {name: found[str(name)] for name in names}

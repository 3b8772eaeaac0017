"""Whole-slide images: finds each slide's, places tiles on it, and cuts pictures out of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .._util.memory import allowance
from .._util.optional import need
from .._util.types import Floats
from .listing import files_below
from .names import Names, are_siblings
from .tiles import Tiling

SCANS = (
    ".svs",
    ".tif",
    ".tiff",
    ".ndpi",
    ".mrxs",
    ".scn",
    ".vms",
    ".vmu",
    ".bif",
    ".dcm",
    ".qptiff",
)
THUMBNAIL_SIDE, TILE_IMAGE_SIDE = 1600, 512  # pixels at most
MAX_MPP = 20  # microns a pixel: a coarser resolution is a printer's, such as 72 dots an inch
STRIP_BYTES = 16  # that a pixel of a strip takes while it is read and shrunk


class Scan:
    """A whole-slide image."""

    def __init__(self, path: Path) -> None:
        openslide = need("openslide", "--slides", "openslide-python openslide-bin")
        try:
            self.slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise ValueError(f"OpenSlide cannot open {path}: {error}.") from error
        self.path, facts = path, self.slide.properties
        mpp = float(facts.get("openslide.mpp-x", 0))
        self.mpp = mpp if 0 < mpp < MAX_MPP else None
        # Where the image begins, as QuPath shows it.
        self.origin = np.array([float(facts.get(f"openslide.bounds-{axis}", 0)) for axis in "xy"])

    def close(self) -> None:
        self.slide.close()

    def thumbnail(self) -> Image.Image:
        """Return the whole scan in small. It is read in strips, within the memory limit."""
        shrink = max(1, max(self.slide.dimensions) / THUMBNAIL_SIDE)
        width, height = (max(1, round(side / shrink)) for side in self.slide.dimensions)
        level = self.slide.get_best_level_for_downsample(shrink)
        finer, wide = (
            shrink / self.slide.level_downsamples[level],
            self.slide.level_dimensions[level][0],
        )
        step, whole = (
            max(1, int(allowance() / (STRIP_BYTES * wide * finer))),
            Image.new("RGB", (width, height)),
        )
        for top in range(0, height, step):
            rows = min(step, height - top)
            strip = self._region(
                (0, round(top * shrink)), level, (wide, max(1, round(rows * finer)))
            )
            whole.paste(strip.resize((width, rows)), (0, top))
        return whole

    def tile(self, corner: Floats, side: float) -> Image.Image:
        level = self.slide.get_best_level_for_downsample(side / TILE_IMAGE_SIDE)
        size = max(1, round(side / self.slide.level_downsamples[level]))
        return self._region(tuple(np.rint(corner).astype(int).tolist()), level, (size, size))

    def _region(self, corner: Any, level: int, size: tuple[int, int]) -> Image.Image:
        """Read a part of the scan. Where that has no data, it is white."""
        picture, region = (
            Image.new("RGB", size, "white"),
            self.slide.read_region(corner, level, size),
        )
        picture.paste(region, mask=region)
        return picture


def in_pixels(
    name: Any, xy: Floats, step: float, tiling: Tiling, scan: Scan | None, mpp: float | None
) -> tuple[Floats, float]:
    """Return the tiles' positions and their side, in the scan's full-size pixels.

    The `step` from one tile to the next stands for a side that the file does not record.
    """
    side = float(tiling.side or step)
    if tiling.microns:
        if not (mpp := mpp or (scan.mpp if scan else None)):
            raise ValueError(
                f"The coordinates of {name} are in microns, and its resolution is not known. Give "
                "the microns a pixel with --mpp, or a scan that records them with --slides."
            )
        xy, side = xy * tiling.microns / mpp, side * tiling.microns / mpp
    elif tiling.level:
        if scan and tiling.level >= scan.slide.level_count:
            raise ValueError(f"{name} was tiled at level {tiling.level}, which {scan.path} lacks.")
        side = side * scan.slide.level_downsamples[tiling.level] if scan else step
    if scan and (xy >= scan.slide.dimensions).any():
        raise ValueError(
            f"Tiles of {name} lie outside {scan.path}. Is it another slide, or are the coordinates "
            "not its full-size pixels?"
        )
    return xy, side


def find_scans(folder: Path, slides: Mapping[Any, str]) -> dict[Any, Path]:
    """Return each slide's scan, given the path of its features below their own folder."""
    paths = [path for path in files_below(folder) if path.suffix.lower() in SCANS]
    names, found = Names(path.relative_to(folder).as_posix() for path in paths), {}
    for slide, path in slides.items():
        # Scans need not be sorted into the same subfolders as features whose names differ.
        key = names.key_for(path if names.candidates(path) else slide)
        if key not in names.places or are_siblings(Path(key).parent.name, Path(path).parent.name):
            raise ValueError(
                f"{folder} has no scan named {path!r}. A scan ends in {', '.join(SCANS)}."
            )
        found[slide] = paths[names.places[key][0]]
    return found

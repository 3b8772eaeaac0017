"""Instances as tiles: where they lie, how large they are, and their colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from .._util.types import Floats, Indices

PANEL_STEP = 1.15  # widths from one merged slide to the next
LIMIT_SHARE = 0.995  # of a cohort's scores lie within its colour scale
VISIBLE_SHARE = 0.15  # of the scale's red half: a fainter colour looks white
QUARTILES_APART = 1.35  # deviations, in a normal distribution
MAX_ASPECT = 20  # past it, the axes must have different units, such as s and Hz
COLOURS = "RdBu_r"  # matplotlib's: from blue through near white to red
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def draw_tiles(
    ax: Any, scores: Floats, coords: Any, scale: tuple[float, float], side: float | None = None
) -> Any:
    """Draw one bag's scores on matplotlib's Axes, and return the collection of tiles."""
    from matplotlib.collections import PolyCollection

    xy = positions(coords, len(scores))
    extent = np.ptp(xy, axis=0)
    is_square = extent.max() <= MAX_ASPECT * extent.min()
    units = np.ones(2) if is_square else np.where(extent > 0, extent, 1)
    order = np.argsort(scores)  # where tiles overlap, the strongest shows
    corners = xy[order, None] + (side or units * tile_side(xy / units)) * CORNERS
    tiles = PolyCollection(corners, array=scores[order], cmap=COLOURS, antialiased=False)
    tiles.set(clim=scale, linewidth=0)
    ax.add_collection(tiles)
    ax.set(aspect="equal" if is_square else "auto", facecolor="0.85")
    ax.autoscale_view()
    ax.yaxis.set_inverted(True)
    return tiles


def tile_side(xy: Floats) -> float:
    """Return the usual step from a tile to its nearest neighbour."""
    distinct = np.unique(xy, axis=0)
    if len(distinct) == 1:
        return 1.0
    two_nearest, _ = KDTree(distinct).query(distinct, 2, p=np.inf)  # the first is the tile itself
    return float(np.median(two_nearest[:, 1]))


def colour_scale(scores: Sequence[Floats], *, signed: bool) -> tuple[float, float]:
    """Return the ends of one scale for all bags, around zero if `signed` or the median."""
    values = np.concatenate(scores)
    middle = 0.0 if signed else float(np.median(values))
    reach = float(np.quantile(np.abs(values - middle), LIMIT_SHARE)) or 1.0
    return middle - reach, middle + reach


def colours(scores: Floats, scale: tuple[float, float]) -> Indices:
    """Return red, green and blue from 0 to 255, for each score."""
    from matplotlib import colormaps

    return np.asarray(colormaps[COLOURS](np.interp(scores, scale, (0, 1)), bytes=True))[:, :3]


def positions(coords: ArrayLike | None, n: int) -> Floats:
    """Return x and y. Merged slides lie side by side. Without coordinates, fill a square."""
    if coords is None:
        rows, columns = np.divmod(np.arange(n), np.ceil(np.sqrt(n)))
        return np.column_stack([columns, rows])
    places = np.array(coords, float)
    if places.ndim != 2 or len(places) != n or not places.size or not np.isfinite(places).all():
        raise ValueError(
            f"coords needs a finite row for each of {n} scores; got shape {places.shape}."
        )
    if places.shape[1] == 1:
        return np.column_stack([places, np.zeros(n)])
    if places.shape[1] == 3:
        panel = np.unique(places[:, 2], return_inverse=True)[1]
        origins = np.full((panel.max() + 1, 3), np.inf)
        np.minimum.at(origins, panel, places)
        places -= origins[panel]
        places[:, 0] += panel * (PANEL_STEP * np.ptp(places[:, 0]) + 1)
    return places[:, :2]


def map_caption(shows: str, scores: Floats, scale: tuple[float, float], called: bool) -> str:
    """Say what red stands for. A bag that is `called` for that class without any red says so."""
    if not called or scores.max() >= VISIBLE_SHARE * scale[1]:
        return f"red: {shows}"
    low, middle, high = np.quantile(scores, [0.25, 0.5, 0.75])
    by_chance = np.sqrt(2 * np.log(len(scores))) * (high - low) / QUARTILES_APART
    if scores.max() - middle > by_chance > 0:
        return f"red: {shows}\nNone is red, but the palest instance stands out from the rest"
    return f"red: {shows}\nNo instance stands out: the call rests on the bag as a whole"

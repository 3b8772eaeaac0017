"""Instances as tiles: where they lie, how large they are, and their colours."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from .._util.types import Floats, Indices

PANEL_STEP = 1.15  # widths from one merged slide to the next
LIMIT_SHARE = 0.995  # of a cohort's scores lie within its colour scale
VISIBLE_SHARE = 0.15  # of the scale's red half: a fainter colour looks white
# From blue through near white to red.
COLOURS = np.array(
    [[33, 102, 172], [146, 197, 222], [247, 247, 247], [244, 165, 130], [178, 24, 43]]
)


def tile_side(xy: Floats) -> float:
    """The usual step from a tile to its nearest neighbour."""
    distinct = np.unique(xy, axis=0)
    if len(distinct) == 1:
        return 1.0
    two_nearest, _ = KDTree(distinct).query(distinct, 2, p=np.inf)  # the first is the tile itself
    return float(np.median(two_nearest[:, 1]))


def colour_scale(scores: Sequence[Floats], *, signed: bool) -> tuple[float, float]:
    """The ends of one scale for all bags. Its middle is zero if `signed`, or else the median."""
    values = np.concatenate(scores)
    middle = 0.0 if signed else float(np.median(values))
    reach = float(np.quantile(np.abs(values - middle), LIMIT_SHARE)) or 1.0
    return middle - reach, middle + reach


def colours(scores: Floats, scale: tuple[float, float]) -> Indices:
    """Red, green and blue from 0 to 255, for each score."""
    stops = np.linspace(*scale, len(COLOURS))
    return np.column_stack([np.interp(scores, stops, own) for own in COLOURS.T]).astype(np.int64)


def positions(coords: ArrayLike | None, n: int) -> Floats:
    """x and y. Merged slides lie side by side, and instances without coordinates fill a square."""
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
    if called and scores.max() < VISIBLE_SHARE * scale[1]:
        return f"red: {shows}\nNo instance stands out: the call rests on the bag as a whole"
    return f"red: {shows}"

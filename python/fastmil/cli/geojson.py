"""Tiles and their scores as GeoJSON, which QuPath imports over the slide."""

from typing import Any

import numpy as np

from .._util.types import Floats, Indices

CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])  # a ring ends where it began


def tile_collection(
    xy: Floats, side: float, scores: Floats, names: list[str], rgb: Indices
) -> dict[str, Any]:
    """`xy` are top left corners in the slide's own pixels, and `scores` has a column a name."""
    rings = (xy[:, None] + side * CORNERS).tolist()
    tiles = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [ring]},
            "properties": {
                "objectType": "tile",
                "color": colour,
                "measurements": dict(zip(names, values, strict=True)),
            },
        }
        for ring, values, colour in zip(rings, scores.round(6).tolist(), rgb.tolist(), strict=True)
    ]
    return {"type": "FeatureCollection", "features": tiles}

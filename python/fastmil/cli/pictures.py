"""What `predict` draws: heat maps, images of tiles, and tiles for QuPath."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.PngImagePlugin import PngInfo

from .. import plot
from .._util.files import Drafts
from .._util.messages import progress_bar
from .._util.types import Floats
from ..io.formats.kinds import ARRAYS, kind_of
from ..io.listing import path_below
from ..io.scans import Scan, find_scans, in_pixels
from ..io.tiles import tiling_of
from ..study.maps import colours, tile_side
from ..study.outputs import SOFTWARE, draft_in
from .geojson import tile_collection
from .inputs import data_path
from .outputs import Scored, file_names

TILE_OPACITY = 0.55


class Slide(NamedTuple):
    """One of the files of a bag, in its scan's pixels."""

    bag: int
    name: str  # fit for a file
    rows: slice  # of the bag
    xy: Floats
    side: float
    scan: Scan | None


class Pictures:
    def __init__(self, scored: Scored, args: Namespace, files: Mapping[str, Path]) -> None:
        """`files` are those of the features, by their names."""
        self.scored, self.args, self.files = scored, args, files
        self.names = [name for b in range(len(scored.bags)) for name, _ in scored.slides(b)]
        folder = data_path(args) if data_path(args).is_dir() else data_path(args).parent
        paths = {n: path_below(folder, files[n]) if n in files else str(n) for n in self.names}
        self.scans = find_scans(Path(args.slides).expanduser(), paths) if args.slides else {}
        remembered = scored.answers.model.metadata_.get("reading", {}).get("coords", [])
        is_table = not files or kind_of(next(iter(files.values()))) not in ARRAYS
        self.columns = (args.coords or remembered) if is_table else []  # that hold the positions

    def write(self, drafts: Drafts) -> None:
        args = self.args

        def draft(folder: str, name: str) -> Path:
            return draft_in(Path(folder).expanduser(), name, drafts)

        if args.heatmaps and not args.slides:
            names = file_names(self.scored.ids)
            for b, name in enumerate(progress_bar("heat maps", " bags", None, iterable=names)):
                self._heat_map(b, draft(args.heatmaps, f"{name}.png"))
        for slide in self._slides() if args.slides or args.geojson else ():
            scores = self.scored.shown(slide.bag)[slide.rows]
            if args.geojson:
                all_scores = self.scored.instance_scores[slide.bag][slide.rows]
                rgb, titles = colours(scores, self.scored.scale), self.scored.score_names
                xy = slide.xy - (slide.scan.origin if slide.scan else 0)
                tiles = tile_collection(xy, slide.side, all_scores, titles, rgb)
                draft(args.geojson, f"{slide.name}.geojson").write_text(json.dumps(tiles), "utf-8")
            if slide.scan and args.heatmaps:
                self._overlay(slide, slide.scan, draft(args.heatmaps, f"{slide.name}.png"))
                for rank, row in enumerate(np.argsort(-scores, kind="stable")[: args.top_tiles], 1):
                    path = draft(args.heatmaps, f"{slide.name}.top{rank}.png")
                    _save_tile(slide.scan.tile(slide.xy[row], slide.side), path)

    def _slides(self) -> Iterator[Slide]:
        """Yield each slide, splitting merged bags into their files."""
        coords, file_name = self.scored.bags.coords, iter(file_names(self.names))
        assert coords is not None
        for b in progress_bar("slides", " bags", None, iterable=range(len(coords))):
            first = 0
            for name, size in self.scored.slides(b):
                rows = slice(first, first := first + size)
                tiling, given = tiling_of(self.files.get(name), self.columns), coords[b][rows, :2]
                step = tile_side(given if size > 1 else max(coords, key=len)[:, :2])
                with closing(Scan(self.scans[name])) if self.scans else nullcontext() as scan:
                    xy, side = in_pixels(name, given * 1.0, step, tiling, scan, self.args.mpp)
                    side = self.args.tile_size or side
                    yield Slide(
                        b, next(file_name), rows, xy - tiling.centred * side / 2, side, scan
                    )

    def _heat_map(self, b: int, path: Path) -> None:
        coords = self.scored.bags.coords
        ax = self._draw(b, self.scored.shown(b), None if coords is None else coords[b])
        ax.figure.savefig(path, format="png", dpi=130, bbox_inches="tight", metadata=SOFTWARE)

    def _overlay(self, slide: Slide, scan: Scan, path: Path) -> None:
        ax = self._draw(slide.bag, self.scored.shown(slide.bag)[slide.rows], slide.xy, slide.side)
        width, height = scan.slide.dimensions
        ax.collections[0].set_alpha(TILE_OPACITY)
        ax.imshow(scan.thumbnail(), extent=(0, width, height, 0), zorder=0)
        ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal", xlabel="pixels")
        ax.figure.savefig(path, format="png", dpi=200, bbox_inches="tight", metadata=SOFTWARE)

    def _draw(self, b: int, scores: Floats, coords: Any, side: float | None = None) -> Any:
        """Draw a map for the positive class, or with several for the bag's highest-scoring."""
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        options = {"title": self.scored.title(b), "scale": self.scored.scale, "side": side}
        ax = plot.heatmap(scores, coords, figure.add_subplot(), **options)  # type: ignore[arg-type]
        if self.args.contributions:
            ax.child_axes[0].set_ylabel("contribution to the score")
        return ax


def _save_tile(image: Any, path: Path) -> None:
    texts = PngInfo()
    for key, text in SOFTWARE.items():
        texts.add_text(key, text)
    image.save(path, "PNG", pnginfo=texts)

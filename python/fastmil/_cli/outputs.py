"""Predictions as tables and pictures."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .. import plot
from .._bags import Bags
from .._models.classifier import BagClassifier
from .._models.predictor import BagPredictor
from .._report.geojson import tile_collection
from .._report.tiles import colour_scale, colours, tile_side
from .._runtime.atomic import replacing
from .._runtime.numbers import is_number
from .._runtime.optional import need
from .._runtime.progress import progress_bar
from .._runtime.types import Array, Floats
from .._search.estimator import AutoMIL
from .._targets.base import named_columns
from .._targets.numbers import NumberReadout

Row = list[Any]
COVERAGE = 0.9  # of the intervals around numbers
MAX_NAME_BYTES, END_LETTERS = 240, 28  # file systems take 255 bytes, and a letter up to four


class Scored:
    """Reads the bags once for their scores, and once more if their instances' are wanted."""

    def __init__(self, model: BagPredictor, bags: Bags) -> None:
        self.model, self.bags, self.readout = model, bags, model._readout
        self.ids = list(range(len(bags))) if bags.ids is None else bags.ids.tolist()
        self.scores = model._decisions(bags)
        self.predicted = model._labels(self.scores)
        self.single = self.scores.ndim == 1
        classes = model.classes_.tolist() if isinstance(model, BagClassifier) else None
        self.names = self.readout.names or classes or list(range(self.scores[0].size))
        # For a heat map: each bag's column, and what that shows.
        self.columns = np.zeros(len(bags), int) if self.single else self.readout.shown(self.scores)
        self.titles = self.readout.titles(model._model.witness)

    @cached_property
    def instance_scores(self) -> list[Floats]:
        return [s.reshape(len(s), -1) for s in self.model._instance_scores(self.bags)]

    @cached_property
    def scale(self) -> tuple[float, float]:
        """One colour scale for the cohort."""
        shown = [own[:, c] for own, c in zip(self.instance_scores, self.columns, strict=True)]
        return colour_scale(shown, signed=isinstance(self.model, BagClassifier))

    def predictions(self) -> list[Row]:
        tables = {"prediction": self.predicted}
        if isinstance(self.model, AutoMIL):
            tables["probability"] = self.model._readout.probabilities(self.scores).round(6)
        elif isinstance(self.model, BagClassifier):
            tables[f"score_{self.names[1]}" if self.single else "score"] = self.scores.round(6)
        elif isinstance(self.readout, NumberReadout) and self.readout.covers(COVERAGE):
            half = self.readout.half_width(COVERAGE)
            tables |= {"low": self.scores - half, "high": self.scores + half}
        columns: dict[str, Any] = {"bag": np.array(self.ids, object)}
        for key, table in tables.items():
            if table.ndim == 1:
                columns[key] = table
            else:
                columns |= named_columns({key: table}, self.names)
        return as_rows(columns)

    def instances(self) -> Iterator[Row]:
        coords, files = self.bags.coords, self.bags._files
        width = 0 if coords is None else min(3, max(places.shape[1] for places in coords))
        merged = files is not None and max(map(len, files)) > 1
        header = ["bag", "row", *"xyz"[:width], *self._score_names]
        yield [*header, "slide"] if merged else header
        for b, (id_, values) in enumerate(zip(self.ids, self.instance_scores, strict=True)):
            places = [[]] * len(values) if coords is None else coords[b].tolist()
            slides = [name for name, size in self._slides(b) for _ in range(size)]
            for row, numbers in enumerate(values.round(6).tolist()):
                place = [*places[row], 0, 0][:width]  # a bag may have fewer axes than others
                cells = [id_, row, *place, *numbers]
                yield [*cells, slides[row]] if merged else cells

    def draw(self, folder: Path, drafts: ExitStack) -> None:
        """For the class that holds the witnesses, or with several the bag's highest-scoring."""
        folder.mkdir(parents=True, exist_ok=True)
        names = file_names(self.ids)
        with progress_bar("heat maps", " bags", None, iterable=names) as progress:
            for b, name in enumerate(progress):
                figure = need("matplotlib.figure", "--heatmaps").Figure(layout="constrained")
                plot.heatmap(
                    self.instance_scores[b][:, self.columns[b]],
                    None if self.bags.coords is None else self.bags.coords[b],
                    figure.add_subplot(),
                    title=self._title(b),
                    scale=self.scale,
                )
                draft = drafts.enter_context(replacing(folder / f"{name}.png"))
                figure.savefig(draft, dpi=130, bbox_inches="tight")

    def _title(self, b: int) -> str:
        title, predicted = str(self.ids[b]), self.predicted[b]
        if isinstance(predicted, float):
            title += f", predicted {predicted:.3g}"
        elif np.ndim(predicted) == 0:
            title += f", predicted {predicted}"
        return f"{title}\nred: {self.titles[self.columns[b]]}"

    def write_geojson(self, folder: Path, side: float | None, drafts: ExitStack) -> None:
        """A file for each slide, also where several are one bag."""
        assert self.bags.coords is not None
        folder.mkdir(parents=True, exist_ok=True)
        slides = [name for b in range(len(self.bags)) for name, _ in self._slides(b)]
        names = iter(file_names(slides))
        for b, coords in enumerate(self.bags.coords):
            borders = np.cumsum([size for _, size in self._slides(b)])[:-1]
            places = np.split(coords[:, :2].astype(float), borders)
            scores = np.split(self.instance_scores[b], borders)
            for xy, own in zip(places, scores, strict=True):
                rgb = colours(own[:, self.columns[b]], self.scale)
                step = side or (tile_side(xy) if len(xy) > 1 else self._usual_side)
                tiles = tile_collection(xy, step, own, self._score_names, rgb)
                draft = drafts.enter_context(replacing(folder / f"{next(names)}.geojson"))
                draft.write_text(json.dumps(tiles), "utf-8")

    @cached_property
    def _usual_side(self) -> float:
        assert self.bags.coords is not None
        return tile_side(max(self.bags.coords, key=len)[:, :2])

    @property
    def _score_names(self) -> list[str]:
        if not self.single:
            return [f"score_{name}" for name in self.names]
        if isinstance(self.model, BagClassifier):
            return [f"score_{self.model.pos_label_}"]
        return ["score"]

    def _slides(self, b: int) -> list[tuple[Any, int]]:
        """The name and the size of each slide of a bag."""
        files = self.bags._files
        return [(self.ids[b], len(self.instance_scores[b]))] if files is None else list(files[b])


def as_rows(columns: dict[str, Array]) -> list[Row]:
    """With a header."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [list(columns), *map(list, rows)]


def for_json(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: for_json(item) for key, item in value.items()}
    return None if value != value else value


def file_names(ids: list[Any]) -> list[str]:
    """Names that stay inside a folder, and differ on a file system that ignores letter case."""
    names, taken = [], set()
    for id_ in ids:
        stem = re.sub(r"^[.-]|[^\w.+= -]", "_", str(id_)) or "_"
        if len(stem.encode()) > MAX_NAME_BYTES:  # ids differ at either end
            stem = f"{stem[:END_LETTERS]}~{stem[-END_LETTERS:]}"
        name, copies = stem, 1
        while name.casefold() in taken:
            copies += 1
            name = f"{stem}~{copies}"
        taken.add(name.casefold())
        names.append(name)
    return names


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)


def write_rows(file: TextIO, rows: Iterable[Row]) -> None:
    """Text is quoted, and gets a leading apostrophe if a spreadsheet would run it as a formula."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows)


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) and not is_number(cell)

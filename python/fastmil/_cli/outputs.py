"""Predictions as tables and pictures."""

import csv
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
from .._runtime.atomic import replacing
from .._runtime.optional import need
from .._runtime.progress import progress_bar
from .._runtime.types import Floats
from .._search.estimator import AutoMIL
from .._stores.numbers import is_number

Row = list[Any]
MAX_NAME_BYTES, END_LETTERS = 240, 28  # file systems take 255 bytes, and a letter up to four


class Report:
    """Reads the bags once for their scores, and once more if their instances' are wanted."""

    def __init__(self, model: BagClassifier, bags: Bags) -> None:
        self.model, self.bags = model, bags
        self.ids = list(range(len(bags))) if bags.ids is None else bags.ids.tolist()
        self.names = model._readout.names or model.classes_.tolist()
        self.scores = model.decision_function(bags)
        self.predicted = model._readout.predict(self.scores)
        self.binary = self.scores.ndim == 1

    @cached_property
    def instance_scores(self) -> list[Floats]:
        return [s.reshape(len(s), -1) for s in self.model.instance_scores(self.bags)]

    def predictions(self) -> list[Row]:
        values = self.scores
        if isinstance(self.model, AutoMIL):
            header, values = self._headed("probability"), self.model._readout.probabilities(values)
        else:
            header = self._headed("score")[1:] if self.binary else self._headed("score")
        labels = self._headed("prediction") if self.predicted.ndim == 2 else ["prediction"]
        tables = (a.reshape(len(a), -1).tolist() for a in (self.predicted, values.round(6)))
        rows = zip(self.ids, *tables, strict=True)
        return [
            ["bag", *labels, *header],
            *([id_, *label, *numbers] for id_, label, numbers in rows),
        ]

    def instances(self) -> Iterator[Row]:
        coords = self.bags.coords
        width = 0 if coords is None else min(3, max(places.shape[1] for places in coords))
        scores = [f"score_{self.model.pos_label_}"] if self.binary else self._headed("score")
        yield ["bag", "row", *"xyz"[:width], *scores]
        for b, (id_, values) in enumerate(zip(self.ids, self.instance_scores, strict=True)):
            places = [[]] * len(values) if coords is None else coords[b].tolist()
            for row, numbers in enumerate(values.round(6).tolist()):
                yield [id_, row, *[*places[row], 0, 0][:width], *numbers]

    def draw(self, folder: Path, drafts: ExitStack) -> None:
        """For the class that holds the witnesses, or with several the bag's highest-scoring."""
        folder.mkdir(parents=True, exist_ok=True)
        names = file_names(self.ids)
        with progress_bar("heat maps", " bags", None, iterable=names) as progress:
            for b, name in enumerate(progress):
                column = int(np.argmax(self.scores[b]))
                shown = self.model.pos_label_ if self.binary else self.names[column]
                verdict = "" if self.predicted.ndim == 2 else f", predicted {self.predicted[b]}"
                figure = need("matplotlib.figure", "--heatmaps").Figure(layout="constrained")
                plot.heatmap(
                    self.instance_scores[b][:, column],
                    None if self.bags.coords is None else self.bags.coords[b],
                    figure.add_subplot(),
                    title=f"{self.ids[b]}{verdict}\nred: evidence for {shown}",
                )
                figure.savefig(
                    drafts.enter_context(replacing(folder / f"{name}.png")),
                    dpi=130,
                    bbox_inches="tight",
                )

    def _headed(self, prefix: str) -> list[str]:
        return [f"{prefix}_{name}" for name in self.names]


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

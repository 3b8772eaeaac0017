"""What the commands print and write: predictions as tables, JSON and aligned text."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._bags.bags import Bags
from .._models.classifier import BagClassifier
from .._models.estimator import BagPredictor
from .._models.explanation import Explaining, Explanation
from .._report.tables import Row, as_rows
from .._report.tiles import colour_scale, map_caption
from .._search.classifier import AutoMIL
from .._study.features import Importance, feature_table
from .._study.tasks import named_columns
from .._targets.quantities import NumberReadout
from .._targets.survival_times import SurvivalReadout
from .._util.types import Floats

Result = tuple[Any, str]  # of a command: for --json, and as text
VALUE_COLUMN = 19  # where the values start in aligned lines
NEXT_LINE = "\n" + " " * VALUE_COLUMN  # within one value
COVERAGE = 0.9  # of the intervals around numbers
MAX_NAME_BYTES, END_LETTERS = 240, 28  # file systems take 255 bytes, and a letter up to four


class Scored:
    """Reads the bags once for their scores, and once more if their instances' are wanted."""

    def __init__(self, model: BagPredictor, bags: Bags, contributions: bool = False) -> None:
        """With `contributions`, those stand in for the instance scores."""
        self.contributions = contributions
        self.model, self.bags, self.readout = model, bags, model._readout
        self.sizes = bags.sizes
        self.ids = list(range(len(bags))) if bags.ids is None else bags.ids.tolist()
        self.scores = model._decisions(bags)
        self.predicted = model._labels(self.scores)
        self.single = self.scores.ndim == 1
        classes = model.classes_.tolist() if isinstance(model, BagClassifier) else None
        self.names = self.readout.names or classes or list(range(self.scores[0].size))
        # For a heat map: each bag's column, and what that shows.
        self.columns = np.zeros(len(bags), int) if self.single else self.readout.shown(self.scores)
        self.titles = model._titles

    @cached_property
    def instance_scores(self) -> list[Floats]:
        if self.contributions:
            scores = [self._toward * own for own in self.explanation.instances]
        else:
            scores = self.model.instance_scores(self.bags)
        return [own.reshape(len(own), -1) for own in scores]

    @cached_property
    def explanation(self) -> Explanation:
        if not isinstance(self.model, Explaining):
            raise ValueError(f"A {type(self.model).__name__} gives no contributions.")
        return self.model.explain(self.bags)

    @property
    def _toward(self) -> int:
        return self.model._toward_positive

    def shown(self, b: int) -> Floats:
        """The scores that a picture of this bag shows."""
        return self.instance_scores[b][:, self.columns[b]]

    def features(self) -> list[Row]:
        found, bags = self.explanation, self.model._matching(self.bags)
        importance = Importance.of(self._toward * found.features, bags)
        return as_rows(feature_table([importance], found.feature_names, self.titles))

    @cached_property
    def scale(self) -> tuple[float, float]:
        """One colour scale for the cohort."""
        shown = list(map(self.shown, range(len(self.bags))))
        return colour_scale(
            shown, signed=self.contributions or isinstance(self.model, BagClassifier)
        )

    def predictions(self, times: list[float] | None) -> list[Row]:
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
        if times and isinstance(self.readout, SurvivalReadout):
            curves = self.readout.survival(self.scores, times).round(6)
            columns |= named_columns({"survival_at": curves}, [f"{time:g}" for time in times])
        return as_rows(columns)

    def instances(self) -> Iterator[Row]:
        coords, files = self.bags.coords, self.bags.files
        width = 0 if coords is None else min(3, max(places.shape[1] for places in coords))
        merged = files is not None and max(map(len, files)) > 1
        names = self.bags.instance_ids
        header = ["bag", "row", *"xyz"[:width], *self.score_names]
        yield header + ["slide"] * merged + ["instance"] * (names is not None)
        for b, (id_, values) in enumerate(zip(self.ids, self.instance_scores, strict=True)):
            places = [[]] * len(values) if coords is None else coords[b].tolist()
            slides = [name for name, size in self.slides(b) for _ in range(size)]
            for row, numbers in enumerate(values.round(6).tolist()):
                place = [*places[row], 0, 0][:width]  # a bag may have fewer axes than others
                cells = [id_, row, *place, *numbers]
                cells += [slides[row]] if merged else []
                yield cells if names is None else [*cells, str(names[b][row])]

    def title(self, b: int) -> str:
        title, predicted = str(self.ids[b]), self.predicted[b]
        if isinstance(predicted, float):
            title += f", predicted {predicted:.3g}"
        elif np.ndim(predicted) == 0:
            title += f", predicted {predicted}"
        column = self.columns[b]
        called = self.model._is_called(predicted, column)
        return f"{title}\n{map_caption(self.titles[column], self.shown(b), self.scale, called)}"

    @property
    def score_names(self) -> list[str]:
        word = "contribution" if self.contributions else "score"
        if not self.single:
            return [f"{word}_{name}" for name in self.names]
        if isinstance(self.model, BagClassifier):
            return [f"{word}_{self.model.pos_label_}"]
        return [word]

    def slides(self, b: int) -> list[tuple[Any, int]]:
        """The name and the size of each slide of a bag."""
        files = self.bags.files
        return [(self.ids[b], int(self.sizes[b]))] if files is None else list(files[b])


def for_json(value: Any) -> Any:
    """JSON has no NaN, and its keys are text."""
    if isinstance(value, dict):
        return {str(key): for_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(for_json, value))
    return None if value != value else value


def file_names(ids: list[Any]) -> list[str]:
    """Names that stay inside a folder, and differ on a file system that ignores letter case."""
    names, taken = [], set()
    for id_ in ids:
        stem = re.sub(r"^[.-]|[^\w.+= -]", "_", str(id_)) or "_"
        stem = re.sub(
            r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", r"\1_", stem
        )  # Windows' devices
        if len(stem.encode()) > MAX_NAME_BYTES:  # ids differ at either end
            stem = f"{stem[:END_LETTERS]}~{stem[-END_LETTERS:]}"
        name, copies = stem, 1
        while name.casefold() in taken:
            copies += 1
            name = f"{stem}~{copies}"
        taken.add(name.casefold())
        names.append(name)
    return names


def aligned(lines: dict[str, Any]) -> str:
    """Names and values in two columns. Lines whose value is None are left out."""
    known = {name: value for name, value in lines.items() if value is not None}
    return "\n".join(f"{name + ':':{VALUE_COLUMN}}{value}" for name, value in known.items())


def as_text(rows: list[Row]) -> str:
    """A table for the terminal."""
    cells = [[f"{c:.3f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

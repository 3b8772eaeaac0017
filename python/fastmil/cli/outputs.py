"""What the commands print and write of a model's answers."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .. import Bags
from .._util.messages import listing
from .._util.types import Floats
from ..base import Answers, BagPredictor
from ..study.maps import colour_scale, map_caption
from ..study.outputs import Row, as_rows
from ..study.predictions import headed
from ..study.terminal import NEXT_LINE

Output = tuple[Any, str]  # of a command: for --json, and as text
COVERAGE = 0.9  # of the intervals around numbers
MAX_NAME_BYTES, END_LETTERS = 240, 28  # file systems take 255 bytes, and a letter up to four


class Scored:
    """A model's answers as tables. With `contributions`, those stand in for the instance scores."""

    def __init__(self, model: BagPredictor, bags: Bags, contributions: bool = False) -> None:
        self.answers, self.bags, self.contributions = Answers(model, bags), bags, contributions
        self.ids = list(range(len(bags))) if bags.ids is None else bags.ids.tolist()
        self.is_classifier = hasattr(model, "classes_")

    @property
    def instance_scores(self) -> list[Floats]:
        answers = self.answers
        return answers.instance_contributions if self.contributions else answers.instance_scores

    def shown(self, b: int) -> Floats:
        """Return the scores that a picture of this bag shows."""
        return self.instance_scores[b][:, self.answers.shown[b]]

    @cached_property
    def scale(self) -> tuple[float, float]:
        """One colour scale for the cohort."""
        shown = list(map(self.shown, range(len(self.bags))))
        return colour_scale(shown, signed=self.contributions or self.is_classifier)

    def predictions(self, times: list[float] | None) -> list[Row]:
        answers, scores = self.answers, self.answers.decisions
        tables = {"prediction": answers.predictions}
        if (probabilities := answers.probabilities) is not None:
            tables["probability"] = probabilities.round(6)
        elif self.is_classifier:
            tables[f"score_{answers.names[1]}" if scores.ndim == 1 else "score"] = scores.round(6)
        elif (half := answers.half_width(COVERAGE)) is not None:
            tables |= {"low": scores - half, "high": scores + half}
        columns: dict[str, Any] = {"bag": np.array(self.ids, object)}
        for key, table in tables.items():
            columns |= {key: table} if table.ndim == 1 else headed({key: table}, answers.names)
        if times:
            curves = answers.survival(times).round(6)
            columns |= headed({"survival_at": curves}, [f"{time:g}" for time in times])
        if answers.familiarity is not None:
            columns["familiarity"] = answers.familiarity.round(6)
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
        answers, title = self.answers, str(self.ids[b])
        if isinstance(predicted := answers.predictions[b], float):
            title += f", predicted {predicted:.3g}"
        elif np.ndim(predicted) == 0:
            title += f", predicted {predicted}"
        shows = answers.titles[answers.shown[b]]
        return f"{title}\n{map_caption(shows, self.shown(b), self.scale, answers.is_called(b))}"

    @property
    def score_names(self) -> list[str]:
        word = "contribution" if self.contributions else "score"
        if self.answers.decisions.ndim == 2:
            return [f"{word}_{name}" for name in self.answers.names]
        return [f"{word}_{self.answers.model.pos_label_}" if self.is_classifier else word]

    def slides(self, b: int) -> list[tuple[Any, int]]:
        """Return the name and the size of each slide of a bag."""
        files = self.bags.files
        return [(self.ids[b], int(self.bags.sizes[b]))] if files is None else list(files[b])


def left_out_lines(reasons: Mapping[str, list[Any]]) -> str | None:
    lines = (f"{len(ids):,} ({reason}): {listing(ids, 3)}" for reason, ids in reasons.items())
    return NEXT_LINE.join(lines) or None


def file_names(ids: list[Any]) -> list[str]:
    """Return names that stay inside a folder, and differ even where letter case is ignored."""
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

"""Which figures a report gets, drawn as SVG and PNG without a window."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..._util.messages import ignoring
from .. import figures
from ..maps import draw_tiles
from ..outputs import SVG_MARK, Row
from ..result import Example, Result
from ..risk_groups import RiskGroups
from ..wording import BASELINES, TITLES, main_metric
from .templates import valid_in_xml

# For a journal's column: text stays text, in a usual font, and the same study gives the same file.
STYLE = {
    "font.size": 9,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fastmil",
    "text.parse_math": False,
}
SQUARE, FOREST_WIDTH, FOREST_ROW = (3.0, 3.0), 3.2, 0.22  # inches of the axes' figure


class Chart(NamedTuple):
    title: str
    svg: str
    rows: list[Row]


def charts_of(result: Result) -> dict[str, Chart]:
    """Draw a study's figures, by the names of their files. What the bags add comes first."""
    table, main, charts = result.table, main_metric(result.metrics), {}
    if "covariates" in result.baselines and not result.setting.ignores_covariates:
        names = [name for name in BASELINES if name in result.baselines]
        gains = {BASELINES[name]: result.compare(result.baselines[name])[main] for name in names}
        charts["gains"] = forest("What the bags add", gains, f"Gain in {TITLES[main]}", 0)
    if table.kind and any(0 < t.truth[:, 1].mean() < 1 for t in result.label_tables.values()):
        charts["roc"] = chart("ROC curve", figures.roc, result)
        charts["precision_recall"] = chart("Precision and recall", figures.precision_recall, result)
        if table.kind == "probability":
            charts["calibration"] = chart("Calibration", figures.calibration, result)
    if RiskGroups.of(table):
        title = "Kaplan–Meier curves, by halves of risk"
        charts["kaplan_meier"] = chart(title, figures.kaplan_meier, result, size=(4.2, 3.0))
    labels = figures.ranked_labels(result) if len(table.rated) > 1 else {}
    if table.task == "numbers":
        for number, label in enumerate(list(labels or table.names)[: figures.MAX_CURVES], 1):
            title = "Predicted against true"
            charts[f"predicted_{number}"] = chart(title, figures.predicted, result, label)
    if labels:
        named = {str(label): rows for label, rows in labels.items()}
        charts["labels"] = forest("Each label", *figures.of_tables(named))
    for number, column in enumerate(result.shown_columns, 1):
        charts[f"by_{number}"] = forest(f"By {column}", *figures.by_subgroup(result, column))
    return charts


def forest(title: str, entries: Any, measure: str, null: float) -> Chart:
    size = (
        FOREST_WIDTH,
        FOREST_ROW * (len(entries) + 1) / 0.77,
    )  # matplotlib's margins take the rest
    return chart(title, figures.forest, entries, measure, null, size=size)


def chart(title: str, draw: Callable[..., list[Row]], *arguments: Any, size: Any = SQUARE) -> Chart:
    text = io.StringIO()
    with _figure(size) as figure:
        rows = draw(figure.add_subplot(), *arguments)
        unsigned = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(text, format="svg", bbox_inches="tight", metadata=unsigned)
    svg = valid_in_xml(text.getvalue())
    return Chart(title, SVG_MARK + svg[svg.index("<svg") :], rows)


def map_picture(example: Example, scale: tuple[float, float]) -> str:
    """Return a bag's heat map as a PNG file in base 64."""
    picture = io.BytesIO()
    with _figure((2, 2)) as figure:
        ax = figure.add_axes((0, 0, 1, 1))
        draw_tiles(ax, example.scores, example.coords, scale)
        ax.set_axis_off()
        figure.savefig(picture, format="png", dpi=160, facecolor="0.85")
    return base64.b64encode(picture.getvalue()).decode()


@contextmanager
def _figure(size: tuple[float, float]) -> Iterator[Any]:
    from matplotlib import style
    from matplotlib.figure import Figure

    # A viewer draws the text, so a letter that matplotlib's font lacks does no harm.
    with ignoring("Glyph|Matplotlib currently does not support"), style.context(["default", STYLE]):
        yield Figure(size)

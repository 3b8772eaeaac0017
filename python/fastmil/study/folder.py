"""The folder of a study: its predictions, metrics, features, report and charts."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from .._util.files import Drafts, naming
from .._util.spelling import category_text
from .._util.types import Array
from .outputs import as_given, as_rows, draft_in, for_json, is_ours, write_csv
from .report.page import chart_files, write_report
from .result import Result

PREDICTIONS, METRICS, REPORT = "predictions.csv", "metrics.json", "report.html"
FEATURES, CHARTS = "features.csv", "charts"
FIRST_COLUMNS = ["bag", "group", "repeat", "fold"]


def files_of(folder: Path) -> list[Path]:
    """Return the files that a new study in this folder could replace."""
    named = [folder / name for name in (PREDICTIONS, METRICS, REPORT, FEATURES)]
    return named + chart_files(folder / CHARTS)


def details(result: Result) -> dict[str, Any]:
    """Return what metrics.json holds beside the metrics."""

    def by(label: Any) -> dict[str, Any]:
        each = {column: result.by(column, label) for column in result.shown_columns}
        return {c: {category_text(value): m for value, m in each[c].items()} for c in each}

    table, asked = result.table, result.setting.subgroups
    labels = result.label_tables if asked and len(table.rated) > 1 else ()
    thresholds = [float(table.threshold[rows[0]]) for rows in table.fold_rows]
    facts = {
        "pos_label": result.pos_label,
        "thresholds": None if table.positive is None else thresholds,
        "per_label": result.per_label,
        "log_rank": result.log_rank,
        "by": by(None),
        "per_label_by": {label: by(label) for label in labels},
        "baselines": {name: baseline.metrics for name, baseline in result.baselines.items()},
        "gains": {name: result.compare(baseline) for name, baseline in result.baselines.items()},
    }
    return {name: value for name, value in facts.items() if value not in (None, {})}


def write_study(result: Result, folder: Path) -> None:
    numbers = json.dumps(for_json(result.metrics | details(result)), indent=2)
    with Drafts() as drafts:
        write_csv(draft_in(folder, PREDICTIONS, drafts), as_rows(result.predictions))
        draft_in(folder, METRICS, drafts).write_text(numbers, "utf-8")
        if result.features:
            write_csv(draft_in(folder, FEATURES, drafts), as_rows(result.features))
        elif is_ours(folder / FEATURES):
            drafts.remove(folder / FEATURES)
        write_report(result, draft_in(folder, REPORT, drafts), folder / CHARTS, drafts)


def read_study(folder: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return the columns of a study's predictions as text, and what any metrics.json holds."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not the folder of a study, as 'fastmil cv -o' writes it.")
    path = folder / PREDICTIONS
    with naming(path, "a study's predictions"), path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = [list(map(as_given, row)) for row in csv.reader(file) if row] or [[]]
        if header[:4] != FIRST_COLUMNS or not rows or {len(header)} != set(map(len, rows)):
            raise ValueError("it is not as 'fastmil cv -o' and 'fastmil test -o' write it.")
    with naming(path := folder / METRICS, "a study's metrics"):
        facts = dict(json.loads(path.read_text("utf-8-sig"))) if path.is_file() else {}
    return dict(zip(header, np.array(rows, object).T, strict=True)), facts

"""`fastmil compare`: reads finished studies, and sets them side by side."""

import csv
import json
from argparse import Namespace
from pathlib import Path

import numpy as np

from .._bags.covariates import category_text
from .._report.drawing import Entry, Forest
from .._report.folders import draft_in
from .._report.page import write_charts
from .._report.tables import as_given, write_csv
from .._report.templates import render
from .._study.class_tasks import Binary
from .._study.comparison import Comparison, Table
from .._study.metrics import AUC_AT
from .._study.titles import PER_GROUP, main_metric, titles_of
from .._util.files import Drafts, check_writable, naming
from .._util.messages import listing
from .outputs import NEXT_LINE, Result, aligned, as_text, for_json
from .study import CHARTS, METRICS, PREDICTIONS

FIRST_COLUMNS = ["bag", "group", "repeat", "fold"]


def compare(args: Namespace) -> Result:
    paths = [Path(study).expanduser() for study in args.studies]
    if len(set(map(Path.resolve, paths))) < max(2, len(paths)):
        raise ValueError("compare needs two studies or more, and each once.")
    if args.output:
        check_writable(Path(args.output, CHARTS), folder=True)
    names = [path.resolve().name for path in paths]
    names = names if len(set(names)) == len(names) else list(map(str, paths))
    tables = dict(zip(names, map(_read, paths), strict=True))
    pos_label, times = _facts_of(paths[0] / METRICS)
    comparison = Comparison.of(tables, args.pos_label or pos_label, times)

    first = comparison.studies[names[0]]
    target, (header, *rows) = first.target, comparison.table
    positive = str(target.labels[target.positive]) if isinstance(target, Binary) else None
    reasons = {f"not tested in {name}": ids for name, ids in comparison.left_out.items()}
    left_out = [f"{len(ids):,} ({reason}): {listing(ids, 3)}" for reason, ids in reasons.items()]
    lines = {
        "shared bags": f"{first.n_bags:,}",
        "left out": NEXT_LINE.join(left_out) or None,
        "positive class": positive,
    }
    if args.output:
        _write(comparison, args, positive=positive, reasons=reasons)
        lines["wrote"] = f"comparison.csv, comparison.html and {CHARTS} in {args.output}"
    result = {
        "bags": first.n_bags,
        "left_out": comparison.left_out,
        "pos_label": positive,
        "differences": [dict(zip(header, row, strict=True)) for row in rows],
    }
    main = main_metric(first.metrics)
    shown = [
        row
        for row in rows
        if row[0] == main or (row[0] == main + PER_GROUP and not comparison.labels)
    ]
    return for_json(
        result
    ), f"{as_text([header, *sorted(shown, key=lambda row: row[0])])}\n{aligned(lines)}"


def _read(study: Path) -> Table:
    if not study.is_dir():
        raise ValueError(f"{study} is not the folder of a study, as 'fastmil cv -o' writes it.")
    path = study / PREDICTIONS
    with naming(path, "a study's predictions"), path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = [list(map(as_given, row)) for row in csv.reader(file) if row] or [[]]
        if header[:4] != FIRST_COLUMNS or not rows or {len(header)} != set(map(len, rows)):
            raise ValueError("it is not as 'fastmil cv -o' and 'fastmil test -o' write it.")
    return dict(zip(header, np.array(rows, object).T, strict=True))


def _facts_of(metrics: Path) -> tuple[str | None, list[float]]:
    """Return a study's positive class, and the times at which it gave the AUC, if it says so."""
    with naming(metrics, "a study's metrics"):
        facts = json.loads(metrics.read_text("utf-8-sig")) if metrics.is_file() else {}
        names, positive = titles_of(facts), facts.get("pos_label")
    times = [float(name.removeprefix(AUC_AT)) for name in names if name.startswith(AUC_AT)]
    return None if positive is None else category_text(positive), times


def _write(comparison: Comparison, args: Namespace, **facts: object) -> None:
    studies, pairs = comparison.studies, comparison.differences
    first = next(iter(studies.values()))
    titles, main = titles_of(first.metrics), main_metric(first.metrics)
    entries = [Entry(f"{a} − {b}", own[main], {}) for (a, b), own in pairs.items()]
    charts = {
        "differences": Forest("Paired differences", f"difference in {titles[main]}", entries, 0)
    }
    facts |= {"studies": studies, "pairs": pairs, "first": first, "titles": titles}
    page = render("comparison.html", charts=charts, command=args.line, **facts)
    folder = Path(args.output).expanduser()
    with Drafts() as drafts:
        write_charts(charts, folder / CHARTS, drafts)
        write_csv(draft_in(folder, "comparison.csv", drafts), comparison.table)
        draft_in(folder, "comparison.html", drafts).write_text(page, "utf-8")

"""What `cv` and `test` print, and the folder of a study that they write."""

import json
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._bags.covariates import category_text
from .._evaluation.evaluation import Evaluation, over_folds
from .._io.dataset import Dataset
from .._report.folders import draft_in, is_ours, refuse_foreign
from .._report.page import chart_files, write_report
from .._report.tables import as_rows, write_csv
from .._report.templates import p_text
from .._study.held_out import HeldOut
from .._study.study import Study
from .._study.titles import BASELINES, TITLES, main_metric
from .._util.files import Drafts
from .._util.threads import count_threads
from .inputs import check_outputs
from .outputs import Result, aligned, as_text, for_json

PREDICTIONS, METRICS, REPORT = "predictions.csv", "metrics.json", "report.html"
FEATURES, CHARTS = "features.csv", "charts"
MAX_PRINTED = 30  # labels, or subgroups of one column


def check_study_outputs(args: Namespace) -> None:
    if args.output:
        folder = Path(args.output).expanduser()
        files = [folder / name for name in (PREDICTIONS, METRICS, REPORT, FEATURES)]
        check_outputs(args, *files, folders=[args.output, str(folder / CHARTS)])
        for path in files + chart_files(folder / CHARTS):
            refuse_foreign(path)


def finish_study(
    args: Namespace, dataset: Dataset, evaluation: Evaluation, warnings: list[str]
) -> Result:
    """`warnings` are those of reading the data."""
    evaluation = evaluation._with(
        names=dataset.label_names,
        outcome=args.label[0] if len(args.label) == 1 else None,
        command=args.line,
        warnings=list(dict.fromkeys([*warnings, *evaluation.warnings])),
        left_out=dict(dataset.left_out),
        subgroups=dict(dataset.subgroups),
    )
    details = _details(evaluation)
    if args.output:
        _write(evaluation, details, Path(args.output).expanduser())
    isa, threads = _core.build_info()["isa"], count_threads(args.jobs)
    result: dict[str, Any] = {}
    for name, values in evaluation.folds.items():
        result[name], result[f"{name}_std"] = over_folds(values)
    result |= details | {
        "metrics": evaluation.metrics,
        "folds": len(evaluation.folds["fit_time"]),
        "instruction_set": isa,
        "threads": threads,
    }
    lines = {"instruction set": isa, "threads": threads}
    if args.output:
        lines["wrote"] = ", ".join(
            str(Path(args.output, n)) for n in (PREDICTIONS, METRICS, REPORT)
        )
    study = evaluation._known
    parts = [(c, details["by"][c], study.shown_subgroups[c]) for c in dataset.subgroups]
    if study.target.n_columns > 1:
        parts.insert(0, ("label", details["per_label"], study.labels))
    tables = [f"\n{_table(heading, own, rows.values())}\n" for heading, own, rows in parts if own]
    text = [
        aligned({"data": dataset.bags}),
        str(evaluation),
        *_baselines(study),
        *tables,
        aligned(lines),
    ]
    return for_json(result), "\n".join(text)


def _baselines(study: Study) -> list[str]:
    """Return a table of the plain models, and of what the study's model adds to each."""
    main = main_metric(study.held_out.metrics)
    rows = [
        [BASELINES[name], own.metrics[main]["value"], *study.held_out.less(own)[main].values()]
        for name, own in study.baselines.items()
    ]
    header = ["baseline", TITLES[main], "the model adds", "low", "high"]
    return [f"\n{as_text([header, *rows])}\n"] if rows else []


def _details(evaluation: Evaluation) -> dict[str, Any]:
    """What metrics.json holds beside the metrics and the baselines."""
    study = evaluation._known
    found = {
        "pos_label": evaluation.pos_label,
        "per_label": evaluation.per_label,
        "log_rank": evaluation.log_rank,
        "by": {
            column: {category_text(value): study.metrics_of(rows) for value, rows in own.items()}
            for column, own in study.shown_subgroups.items()
        },
    }
    return {name: own for name, own in found.items() if own not in (None, {})}


def _write(evaluation: Evaluation, details: dict[str, Any], folder: Path) -> None:
    numbers: dict[str, Any] = evaluation.metrics | details
    if evaluation.baselines:
        numbers["baselines"] = {name: own.metrics for name, own in evaluation.baselines.items()}
    with Drafts() as drafts:
        write_csv(draft_in(folder, PREDICTIONS, drafts), as_rows(evaluation.predictions))
        text = json.dumps(for_json(numbers), indent=2)
        draft_in(folder, METRICS, drafts).write_text(text, "utf-8")
        if features := evaluation.features:
            write_csv(draft_in(folder, FEATURES, drafts), as_rows(features))
        elif is_ours(folder / FEATURES):
            drafts.remove(folder / FEATURES)
        page = draft_in(folder, REPORT, drafts)
        write_report(evaluation._known, evaluation.folds, page, folder / CHARTS, drafts)


def _table(heading: str, parts: dict[Any, dict[str, Any]], held_out: Iterable[HeldOut]) -> str:
    """The main metric of each label or subgroup. Labels come with their tests, the surest first."""
    first = next(iter(parts.values()))
    counts = {name: own.n_bags for name, own in zip(parts, held_out, strict=True)}
    main, tests = main_metric(first), [test for test in "pq" if test in first]
    names = sorted(parts, key=lambda name: np.nan_to_num(parts[name].get("p", 0), nan=2))
    rows = [
        [
            name,
            counts[name],
            *parts[name][main].values(),
            *(p_text(parts[name][test]) for test in tests),
        ]
        for name in names[:MAX_PRINTED]
    ]
    more = [f"and {len(names) - len(rows)} more"] * (len(names) > len(rows))
    return "\n".join(
        [as_text([[heading, "bags", TITLES[main], "low", "high", *tests], *rows]), *more]
    )

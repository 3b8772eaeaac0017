"""What `cv` and `test` print and write."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import _core
from .._util.threads import count_threads
from ..io import Dataset
from ..study import Evaluation
from ..study.folder import CHARTS, REPORT, details, files_of
from ..study.outputs import for_json, refuse_foreign
from ..study.terminal import aligned, over_folds, tables
from .inputs import check_outputs
from .outputs import Output

TIME_UNIT = re.compile(r"(?i)(?<![a-z])(hour|day|week|month|year)s?(?![a-z])")


def check_study_outputs(args: Namespace) -> None:
    if args.output:
        folder = Path(args.output).expanduser()
        files = files_of(folder)
        tables = [path for path in files if path.parent == folder]
        check_outputs(args, *tables, folders=[args.output, str(folder / CHARTS)])
        for path in files:
            refuse_foreign(path)


def finish_study(
    args: Namespace, dataset: Dataset, result: Evaluation, warnings: list[str]
) -> Output:
    """Write any folder, and return what to print. `warnings` are those of reading the data."""
    named_unit = TIME_UNIT.search(" ".join(args.time or ()))
    result = result.with_notes(
        outcome=dataset.label_names[0] if args.label and len(dataset.label_names) == 1 else None,
        time_unit=args.time_unit or (named_unit and f"{named_unit[1].lower()}s"),
        command=args.line,
        warnings=list(dict.fromkeys([*warnings, *result.warnings])),
        left_out=dict(dataset.left_out),
        subgroups=dict(dataset.subgroups),
    )
    isa, threads = _core.build_info()["isa"], count_threads(args.jobs)
    lines = {"instruction set": isa, "threads": threads}
    if args.output:
        result.save(args.output)
        lines["wrote"] = f"{Path(args.output, REPORT)}, with its tables and charts beside it"
    facts: dict[str, Any] = {}
    for name, values in result.folds.items():
        facts[name], facts[f"{name}_std"] = over_folds(values)
    facts |= details(result) | {"metrics": result.metrics, "folds": len(result.setting.splits)}
    facts |= {"instruction_set": isa, "threads": threads}
    head = f"{aligned({'data': dataset.bags})}\n{result}"
    return for_json(facts), "\n\n".join([head, *tables(result), aligned(lines)])

"""`fastmil compare`: finished studies side by side."""

from argparse import Namespace
from pathlib import Path

from .._util.files import check_writable
from ..study import Comparison
from ..study.folder import CHARTS
from ..study.intervals import PER_GROUP
from ..study.outputs import for_json
from ..study.terminal import aligned, as_text
from ..study.wording import main_metric
from .outputs import Output, left_out_lines


def compare(args: Namespace) -> Output:
    if args.output:
        check_writable(Path(args.output, CHARTS), folder=True)
    comparison = Comparison(args.studies, args.pos_label)
    n_bags, (header, *rows) = next(iter(comparison.tables.values())).n_bags, comparison.rows()
    reasons = {f"not tested in {name}": ids for name, ids in comparison.left_out.items()}
    lines = {
        "shared bags": f"{n_bags:,}",
        "left out": left_out_lines(reasons),
        "positive class": comparison.pos_label,
    }
    if args.output:
        comparison.save(args.output, args.line)
        lines["wrote"] = f"comparison.csv, comparison.html and {CHARTS} in {args.output}"
    facts = {
        "bags": n_bags,
        "left_out": comparison.left_out,
        "pos_label": comparison.pos_label,
        "differences": [dict(zip(header, row, strict=True)) for row in rows],
    }
    main = main_metric({row[0] for row in rows})
    names = [main] if "label" in header else [main, main + PER_GROUP]
    shown = [row for name in names for row in rows if row[0] == name]
    return for_json(facts), f"{as_text(header, shown, len(shown))}\n{aligned(lines)}"

"""A result as plain text."""

from typing import Any

import numpy as np

from .._util.types import Floats
from .intervals import PER_GROUP
from .result import Result, metrics_of
from .wording import BASELINES, TITLES, TOO_FEW_SITES, main_metric, p_text, titles_of, with_interval

VALUE_COLUMN = 19  # where the values start in aligned lines
NEXT_LINE = "\n" + " " * VALUE_COLUMN  # within one value
MAX_PRINTED = 30  # labels, or subgroups of one column


def summary(result: Result) -> str:
    """Return the metrics. With covariates, what the bags add to those comes first."""
    folds, n_folds = result.folds, len(result.folds["fit_time"])
    over = {name: _mean_and_spread(name, folds[name]) for name in folds}
    if result.setting is None:  # as in a result of the first release
        return aligned({title: over[name] for name, title in titles_of(folds).items()})
    metrics, lines = result.metrics, {}
    if max(map(len, result.table.fold_rows)) == 1:  # a single bag has no AUC or R²
        over = {}
    is_combined = result.setting.covariates and not result.setting.ignores_covariates
    if is_combined and (alone := result.baselines.get("covariates")):
        main = main_metric(metrics)
        gain, before = with_interval(result.compare(alone)[main]), alone.metrics[main]["value"]
        lines["the bags add"] = f"{gain} to the covariates' {TITLES[main]} of {before:.3f}"
    has_intervals = not result.table.has_too_few_sites
    if n_folds > 1:
        lines[""] = f"{'over the folds':17}all together" + " (95% interval)" * has_intervals
    for name, title in titles_of(metrics).items():
        whole = with_interval(metrics[name], _digits(name, metrics[name]["value"]))
        lines[title] = f"{over.get(name, ''):16} " * (n_folds > 1) + whole
        if name + PER_GROUP in metrics:
            lines[title] += f", per patient {metrics[name + PER_GROUP]['value']:.3f}"
    test, seconds = result.log_rank, over_folds(folds["fit_time"])[0]
    return aligned(
        lines
        | {
            "positive class": result.pos_label,
            "log-rank test": f"p = {test['p']:.2g}" if test and not np.isnan(test["p"]) else None,
            "note": None if has_intervals else TOO_FEW_SITES,
            "time": f"{seconds:.3g} s a fit, {n_folds} folds" if seconds else None,
        }
    )


def tables(result: Result) -> list[str]:
    """Return the main metric of each baseline, label and subgroup."""
    main, texts = main_metric(result.metrics), []
    ends, several = ["low", "high"], len(result.table.rated) > 1
    rows = [
        [BASELINES[name], baseline.metrics[main]["value"], *result.compare(baseline)[main].values()]
        for name, baseline in result.baselines.items()
    ]
    texts.append(as_text(["baseline", TITLES[main], "the model adds", *ends], rows))
    if several:
        labels = sorted(
            result.per_label.items(), key=lambda pair: np.nan_to_num(pair[1]["p"], nan=2)
        )
        sizes = {name: table.n_bags for name, table in result.label_tables.items()}
        rows = [[n, sizes[n], *m[main].values(), p_text(m["p"]), p_text(m["q"])] for n, m in labels]
        texts.append(as_text(["label", "bags", TITLES[main], *ends, "p", "q"], rows))
    for column in (
        result.shown_columns if result.table.has_too_few_sites else result.setting.subgroups
    ):
        rows = [
            [value, *[label] * several, table.n_bags, *metrics_of(table)[main].values()]
            for label in (result.label_tables if several else [None])
            for value, table in result.subgroups(column, label).items()
        ]
        texts.append(as_text([column, *["label"] * several, "bags", TITLES[main], *ends], rows))
    return list(filter(None, texts))


def _mean_and_spread(name: str, values: Floats) -> str:
    mean, spread = over_folds(values)
    digits = _digits(name, mean)
    return "" if np.isnan(mean) else f"{mean:.{digits}f} ± {spread:.{digits}f}"


def _digits(name: str, value: float) -> int:
    """Return the decimals to print. An error has the unit of y, however small that is."""
    return 3 - int(np.log10(value)) if name in ("rmse", "mae") and 0 < value < 0.1 else 3


def over_folds(values: Floats) -> tuple[float, float]:
    """Return a metric's mean and deviation over the folds in which it is defined."""
    known = values[~np.isnan(values)]
    return (float(known.mean()), float(known.std())) if len(known) else (np.nan, np.nan)


def aligned(lines: dict[str, Any]) -> str:
    """Put names and values in two columns. Lines whose value is None are left out."""
    known = {name and f"{name}:": value for name, value in lines.items() if value is not None}
    return "\n".join(f"{name:{VALUE_COLUMN}}{value}" for name, value in known.items())


def as_text(header: list[Any], rows: list[list[Any]], limit: int = MAX_PRINTED) -> str:
    """Return a table, or nothing if it has no rows."""
    cells = [list(map(_cell, row)) for row in [header, *rows[:limit]]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    more = [f"and {len(rows) - limit} more"] if len(rows) > limit else []
    return "\n".join(lines + more) if rows else ""


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "–" if np.isnan(value) else f"{value:z.3f}"

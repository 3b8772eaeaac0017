"""Writes the pages: `report.html` of one study, and `comparison.html` of several."""

import platform
import re
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..._util.files import Drafts
from ..._util.messages import listing
from ..._util.types import Floats
from ..features import TOP
from ..intervals import intervals
from ..maps import colour_scale, colours, map_caption
from ..outputs import draft_in, is_ours, write_csv
from ..predictions import MIN_SITES, Predictions
from ..ranking import is_ranked_within
from ..result import Example, Result, Setting, metrics_of
from ..wording import BASELINES, TOO_FEW_SITES, main_metric, titles_of
from .charts import Chart, charts_of, forest, map_picture
from .templates import render

N_ERRORS, MAX_COLUMNS = 10, 8  # of the table of the worst errors
MAX_CLASSES = 20  # in a confusion matrix
LIBRARIES = ("fastmil", "numpy", "scipy", "scikit-learn")
CHART_FILE = re.compile(
    r"(gains|roc|precision_recall|calibration|kaplan_meier|labels|predicted_\d|by_\d+)\.(svg|csv)"
)
FAMILIES = {
    "pooled": "ridge models on summaries of each bag",
    "additive": "additive models, which sum over a bag's instances",
    "chamfer": "ridge models on distances between bags",
    "soft_bag": "soft-bag models, which score a bag by its strongest instances",
    "ismil": "IS-MIL models on prototype instances",
    "cox": "Cox models on each bag's mean",
    "covariates": "models on the covariates alone",
}


def write_report(result: Result, path: Path, charts_in: Any, drafts: Drafts) -> None:
    """Write the page, and draft any charts in a folder, in place of an earlier study's."""
    table, setting, charts = result.table, result.setting, charts_of(result)
    metrics, several = result.metrics, len(table.rated) > 1
    is_signed = bool(table.kind) or any(example.contributions for example in setting.examples)
    scale = colour_scale([e.scores for e in setting.examples] or [np.zeros(1)], signed=is_signed)
    baselines = {BASELINES[n]: result.baselines[n] for n in BASELINES if n in result.baselines}
    features = result.features if setting.has_feature_names else {}
    page = render(
        "page.html",
        result=result,
        table=table,
        setting=setting,
        subject=_subject(table, setting),
        tested=_tested(table, setting),
        folds=_folds(table, setting),
        blend=_blend(setting),
        resampled=_resampled(table, setting),
        too_few_sites=TOO_FEW_SITES if table.has_too_few_sites else None,
        within_folds=is_ranked_within(table),
        cohort=_cohort(table, setting),
        metrics=metrics,
        main=main_metric(metrics),
        titles_of=titles_of,
        metrics_of=metrics_of,
        per_label=result.per_label,
        several=several,
        baselines={name: baseline.metrics for name, baseline in baselines.items()},
        gains={name: result.compare(baseline) for name, baseline in baselines.items()},
        charts=charts,
        confusion=_confusion(table),
        features={name: column[:TOP].tolist() for name, column in features.items()},
        errors=_worst(result),
        maps=[_map(result, example, scale) for example in setting.examples],
        scale=scale,
        gradient=colours(np.linspace(*scale, 9), scale).tolist(),
        versions={"Python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    )
    path.write_text(page, "utf-8")
    if charts_in:
        _write_charts(charts, charts_in, drafts)
        for old in filter(is_ours, chart_files(charts_in)):
            drafts.remove(old)


def write_comparison(
    comparison: Any, command: str, path: Path, charts_in: Path, drafts: Drafts
) -> None:
    metrics = {name: intervals(table) for name, table in comparison.tables.items()}
    titles = titles_of(next(iter(metrics.values())))
    main = main_metric(titles)
    gaps = {f"{a} − {b}": each[main] for (a, b), each in comparison.differences.items()}
    charts = {"differences": forest("Paired differences", gaps, f"Difference in {titles[main]}", 0)}
    facts = {"metrics": metrics, "titles": titles, "charts": charts, "command": command}
    path.write_text(render("comparison.html", comparison=comparison, **facts), "utf-8")
    _write_charts(charts, charts_in, drafts)


def chart_files(folder: Path) -> list[Path]:
    """Return the files in a folder that are named as the charts of some study are."""
    return [path for path in sorted(folder.glob("*")) if CHART_FILE.fullmatch(path.name)]


def _write_charts(charts: Mapping[str, Chart], folder: Path, drafts: Drafts) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, chart in charts.items():
        draft_in(folder, f"{name}.svg", drafts).write_text(chart.svg, "utf-8")
        write_csv(draft_in(folder, f"{name}.csv", drafts), chart.rows)


def _subject(table: Predictions, setting: Setting) -> str:
    if table.task == "survival":
        return "The time to the event"
    if table.task != "classes" and len(table.names) > 1:
        names = f" ({listing(table.names, 3)})" if isinstance(table.names[0], str) else ""
        return f"Each of {len(table.names)} labels{names}"
    what = f"one of {listing(table.names, 4)}" if table.task == "classes" else "a number"
    if table.positive is not None:
        what = f"{table.names[table.positive]} against {table.names[1 - table.positive]}"
    return f"{setting.outcome or 'The label'} ({what})"


def _tested(table: Predictions, setting: Setting) -> str:
    text = f"{table.n_bags:,} bags"
    if setting.groups is not None:
        text += f" of {len(np.unique(setting.groups[table.bag])):,} {_groups(table)}"
    if setting.sites is not None:
        text += f" from {len(np.unique(setting.sites[table.bag])):,} sites"
    return text


def _groups(table: Predictions) -> str:
    """Call groups patients, unless their bags differ in their labels."""
    return "patients" if table.per_group or len(set(table.group)) == table.n_bags else "groups"


def _resampled(table: Predictions, setting: Setting) -> str:
    if table.n_sites >= MIN_SITES:
        return "whole sites"
    return "bags" if setting.groups is None else f"whole {_groups(table)}"


def _folds(table: Predictions, setting: Setting) -> str:
    """Say only what holds of the folds, which the user may have given."""
    repeats, n = table.repeat.max() + 1, len(setting.splits)
    text = f"{n} folds" if n > 1 else "one split"
    if repeats > 1:
        text = f"{n} splits, which tested a bag up to {repeats} times"
    whole = [
        name
        for name, values in {"site": setting.sites, _groups(table)[:-1]: setting.groups}.items()
        if values is not None
        and all(set(values[a]).isdisjoint(values[b]) for a, b in setting.splits)
    ]
    return text + (f", with no {' or '.join(whole)} on both sides" if whole else "")


def _blend(setting: Setting) -> str:
    shares: Counter[str] = Counter()
    for blend in setting.blends:
        for row in blend:
            shares[row["family"]] += row["weight"] / len(setting.blends)
    named = ((share, FAMILIES.get(name, f"{name} models")) for name, share in shares.most_common())
    return "; ".join(f"{share:.0%} {name}" for share, name in named if round(share, 2))


def _cohort(table: Predictions, setting: Setting) -> dict[str, str]:
    sizes, lines = setting.sizes, {"Bags": f"{len(setting.ids):,}"}
    if table.n_bags < len(sizes):
        lines["Bags"] += f", of which {table.n_bags:,} were tested"
    for name, values in {_groups(table).title(): setting.groups, "Sites": setting.sites}.items():
        if values is not None:
            lines[name] = f"{len(np.unique(values)):,}"
    span = f"{sizes.min():,} to {sizes.max():,} a bag, median {np.median(sizes):,.0f}"
    lines |= {"Instances": f"{sizes.sum():,}: {span}", "Features": f"{setting.n_features:,}"}
    if setting.covariates:
        lines["Covariates"] = ", ".join(map(str, setting.covariates))
    return lines | {"Labels": setting.labels}


def _confusion(table: Predictions) -> dict[Any, list[int]]:
    """Count, for each true class, how often each class was predicted."""
    if table.task != "classes" or len(table.names) > MAX_CLASSES:
        return {}
    truth = table.columns()["truth"]
    labels = np.union1d(truth, table.predicted).tolist()
    return {a: [np.sum((truth == a) & (table.predicted == b)) for b in labels] for a in labels}


def _misses(table: Predictions) -> Floats:
    """Return how far each score is off, as rows × columns; 0 or less if it is right."""
    if table.task == "survival":  # an early event at a low risk, or none for long at a high one
        return np.asarray(-table.outcome * (table.scores - table.scores.mean()))
    if table.task == "numbers":
        spread = np.ma.masked_invalid(table.truth).std(axis=0).filled(1)
        return np.nan_to_num(np.abs(table.scores - table.truth) / np.where(spread, spread, 1))
    lead = np.where(table.truth == 1, -1, 1) * table.scores
    return np.asarray((table.called == 1 - table.truth) * (1 + lead - lead.min()))


def _worst(result: Result) -> dict[str, list[Any]]:
    """Return columns of the predictions, for the bags that were missed by most."""
    table, columns, misses = result.table, result.predictions, _misses(result.table)
    order = np.argsort(-misses.sum(axis=1), kind="stable")
    order = order[np.sort(np.unique(table.bag[order], return_index=True)[1])]  # each bag once
    order = order[misses[order].sum(axis=1) > 0][:N_ERRORS]
    shown = {name: columns[name] for name in ["bag"] + ["group"] * bool(table.per_group)}
    if "truth" in columns:
        shown |= dict(list(table.columns().items())[:MAX_COLUMNS])
    else:  # a column for each label would be too many
        cells = np.arange(len(table)), misses.argmax(axis=1)
        shown["label"] = np.array(table.names, object)[cells[1]]
        shown |= {"truth": table.truth[cells], "prediction": table.scores[cells]}
    return {name: column[order].tolist() for name, column in shown.items()}


def _map(result: Result, example: Example, scale: tuple[float, float]) -> dict[str, Any]:
    columns = result.table[result.table.bag == example.bag].columns()
    return {
        "id": result.setting.ids[example.bag],
        "facts": {
            n: columns[n].tolist()[0] for n in ("truth", "event", "prediction") if n in columns
        },
        "caption": map_caption(example.shows, example.scores, scale, example.called).splitlines(),
        "picture": map_picture(example, scale),
    }

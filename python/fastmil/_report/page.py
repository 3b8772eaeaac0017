"""`report.html`: one file, which needs no network."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .._models.inputs import Inputs
from .._study.class_tasks import Binary, ClassTask, OneClassABag
from .._study.features import TOP
from .._study.held_out import HeldOut
from .._study.study import Example, Study
from .._study.tasks import Task
from .._study.titles import BASELINES, main_metric, titles_of
from .._util.files import Drafts
from .._util.types import Array, Floats, Indices
from .charts import CHART_FILE, charts_of
from .drawing import Chart, Forest
from .folders import draft_in, is_ours
from .labels import describe_labels
from .summary import summary_of
from .tables import write_csv
from .templates import render
from .tiles import COLOURS, colour_scale, colours, map_caption, positions, tile_side

N_ERRORS, MAX_COLUMNS = 10, 12  # of the table of the worst errors
MAX_CLASSES = 20  # in a confusion matrix
MAP_CELLS = 48  # along a heat map
LIBRARIES = ("fastmil", "numpy", "scipy", "scikit-learn")

Place = str | os.PathLike[str]


def write_report(
    study: Study, folds: dict[str, Floats], path: Path, charts_in: Place | None, drafts: Drafts
) -> None:
    """Write the page, and draft any charts in a folder, in place of an earlier study's."""
    charts = charts_of(study)
    path.write_text(_page(study, folds, charts), "utf-8")
    if charts_in is not None:
        folder = Path(charts_in).expanduser()
        write_charts(charts, folder, drafts)
        for old in filter(is_ours, chart_files(folder)):
            drafts.remove(old)


def write_charts(charts: Mapping[str, Chart | Forest], folder: Path, drafts: Drafts) -> None:
    """Each as SVG, with its numbers as CSV."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, chart in charts.items():
        picture = draft_in(folder, f"{name}.svg", drafts)
        picture.write_text(render(chart.template, chart=chart), "utf-8")
        write_csv(draft_in(folder, f"{name}.csv", drafts), chart.table())


def chart_files(folder: Path) -> list[Path]:
    """Return the files in a folder that are named as the charts of some study are."""
    return [path for path in sorted(folder.glob("*")) if CHART_FILE.fullmatch(path.name)]


def _page(study: Study, folds: dict[str, Floats], charts: dict[str, Chart | Forest]) -> str:
    rows, baselines = study.held_out, study.baselines
    metrics = study.metrics_of(rows)
    shown = [example.scores for example in study.examples] or [np.zeros(1)]
    shares = any(example.contributions for example in study.examples)
    scale = colour_scale(shown, signed=shares or isinstance(study.target, ClassTask))
    libraries = {name: version(name) for name in LIBRARIES}
    return render(
        "page.html",
        study=study,
        summary=summary_of(study),
        cohort=_cohort(study),
        titles=titles_of(folds),
        all_titles=titles_of(metrics),
        main=main_metric(metrics),
        metrics=metrics,
        per_label=study.per_label if "labels" in charts else {},
        baselines={BASELINES[name]: own.metrics for name, own in baselines.items()},
        gains={BASELINES[name]: rows.less(own) for name, own in baselines.items()},
        decision=_decision(rows),
        charts=charts,
        confusion=_confusion(rows.target, rows.predicted.labels),
        folds=folds,
        features={name: own[:TOP].tolist() for name, own in study.features.items()},
        errors=_worst(study),
        maps=[_map(study, example, scale) for example in study.examples],
        scale=scale,
        gradient=", ".join(map(_hex, COLOURS)),
        versions={"Python": platform.python_version(), **libraries},
    )


def _cohort(study: Study) -> dict[str, str]:
    bags, target, sizes = study.bags, study.target, study.sizes
    tested = len(np.unique(study.held_out.target.places))
    lines = {"Bags": f"{len(bags):,}"}
    if tested < len(bags):
        lines["Bags"] += f", of which {tested:,} were tested"
    if bags.groups is not None:
        lines["Groups"] = f"{len(np.unique(bags.groups)):,}"
    if bags.sites is not None:
        lines["Sites"] = f"{len(np.unique(bags.sites)):,}"
    lines["Instances"] = (
        f"{sizes.sum():,}: {sizes.min():,} to {sizes.max():,} a bag, median {np.median(sizes):,.0f}"
    )
    lines["Features"] = f"{study.n_features:,}"
    if covariates := Inputs.of(bags).covariates:
        lines["Covariates"] = ", ".join(map(str, covariates))
    return lines | {"Labels": describe_labels(target.task, target.y, study.names)}


def _decision(rows: HeldOut) -> str | None:
    if not isinstance(rows.target, Binary):
        return None
    low, high = (f"{end:.3g}" for end in np.quantile(rows.predicted.threshold, [0, 1]))
    kind = "probability" if rows.predicted.calibrated else "score"
    bar = low if low == high else f"{low} to {high}, by fold"
    positive = rows.target.labels[rows.target.positive]
    return f"The positive class is {positive}, predicted above a {kind} of {bar}."


def _confusion(target: Task, predicted: Array) -> dict[Any, list[int]] | None:
    """For each true class, how often each class was predicted."""
    if not isinstance(target, OneClassABag):
        return None
    labels = np.union1d(target.labels, predicted)
    if len(labels) > MAX_CLASSES:
        return None
    return {
        true: [int(np.sum(predicted[target.y == true] == other)) for other in labels]
        for true in labels.tolist()
    }


def _worst(study: Study) -> dict[str, list[Any]]:
    """Columns of the predictions, for the bags that were missed by most."""
    rows = study.held_out
    misses = rows.target.misses(rows.predicted)
    order = np.argsort(-misses, kind="stable")
    _, firsts = np.unique(rows.target.places[order], return_index=True)
    order = order[np.sort(firsts)]  # each bag once, at its worst
    order = order[misses[order] > 0][:N_ERRORS]
    table = study.predictions
    if rows.target.y.ndim == 2:  # a column for each would be too many
        table = {name: table[name] for name in ("bag", "group")} | _worst_labels(study)
    hidden = {"repeat", "fold", "site"}
    if study.bags.groups is None:
        hidden.add("group")
    shown = [name for name in list(table)[:MAX_COLUMNS] if name not in hidden]
    return {name: table[name][order].tolist() for name in shown}


def _worst_labels(study: Study) -> dict[str, Array]:
    """For each held-out row, the label that was missed by most."""
    target, scores = study.held_out.target, study.held_out.predicted.scores
    errors = np.full(scores.shape, -np.inf)
    for own in target.each_label(study.held_out.predicted, None):
        errors[own.bags, own.name] = own.target.misses(own.predicted)
    worst = errors.argmax(axis=1)
    cells = np.arange(len(worst)), worst
    names = np.array(study.names or range(target.n_columns), object)
    truth = (target.y[cells] == 1).astype(int) if isinstance(target, ClassTask) else target.y[cells]
    return {"label": names[worst], "truth": truth, "prediction": scores[cells]}


def _map(study: Study, example: Example, scale: tuple[float, float]) -> dict[str, Any]:
    """A large slide's tiles are merged into cells, each of which shows its highest score."""
    xy = positions(example.coords, len(example.scores))
    side = max(tile_side(xy), np.ptp(xy, axis=0).max() / MAP_CELLS)
    on_grid = np.round((xy - xy.min(axis=0)) / side).astype(int)
    cells, owner = np.unique(on_grid, axis=0, return_inverse=True)
    highest = np.full(len(cells), -np.inf)
    np.maximum.at(highest, owner.ravel(), example.scores)
    rows = study.held_out
    row = np.flatnonzero(rows.target.places == example.bag)[:1]
    table = rows.target.table(rows.predicted, study.names)
    facts = [name for name in table if name in ("truth", "event", "prediction")]
    shows = example.shows if example.column is None else study.column_titles[example.column]
    return {
        "id": study.ids[example.bag],
        "facts": {name: table[name][row].tolist()[0] for name in facts},
        "caption": map_caption(shows, example.scores, scale, example.called).splitlines(),
        "size": (cells.max(axis=0) + 1).tolist(),
        "cells": list(zip(cells.tolist(), map(_hex, colours(highest, scale)), strict=True)),
    }


def _hex(rgb: Indices) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)

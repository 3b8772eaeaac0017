"""`report.html`: one file, which needs no network."""

import os
import platform
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from .._models.inputs import Inputs
from .._runtime.atomic import check_writable, replacing
from .._runtime.types import Array, Floats, Indices
from .._study.features import TOP
from .._study.held_out import HeldOut
from .._study.study import Example, Study
from .._study.titles import BASELINES, TITLES
from .._targets.base import Target
from .._targets.binary import Binary
from .._targets.classes import Classes, OneClassABag
from .charts import charts_of
from .labels import describe_labels
from .tiles import COLOURS, colour_scale, colours, positions, tile_side

N_ERRORS, MOST_COLUMNS = 10, 12  # of the table of the worst errors
MOST_CLASSES = 20  # in a confusion matrix
MAP_CELLS = 48  # along a heat map
LIBRARIES = ("fastmil", "numpy", "scipy", "scikit-learn")


def write_report(study: Study, folds: dict[str, Floats], path: str | os.PathLike[str]) -> None:
    check_writable(path)
    rows, baselines = study.held_out, study.baselines
    templates = Environment(
        loader=PackageLoader("fastmil._report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shown = [example.scores for example in study.examples] or [np.zeros(1)]
    shares = any(example.contributions for example in study.examples)
    scale = colour_scale(shown, signed=shares or isinstance(study.target, Classes))
    libraries = {name: version(name) for name in LIBRARIES}
    page = templates.get_template("page.html").render(
        study=study,
        cohort=_cohort(study),
        titles={name: title for name, title in TITLES.items() if name in folds},
        metrics=rows.metrics,
        baselines={BASELINES[name]: own.metrics for name, own in baselines.items()},
        gains={BASELINES[name]: rows.less(own) for name, own in baselines.items()},
        subgroups=_subgroups(study),
        decision=_decision(rows),
        charts=charts_of(rows, baselines.get("mean"), study.names),
        confusion=_confusion(rows.target, rows.predicted.labels),
        folds=folds,
        features={name: own[:TOP].tolist() for name, own in study.features.items()},
        errors=_worst(study),
        maps=[_map(study, example, scale) for example in study.examples],
        scale=scale,
        gradient=", ".join(map(_hex, COLOURS)),
        versions={"Python": platform.python_version(), **libraries},
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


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


def _subgroups(study: Study) -> dict[str, dict[Any, HeldOut]]:
    """The rows of each value, for whatever the results are split by."""
    return {} if study.bags.sites is None else {"site": study.by("site")}


def _decision(rows: HeldOut) -> str | None:
    if not isinstance(rows.target, Binary):
        return None
    low, high = (f"{end:.3g}" for end in np.quantile(rows.predicted.threshold, [0, 1]))
    kind = "probability" if rows.predicted.calibrated else "score"
    bar = low if low == high else f"{low} to {high}, by fold"
    positive = rows.target.labels[rows.target.positive]
    return f"The positive class is {positive}, predicted above a {kind} of {bar}."


def _confusion(target: Target, predicted: Array) -> dict[Any, list[int]] | None:
    """For each true class, how often each class was predicted."""
    if not isinstance(target, OneClassABag):
        return None
    labels = np.union1d(target.labels, predicted)
    if len(labels) > MOST_CLASSES:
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
    hidden = {"repeat", "fold"}
    if study.bags.groups is None:
        hidden.add("group")
    shown = [name for name in list(table)[:MOST_COLUMNS] if name not in hidden]
    return {name: table[name][order].tolist() for name in shown}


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
    return {
        "id": study.ids[example.bag],
        "facts": {name: table[name][row].tolist()[0] for name in facts},
        "shows": example.shows,
        "size": (cells.max(axis=0) + 1).tolist(),
        "cells": list(zip(cells.tolist(), map(_hex, colours(highest, scale)), strict=True)),
    }


def _hex(rgb: Indices) -> str:
    return "#{:02x}{:02x}{:02x}".format(*rgb)

"""Finished studies side by side, on the bags that they share."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._util.files import Drafts
from .._util.messages import listing
from .._util.spelling import category_text
from .._util.types import Array
from .._util.values import category_codes, linked
from ..base import positive_class
from .censoring import horizons_for
from .folder import CHARTS, read_study
from .intervals import Metrics, differences, intervals
from .metrics import AUC_AT
from .outputs import Row, draft_in, write_csv
from .predictions import Predictions
from .ranking import each_label
from .report.page import write_comparison
from .wording import titles_of


class Comparison:
    """Studies side by side, as `fastmil compare` sets them.

    Parameters
    ----------
    folders : list of paths
        Each as `fastmil cv -o`, `fastmil test -o` or `Evaluation.save` wrote it.
    pos_label : label, optional
        The class that sensitivity is about. By default that of the first study.

    Attributes
    ----------
    differences : dict
        For each pair of studies' names: the metrics of the first less those of the second.
    left_out : dict
        For each study: the ids that only others tested.
    pos_label : str or None
    """

    def __init__(self, folders: Iterable[str | os.PathLike[str]], pos_label: Any = None) -> None:
        paths = [Path(folder).expanduser() for folder in folders]
        if len(set(map(Path.resolve, paths))) < max(2, len(paths)):
            raise ValueError("compare needs two studies or more, and each once.")
        names = [path.resolve().name for path in paths]
        names = names if len(set(names)) == len(names) else list(map(str, paths))
        columns, facts = zip(*map(read_study, paths), strict=True)
        frames = dict(zip(names, map(_frame, columns, facts), strict=True))
        tested = {name: set(frame.bag) for name, frame in frames.items()}
        everyone, shared = set.union(*tested.values()), set.intersection(*tested.values())
        if len(shared) < 2:
            examples = listing([frame.bag[0] for frame in frames.values()])
            raise ValueError(
                f"The studies share {len(shared)} bags. Their first ids are {examples}."
            )
        ids = pd.Index(frames[names[0]].bag.unique()).intersection(list(shared), sort=False)
        firsts = {n: f.drop_duplicates("bag").set_index("bag").loc[ids] for n, f in frames.items()}
        blank = _labels(
            firsts, facts[0], facts[0].get("pos_label") if pos_label is None else pos_label
        )
        self.tables = {name: _table(blank, frame, ids) for name, frame in frames.items()}
        self.left_out = {n: sorted(everyone - ids) for n, ids in tested.items() if ids != everyone}
        self.pos_label = None if blank.positive is None else blank.names[blank.positive]
        self.differences = _pairs(self.tables)

    def rows(self) -> list[Row]:
        """Return a header, and a row for each pair and metric: of all labels, and then of each."""
        header = ["metric", "study", "value", "other", "other_value", "difference", "low", "high"]
        first, parts = next(iter(self.tables.values())), {"": self.tables}
        if first.task in ("labels", "numbers") and len(first.names) > 1:
            header.append("label")
            each = {name: each_label(table) for name, table in self.tables.items()}
            parts |= {label: {n: each[n][label] for n in each} for label in each_label(first)}
        rows: list[Row] = [list(header)]
        for label, tables in parts.items():
            values = {name: intervals(table) for name, table in tables.items()}
            for (name, other), gaps in _pairs(tables).items():
                for metric, gap in gaps.items():
                    a, b = values[name][metric]["value"], values[other][metric]["value"]
                    rows.append([metric, name, a, other, b, *gap.values(), label][: len(header)])
        return rows

    def save(self, folder: str | os.PathLike[str], command: str = "") -> None:
        """Write comparison.csv, comparison.html and its chart, all or none.

        Parameters
        ----------
        folder : str or path
        command : str, optional
            For the page: how to repeat the comparison.
        """
        folder = Path(folder).expanduser()
        with Drafts() as drafts:
            write_csv(draft_in(folder, "comparison.csv", drafts), self.rows())
            page = draft_in(folder, "comparison.html", drafts)
            write_comparison(self, command, page, folder / CHARTS, drafts)


def _pairs(tables: dict[str, Predictions]) -> dict[tuple[str, str], Metrics]:
    return {(a, b): differences(tables[a], tables[b]) for a, b in combinations(tables, 2)}


def _frame(columns: dict[str, Array], facts: dict[str, Any]) -> pd.DataFrame:
    """Return a study's rows with their thresholds. One study's class 1.0 is another's 1."""
    frame = pd.DataFrame(columns, dtype=object)
    kinds = [kind for kind in ("probability", "score") if _starting(frame, f"{kind}_")]
    frame.attrs = {"kind": next(iter(kinds), None), "classes": bool(kinds or "accuracy" in facts)}
    if frame.attrs["classes"] and "truth" in frame:
        whole = partial(re.sub, r"(?<=\d)\.0$", "")
        frame[["truth", "prediction"]] = frame[["truth", "prediction"]].map(whole)
        frame = frame.rename(columns=whole)
    frame[["repeat", "fold"]] = frame[["repeat", "fold"]].astype(float).astype(int)
    split, stored = frame.groupby(["repeat", "fold"]).ngroup(), facts.get("thresholds", [])
    usual = 0.0 if frame.attrs["kind"] == "score" else 0.5
    frame["threshold"] = np.take(stored, split) if len(stored) == split.nunique() else usual
    frame.attrs["pos_label"] = category_text(facts.get("pos_label"))
    return frame


def _starting(frame: pd.DataFrame, start: str) -> list[str]:
    return [name for name in frame.columns if name.startswith(start)]


def _agreed_truth(firsts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the labels, on which all must agree. One that any study lacks is known to none."""
    (name, first), *others = firsts.items()
    kind = object if first.attrs["classes"] and "truth" in first else float
    truth = first[_starting(first, "truth") + _starting(first, "event")].astype(kind)
    for other_name, other in others:
        theirs = _starting(other, "truth") + _starting(other, "event")
        if set(theirs) != set(truth) or first.attrs["classes"] != other.attrs["classes"]:
            raise ValueError(f"{name} and {other_name} are not studies of the same labels.")
        given = other[truth.columns].astype(kind)
        truth = truth.mask(given.isna())
        same = (
            truth == given if kind is object else np.isclose(truth, given, 1e-9, 0) | truth.isna()
        )
        for row, column in np.argwhere(~np.asarray(same)):
            raise ValueError(
                f"Bag {truth.index[row]!r} has the {truth.columns[column]} "
                f"{truth.iloc[row, column]} in {name}, but {given.iloc[row, column]} in "
                f"{other_name}."
            )
    return truth


def _labels(firsts: dict[str, pd.DataFrame], facts: dict[str, Any], pos_label: Any) -> Predictions:
    """Return the table of the shared bags. Those that any study kept together count as one."""
    truth, frames = _agreed_truth(firsts), list(firsts.values())
    groups = linked([category_codes(frame.group.to_numpy()) for frame in frames])
    sites = [category_codes(frame.site.to_numpy()) for frame in frames if "site" in frame]
    about = {"group": groups, "site": linked([groups, *sites]) if sites else None}
    if "event" in truth:
        event, time = truth.event.to_numpy() == 1, truth.truth.to_numpy()
        y: Array = np.rec.fromarrays([event, time], [("event", bool), ("time", float)])
        horizons = horizons_for(event, time, None)
        with suppress(ValueError):  # the first study's times may not suit the shared bags
            given = [name.removeprefix(AUC_AT) for name in titles_of(facts) if AUC_AT in name]
            horizons = horizons_for(event, time, given or None)
        return replace(Predictions.of_labels("survival", y, None, None, **about), horizons=horizons)
    task = "classification" if frames[0].attrs["classes"] else "regression"
    names, y = [name.removeprefix("truth_") for name in truth], truth.to_numpy()
    if task == "classification" and "truth" in truth:
        y = y[:, 0].astype(str)
        scored = [_starting(frame, f"{frame.attrs['kind']}_") for frame in frames]
        names = list(set.intersection(*({name.split("_", 1)[1] for name in s} for s in scored)))
        pos_label = positive_class(y, None if pos_label is None else category_text(pos_label))
    return Predictions.of_labels(task, y, names, pos_label, **about)


def _table(blank: Predictions, frame: pd.DataFrame, ids: pd.Index) -> Predictions:
    """Return one study's rows for the shared bags."""
    kind, about, frame = frame.attrs["kind"], frame.attrs["pos_label"], frame[frame.bag.isin(ids)]

    def numbers(start: str) -> Array:
        columns = [start] if start in frame else [f"{start}_{name}" for name in blank.names]
        return np.asarray(frame[columns].to_numpy(float))

    is_one_class = blank.task == "classes"
    predicted = frame.prediction.to_numpy(str) if is_one_class else numbers("prediction")
    scores = predicted[:, None] == np.array(blank.names) if is_one_class else predicted
    threshold = frame.threshold.to_numpy(float)
    if blank.positive is not None and about != blank.names[blank.positive]:
        threshold = (kind != "score") - threshold
    return replace(
        blank[ids.get_indexer(frame.bag)],
        repeat=frame["repeat"].to_numpy(),
        fold=frame.fold.to_numpy(),
        predicted=predicted,
        scores=numbers(kind) if kind else scores.astype(float),
        threshold=threshold,
        kind=kind,
        cross_validated=bool(frame.fold.any() or frame["repeat"].any()),
    ).with_consistent_thresholds()

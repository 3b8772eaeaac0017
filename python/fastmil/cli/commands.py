"""Each command returns its result twice: for --json, and as text."""

import io
import time
from argparse import Namespace
from pathlib import Path
from typing import Any
from warnings import simplefilter

import numpy as np

from .. import AutoMILSurvival, evaluate, load, save, to_onnx
from .._util.files import Drafts
from .._util.messages import collected_warnings, listing
from .._util.parameters import NONE, POSITIVE, at_least, check_fields, check_parameters
from ..base import (
    BagPredictor,
    ForeignBagsWarning,
    describe,
    estimator_for,
    is_model_file,
    tried,
)
from ..io import Dataset, read_dataset
from ..io.remembering import read_for, to_remember
from ..io.splits import read_splits
from ..study.features import features_of
from ..study.outputs import as_rows, write_csv, write_rows
from ..study.terminal import NEXT_LINE, aligned
from .compare import compare
from .info import info
from .inputs import check_outputs, data_path, labels_of, request_of
from .outputs import Output, Scored
from .pictures import Pictures
from .study import check_study_outputs, finish_study

__all__ = ["compare", "cv", "export", "fit", "info", "predict", "test"]


def cv(args: Namespace) -> Output:
    check_study_outputs(args)
    with collected_warnings(shown=True) as warnings:
        dataset = read_dataset(data_path(args), request_of(args))
        y, folds = labels_of(dataset, args), args.folds
        if args.splits:
            folds = read_splits([Path(path).expanduser() for path in args.splits], dataset)
    if dataset.folds is not None:
        values = [-1 if fold in ("-1", "-1.0") else fold for fold in dataset.folds.tolist()]
        folds = np.array(values, object)
    model = _model(args, y).set_params(verbose=False)
    evaluation = evaluate(
        model,
        dataset.bags,
        y,
        cv=folds,
        n_repeats=args.repeats,
        times=args.times,
        random_state=args.seed,
    )
    return finish_study(args, dataset, evaluation, warnings)


def test(args: Namespace) -> Output:
    check_study_outputs(args)
    model = _load(args)
    with collected_warnings(shown=True) as warnings:
        dataset = _read_for(model, args, predicting=False)
    y = labels_of(dataset, args)
    learnt, given = model.label_names_, dataset.label_names
    if learnt and (y.ndim == 1 or not set(learnt) <= set(given)):
        raise ValueError(f"The model predicts {listing(learnt)}. Give each of those with --label.")
    evaluation = evaluate(model, dataset.bags, y, cv="prefit", times=args.times)
    return finish_study(args, dataset, evaluation, warnings)


def fit(args: Namespace) -> Output:
    check_outputs(args, args.output)
    dataset = read_dataset(data_path(args), request_of(args))
    bags = dataset.bags
    y = labels_of(dataset, args)
    begin = time.perf_counter()
    model = _model(args, y).fit(bags, y)
    seconds = time.perf_counter() - begin
    model.metadata_["reading"] = to_remember(data_path(args), request_of(args), dataset)
    save(model, args.output)
    classes = None
    if hasattr(model, "classes_"):
        classes = model.label_names_ or model.classes_.tolist()
    pos_label = getattr(model, "pos_label_", None)
    rates = getattr(model, "threshold_rates_", None)
    blend = [{"weight": row["weight"], "model": describe(row)} for row in model.blend_]
    result = {
        "model": args.output,
        "fit_time": seconds,
        "classes": classes,
        "pos_label": pos_label,
        "threshold": getattr(model, "threshold_", None),
        "threshold_rates": rates,
        "best_k": model.best_k_,
        "blend": blend,
    }
    lines = {
        "data": bags,
        "time": f"{seconds:.3g} s for {len(tried(model.leaderboard_))} models",
        "blend": NEXT_LINE.join(f"{row['weight']:.0%} {row['model']}" for row in blend),
        "covariates alone": _covariates_alone(model),
        "best k": model.best_k_,
        "positive class": pos_label,
        "top instances": getattr(model, "top_", None),
        "threshold": result["threshold"] and f"{result['threshold']:.3g}",
        "to expect": rates and ", ".join(f"{name} {rate:.2f}" for name, rate in rates.items()),
        "saved": args.output,
    }
    return result, aligned(lines)


def export(args: Namespace) -> Output:
    if (target := Path(args.output).expanduser()).is_file() and is_model_file(target):
        raise ValueError(f"{args.output} is a model file, and would be lost. Choose another name.")
    to_onnx(load(args.model), args.output)
    return {"onnx": args.output}, f"Wrote {args.output}."


def _load(args: Namespace) -> BagPredictor:
    model = load(args.model)
    if not isinstance(model, BagPredictor):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which predicts nothing.")
    check_fields(model.set_params(n_jobs=args.jobs))
    simplefilter("default" if args.allow_foreign else "error", ForeignBagsWarning)
    return model


def _read_for(model: BagPredictor, args: Namespace, *, predicting: bool) -> Dataset:
    dataset = read_for(model, data_path(args), request_of(args, labelled=not predicting))
    if args.same_encoder:
        dataset.bags.encoder = None
    return dataset


def predict(args: Namespace) -> Output:
    tables = args.output, args.instances, args.feature_table
    check_outputs(args, *tables, folders=[args.heatmaps, args.geojson])
    rules = {"tile_size": NONE | POSITIVE, "mpp": NONE | POSITIVE, "top_tiles": at_least(0)}
    check_parameters("predict", rules, vars(args))
    if args.top_tiles and not (args.slides and args.heatmaps):
        raise ValueError("--top-tiles needs the scans in --slides, and a folder in --heatmaps.")
    if args.slides and not (args.heatmaps or args.geojson):
        raise ValueError("--slides is for --heatmaps or --geojson.")
    model = _load(args)
    if args.times and not isinstance(model, AutoMILSurvival):
        raise ValueError(
            f"--times is for survival, but {args.model} holds a {type(model).__name__}."
        )
    dataset = _read_for(model, args, predicting=True)
    bags = dataset.bags
    located = bags.coords is not None and min(places.shape[1] for places in bags.coords) >= 2
    if (args.geojson or args.slides) and not located:
        raise ValueError(
            f"{'--geojson' if args.geojson else '--slides'} needs each tile's x and y: an array "
            "'coords' in every file, or --coords."
        )
    report = Scored(model, bags, args.contributions)
    pictures = Pictures(report, args, dataset.files)
    table = report.predictions(args.times)
    with Drafts() as drafts:
        if args.output:
            write_csv(drafts.file(args.output), table)
        if args.instances:
            write_csv(drafts.file(args.instances), report.instances())
        if args.feature_table:
            write_csv(drafts.file(args.feature_table), as_rows(features_of(report.answers)))
        pictures.write(drafts)
    result = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    if args.output:
        written = filter(None, [*tables, args.heatmaps, args.geojson])
        return result, f"Predicted {len(bags):,} bags. Wrote {', '.join(written)}."
    text = io.StringIO()
    write_rows(text, table)
    return result, text.getvalue().rstrip("\n")


def _covariates_alone(model: Any) -> str | None:
    rows = tried(model.leaderboard_)
    alone = [row["inner_score"] for row in rows if row["family"] == "covariates"]
    if not alone:
        return None
    return f"inner score {alone[0]:.3f}, against {rows[0]['inner_score']:.3f} for the best model"


def _model(args: Namespace, y: Any) -> Any:
    by_text = {str(label): label for label in np.unique(y).tolist()}
    for_classes = {
        "monotone": True if args.monotone else None,
        "scoring": args.scoring,
        "threshold": args.threshold,
        "pos_label": by_text.get(args.pos_label, args.pos_label),
        "class_weight": "balanced" if args.balanced else None,
    }
    options = {
        "method": args.method,
        "effort": args.effort,
        "keep_instances": args.keep_instances,
        "time_budget": args.time_budget,
        "n_jobs": args.jobs,
        "random_state": args.seed,
    }
    given = {name: value for name, value in for_classes.items() if value is not None}
    return estimator_for(args.task, y, options | given)

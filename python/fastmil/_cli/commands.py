"""Each command returns its result twice: for --json, and as text."""

import io
import time
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._models.classifier import BagClassifier
from .._models.inputs import Inputs
from .._runtime.atomic import replacing
from .._runtime.messages import listing
from .._runtime.optional import need
from .._runtime.threads import count_threads
from .._saving.files import load, save
from .._search.estimator import AutoMIL
from .._search.leaderboard import describe, tried
from .._study.evaluate import evaluate
from . import outputs
from .inputs import check_outputs, how_it_was_read, read_data, read_for, read_labelled

Result = tuple[Any, str]
MAX_LISTED = 25  # classes


def info(args: Namespace) -> Result:
    bags, y, names = read_data(args)[:3]
    sizes, classes = bags.sizes, None
    if y is not None and y.ndim == 2:
        classes = dict(
            zip(names or map(str, range(y.shape[1])), y.sum(axis=0).tolist(), strict=True)
        )
    elif y is not None:
        classes = {str(c): int(n) for c, n in zip(*np.unique(y, return_counts=True), strict=True)}
    result = {
        "bags": len(bags),
        "instances": int(sizes.sum()),
        "bag_size": {
            "min": int(sizes.min()),
            "median": float(np.median(sizes)),
            "max": int(sizes.max()),
        },
        "features": bags.n_features,
        "dtype": str(bags.dtype),
        "classes": classes,
        "multilabel": y is not None and y.ndim == 2,
        "groups": None if bags.groups is None else len(np.unique(bags.groups)),
        "coords": bags.coords is not None,
        "sparse": bags._sparse,
        "weights": bags._weighted,
        "covariates": Inputs.of(bags).covariates,
        "first_ids": None if bags.ids is None else bags.ids[:5].tolist(),
        "feature_names": bags.feature_names,
    }
    counts = [f"{label} ({count:,})" for label, count in (classes or {}).items()]
    if len(counts) > MAX_LISTED:
        counts[MAX_LISTED:] = ["..."]
    lines = {
        "bags": f"{len(bags):,}"
        + ("" if bags.ids is None else f": {listing(bags.ids.tolist(), 3)}"),
        "instances": f"{sizes.sum():,}, from {sizes.min():,} to {sizes.max():,} a bag",
        "features": f"{bags.n_features:,} ({bags.dtype}{', sparse' * bags._sparse})"
        + (f": {listing(bags.feature_names, 3)}" if bags.feature_names else ""),
        "labels": ", ".join(counts) or "none",
        "groups": result["groups"] or "none",
        "coordinates": "yes" if result["coords"] else "none",
        "weights": "yes" if bags._weighted else None,
        "covariates": result["covariates"] and listing(Inputs.of(bags).covariates or []),
    }
    return result, _aligned(lines)


def cv(args: Namespace) -> Result:
    bags, y, _ = read_labelled(args)
    options = {"cv": args.folds, "n_repeats": args.repeats, "random_state": args.seed}
    evaluation = evaluate(_model(args, y).set_params(verbose=False), bags, y, **options)
    isa, threads = _core.build_info()["isa"], count_threads(args.jobs)
    result = {
        name: None if np.isnan(value) else value
        for name, value in asdict(evaluation).items()
        if name != "folds"
    }
    result |= {
        "folds": len(evaluation.folds["fit_time"]),
        "instruction_set": isa,
        "threads": threads,
    }
    lines = _aligned({"instruction set": isa, "threads": threads})
    return result, f"{_aligned({'data': bags})}\n{evaluation}\n{lines}"


def fit(args: Namespace) -> Result:
    check_outputs(args, args.output)
    bags, y, names = read_labelled(args)
    begin = time.perf_counter()
    model = _model(args, y).fit(bags, y)
    seconds = time.perf_counter() - begin
    model._readout = replace(model._readout, names=names)
    model._reading = how_it_was_read(args, bags)
    save(model, args.output)
    blend = [{"weight": row["weight"], "model": describe(row)} for row in model.blend_]
    result = {
        "model": args.output,
        "fit_time": seconds,
        "classes": names or model.classes_.tolist(),
        "pos_label": model.pos_label_,
        "best_k": model.best_k_,
        "blend": blend,
    }
    lines = {
        "data": bags,
        "time": f"{seconds:.3g} s for {len(tried(model.leaderboard_))} models",
        "blend": f"\n{'':19}".join(f"{row['weight']:.0%} {row['model']}" for row in blend),
        "covariates alone": _covariates_alone(model),
        "best k": model.best_k_,
        "witnesses in": model.pos_label_,
        "saved": args.output,
    }
    return result, _aligned(lines)


def predict(args: Namespace) -> Result:
    check_outputs(args, args.output, args.instances, folder=args.heatmaps)
    model = load(args.model)
    if not isinstance(model, BagClassifier):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which predicts nothing.")
    model.set_params(n_jobs=args.jobs)._check_parameters()
    if args.heatmaps:
        need("matplotlib", "--heatmaps")
    report = outputs.Report(model, read_for(model, args))
    bags, table = report.bags, report.predictions()
    with ExitStack() as drafts:  # none appears unless all are written
        if args.output:
            outputs.write_csv(drafts.enter_context(replacing(args.output)), table)
        if args.instances:
            outputs.write_csv(drafts.enter_context(replacing(args.instances)), report.instances())
        if args.heatmaps:
            report.draw(Path(args.heatmaps).expanduser(), drafts)
    result = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    if args.output:
        written = [path for path in (args.output, args.instances, args.heatmaps) if path]
        return result, f"Predicted {len(bags):,} bags. Wrote {', '.join(written)}."
    outputs.write_rows(text := io.StringIO(), table)
    return result, text.getvalue().rstrip("\n")


def _covariates_alone(model: AutoMIL) -> str | None:
    rows = tried(model.leaderboard_)
    alone = [row["inner_score"] for row in rows if row["family"] == "covariates"]
    return (
        f"inner score {alone[0]:.3f}, against {rows[0]['inner_score']:.3f} for the best model"
        if alone
        else None
    )


def _model(args: Namespace, y: Any) -> AutoMIL:
    by_text = {str(label): label for label in np.unique(y).tolist()}
    return AutoMIL(
        args.method,
        effort=args.effort,
        monotone=args.monotone,
        scoring=args.scoring,
        time_budget=args.time_budget,
        pos_label=by_text.get(args.pos_label, args.pos_label),
        class_weight="balanced" if args.balanced else None,
        n_jobs=args.jobs,
        random_state=args.seed,
    )


def _aligned(lines: dict[str, Any]) -> str:
    return "\n".join(
        f"{name + ':':19}{value}" for name, value in lines.items() if value is not None
    )

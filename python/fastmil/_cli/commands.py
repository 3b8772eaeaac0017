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
from .._io.dataset import Dataset
from .._io.folder import Join
from .._io.read import read_dataset
from .._io.tables import Columns
from .._models.classifier import BagClassifier
from .._runtime.atomic import replacing
from .._runtime.messages import listing
from .._runtime.optional import need
from .._runtime.threads import count_threads
from .._saving.files import load, save
from .._search.estimator import AutoMIL
from .._search.leaderboard import describe, tried
from .._stores.delimited import Dialect
from .._stores.sources import BINARY_SUFFIXES, TEXT_SUFFIXES
from .._study.evaluate import evaluate
from ..datasets import _MUSK1
from . import outputs

Result = tuple[Any, str]
MAX_LISTED = 25  # classes


def info(args: Namespace) -> Result:
    bags, y, names, _ = _read(args)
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
        "features": f"{bags.n_features:,} ({bags.dtype})"
        + (f": {listing(bags.feature_names, 3)}" if bags.feature_names else ""),
        "labels": ", ".join(counts) or "none",
        "groups": result["groups"] or "none",
        "coordinates": "yes" if result["coords"] else "none",
    }
    return result, _aligned(lines)


def cv(args: Namespace) -> Result:
    bags, y, _ = _labelled(args)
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
    _protect_inputs(args, args.output)
    with replacing(args.output) as draft:  # a bad path fails before the work, not after
        bags, y, names = _labelled(args)
        begin = time.perf_counter()
        model = _model(args, y).fit(bags, y)
        seconds = time.perf_counter() - begin
        model._readout = replace(model._readout, names=names)
        save(model, draft)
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
        "best k": model.best_k_,
        "witnesses in": model.pos_label_,
        "saved": args.output,
    }
    return result, _aligned(lines)


def predict(args: Namespace) -> Result:
    _protect_inputs(args, args.output, args.instances)
    model = load(args.model)
    if not isinstance(model, BagClassifier):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which predicts nothing.")
    model.set_params(n_jobs=args.jobs)._check_parameters()
    if args.heatmaps:
        need("matplotlib", "--heatmaps")
    with ExitStack() as drafts:
        paths = {
            path: drafts.enter_context(replacing(path))
            for path in (args.output, args.instances)
            if path
        }
        features = list(getattr(model, "feature_names_in_", ()))
        bags = _read(args, predicting=True, n_features=model.n_features_in_, features=features).bags
        report = outputs.Report(model, bags)
        table = report.predictions()
        if args.output:
            outputs.write_csv(paths[args.output], table)
        if args.instances:
            outputs.write_csv(paths[args.instances], report.instances())
        if args.heatmaps:
            report.draw(Path(args.heatmaps), drafts)
    result = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    if args.output:
        written = [path for path in (args.output, args.instances, args.heatmaps) if path]
        return result, f"Predicted {len(bags):,} bags. Wrote {', '.join(written)}."
    outputs.write_rows(text := io.StringIO(), table)
    return result, text.getvalue().rstrip("\n")


def _read(args: Namespace, **purpose: Any) -> Dataset:
    path = _MUSK1 if args.data == "musk1" and not Path("musk1").exists() else Path(args.data)
    named = Columns(args.bag, args.label, args.group, args.coords, args.ignore, **purpose)
    join = Join(args.labels, args.merge, args.key, args.skip_unmatched)
    sep = "\t" if args.sep in ("\\t", "tab") else args.sep
    return read_dataset(path, named, join, Dialect(sep, args.decimal, args.encoding, args.header))


def _labelled(args: Namespace) -> tuple[Any, Any, list[str] | None]:
    dataset = _read(args)
    if dataset.y is None:
        unjoined = Path(args.data).is_dir() and not args.labels
        advice = (
            "Give a table of them with --labels" if unjoined else "Name their column with --label"
        )
        raise ValueError(f"Found no labels for {args.data}. {advice}.")
    return dataset[:3]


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


def _protect_inputs(args: Namespace, *paths: str | None) -> None:
    taken = [Path(p).resolve() for p in (args.data, args.labels, getattr(args, "model", None)) if p]
    for path in filter(None, paths):
        if Path(path).resolve().parent == taken[0] and _would_be_a_bag(Path(path)):
            raise ValueError(f"{path} would lie among the bags' files. Choose another folder.")
        if Path(path).resolve() in taken:
            raise ValueError(
                f"{path} is already an input or output of this command. Choose another."
            )
        taken.append(Path(path).resolve())


def _would_be_a_bag(path: Path) -> bool:
    binary = any(other.suffix.lower() in BINARY_SUFFIXES for other in path.parent.iterdir())
    return path.suffix.lower() in (BINARY_SUFFIXES if binary else TEXT_SUFFIXES)


def _aligned(lines: dict[str, Any]) -> str:
    return "\n".join(
        f"{name + ':':19}{value}" for name, value in lines.items() if value is not None
    )

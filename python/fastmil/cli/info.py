"""`fastmil info`: what a data set reads as, or the card of a model."""

from argparse import Namespace
from typing import Any

import numpy as np

from .. import load
from .._util.messages import listing
from ..base import BagPredictor, is_model_file, model_card, task_of
from ..io import read_dataset
from ..study.terminal import aligned
from ..study.wording import count_classes, describe_labels
from .inputs import data_path, request_of
from .outputs import Output, left_out_lines


def info(args: Namespace) -> Output:
    if data_path(args).is_file() and is_model_file(data_path(args)):
        return _card(args)
    dataset = read_dataset(data_path(args), request_of(args))
    bags, y, names = dataset.bags, dataset.y, dataset.label_names
    sizes = bags.sizes
    task, classes, labels = None, None, "none"
    if y is not None:
        task = task_of(y)
        labels = describe_labels(task, y, names)
        if task == "classification":
            classes = count_classes(y, names)
    covariates: Any = bags.covariate_names
    if bags.covariates is not None and not covariates:
        covariates = list(range(bags.covariates.shape[1]))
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
        "task": task,
        "classes": classes,
        "multilabel": y is not None and y.ndim == 2 and task == "classification",
        "groups": None if bags.groups is None else len(np.unique(bags.groups)),
        "sites": None if bags.sites is None else len(np.unique(bags.sites)),
        "coords": bags.coords is not None,
        "sparse": bags.is_sparse,
        "weights": bags.weights is not None,
        "covariates": covariates,
        "encoder": bags.encoder,
        "first_ids": None if bags.ids is None else bags.ids[:5].tolist(),
        "feature_names": bags.feature_names,
        "left_out": {
            reason: np.array(ids, object).tolist() for reason, ids in dataset.left_out.items()
        },
    }
    count = f"{len(bags):,}"
    if bags.ids is not None:
        count += f": {listing(bags.ids.tolist(), 3)}"
    storage = f"{bags.dtype}, sparse" if bags.is_sparse else str(bags.dtype)
    features = f"{bags.n_features:,} ({storage})"
    if bags.feature_names:
        features += f": {listing(bags.feature_names, 3)}"
    lines = {
        "bags": count,
        "instances": f"{sizes.sum():,}, from {sizes.min():,} to {sizes.max():,} a bag",
        "features": features,
        "encoder": bags.encoder,
        "labels": labels,
        "groups": result["groups"] or "none",
        "sites": result["sites"],
        "coordinates": "yes" if result["coords"] else "none",
        "weights": "yes" if result["weights"] else None,
        "covariates": listing(covariates) if covariates else None,
        "left out": left_out_lines(dataset.left_out),
    }
    return result, aligned(lines)


def _card(args: Namespace) -> Output:
    if not isinstance(model := load(args.data), BagPredictor):
        raise ValueError(f"{args.data} holds a {type(model).__name__}, which predicts nothing.")
    card = model_card(model)
    names, rates = card.get("classes") or card.get("outputs"), card.get("threshold_rates", {})
    counts = [f"{card[name]:,} {name}" for name in ("bags", "patients", "sites") if name in card]
    features = listing(card.get("feature_names", []), 3) or "unnamed"
    lines = {
        "model": f"{card['model']}, for {card['task']}",
        "outcome": listing(card["outcome"]) if "outcome" in card else None,
        "predicts": names and listing(names, 20),
        "positive class": card.get("pos_label"),
        "threshold": f"{card['threshold']:.3g}" if "threshold" in card else None,
        "to expect": ", ".join(f"{name} {rate:.2f}" for name, rate in rates.items()) or None,
        "features": f"{card['features']:,}: {features}",
        "encoder": card.get("encoder", "not named"),
        "covariates": listing(card["covariates"]) if "covariates" in card else None,
        "weights": "needed" if card["weights"] else None,
        "learnt from": ", ".join(counts) or "not recorded",
        "training data": "in the file" if card["holds_training_instances"] else "not in the file",
    }
    return card, aligned(lines)

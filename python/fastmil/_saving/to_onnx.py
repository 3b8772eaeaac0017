"""`to_onnx`: a fitted model's summaries and steps, as standard ONNX operators.

Instances are bags × instances × features, and rows are bags × 1 × columns. There is one bag, except
where each instance is scored as a bag of its own.
"""

import json
import os
from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from sklearn.utils.validation import check_is_fitted

from .._models import steps
from .._models.card import model_card
from .._models.explanation import Explaining
from .._models.fitted import Blend, Model
from .._passes.coding import FARTHEST, Coding
from .._passes.distances import Kernel
from .._passes.summaries import MeanKernel, Nearest, Nothing, Pooled, Top
from .._passes.views import Filled
from .._soft_bag.top_model import WeightedTop
from .._soft_bag.weights import MixtureWeights
from .._util.files import replacing
from .graph import Graph

TIE = 2e-7  # values so near a knot are equal to it, in the precision of the input
WEIGHTED_ROUNDS = 16  # of Dinkelbach's method, which finds the top instances by their weights


class Bag(NamedTuple):
    X: Any
    weights: Any  # a column beside X
    is_weighted: bool
    covariates: list[Any]


def to_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model as an ONNX graph, which scores one bag of any size without fastmil.

    Its inputs are "instances" (float32, instances × features) and, if the model has them, "weights"
    and a "covariate_NAME" of shape (1,) for each covariate: float32 with NaN for a gap, or a string
    that is empty for one. Its outputs are "scores", which are `decision_function` or for numbers
    and risks `predict`; "instance_scores"; and any "probabilities". The model card is its metadata.

    Parameters
    ----------
    model : a model from `fit` on dense bags, or a `SoftBagSVM`, `ISMIL` or `MILES`
    path : str or path
    """
    if not isinstance(model, Explaining):
        raise _refusal(f"a {type(model).__name__}")
    check_is_fitted(model)
    graph, inputs, readout = Graph(), model._inputs, model._readout
    X = graph.input("instances", ["n", model.n_features_in_])
    weights = graph.input("weights", ["n"]) if inputs.weighted else _ones(X, axes=1)
    kinds = zip(inputs.covariates or (), inputs.categorical or (), strict=True)
    facts = [graph.input(f"covariate_{name}", [1], "O" if text else "f4") for name, text in kinds]
    parts = [values.apply("Unsqueeze", [0]) for values in (X, weights.reshape([-1, 1]))]
    counted = [values.apply("Compress", weights > 0.0, axis=1) for values in parts]
    bag, everyone = (Bag(X, w, inputs.weighted, facts) for X, w in (counted, parts))

    n = len(model._model.offsets)
    offset = readout.decisions(np.zeros(n))
    slopes = (readout.decisions(np.eye(n)) - offset).reshape(n, n)
    scores = (_bag_scores(model._model, bag) @ slopes + offset).reshape([-1])
    graph.output("scores", scores, [n])
    each = (_instance_scores(model._model, everyone) @ slopes + offset) * float(
        model._toward_positive
    )
    graph.output("instance_scores", each.reshape([-1, *offset.shape]), ["n", *offset.shape])
    if hasattr(model, "predict_proba"):
        odds = scores * np.array([-1.0, 1.0]) if offset.ndim == 0 else scores
        shares = odds.apply("Softmax") if model._model.exclusive else _sigmoid(odds)
        graph.output("probabilities", shares, [max(n, 2)])
    card = {name: json.dumps(value) for name, value in model_card(model).items()}
    with replacing(path) as draft:
        draft.write_bytes(graph.serialized(card))


def _refusal(what: str) -> ValueError:
    return ValueError(f"ONNX export is for fastmil's own models of dense bags, and not for {what}.")


def _bag_scores(blend: Blend, bag: Bag) -> Any:
    total: Any = blend.offsets
    for number, member in enumerate(blend.members):
        scores = _forward(member, bag)
        if blend.bounds is not None:
            scores = scores.apply("Max", blend.bounds[number, 0]).apply(
                "Min", blend.bounds[number, 1]
            )
        total = scores * blend.slopes[number] + total
    return total


def _instance_scores(blend: Blend, bag: Bag) -> Any:
    total: Any = blend.explainer_offsets
    for slopes, model in zip(blend.explainer_slopes, blend.explainers, strict=True):
        if scorer := model.scorer:
            scores = _mapped(scorer, _viewed(model.view, bag).X) @ scorer.coef.T + scorer.bias
        else:
            alone = bag.X.apply("Transpose", perm=[1, 0, 2])
            scores = _forward(model, Bag(alone, _ones(alone), False, bag.covariates))
        total = scores.reshape([-1, len(slopes)]) * slopes + total
    if not blend.exclusive:
        return total
    best, _ = total.apply("TopK", [2], n_outputs=2)
    return total - best.graph("Where", best.take([0]) > total, best.take([0]), best.take([1]))


def _forward(model: Model, bag: Bag) -> Any:
    rows = _summary(model.summary, _viewed(model.view, bag))
    for step in (*model.steps, model.head):
        rows = _step(step, rows, bag)
    return rows


def _viewed(view: Any, bag: Bag) -> Bag:
    if view is None:
        return bag
    if not isinstance(view, Filled):
        raise _refusal("one that was fitted to sparse bags")
    graph, absent, fill = bag.X.graph, bag.X.astype("f4").apply("IsNaN"), view.means
    measured = absent.apply("Not").astype("f8")
    if view.by_bag:
        means = _mean(graph("Where", absent, 0.0, bag.X), bag.weights * measured)
        fill = graph("Where", means.astype("f4").apply("IsNaN"), fill, means)
    columns = graph("Where", absent, fill, bag.X), measured.take(view.gapped) * view.flag
    return bag._replace(X=_beside(*columns))


def _summary(summary: Any, bag: Bag) -> Any:
    match summary:
        case Nothing():
            return bag.weights.reduce("Sum", 1).take(np.zeros(0, np.int64))
        case Pooled(gaps=False):
            return _beside(*(_statistic(name, bag) for name in summary.statistics))
        case Nearest():
            return _distances(_scaled(summary.scaling, bag.X), summary.kernel).reduce("Min", 1)
        case MeanKernel():
            return _mean(_mapped(summary, bag.X), bag.weights)
        case Top():
            scores = _mapped(summary, bag.X) @ summary.coef.T
            return _top_mean(scores, bag.weights, summary.top, bag.is_weighted)
        case WeightedTop(unweighted=top):
            weights = _beside(*(_mixture_weights(one, bag.X) for one in summary.weighting))
            return _top_mean(_mapped(top, bag.X) @ top.coef.T, weights * bag.weights, top.top, True)
    raise _refusal(f"the summary {type(summary).__name__}")


def _statistic(name: Any, bag: Bag) -> Any:
    X, weights = bag.X, bag.weights
    match name:
        case "mean":
            return _mean(X, weights)
        case "std":
            deviations = X - _mean(X, weights)
            return _mean(deviations * deviations, weights).apply("Sqrt")
        case "min" | "max":
            return X.reduce(name.title(), 1)
        case "sum" | "size":
            return (X * weights if name == "sum" else weights).reduce("Sum", 1)
    values, order = X.apply("TopK", _size(X), n_outputs=2, axis=1, largest=0)
    shares = _in_order(weights / weights.reduce("Sum", 1), order).apply("CumSum", np.array(1))
    level = 0.5 if name == "median" else float(name)
    places = (
        (shares * -1.0 > -level - hair).astype("i8").reduce("Sum", 1) for hair in (-1e-12, 1e-12)
    )
    low, high = (values.apply("GatherElements", place, axis=1) for place in places)
    return (low + high) / 2.0


def _top_mean(scores: Any, weights: Any, top: float, is_weighted: bool) -> Any:
    size = _size(scores).astype("f8")
    k = ((size * float(top)).apply("Ceil") if top < 1 else size.apply("Min", float(top))).astype(
        "i8"
    )
    mean = _mean(scores, weights)
    for _ in range(WEIGHTED_ROUNDS if is_weighted else 1):
        _, best = ((scores - mean) * weights).apply("TopK", k, n_outputs=2, axis=1)
        mean = _mean(_in_order(scores, best), _in_order(weights, best))
    return mean


def _mixture_weights(mixture: Any, X: Any) -> Any:
    if not isinstance(mixture, MixtureWeights):
        raise _refusal("a weighting of your own")
    Z = _scaled(mixture, X)
    terms = Z @ mixture.linear.T + (Z * Z) @ mixture.quadratic.T + mixture.constant
    greatest = terms.reduce("Max", 2)
    density = greatest + (terms - greatest).apply("Exp").reduce("Sum", 2).apply("Log")
    return _sigmoid(density * -mixture.slope - mixture.offset).apply("Max", mixture.floor)


def _step(step: Any, rows: Any, bag: Bag) -> Any:
    match step:
        case steps.Linear():
            return (rows * step.coef if step.coef.ndim == 1 else rows @ step.coef.T) + step.bias
        case steps.Center():
            return (
                rows.apply("Sqrt") if isinstance(step, steps.CenteredRoot) else rows
            ) - step.center
        case steps.TimesSize():
            return rows * bag.weights.reduce("Sum", 1)
        case steps.Scale():
            edges = [
                knot + side * TIE * np.abs(knot) - (side < 0) * 1e-300
                for knot in step.knots.astype(float)
                for side in (-1, 1)
            ]
            rows = sum(((rows > edge).astype("f8") for edge in edges), 0.0) if edges else rows
            scaled = _scaled(step.scaling, rows).clip(-float(step.limit), float(step.limit))
            return scaled.take(np.flatnonzero(step.scaling.scale > 0))
        case steps.AddCovariates():
            ones = _ones(rows)
            return _beside(rows, ones * _coded(step.coding, bag.covariates) * float(step.factor))
        case steps.Damp():
            return rows - ((rows @ step.axes.T) * step.shares) @ step.axes
        case steps.Decay():
            return (rows * -float(step.gamma)).apply("Exp")
        case steps.KernelValues():
            return _kernel_values(rows, step.kernel)
        case steps.Waves():  # the circulant matrix is made of its first row on loading
            n, first = len(step.frequencies), fft.irfft(np.exp(1j * step.phases.astype(float)))
            shifts = rows.graph(
                "Sub", np.arange(n, dtype="i4"), np.arange(len(step.signs), dtype="i4")[:, None]
            )
            angles = ((rows * step.signs) @ rows.graph("Gather", first, shifts)) * step.frequencies
            return _beside(angles + np.pi / 2, angles).apply("Sin")
        case steps.Beside():
            return _beside(_step(step.step, rows, bag), rows)
    raise _refusal(f"the step {type(step).__name__}")


def _coded(coding: Coding, covariates: list[Any]) -> Any:
    columns, first = [], 0
    for cell, categories, gapped in zip(covariates, coding.categories, coding.gapped, strict=True):
        if categories is None:
            absent = cell.astype("f4").apply("IsNaN")
            columns.append(cell.graph("Where", absent, coding.center[first], cell))
        else:
            absent = cell.apply("Equal", np.array([""], object))
            columns.append(cell.apply("Equal", np.array(categories or ["\0"], object)).astype("f8"))
        columns += [absent.astype("f8")] if gapped else []
        first += max(1, len(categories or ())) + gapped
    return _scaled(coding, _beside(*columns)).clip(-FARTHEST, FARTHEST)


def _mapped(owner: Any, X: Any) -> Any:
    """Return the scaled instances, or their values under the owner's kernel."""
    scaled = _scaled(owner.scaling, X)
    return scaled if owner.kernel is None else _kernel_values(scaled, owner.kernel)


def _kernel_values(X: Any, kernel: Kernel) -> Any:
    return (_distances(X, kernel) * -float(kernel.gamma)).apply("Exp")


def _distances(X: Any, kernel: Kernel) -> Any:
    points = kernel.points
    if kernel.metric in ("sqeuclidean", "euclidean"):
        lengths = np.sum(points.astype(float) ** 2, axis=1)
        squares = ((X * X).reduce("Sum", 2) - (X @ points.T) * 2.0 + lengths).apply("Max", 0.0)
        return squares.apply("Sqrt") if kernel.metric == "euclidean" else squares
    if callable(kernel.metric):
        raise _refusal("a metric of your own")
    columns = []
    for point in points:  # all at once would take instances × points × features
        gaps = (X - point).apply("Abs")
        gaps = gaps * gaps / (X + point).apply("Max", 1e-300) if kernel.metric == "chi2" else gaps
        columns.append(gaps.reduce("Sum", 2))
    return _beside(*columns)


def _scaled(scaling: Any, X: Any) -> Any:
    return (X - scaling.center) * scaling.scale


def _mean(values: Any, weights: Any) -> Any:
    return (values * weights).reduce("Sum", 1) / weights.reduce("Sum", 1)


def _in_order(values: Any, order: Any) -> Any:
    """Pick instances, for each column its own."""
    return values.apply("Expand", order.reduce("Max", 1).apply("Shape")).apply(
        "GatherElements", order, axis=1
    )


def _ones(values: Any, axes: int = 2) -> Any:
    """Return a 1 for each instance or row."""
    ones = values.graph("Expand", 1.0, values.apply("Shape", end=axes))
    return ones.apply("Unsqueeze", [2]) if axes == 2 else ones


def _size(values: Any) -> Any:
    return values.apply("Shape", start=1, end=2)


def _beside(*parts: Any) -> Any:
    return parts[0].apply("Concat", *parts[1:], axis=-1)


def _sigmoid(values: Any) -> Any:
    return ((values * -1.0).apply("Exp") + 1.0).apply("Reciprocal")

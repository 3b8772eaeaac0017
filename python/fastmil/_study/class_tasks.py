"""The tasks of a study of two classes, of more, and of several labels a bag."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._targets.classes import Classes
from .._util.parameters import last_step
from .._util.records import has_tag
from .._util.types import Array, Floats, Indices, Mask
from . import metrics
from .tasks import Label, Predicted, Task, named_columns


class ClassTask(Classes, Task):
    def misses(self, predicted: Predicted) -> Floats:
        wrong = ((predicted.labels != self.y).reshape(len(self), -1) & self.known).any(axis=1)
        signs = np.where(self.per_class(self.member), -1, 1) * self.known
        lead = np.sum(signs * predicted.scores, axis=1)
        return np.asarray(wrong * (1 + lead - lead.min()))

    def influence(self, metric: str) -> Floats:
        own = metrics.shares(self.member)
        if metric == "average_precision" or (metric == "balanced_accuracy" and self.exclusive):
            return own
        if metric in ("auc", "balanced_accuracy"):
            return (own + metrics.shares(~self.member & self.known)) / 2
        return super().influence(metric)

    def answer(self, outputs: Floats) -> Predicted:
        readout = self.readout()
        decisions = readout.decisions(outputs)
        probabilities = readout.probabilities(decisions)[:, np.argsort(readout.order)]
        return Predicted(readout.predict(decisions), probabilities, True, 0.5)


class OneClassABag(ClassTask):
    """`strata` are each bag's class, as a place in `labels`."""

    def ask(self, model: Any, bags: Any) -> Predicted:
        """The model's answer. A class that it lacks, as a fold may, gets the lowest score."""
        labels, scores, calibrated, *_ = answer_of(model, bags)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        lowest = 0 if calibrated else scores.min()
        table = np.full((len(scores), len(self.labels)), lowest, float)
        known = model.classes_.tolist()
        for column, label in enumerate(self.labels.tolist()):
            if label in known:
                table[:, column] = scores[:, known.index(label)]
        return Predicted(labels, table, calibrated)

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        return np.asarray(self.labels[scores.argmax(axis=1)])

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        member = self.strata[:, None] == np.arange(len(self.labels))
        right = predicted.labels == self.y
        recalls = (metrics.mean_among(own, right, counts) for own in member.T)
        found = {
            "accuracy": metrics.mean(right, counts),
            "balanced_accuracy": metrics.macro(recalls),
            **metrics.of_rankings(member, predicted.scores, counts),
        }
        if predicted.calibrated:
            found["brier"] = metrics.mean(np.sum((predicted.scores - member) ** 2, axis=1), counts)
        return found

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        order = np.argsort(self.labels)
        kind = "probability" if predicted.calibrated else "score"
        scores = {f"{kind}_{self.labels[c]}": predicted.scores[:, c] for c in order}
        return {"truth": self.y, "prediction": predicted.labels, **scores}


class Binary(OneClassABag):
    def with_pos_label(self, label: Any) -> "Binary":
        return replace(self, named=1 if label == self.labels.tolist()[0] else -1)

    def ask(self, model: Any, bags: Any) -> Predicted:
        predicted, inner = super().ask(model, bags), last_step(model)
        if (threshold := getattr(inner, "threshold_", None)) is None:
            threshold = 0.5 if predicted.calibrated else 0.0
        elif getattr(inner, "pos_label_", model.classes_[1]) != self.labels[self.positive]:
            threshold = 1 - threshold
        return predicted._replace(threshold=threshold)

    def influence(self, metric: str) -> Floats:
        positive = (self.strata == self.positive)[:, None]
        if metric in ("sensitivity", "average_precision"):
            return metrics.shares(positive)
        if metric == "specificity":
            return metrics.shares(~positive)
        return super().influence(metric)

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for place in np.argsort(self.labels):
            rated, own = self.with_positive(place, predicted)
            yield Label(self.labels.tolist()[place], np.arange(len(self)), rated, own)

    def with_positive(self, place: int, predicted: Predicted) -> tuple["Binary", Predicted]:
        """The same labels and predictions, rated for the class at this place in `labels`."""
        if place == self.positive:
            return self, predicted
        mirrored = (1 if predicted.calibrated else 0) - predicted.threshold
        return replace(self, named=-1 if place else 1), predicted._replace(threshold=mirrored)

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        found = scores[:, self.positive] > thresholds
        return np.asarray(self.labels[np.where(found, self.positive, 1 - self.positive)])

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        member, scores = self.strata == self.positive, predicted.scores[:, self.positive]
        right = predicted.labels == self.y
        sensitivity, specificity = (
            metrics.mean_among(own, right, counts) for own in (member, ~member)
        )
        found = {
            "accuracy": metrics.mean(right, counts),
            "balanced_accuracy": metrics.macro([sensitivity, specificity]),
            **metrics.of_rankings(member[:, None], scores[:, None], counts),
            "sensitivity": sensitivity,
            "specificity": specificity,
        }
        if predicted.calibrated:
            found["brier"] = metrics.mean((scores - member) ** 2, counts)
        return found


class Multiclass(OneClassABag):
    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for column in np.argsort(self.labels):
            name = self.labels.tolist()[column]
            said = predicted.labels == name
            yield against_rest(self, predicted, column, said, name, np.arange(len(self)))


class Multilabel(ClassTask):
    multilabel = True

    def ask(self, model: Any, bags: Any) -> Predicted:
        return answer_of(model, bags)

    def decide(self, scores: Floats, thresholds: Floats) -> Array:
        return (scores > thresholds[:, None]).astype(int)

    def metrics(self, predicted: Predicted, counts: Floats) -> dict[str, Floats]:
        """Each is a mean over the labels."""
        each = [
            own.target.metrics(own.predicted, counts.take(own.bags, axis=1))
            for own in self.each_label(predicted, None)
        ]
        names = [name for name in each[0] if name not in ("sensitivity", "specificity")]
        return {name: metrics.macro(own[name] for own in each) for name in names}

    def each_label(self, predicted: Predicted, names: list[str] | None) -> Iterator[Label]:
        for column, (name, known) in enumerate(
            zip(names or self.labels.tolist(), self.known.T, strict=True)
        ):
            if known.any():
                said = predicted.labels[:, column] == 1
                yield against_rest(self, predicted, column, said, name, np.flatnonzero(known))

    def table(self, predicted: Predicted, names: list[str] | None) -> dict[str, Array]:
        kind = "probability" if predicted.calibrated else "score"
        return named_columns(
            {"truth": self.y, "prediction": predicted.labels, kind: predicted.scores}, names
        )


def against_rest(
    target: ClassTask, predicted: Predicted, column: int, said: Mask, name: Any, bags: Indices
) -> Label:
    """A column as two classes, True and False. `said` marks the bags that it was predicted for."""
    some = target[bags]
    own = Binary(
        some.values[:, [column]],
        some.weights[:, [column]],
        some.places,
        some.n_given,
        1,
        np.array([True, False]),
        groups=some.groups,
        sites=some.sites,
        copy_of=some.copy_of,
    )
    scores = predicted.scores[:, [column]] * [1, -1] + [0, predicted.calibrated]
    alone = Predicted(said, scores, predicted.calibrated, 0.5 if predicted.calibrated else 0.0)
    return Label(name, bags, own, alone.rows(bags))


def answer_of(model: Any, bags: Any) -> Predicted:
    """Any classifier's labels, with its probabilities or else its decisions, in its own columns."""
    while type(model) is Pipeline and len(model) > 1:  # so that the bags are transformed once
        bags, model = model[:-1].transform(bags), model[-1]
    calibrated = hasattr(model, "predict_proba")
    if has_tag(model):  # one of ours, and no subclass with a `predict` of its own: one pass will do
        scores = model.decision_function(bags)
        labels = model._labels(scores)
        scores = model._readout.probabilities(scores) if calibrated else scores
    else:
        scores = model.predict_proba(bags) if calibrated else model.decision_function(bags)
        labels = model.predict(bags)
    if isinstance(scores, list):  # a forest gives a table for each label
        scores = np.column_stack([table[:, -1] for table in scores])
    return Predicted(np.asarray(labels), np.asarray(scores), calibrated, 0.5 if calibrated else 0.0)

"""`Answers`: all that a tool may want to show of a model's predictions."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._bags.bags import Bags, BagsLike, as_bags
from .._bags.convert import to_dense
from .._bags.derived import counted
from .._passes.plan import summarize
from .._passes.summaries import Pooled
from .._targets.quantities import NumberReadout
from .._targets.survival_times import SurvivalReadout
from .._util.types import Array, Floats, Indices
from .classifier import BagClassifier
from .estimator import BagPredictor
from .explanation import Explaining, Explanation
from .wrappers import through_steps


class Answers:
    """What a fitted model says of some bags. All that is about whole bags takes one read of them.

    Parameters
    ----------
    model : fitted estimator of fastmil's, or a Pipeline or search that ends in one
    bags : Bags, list of 2-D arrays or data frames, or 3-D array

    Attributes
    ----------
    model, bags
        The last step, and the bags as it gets them.
    names : list
        The classes, labels or outputs.
    titles : list of str
        What a high score stands for, in each column of `instance_scores`.
    """

    def __init__(self, model: Any, bags: BagsLike) -> None:
        inner, given = through_steps(model, bags)
        if not isinstance(inner, BagPredictor):
            raise ValueError(f"A {type(inner).__name__} does not score instances.")
        self.model: BagPredictor = inner
        self.bags: Bags = as_bags(given, inner._inputs.missing)
        self._readout = inner._readout
        self.titles: list[str] = self._readout.titles(getattr(inner, "pos_label_", None))
        classes = inner.classes_.tolist() if isinstance(inner, BagClassifier) else None
        self.names: list[Any] = self._readout.names or classes or list(range(len(self.titles)))

    @cached_property
    def _of_bags(self) -> tuple[Floats, Floats | None]:
        return self.model._answers(self.bags)

    @property
    def familiarity(self) -> Floats | None:
        """As the model's `familiarity` gives it, if it has that."""
        return self._of_bags[1]

    @property
    def decisions(self) -> Floats:
        """As `decision_function` gives them, or for numbers and risks `predict`."""
        return self._of_bags[0]

    @cached_property
    def predictions(self) -> Array:
        return self.model._labels(self.decisions)

    @property
    def probabilities(self) -> Floats | None:
        """As `predict_proba` gives them, if the model has that."""
        calibrated = hasattr(self.model, "predict_proba")
        return self._readout.probabilities(self.decisions) if calibrated else None

    def half_width(self, coverage: float) -> Floats | None:
        """Return how far numbers are off at most, at this rate, if the model can tell."""
        known = isinstance(self._readout, NumberReadout) and self._readout.covers(coverage)
        return self._readout.half_width(coverage) if known else None

    def survival(self, times: ArrayLike) -> Floats:
        """Return the probability of no event yet, as bags × times."""
        return np.asarray(self._readout.survival(self.decisions, times))

    @property
    def training_medians(self) -> tuple[float, float] | None:
        """For survival: the median risk of the training bags, and the median time of an event."""
        if not isinstance(readout := self._readout, SurvivalReadout):
            return None
        passed = 1 - readout.survival(np.zeros(1), readout.times)[0]  # if the model does not say
        by_curve = float(readout.times[np.searchsorted(passed, passed[-1] / 2)])
        return readout.median, self.model.metadata_.get("median_time", by_curve)

    @cached_property
    def shown(self) -> Indices:
        """For each bag, the column of `instance_scores` that a map should show."""
        if len(self.titles) == 1:
            return np.zeros(len(self.bags), np.int64)
        return np.asarray(self._readout.shown(self.decisions))

    def is_called(self, bag: int) -> bool:
        """Tell whether a bag is predicted to be of the class that its map shows."""
        if not isinstance(self.model, BagClassifier):
            return False
        prediction, column, positive = self.predictions[bag], self.shown[bag], self.model.pos_label_
        if np.ndim(prediction):  # a 0 or 1 for each label
            return bool(prediction[column])
        return bool(prediction == (self.names[column] if positive is None else positive))

    @cached_property
    def instance_scores(self) -> list[Floats]:
        """For each bag, instances × `titles`."""
        return [scores.reshape(len(scores), -1) for scores in self.model.instance_scores(self.bags)]

    @cached_property
    def explanation(self) -> Explanation:
        if not isinstance(self.model, Explaining):
            raise ValueError(f"A {type(self.model).__name__} gives no contributions.")
        return self.model.explain(self.bags)

    @cached_property
    def instance_contributions(self) -> list[Floats]:
        """For each bag, instances × `titles`. Of two classes, they are for the positive one."""
        sign = self.model._toward_positive
        return [sign * parts.reshape(len(parts), -1) for parts in self.explanation.instances]

    @property
    def feature_contributions(self) -> Floats:
        """Bags × features × `titles`. Of two classes, they are for the positive one."""
        parts = self.explanation.features
        return self.model._toward_positive * parts.reshape(*parts.shape[:2], -1)

    @property
    def feature_means(self) -> Floats:
        """Bags × features, in the model's order. A feature that was never measured is NaN."""
        bags = counted(self.model._matching(self.bags))
        return to_dense(summarize(bags, Pooled(["mean"], gaps=bags.missing == "skip")))


def explain(model: Any, bags: BagsLike) -> Explanation:
    """Do what a model's `explain` does, also through a Pipeline or a search.

    The features are those that the last step gets, with the names that earlier steps gave them.

    Parameters
    ----------
    model : fitted estimator with `explain`, or a Pipeline or search that ends in one
    bags : Bags, list of 2-D arrays or data frames, or 3-D array
    """
    return Answers(model, bags).explanation

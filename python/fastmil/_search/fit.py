"""`fit`: the main way in."""

from typing import Any

from numpy.typing import ArrayLike

from .._bags.bags import BagsLike
from .._targets.doubts import refuse_if_unclear
from .._targets.reading import task_of
from .._util.choices import TASKS
from .._util.parameters import check_parameters, one_of
from .classifier import AutoMIL
from .continuous import AutoMILRegressor, AutoMILSurvival

ESTIMATORS = {
    "classification": AutoMIL,
    "regression": AutoMILRegressor,
    "survival": AutoMILSurvival,
}


def estimator_for(task: str, y: Any, options: dict[str, Any]) -> Any:
    check_parameters("fit", {"task": one_of(*TASKS)}, {"task": task})
    if task == "auto":
        task = task_of(y)
        refuse_if_unclear(task, y)
    kind = ESTIMATORS[task]
    for_classes = AutoMIL().get_params().keys() - kind().get_params().keys()
    for name in options:
        if name in for_classes:
            raise ValueError(f"{name}= is for classes, but the task is {task}.")
    return kind(**options)


def fit(
    bags: BagsLike,
    y: ArrayLike,
    *,
    task: str = "auto",
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    **options: Any,
) -> Any:
    """Learn from bags and their labels, with nothing to tune.

    A *bag* is a set of *instances*, such as the tiles of a slide, and each instance is a row of
    features. Only the bag has a label. This tries many models by cross-validation on the bags that
    you give it, and blends the best. Features need no scaling.

    Parameters
    ----------
    bags : list of 2-D arrays or data frames, 3-D array, or Bags
        Each bag is instances × features. Bags may differ in size, but not in their features.
        `fastmil.read` makes `Bags` from files, also of more than fits in memory.
    y : array of shape (n_bags,) or (n_bags, n_labels)
        One label a bag, of any type, or a 0/1 matrix with a column a label. Or one or several
        numbers a bag, or a structured array or a data frame of (event, time). In a matrix, NaN
        means that the label is not known for that bag.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        "auto" takes whole numbers for classes, other numbers for regression, and an array of
        (event, time) for survival. Where that is in doubt, as for ages, it asks for the task.
    sample_weight : array of shape (n_bags,), optional
        How much each bag counts beside the others; their scale does not matter. Those of weight 0
        are left out. In the ridge models, no bag counts over 20 times as much as the average one.
    groups : array of shape (n_bags,), optional
        Each bag's patient, or other unit that the inner folds must keep together. By default the
        bags' own.
    **options
        Any parameter of the model. The usual ones are `class_weight="balanced"` if a rare class
        matters as much as a common one, `effort="quick"`, `time_budget` in seconds,
        `n_jobs` and `random_state`.

    Returns
    -------
    model : AutoMIL, AutoMILRegressor or AutoMILSurvival
        A fitted scikit-learn estimator. `predict` and `predict_proba` label new bags, and
        `instance_scores` and `top_instances` tell which of their instances that rests on.

    See Also
    --------
    evaluate : Measures accuracy on bags that a model has not seen.
    save : Writes a model to a file.

    Examples
    --------
    A molecule smells musky if any of its shapes does. Learn from every other molecule:

    >>> import fastmil
    >>> bags, y = fastmil.datasets.load_musk1()
    >>> model = fastmil.fit(bags[::2], y[::2])
    >>> model.score(bags[1::2], y[1::2]) > 0.75
    True
    >>> model.predict_proba(bags[1::2]).shape
    (46, 2)

    The rows of the two shapes that speak most for musk, in the first new molecule:

    >>> model.top_instances(bags[1::2], n=2)[0].shape
    (2,)
    """
    return estimator_for(task, y, options).fit(bags, y, sample_weight, groups)

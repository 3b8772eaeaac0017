"""Pictures of what a model found. Each function takes and returns a matplotlib Axes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from . import AutoMIL
from .base import Answers, BagsLike, describe, last_step, tried
from .study import Evaluation, figures
from .study.features import features_of
from .study.maps import draw_tiles

__all__ = [
    "calibration",
    "features",
    "forest",
    "heatmap",
    "kaplan_meier",
    "leaderboard",
    "roc",
    "score_against_k",
]
MAX_NUMBERED = 20  # subgroups that numbers name: more are a measurement


def heatmap(
    scores: ArrayLike,
    coords: ArrayLike | None = None,
    ax: Any = None,
    *,
    title: Any = None,
    scale: tuple[float, float] | None = None,
    side: float | None = None,
) -> Any:
    """Draw one bag's instance scores as tiles: red is evidence for a class, and blue against.

    Parameters
    ----------
    scores : array of shape (n_instances,)
    coords : array with a row an instance, optional
        x and y of each tile's top left corner, with y downwards as in an image. Instances with
        another value in a third column, such as those of merged slides, are drawn side by side.
        Without coordinates, the instances fill the rows of a square in their order.
    ax : matplotlib Axes, optional
    title : str, optional
    scale : (low, high), optional
        The ends of the colour scale. Give the same for all bags, to compare them.
    side : float, optional
        Of a tile. By default the usual step between tiles.
    """
    values = np.asarray(scores, float)
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(
            f"scores must be one bag's, for one class, but have shape {values.shape}. "
            "Use model.instance_scores(bags)[b], and with several classes one column of it."
        )
    ax, limit = _axes(ax), np.abs(values).max() or 1.0
    tiles = draw_tiles(ax, values, coords, scale or (-limit, limit), side)
    if coords is None:
        ax.set(xticks=[], yticks=[], xlabel="instances, row by row")
    if title is not None:
        ax.set_title(str(title), parse_math=False, usetex=False)
    ax.figure.colorbar(tiles, cax=ax.inset_axes([1.03, 0, 0.04, 1]), label="instance score")
    return ax


def features(model: Any, bags: BagsLike, ax: Any = None, *, n: int = 20) -> Any:
    """Draw the n features that contribute most to these bags' scores, and in which direction.

    Parameters
    ----------
    model : fitted estimator with `explain`, or a Pipeline that ends in one
    bags : Bags, list of 2-D arrays or data frames, or 3-D array
        Best some that the model has not seen.
    ax : matplotlib Axes, optional
    n : int, default=20
    """
    answers = Answers(model, bags)
    table, titles = (
        {name: cells[:n] for name, cells in features_of(answers).items()},
        answers.titles,
    )
    ax = _axes(ax, figsize=(7, 1.2 + 0.25 * len(table["feature"])))
    kinds = np.array(list(map("{} values: {}".format, table["direction"], table["means"])))
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        colour = {"higher": "#b2182b", "lower": "#2166ac"}[table["direction"][rows[0]]]
        sizes = table["mean_absolute_contribution"][rows]
        ax.barh(rows, sizes, label=kind, color=colour if len(titles) == 1 else None)
    ax.set_yticks(range(len(kinds)), table["feature"], parse_math=False)
    ax.set(xlabel="mean absolute contribution to the score", ylim=(len(kinds) - 0.4, -0.6))
    for text in ax.legend(loc="lower right").get_texts():
        text.set_parse_math(False)
    return ax


def score_against_k(model: AutoMIL, ax: Any = None) -> Any:
    """Draw the best inner score of the soft-bag models of each k, with a line for each kernel.

    Parameters
    ----------
    model : fitted AutoMIL
    ax : matplotlib Axes, optional
    """
    check_is_fitted(model := last_step(model))
    best: dict[str, dict[Any, float]] = {}
    for row in tried(model.leaderboard_):
        if "k" in row["params"]:
            line = best.setdefault(row["params"]["kernel"], {})
            k = row["params"]["k"]
            line[k] = max(line.get(k, -np.inf), row["inner_score"])
    if not best:
        raise ValueError(f"With method={model.method!r}, the leaderboard has no soft-bag models.")
    ks = sorted({k for line in best.values() for k in line}, key=lambda k: (isinstance(k, str), k))
    ax = _axes(ax)
    for kernel, line in best.items():
        ax.plot(
            *zip(*[(x, line[k]) for x, k in enumerate(ks) if k in line], strict=True),
            "o-",
            label=kernel,
        )
    if model.best_k_ in ks:
        ax.axvline(ks.index(model.best_k_), color="0.6", linestyle=":", label="least loss")
    ax.set_xticks(range(len(ks)), list(map(str, ks)))
    ax.set(xlabel="k: top instances of a bag", ylabel=_score_name(model))
    ax.legend()
    return ax


def leaderboard(model: AutoMIL, ax: Any = None, *, n: int = 12) -> Any:
    """Draw the inner scores of the n best models and of all in the blend, with their weights.

    Parameters
    ----------
    model : fitted AutoMIL
    ax : matplotlib Axes, optional
    n : int, default=12
    """
    check_is_fitted(model := last_step(model))
    rows = [
        row for place, row in enumerate(tried(model.leaderboard_)) if place < n or row["weight"]
    ]
    ax = _axes(ax, figsize=(11, 1 + 0.3 * len(rows)))
    families = sorted({row["family"] for row in rows})
    for y, row in enumerate(rows):
        colour = f"C{families.index(row['family'])}"
        score = row["inner_score"]
        ax.plot(score, y, "o", color=colour, fillstyle="full" if row["weight"] else "none")
        if row["weight"]:
            ax.annotate(f"{row['weight']:.0%}", (score, y), (7, -3), textcoords="offset points")
    ax.set_yticks(range(len(rows)), map(describe, rows), fontsize="small", parse_math=False)
    ax.set(xlabel=f"{_score_name(model)}\nfilled: in the blend, with its weight", xmargin=0.2)
    ax.yaxis.set_inverted(True)
    ax.grid(axis="y", color="0.92")
    return ax


def roc(result: Evaluation, ax: Any = None) -> Any:
    """Draw a study's ROC curve with its AUC and a pointwise 95% band, or one curve for each class.

    Parameters
    ----------
    result : result of `evaluate`
    ax : matplotlib Axes, optional
    """
    figures.roc(ax := _axes(ax, figsize=(4, 4.6)), result)
    return ax


def calibration(result: Evaluation, ax: Any = None) -> Any:
    """Draw how often a class occurs against its predicted probability.

    Parameters
    ----------
    result : result of `evaluate`
    ax : matplotlib Axes, optional
    """
    if result.table.kind != "probability":
        raise ValueError("This needs a study of classes, by a model that gives probabilities.")
    figures.calibration(ax := _axes(ax, figsize=(4, 4.4)), result)
    return ax


def kaplan_meier(result: Evaluation, ax: Any = None, *, unit: str | None = None) -> Any:
    """Draw survival in the two halves of risk, with censor marks and the numbers at risk.

    Parameters
    ----------
    result : result of `evaluate`
    ax : matplotlib Axes, optional
    unit : str, optional
        Of the times, such as "months".
    """
    result = result.with_notes(time_unit=unit) if unit else result
    figures.kaplan_meier(ax := _axes(ax, figsize=(5.5, 5)), result)
    return ax


def forest(result: Evaluation, by: Any = "site", ax: Any = None, *, label: Any = None) -> Any:
    """Draw the AUC, c-index or R² of each site or other subgroup, with its interval.

    Parameters
    ----------
    result : result of `evaluate`
    by : one value a bag, the name of a covariate, or "site"
    ax : matplotlib Axes, optional
    label : optional
        One of the classes, labels or outputs, to rate alone.
    """
    subgroups = result.subgroups(by, label)
    if len(subgroups) > MAX_NUMBERED and all(isinstance(value, float) for value in subgroups):
        raise ValueError(
            f"by has {len(subgroups)} distinct numbers. Make ranges, as with pandas.cut."
        )
    entries, measure, null = figures.by_subgroup(result, by, label)
    figures.forest(ax := _axes(ax, figsize=(7, 1 + 0.25 * len(entries))), entries, measure, null)
    return ax


def _score_name(model: AutoMIL) -> str:
    usual = "accuracy" if is_classifier(model) else "R²" if is_regressor(model) else "c-index"
    name = getattr(model, "scoring", None) or usual
    return f"inner {name if isinstance(name, str) else 'score'} (not a test result)"


def _axes(ax: Any, **options: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained", **options)
    return ax

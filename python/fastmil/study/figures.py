"""A study's figures. Each function draws on matplotlib's Axes, and returns the numbers drawn."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from .._util.types import Array, Floats
from .intervals import Interval, Resampled, interval, intervals, resample
from .metrics import ratio
from .outputs import Row
from .predictions import Predictions
from .ranking import for_curves, within_strata
from .result import Result
from .risk_groups import RiskGroups
from .wording import BASELINES, TITLES, main_metric, p_with_sign, shortened, with_interval

MAX_CURVES, LABEL_WIDTH = 8, 28
GRID = np.linspace(0, 1, 101)  # on which curves are drawn
BAND_RESAMPLES, MAX_DOTS = 200, 2000
CALIBRATION_BINS, BAGS_PER_BIN = 10, 15
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GUIDE = {"color": "0.6", "linestyle": ":", "linewidth": 1}


def roc(ax: Any, result: Result) -> list[Row]:
    """Draw each class's ROC curve with its AUC. A single class gets a band, and the baselines."""
    tables = _with_baselines(result)
    rows: list[Row] = []
    for colour, (name, table) in zip(PALETTE, tables.items(), strict=False):
        has_band = not rows and result.pos_label is not None
        pooled = for_curves(table)
        draws = resample(_roc_points, pooled, BAND_RESAMPLES if has_band else 0)
        points = [interval(Resampled(pooled, "auc", values)) for values in draws.values()]
        curve, low, high = np.array([list(point.values()) for point in points]).T
        low = np.maximum.accumulate(low)  # the true curve never falls
        label = f"{shortened(name, LABEL_WIDTH)}: AUC {with_interval(intervals(table)['auc'], 2)}"
        ax.plot(np.r_[0, GRID], np.r_[0, curve], color=colour, label=label, clip_on=False)
        ax.fill_between(GRID, low, high, color=colour, alpha=0.15, linewidth=0)
        rows += _rows(name, GRID, curve, low, high)
    _finish_square(ax, result, "1 − specificity", "Sensitivity", diagonal=True)
    return [["series", "1 − specificity", "sensitivity", "low", "high"], *rows]


def precision_recall(ax: Any, result: Result) -> list[Row]:
    rows = []
    for colour, (name, table) in zip(PALETTE, _with_baselines(result).items(), strict=False):
        points = within_strata(_precision_points, for_curves(table), np.ones((1, len(table))))
        curve, area = np.ravel(list(points.values())), intervals(table)["average_precision"]
        label = f"{shortened(name, LABEL_WIDTH)}: AP {with_interval(area, 2)}"
        ax.plot(GRID, curve, color=colour, label=label, clip_on=False)
        rows += _rows(name, GRID, curve)
    _finish_square(ax, result, "Recall (sensitivity)", "Precision (PPV)", diagonal=False)
    return [["series", "recall", "precision"], *rows]


def calibration(ax: Any, result: Result) -> list[Row]:
    rows = []
    for colour, (name, table) in zip(PALETTE, _classes(result).items(), strict=False):
        truth, scores = table.truth[:, table.positive], table.scores[:, table.positive]
        n_bins = np.clip(table.n_bags // BAGS_PER_BIN, 2, CALIBRATION_BINS)
        bins = np.array_split(np.argsort(scores), n_bins)
        x, y = (np.array([values[some].mean() for some in bins]) for values in (scores, truth))
        label = shortened(name, LABEL_WIDTH)
        ax.plot(x, y, "o-", color=colour, markersize=3.5, label=label, clip_on=False)
        rows += _rows(name, x, y)
    _finish_square(ax, result, "Predicted probability", "Observed share", diagonal=True)
    return [["series", "predicted probability", "observed share"], *rows]


def predicted(ax: Any, result: Result, label: Any) -> list[Row]:
    """Draw one output's predictions against the truth."""
    table = result.label_tables[label]
    truth, scores, step = table.truth[:, 0], table.scores[:, 0], -(-len(table) // MAX_DOTS)
    name = shortened(label if isinstance(label, str) else result.setting.outcome or "value", 40)
    ax.plot(truth[::step], scores[::step], "o", color=PALETTE[0], markersize=3, alpha=0.5, mew=0)
    ax.axline((truth[0], truth[0]), slope=1, **GUIDE)
    ax.set(xlabel=f"True {name}", ylabel=f"Predicted {name}")
    ax.set_title(f"R² {with_interval(intervals(table)['r2'], 2)}", fontsize="medium")
    return [["series", "true", "predicted"], *_rows(name, truth, scores)]


def kaplan_meier(ax: Any, result: Result) -> list[Row]:
    """Draw the two halves of risk, with bands, censor marks and the numbers at risk."""
    if (halves := RiskGroups.of(result.table)) is None:
        raise ValueError("This needs a study of survival, whose models know their median risk.")
    ax.set(xlim=(0, 1.02 * halves.time.max() or 1), ylim=(0, 1.02))
    ticks = [tick for tick in ax.get_xticks() if tick <= halves.time.max()]
    rows, unit = [], result.setting.time_unit
    below = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points", "size": "small"}
    ax.annotate("Number at risk", (0, 0), (-6, -42), **below)
    for riskier in np.unique(halves.riskier).tolist():
        curve, colour, half = halves.curve(riskier), PALETTE[riskier], halves.riskier == riskier
        time, share, marked = curve["time"], curve["share"], curve["censored"] > 0
        name = "higher risk" if riskier else "lower risk"
        name += f": {halves.event[half].sum()} events in {half.sum()}"
        ax.step(time, share, where="post", color=colour, label=name)
        ax.fill_between(
            time, curve["low"], curve["high"], step="post", color=colour, alpha=0.15, lw=0
        )
        ax.plot(time[marked], share[marked], "|", color=colour, markersize=5, mew=0.7)
        for tick in ticks:
            count, down = str(np.sum(halves.time[half] >= tick)), -54 - 11 * riskier
            ax.annotate(count, (tick, 0), (0, down), ha="center", color=colour, **below)
        rows += _rows(name, *curve.values())
    ratios, p = halves.hazard_ratios, halves.log_rank["p"]
    known = [name for name in TITLES if name in ratios and not np.isnan(ratios[name]["value"])]
    notes = [f"{TITLES[name]} {with_interval(ratios[name], 2)}" for name in known]
    notes += [] if np.isnan(p) else [f"log-rank p {p_with_sign(p)}"]
    ax.set_title("\n".join(notes), loc="left", fontsize="medium")
    ax.set(xticks=ticks, xlabel=f"Time ({unit})" if unit else "Time", ylabel="Survival probability")
    ax.legend(loc="best", frameon=False, fontsize="small")
    return [
        ["series", "time", "share without the event", "low", "high", "at risk", "censored"],
        *rows,
    ]


def forest(ax: Any, entries: Mapping[str, Interval], measure: str, null: float) -> list[Row]:
    """Draw values with their intervals, one below the other. `null` stands for no effect."""
    value, low, high = np.array([list(entry.values()) for entry in entries.values()]).T
    places = np.arange(len(entries))
    ax.axvline(null, **GUIDE)
    ax.hlines(places, low, high, color=PALETTE[0])
    ax.plot(value, places, "s", color=PALETTE[0], markersize=4)
    ax.set_yticks(places, [shortened(name, 48) for name in entries], parse_math=False)
    texts = ["–" if np.isnan(e["value"]) else with_interval(e, 2) for e in entries.values()]
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(places, texts)
    for axes, side in ((ax, "left"), (beside, "right")):
        axes.tick_params(axis="y", length=0)
        axes.spines[side].set_visible(False)
    ax.set(xlabel=f"{measure}, with its 95% interval", ylim=(len(entries) - 0.4, -0.6))
    return [["label", measure, "low", "high"], *([n, *e.values()] for n, e in entries.items())]


def by_subgroup(result: Result, values: Any, label: Any = None) -> tuple[Any, str, float]:
    """Return the arguments of `forest` for each subgroup and for all bags."""
    whole = result.table if label is None else result.label_tables[label]
    tables = [*result.subgroups(values, label).items(), ("All", whole)]
    return of_tables({f"{name} (n = {table.n_bags:,})": table for name, table in tables})


def of_tables(tables: Mapping[str, Predictions]) -> tuple[dict[str, Interval], str, float]:
    """Return the arguments of `forest` for the main metric of some tables."""
    each = {name: intervals(table) for name, table in tables.items()}
    main = main_metric(next(iter(each.values())))
    return {name: each[name][main] for name in each}, TITLES[main], 0.0 if main == "r2" else 0.5


def ranked_labels(result: Result) -> dict[Any, Predictions]:
    """Return each label's table, from the best predicted down."""
    tables = result.label_tables
    values = {name: entry["value"] for name, entry in of_tables(tables)[0].items()}
    return {n: tables[n] for n in sorted(tables, key=lambda n: -np.nan_to_num(values[n], nan=-1e9))}


def _classes(result: Result) -> dict[Any, Predictions]:
    """Return the positive class, or else the best predicted ones that both occur and do not."""
    if not result.table.kind:
        raise ValueError("This needs a study of classes, by a model that gives scores.")
    if result.pos_label is not None:
        return {result.pos_label: result.table}
    mixed = (pair for pair in ranked_labels(result).items() if np.ptp(pair[1].truth[:, 1]))
    return dict(islice(mixed, MAX_CURVES))


def _with_baselines(result: Result) -> dict[Any, Predictions]:
    tables = _classes(result)
    if result.pos_label is None:
        return tables
    shown = [name for name in ("covariates", "mean") if name in result.baselines]
    return {"Model": result.table} | {
        BASELINES[name]: result.baselines[name].table for name in shown
    }


def _cumulative(table: Predictions, counts: Floats) -> tuple[Floats, Floats]:
    """Count the true and the false positives at each threshold, as resamples × thresholds."""
    order = np.argsort(-table.scores[:, table.positive], kind="stable")
    scores, truth = table.scores[order, table.positive], table.truth[order, table.positive]
    ends = np.flatnonzero(np.r_[np.diff(scores) < 0, True])
    true, false = (np.cumsum(counts[:, order] * t, axis=1)[:, ends] for t in (truth, 1 - truth))
    return true, false


def _roc_points(table: Predictions, counts: Floats) -> dict[float, Floats]:
    def of_stratum(rows: Predictions, drawn: Floats) -> dict[float, Floats]:
        true, false = (ratio(sums, sums[:, -1:]) for sums in _cumulative(rows, drawn))
        curves = [
            np.interp(GRID, np.r_[0, x], np.r_[0, y]) for x, y in zip(false, true, strict=True)
        ]
        curves = np.where(np.isnan(true + false)[:, -1:], np.nan, curves)  # type: ignore[assignment]
        return dict(zip(GRID, np.transpose(curves), strict=True))

    return within_strata(of_stratum, table, counts)


def _precision_points(table: Predictions, counts: Floats) -> dict[float, Floats]:
    (true,), (false,) = _cumulative(table, counts)
    reached = np.searchsorted(true, np.maximum(GRID * true[-1], min(1, true[-1])))
    return dict(zip(GRID, (true / (true + false))[reached, None], strict=True))


def _rows(name: Any, *columns: Array) -> list[Row]:
    return [[str(name), *cells] for cells in np.column_stack(columns).tolist()]


def _finish_square(ax: Any, result: Result, xlabel: str, ylabel: str, *, diagonal: bool) -> None:
    if (n_classes := len(result.table.rated)) > MAX_CURVES:
        ax.set_title(f"The {len(ax.lines)} best predicted of {n_classes}", fontsize="medium")
    if diagonal:
        ax.plot([0, 1], [0, 1], **GUIDE)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=xlabel, ylabel=ylabel, aspect="equal")
    lines = [line for line in ax.lines if not line.get_label().startswith("_child")]
    place = {"loc": "upper left", "bbox_to_anchor": (-0.18, -0.16)}
    # The space keeps a name that starts with an underscore, which a legend would drop.
    legend = ax.legend(lines, [" " + line.get_label().strip() for line in lines], **place)
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set(parse_math=False, size="small")
